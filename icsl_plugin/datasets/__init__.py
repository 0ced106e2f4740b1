"""Simulated populations, and the paper's real data."""

from .fmri import fetch_fmri_rhyming
from .sachs import load_sachs
from .simulation import make_population
from .stocks import fetch_stock_indices

__all__ = ["fetch_fmri_rhyming", "fetch_stock_indices", "load_sachs", "make_population"]
