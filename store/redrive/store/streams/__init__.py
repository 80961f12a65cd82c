"""Ordered streams over append-only sources."""
