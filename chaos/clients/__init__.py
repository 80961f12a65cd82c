"""Redrive's users during a run. Each keeps a journal of what it asked and was told."""
