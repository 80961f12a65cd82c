"""Turns a failed call into one line that says what to do."""
