"""Queues: their settings, their retry policy and their counts."""
