"""Output that runs alongside calls: paged lists, live progress and suggested commands."""
