"""Experimental conditions as blocks that share their mechanisms, and what a shift costs them.

Throughout, `acts_on` is as in `Graphs`, and `parents` is one (p, candidates) graph for all the
conditions.

A shared edge is priced once, for all the conditions' rows. Nothing real is exactly invariant, so
even a declared target must shift by a least size. Slopes or a variance elsewhere also pay for being
one of so many mechanisms, and an intercept elsewhere costs several edges, since a drug is taken to
be specific. A condition's own slopes turn the line about its own mean, so the origin of the scale
does not matter. Rows in which a variable is clamped say nothing of its causes, and still count for
its effects.

Batches can move every mechanism a little. A first search therefore measures the scatter, which is
the median misfit of the untargeted mechanisms as a multiple of what sampling gives, and a second
weights the differences between conditions down. Evidence within a condition keeps its weight,
except for the residuals' shape: slopes that scatter between conditions probably do so between rows
too, which imitates non-Gaussian residuals. `shifts` is not weighted.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from ..model.columns import SAME_ROW
from ..model.graphs import LEVEL
from ..model.moments import Moments
from ..model.study import Study
from ..tuning import TUNING
from .price import Prior
from .sharing import INTERCEPT, MECHANISM, SLOPES, VARIANCE, Sharing, shared_costs

_NOTHING = 1e-3  # of a price: above zero, so that it can still serve as a weight


@dataclass(frozen=True, eq=False)
class Conditions:
    """The m blocks of a study, on one scale."""

    study: Study
    moments: Moments
    # How much the differences between conditions count, against the evidence within them.
    weight_of_means: np.ndarray  # (p,) in each variable's mechanism
    weight_of_covariances: float = 1.0

    @classmethod
    def of(cls, study: Study, moments: Moments) -> Conditions:
        return cls(study, moments.filled(study.rows), np.ones(study.variables))

    @cached_property
    def targets(self) -> np.ndarray:
        """(m, p) bool."""
        nobody = np.zeros((self.study.count, self.study.variables), dtype=bool)
        return nobody if self.study.targets is None else self.study.targets

    # The prices

    @cached_property
    def price_if_expected(self) -> np.ndarray:
        """(m,) of one number that a condition has of its own, where an intervention aimed at it."""
        rows = self.study.rows
        return np.maximum(np.log(np.maximum(rows, np.e)), TUNING.least_shift * rows)

    @cached_property
    def price_anywhere(self) -> np.ndarray:
        """(m,) the same where none did. It is the least that keeps chance from showing a shift."""
        return self.price_if_expected + self._largest_by_chance

    @cached_property
    def price_of_intercept(self) -> float:
        """A mean that moves off target is an edge from an unknown cause, and a rare one."""
        return TUNING.off_target * self._price_of_edge

    @cached_property
    def price_of_activity(self) -> float:
        """The least at which a lone side effect cannot pass for an edge from the target."""
        return self.price_of_intercept - self._price_of_edge

    @cached_property
    def _price_of_edge(self) -> float:
        prior = Prior.guess(self.study)._replace(sparsity=1.0)
        return float(prior.price(self.study.rows.sum(), SAME_ROW))

    @cached_property
    def _largest_by_chance(self) -> float:
        """About the largest of as many squared normal deviates as there are mechanisms."""
        return float(2 * np.log(self.targets.size))

    # The mechanisms, as the score has them

    def sharing(self, acts_on: np.ndarray) -> Sharing:
        """The kernels' form."""
        # A filled-in column would show shifts in the wrong place, and so orient edges wrongly.
        shares = np.where(self.moments.lacking.any(axis=1), _NOTHING, 1.0)
        prices = self.price_if_expected, self.price_of_intercept, self.price_anywhere
        mechanisms = self._mechanisms(*(shares * price for price in prices))
        # The kernel weights the whole misfit, so the means need only the rest of their weight.
        weight = self.weight_of_covariances
        mechanisms["weight_of_mean"] = self.weight_of_means[:, None] / weight
        return Sharing.of(self.moments, self._at_all_lags(acts_on), mechanisms, weight)

    def costs(self, acts_on: np.ndarray, effects: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """The cost of each effect, with a line of `parents`."""
        return _fit(self.sharing(acts_on), effects, parents)[0]

    def fitted(self, acts_on: np.ndarray, effects: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(lines, m) MECHANISM for the same."""
        return _fit(self.sharing(acts_on), effects, parents)[1]

    def shifts_that_count(self, acts_on: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(m, p, SHIFTS) those that the score pays for."""
        return _as_shifts(self.fitted(acts_on, np.arange(len(parents)), parents))

    def off_target_prices(self, acts_on: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(m, p, SHIFTS) what is paid for each of those that nobody aimed for."""
        of_spread = self.price_anywhere[:, None] * ~self.targets
        of_intercept = self.price_of_intercept * ~self.expected_shifts(acts_on, parents)
        prices = np.stack([of_spread, of_intercept, of_spread], axis=2)
        return prices * self.shifts_that_count(acts_on, parents)

    def expected_shifts(self, acts_on: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(m, p) the mechanisms of the targets, and of the effects of those set in activity."""
        active = self._at_all_lags(acts_on) != LEVEL
        return self.targets | active @ parents[:, : self.study.columns.plain].T

    def weighted_by_scatter(self, acts_on: np.ndarray, parents: np.ndarray) -> Conditions:
        """Where every mechanism differs a little, counting shifts would count noise.

        The weights make the largest of the ordinary differences worth one shift's price, and
        leave the large ones standing.
        """
        fitted, sizes = self._fitted_finely(acts_on, parents), parents.sum(axis=1)
        by_variable = list(map(self._misfits, fitted, sizes))
        # Many conditions' ordinary differences add up, and must not pay for an edge together.
        harmless_in_means = self.price_of_intercept / max(self._largest_by_chance, self.study.count)
        harmless_in_spreads = float(np.median(self.price_anywhere)) / self._largest_by_chance
        in_means, in_spreads = np.hstack(by_variable)
        of_all_means = _scatter(in_means, harmless_in_means)
        # One variable may scatter clearly more than the rest, as when its sensor drifts.
        of_means = np.array([_scatter(misfits[0], of_all_means) for misfits in by_variable])
        return replace(
            self,
            weight_of_means=harmless_in_means / of_means,
            weight_of_covariances=harmless_in_spreads / _scatter(in_spreads, harmless_in_spreads),
        )

    # The mechanisms, as the user is told of them

    def shifts(self, acts_on: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(m, p, SHIFTS) all that stand out from sampling error, however small."""
        fitted, size = self._fitted_finely(acts_on, parents), len(parents)
        slopes, intercept, variance = np.moveaxis(found := _as_shifts(fitted), 2, 0)
        # A clamp cuts every cause and takes away the noise.
        varying, lacking = self.moments.varying[:, :size], self.moments.lacking
        clamped = ~varying & varying.any(axis=0)
        usual = np.maximum(fitted["spread"], np.median(fitted["variance"], axis=1, keepdims=True))
        moved = self.study.rows * fitted["offset"] ** 2 / usual > self.price_anywhere
        slopes |= clamped & parents.any(axis=1)
        intercept |= clamped & moved.T
        variance |= clamped
        # What a target's activity does to its effects is no shift of theirs.
        intercept &= self.targets | ~self.expected_shifts(acts_on, parents)
        found[lacking[:, :size] | lacking @ parents[:, : lacking.shape[1]].T] = False
        return found

    def _fitted_finely(self, acts_on: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(p, m) MECHANISM, unweighted, with each shift at the least price that chance allows."""
        mechanisms = self._mechanisms(self.price_anywhere, self.price_anywhere, self.price_anywhere)
        sharing = Sharing.of(self.moments, self._at_all_lags(acts_on), mechanisms, 1.0)
        return _fit(sharing, np.arange(len(parents)), parents)[1]

    def _misfits(self, blocks: np.ndarray, size: int) -> np.ndarray:
        """(2, k) of the intercept, and of slopes and variance, over the median by chance."""
        ordinary = blocks["yardstick"] & (blocks["rows"] > size + 2)
        blocks = blocks[ordinary & ~self.moments.lacking.any(axis=1)]
        if len(blocks) < 2:
            return np.empty((2, 0))
        rows, offsets, own = blocks["rows"], blocks["offset"], np.log(blocks["own_variance"])
        means = (offsets - np.median(offsets)) ** 2 / blocks["spread"]
        slopes = np.log(blocks["spread"] * (rows + size) / (rows - size)) - own
        others = slopes + (own - np.median(own)) ** 2 / 2
        by_chance = chdtri([[1], [size + 1]], 0.5)
        return np.sort(rows * np.array([means, others]) / by_chance)[:, 1:]  # one is the yardstick

    def _mechanisms(
        self, if_expected: np.ndarray, of_intercept: np.ndarray, of_spread: np.ndarray
    ) -> np.ndarray:
        """(p, m) MECHANISM at these (m,) prices, not yet fitted."""
        size = self.study.variables
        varying, lacking = self.moments.varying[:, :size].T, self.moments.lacking[:, :size].T
        # Rows in which a variable is clamped say nothing of its causes.
        counted = varying | (lacking & varying.any(axis=1, keepdims=True))
        mechanisms = np.zeros(counted.shape, MECHANISM)
        mechanisms["rows"], mechanisms["targeted"] = counted * self.study.rows, self.targets.T
        mechanisms["price_if_expected"] = if_expected
        mechanisms["price_of_intercept"] = of_intercept
        mechanisms["price_of_spread"] = of_spread
        mechanisms["weight_of_mean"] = 1.0
        return mechanisms

    def _at_all_lags(self, acts_on: np.ndarray) -> np.ndarray:
        return np.tile(acts_on, self.study.columns.lags + 1)


def _fit(
    sharing: Sharing, effects: np.ndarray, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    costs, fitted = np.empty(len(effects)), np.empty((len(effects), len(sharing.means)), MECHANISM)
    shared_costs(sharing, effects, np.ascontiguousarray(parents), costs, fitted)
    return costs, fitted


def _as_shifts(mechanisms: np.ndarray) -> np.ndarray:
    found = mechanisms["state"].T[:, :, None] & np.array([SLOPES, INTERCEPT, VARIANCE]) > 0
    return found & (mechanisms["rows"].T > 0)[:, :, None]


def _scatter(misfits: np.ndarray, least: float) -> float:
    """Their median, erring high by a standard error; or `least`, unless they clearly exceed it."""
    place, ranked = int((len(misfits) - np.sqrt(len(misfits))) / 2), np.sort(misfits)
    return float(ranked[-1 - place]) if len(ranked) and ranked[place] > least else least
