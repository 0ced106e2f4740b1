"""The population's evidence on direction from drives that are skewed one way.

For a cause x and its effect y, the mean of r (g(x) y - x g(y)) has the sign of the drives' skew,
where r is their correlation and g(u) = log cosh u (Hyvärinen and Smith, JMLR 2013). This contrast
uses no residual and no moment of one variable alone, so measurement noise and saturation, which
mislead the likelihood, only weaken it.

An edge of the population that points against the contrast pays more, by its t² over individuals and
stretches of rows. Unless the user gives the sign, the population is fitted under each, and the one
that fits better and whose roots have that skew is taken. If that is in doubt, the contrast only
breaks ties, as if the skew were positive.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..model.stretches import stretch_starts
from ..model.study import Study
from ..tuning import TUNING


@dataclass(frozen=True, eq=False)
class SkewContrast:
    """The contrast of k pairs, by individual and stretch of rows."""

    pairs: np.ndarray  # (k, 2) cause and effect, were the skew positive
    evidence: np.ndarray  # (k, m, stretches) adding up to a multiple of t² - 1
    variables: int
    clear: bool  # whether most pairs have a contrast beyond chance
    sign: int = 0  # of the skew; 0 leaves the term out
    trusted: bool = False  # whether that sign is sure enough to decide a direction

    @classmethod
    def of(cls, study: Study, linked: np.ndarray) -> SkewContrast:
        """For the pairs masked by (p, p) `linked`, as far as they show any."""
        first, second = np.nonzero(
            np.triu(linked | linked.T) & ~study.coarse & ~study.coarse[:, None]
        )
        starts = stretch_starts(study)
        contrasts = np.empty((len(first), *starts.shape))
        for i in range(study.count):
            values = study.series[: study.variables, study.block(i)]
            bent = np.log(np.cosh(np.minimum(np.abs(values), 700)))  # beyond, it overflows
            bent -= bent.sum(axis=1, keepdims=True) / study.used[i]
            by_row = bent[first] * values[second] - values[first] * bent[second]
            if study.seen is not None:
                by_row *= study.seen[first, study.block(i)] & study.seen[second, study.block(i)]
            weights = study.worth[i] * study.grams[i, first, second][:, None]
            contrasts[:, i] = weights * np.add.reduceat(by_row, starts[i], axis=1)
        total = contrasts.sum(axis=(1, 2))
        # Aligned individuals share their accidents, so their spread alone would be too small.
        by_stretch, by_individual = contrasts.sum(axis=1), contrasts.sum(axis=2)
        variance = np.maximum(_variance_of_sum(by_stretch), _variance_of_sum(by_individual))
        t = total / np.sqrt(variance + 1e-12)
        kept = np.abs(t) > 1
        pairs = np.where(t > 0, [first, second], [second, first]).T
        # The likelihoods of t under the two directions differ by a factor of exp(2 t²).
        scales = 4 * (t[kept] ** 2 - 1) / total[kept]
        clear = t @ t > len(t) + TUNING.clear**2 and 2 * (np.abs(t) > 2).sum() > len(t)
        return cls(pairs[kept], contrasts[kept] * scales[:, None, None], study.variables, clear)

    def assuming(self, sign: int, trusted: bool = False) -> SkewContrast:
        return replace(self, sign=sign, trusted=trusted)

    @cached_property
    def prices(self) -> np.ndarray:
        """(p, p) what the population pays for an edge that points against its contrast."""
        prices = np.zeros((self.variables, self.variables))
        if self.sign:
            causes, effects = self.pairs.T[:: self.sign]
            prices[causes, effects] = self.evidence.sum(axis=(1, 2))
        return prices

    def favouring(self, who: np.ndarray, effects: np.ndarray, causes: np.ndarray) -> np.ndarray:
        """(k, stretches) each of these individuals' evidence for an edge's direction."""
        signs, numbers = np.zeros((2, self.variables, self.variables), dtype=int)
        first, second = self.pairs.T
        signs[first, second], signs[second, first] = self.sign, -self.sign
        numbers[first, second] = numbers[second, first] = np.arange(len(first))
        signs, numbers = signs[causes, effects], numbers[causes, effects]
        found, known = np.zeros((len(who), self.evidence.shape[2])), signs != 0
        found[known] = signs[known, None] * self.evidence[numbers[known], who[known]]
        return found


def _variance_of_sum(terms: np.ndarray) -> np.ndarray:
    """From the spread of each line's terms; zero if there is only one."""
    count = terms.shape[1]
    return count**2 / max(count - 1, 1) * terms.var(axis=1)
