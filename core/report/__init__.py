"""Results as self-contained HTML pages. Nothing is computed here."""
