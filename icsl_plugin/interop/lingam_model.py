"""A graph of ours as a lingam model. Importing this imports lingam, which takes seconds."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
from lingam.base import _BaseLiNGAM

from ..errors import ICSLError


class FittedLiNGAM(_BaseLiNGAM):
    """A fixed graph that passes lingam's ``isinstance`` checks."""

    def __init__(self, adjacency_matrix: np.ndarray, causal_order: list[int]) -> None:
        super().__init__()
        self._adjacency_matrix = adjacency_matrix
        self._causal_order = causal_order

    def fit(self, X: Any) -> NoReturn:
        """Refuse: one individual's table cannot reproduce a population's fit."""
        raise ICSLError(
            "This is one finished graph and cannot be refitted. Call fit() or bootstrap() on "
            "the ICSL model that it came from."
        )
