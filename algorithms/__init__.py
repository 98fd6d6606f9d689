"""One Processing algorithm per module. The provider finds them by itself."""
