"""Tells people what happened: facts are gathered, folded into notices, and appended to a source."""
