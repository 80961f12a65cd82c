"""Causes written after the rules were fixed. Whoever tunes on them must write new ones."""

from bench.grouping.data import Causes, Services
from bench.grouping.held_out import payroll


def causes(services: Services) -> dict[str, Causes]:
    return payroll.causes(services)
