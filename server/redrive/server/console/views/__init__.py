"""Functions from values and messages to HTML. htpy escapes every string."""
