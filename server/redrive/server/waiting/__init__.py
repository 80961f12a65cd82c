"""Calls that stay open, and the wake-ups that they wait for."""
