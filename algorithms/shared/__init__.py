"""What the algorithms share: parameter groups, layers, progress, styles and help."""
