"""Redrive tasks: their life, their batches, their guard and their results."""
