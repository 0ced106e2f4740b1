"""Simulated populations, and the paper's real data."""

from .simulation import make_population

__all__ = ["make_population"]
