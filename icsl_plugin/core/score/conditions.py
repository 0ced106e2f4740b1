"""Experimental conditions as blocks that share their mechanisms, and what a shift costs them.

docs/experiments.md gives the reasons for the prices and the weights.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from ..model.columns import SAME_ROW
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
    weight_of_means: float = 1.0
    weight_of_covariances: float = 1.0

    @classmethod
    def of(cls, study: Study, moments: Moments) -> Conditions:
        return cls(study, moments.filled(study.rows))

    @cached_property
    def targets(self) -> np.ndarray:
        """(m, p) bool."""
        study = self.study
        return (
            np.zeros((study.count, study.variables), bool)
            if study.targets is None
            else study.targets
        )

    @cached_property
    def price_of_number(self) -> np.ndarray:
        """(m,) of one number that a condition has of its own."""
        rows = self.study.rows
        return np.maximum(np.log(np.maximum(rows, np.e)), TUNING.least_shift * rows)

    @cached_property
    def largest_by_chance(self) -> float:
        """About the largest of as many squared normal deviates as there are mechanisms."""
        return float(2 * np.log(self.targets.size))

    @cached_property
    def price_off_target(self) -> float:
        """A shift that nobody aimed for is an edge from an unknown cause, and a rare one."""
        prior = Prior.guess(self.study)._replace(sparsity=1.0)
        return float(TUNING.off_target * prior.price(self.study.rows.sum(), SAME_ROW))

    def sharing(self, activity: np.ndarray) -> Sharing:
        """The kernels' form, given the (m, p) targets whose activity is set."""
        shift_prices = np.where(self.targets, self.price_of_number[:, None], self.price_off_target)
        # A filled-in column would show shifts in the wrong place, and so orient edges wrongly.
        shares = np.where(self.moments.lacking.any(axis=1), _NOTHING, 1.0)
        mechanisms = self._mechanisms(shift_prices * shares[:, None], self.price_of_number * shares)
        # The kernel weights the whole misfit, so the means need only the rest of their weight.
        weight = self.weight_of_covariances
        means = self.moments.means * np.sqrt(self.weight_of_means / weight)
        return Sharing.of(
            means, self.moments.covariances, self._at_all_lags(activity), mechanisms, weight
        )

    def costs(self, activity: np.ndarray, effects: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """The cost of each effect, with a line of `parents`."""
        return _fit(self.sharing(activity), effects, parents)

    def shifts_that_count(self, activity: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(m, p, SHIFTS) those that the score pays for, under one (p, candidates) graph."""
        sharing = self.sharing(activity)
        _fit(sharing, np.arange(len(parents)), parents)
        return _as_shifts(sharing.mechanisms)

    def shifts(self, activity: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(m, p, SHIFTS) all that stand out from sampling error, however small."""
        fitted, moments = self._fitted_finely(activity, parents), self.moments
        found, size = _as_shifts(fitted), len(parents)
        # A clamp cuts every cause and takes away the noise.
        clamped = ~moments.varying[:, :size] & moments.varying[:, :size].any(axis=0)
        found[:, :, 0] |= clamped & parents.any(axis=1)
        found[:, :, 1] &= ~clamped
        found[:, :, 2] |= clamped
        usual = np.median(fitted["variance"], axis=1, keepdims=True)
        evidence = self.study.rows * fitted["offset"] ** 2 / np.maximum(fitted["spread"], usual)
        moved = (evidence > fitted["shift_price"]) & ~fitted["free_intercept"]
        found[:, :, 1] |= (found[:, :, 0] | clamped) & moved.T
        family = parents[:, : moments.lacking.shape[1]] | np.eye(
            size, moments.lacking.shape[1], dtype=bool
        )
        found[moments.lacking @ family.T] = False
        return found

    def weighted_by_scatter(self, activity: np.ndarray, parents: np.ndarray) -> Conditions:
        """Where every mechanism differs a little, counting shifts would count noise.

        The weights make the largest of the ordinary differences worth one shift's price, and
        leave the large ones standing.
        """
        fitted = self._fitted_finely(activity, parents)
        sizes = parents[:, :-1].sum(axis=1)
        misfits = np.sort(np.hstack(list(map(self._misfits, fitted, sizes))))
        count = misfits.shape[1]
        if not count:
            return self
        # A standard error either side of the median: clean data are left alone, and others err low.
        place = int((count - np.sqrt(count)) / 2)
        low, high = misfits[:, place], misfits[:, -1 - place]
        harmless = self.price_off_target / self.largest_by_chance
        of_means, of_covariances = (harmless / np.where(low > harmless, high, harmless)).tolist()
        return replace(self, weight_of_means=of_means, weight_of_covariances=of_covariances)

    def _misfits(self, blocks: np.ndarray, size: int) -> np.ndarray:
        """(2, k) of the intercept, and of slopes and variance, over the median that chance gives."""
        ordinary = blocks["untouched"] & ~blocks["free_intercept"] & (blocks["rows"] > size + 2)
        blocks = blocks[ordinary & ~self.moments.lacking.any(axis=1)]
        if len(blocks) < 2:
            return np.empty((2, 0))
        rows, offsets, own = blocks["rows"], blocks["offset"], np.log(blocks["own_variance"])
        means = (offsets - np.median(offsets)) ** 2 / blocks["spread"]
        slopes = np.log(blocks["spread"] * (rows + size) / (rows - size)) - own
        others = slopes + (own - np.median(own)) ** 2 / 2
        by_chance = chdtri([[1], [size + 1]], 0.5)
        return np.sort(rows * np.array([means, others]) / by_chance)[:, 1:]  # one is the yardstick

    def _fitted_finely(self, activity: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """(p, m) MECHANISM, unweighted, and with every shift at the least price that chance allows."""
        prices = self.price_of_number + self.largest_by_chance
        mechanisms = self._mechanisms(prices[:, None], self.price_of_number)
        moments = self.moments
        sharing = Sharing.of(
            moments.means, moments.covariances, self._at_all_lags(activity), mechanisms, 1.0
        )
        _fit(sharing, np.arange(len(parents)), parents)
        return sharing.mechanisms

    def _mechanisms(self, shift_prices: np.ndarray, slope_prices: np.ndarray) -> np.ndarray:
        size = self.study.variables
        varying, lacking = self.moments.varying[:, :size], self.moments.lacking[:, :size]
        # Rows in which a variable is clamped say nothing of its causes.
        counted = varying | (lacking & varying.any(axis=0))
        untouched = counted & ~self.targets
        mechanisms = np.zeros(counted.shape, MECHANISM)
        mechanisms["rows"] = counted * self.study.rows[:, None]
        # If it was acted on everywhere, the usual condition is the yardstick.
        mechanisms["untouched"] = np.where(untouched.any(axis=0), untouched, counted)
        mechanisms["shift_price"], mechanisms["slope_price"] = shift_prices, slope_prices[:, None]
        return mechanisms.T

    def _at_all_lags(self, activity: np.ndarray) -> np.ndarray:
        return np.tile(activity, self.study.columns.lags + 1)


def _fit(sharing: Sharing, effects: np.ndarray, parents: np.ndarray) -> np.ndarray:
    costs = np.empty(len(effects))
    shared_costs(sharing, effects, np.ascontiguousarray(parents), costs)
    return costs


def _as_shifts(mechanisms: np.ndarray) -> np.ndarray:
    found = mechanisms["state"].T[:, :, None] & np.array([SLOPES, INTERCEPT, VARIANCE]) > 0
    found[:, :, 1] &= ~mechanisms["free_intercept"].T
    return found & (mechanisms["rows"].T > 0)[:, :, None]
