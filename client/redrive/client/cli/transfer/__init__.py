"""`redrive import` and `redrive export`: dead letters to and from files."""
