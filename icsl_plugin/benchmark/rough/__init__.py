"""Simulations that break the model in many small ways at once, as real data do.

The witnesses' weights were chosen on these families. Each function takes a seed, draws the size
and the troubles of one study from it, and returns its tables and its graph, ``[effect, cause]``.
"""

from __future__ import annotations

from .parts import Study
from .series import rough_bold, rough_diary, rough_series
from .tables import rough_pair, rough_table

__all__ = ["Study", "rough_bold", "rough_diary", "rough_pair", "rough_series", "rough_table"]
