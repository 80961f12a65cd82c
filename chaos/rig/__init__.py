"""The processes and connections of a run, and the means to break them."""
