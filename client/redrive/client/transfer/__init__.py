"""The file format of `redrive import` and `redrive export`, and the importer. Prints nothing."""
