"""Dead letters: choosing them, reading them, and changing them by hand."""
