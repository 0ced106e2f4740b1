"""Linear Gaussian tests of whether individuals share a mechanism."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc


class Mechanisms:
    """Each individual's second moments, from which every regression follows."""

    def __init__(self, tables: Sequence[np.ndarray]) -> None:
        designs = [np.column_stack([table, np.ones(len(table))]) for table in tables]
        self._moments = np.stack([design.T @ design for design in designs])
        self._rows = self._moments[:, -1, -1]

    def change_p_value(self, effect: int, causes: Sequence[int]) -> float:
        """Test that one regression of `effect` on `causes` serves everyone."""
        return float(self._change_p_values(effect, causes, np.arange(len(self._rows))[None])[0])

    def pairwise_p_values(self, effect: int, causes: Sequence[int]) -> np.ndarray:
        """The same test for each pair of individuals."""
        pairs = np.column_stack(np.triu_indices(len(self._rows), 1))
        return self._change_p_values(effect, causes, pairs)

    def independence_p_value(self, first: int, second: int, given: Sequence[int]) -> float:
        """Test that a partial correlation is zero within every individual (Fisher's z)."""
        precision = np.linalg.inv(self._block([first, second, *given]))
        correlation = precision[:, 0, 1] / np.sqrt(precision[:, 0, 0] * precision[:, 1, 1])
        squares = np.arctanh(correlation) ** 2 * (self._rows - len(given) - 3)
        return float(chdtrc(len(squares), squares.sum()))

    def _change_p_values(
        self, effect: int, causes: Sequence[int], groups: np.ndarray
    ) -> np.ndarray:
        """Likelihood ratios for equal slopes, intercept and variance within each group."""
        moments = self._block([effect, *causes])
        apart = _deviance(moments)[groups].sum(axis=1)
        together = _deviance(moments[groups].sum(axis=1))
        return chdtrc((groups.shape[1] - 1) * (len(causes) + 2), np.maximum(together - apart, 0))

    def _block(self, variables: list[int]) -> np.ndarray:
        kept = [*variables, -1]
        return self._moments[:, kept][:, :, kept]


def _deviance(moments: np.ndarray) -> np.ndarray:
    rows = moments[:, -1, -1]
    return -rows * np.log(rows * np.linalg.inv(moments)[:, 0, 0])
