"""A handler that delivers work over HTTP."""
