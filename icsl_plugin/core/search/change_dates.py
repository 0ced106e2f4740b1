"""At which rows a strength changes, for everyone at once or for each individual."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.study import Study
from ..tuning import TUNING
from .change_traces import CLIP

_PLACES = 48  # at which changes are first placed, before each is moved to its best row


class _Sums(NamedTuple):
    """Some individuals' (k, 1 + n) running sums, scaled so that gains are in units of the score."""

    products: np.ndarray
    squares: np.ndarray

    def gain(self, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(k, ...) of a strength of their own for the rows from `firsts` to `ends`."""
        products, squares = (each[:, ends] - each[:, firsts] for each in self)
        return products**2 / (np.abs(squares) + 1e-6)

    def gain_of(self, moments: np.ndarray) -> np.ndarray:
        """(k,) of these changes over none."""
        ends = np.array([0, *moments, self.products.shape[1] - 1])
        return self.gain(ends[:-1], ends[1:]).sum(axis=1) - self.gain(ends[0], ends[-1])

    def best_moments(self, price: float) -> np.ndarray:
        """The rows at which all of them change: one, and as many more as gain this price each."""
        rows = self.products.shape[1] - 1
        places = np.unique(np.linspace(0, rows, _PLACES + 1).astype(int))
        shortest = min(TUNING.shortest_regime, rows // 4)
        gains = self.gain(places[:, None], places[None]).sum(axis=0)
        gains[places - places[:, None] < shortest] = -np.inf
        # By dynamic programming: the best gain up to each place with one more change, and how.
        best, previous, totals = gains[0], [], []
        for count in range(TUNING.most_changes):
            through = best[:, None] + gains
            best = through.max(axis=0)
            previous.append(through.argmax(axis=0))
            totals.append(best[-1] - price * count)
        chosen = [len(places) - 1]
        for before in previous[np.argmax(totals) :: -1]:
            chosen.append(before[chosen[-1]])
        ends = places[[0, *chosen[::-1]]]
        for k in range(1, len(ends) - 1):
            between = np.arange(ends[k - 1] + shortest, ends[k + 1] - shortest + 1)
            both = self.gain(ends[[k - 1]], between) + self.gain(between, ends[[k + 1]])
            ends[k] = between[both.sum(axis=0).argmax()]
        return ends[1:-1]


class Dated(NamedTuple):
    cause: int
    moments: np.ndarray  # (m, k) the first rows of new regimes, padded with 0
    gain: float  # the sum of squares that they explain


def date_changes(study: Study, residuals: np.ndarray, cause: int, members: np.ndarray) -> Dated:
    """When this cause's strength changes, from one effect's (m, n) standardised residuals.

    The `members` share their moments unless their own rows clearly say otherwise.
    """
    values = np.zeros((len(members), residuals.shape[1]))
    for k, i in enumerate(members):
        values[k, : study.lengths[i]] = study.series[cause, study.block(i)]
    values = values.clip(-CLIP, CLIP)
    products = values * residuals[members].clip(-CLIP, CLIP)
    noise = (products**2).sum(axis=1) / study.rows[members] * (1 + study.resampled) + 1e-12
    sums = _Sums(
        *(
            np.pad(each, ((0, 0), (1, 0))).cumsum(axis=1)
            for each in (products / np.sqrt(noise)[:, None], values**2)
        )
    )
    price = TUNING.further_change
    shared = sums.best_moments(price + 2 * len(members))
    found, gains = [], np.zeros(len(members))
    for k, i in enumerate(members):
        own = _Sums(*(each[[k], : study.lengths[i] + 1] for each in sums))
        found.append(own.best_moments(price))
        gains[k] = own.gain_of(found[k])[0]
    counts = np.array([len(own) for own in found])
    clear = gains - price * (counts - 1) > TUNING.own_change
    # An individual pays for each strength, and again for each moment of its own.
    surplus = gains - sums.gain_of(shared) - TUNING.decisive * (2 * counts - len(shared))
    as_one = surplus[clear].sum() <= 0
    moments, gain = np.zeros((study.count, TUNING.most_changes), dtype=np.int64), 0.0
    for k, i in enumerate(members):
        rows = found[k][: len(found[k]) * clear[k]]
        if as_one and surplus[k] < TUNING.own_change:
            rows = _with_rows_between(shared, study.present[study.block(i)])
        moments[i, : len(rows)] = rows
        gain += noise[k] * _Sums(*(each[[k]] for each in sums)).gain_of(rows)[0] - len(rows)
    return Dated(cause, moments[:, moments.any(axis=0)], gain)


def _with_rows_between(moments: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Those of the others' moments that leave this individual a few rows on either side."""
    kept, fewest = [0], TUNING.shortest_regime // 2
    for row in moments:
        if min(present[kept[-1] : row].sum(), present[row:].sum()) >= fewest:
            kept.append(row)
    return np.array(kept[1:], dtype=np.int64)
