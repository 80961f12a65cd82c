"""Runs Redrive under faults, then holds what its clients were told against what it stored."""
