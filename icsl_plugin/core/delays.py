"""Delays: effects that come some rows after their causes, and how many lags it takes to reach them.

Whatever a model with enough lags leaves of one variable is uncorrelated with what it left of any
other in earlier rows. So a correlation between the two, beyond chance, is a delay.

`lags="auto"` takes no more lags than every individual has rows for, and at least as many as the
knowledge requires.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from .model.design import lagged_columns
from .tuning import TUNING

_ROWS_PER_REGRESSOR = 5  # with fewer, further regressors fit mostly chance
_PANEL = 50  # individuals, whose pairs already show how much all of them agree
_CLIP = 5.0  # deviations: a spike must not drown a column, and an event must still count


class Series(NamedTuple):
    """One individual's (rows, p) standardised values, with NaN in gaps and holes."""

    values: np.ndarray
    breaks: np.ndarray | None

    @classmethod
    def of(cls, table: np.ndarray, breaks: np.ndarray | None) -> Series:
        known = ~np.isnan(table.T)
        values = np.where(known, table.T, 0)
        values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), np.finfo(float).tiny)
        for _ in range(2):
            values = _centred(values, known)
            spread = np.sqrt((values**2).sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]
            values = (values / np.where(spread > 1e-12, spread, np.inf)).clip(-_CLIP, _CLIP)
        return cls(np.where(known, _centred(values, known), np.nan).T, breaks)

    def past(self, lags: int) -> np.ndarray:
        """(rows, lags * p) the earlier rows, the nearest first."""
        return lagged_columns(self.values, lags, self.breaks)[:, self.values.shape[1] :]

    def less(self, causes: np.ndarray) -> Series:
        """What is left of each variable, given the columns of `past` that its line masks."""
        size, most = len(causes), causes.sum(axis=1).max()
        if not most:
            return self
        past = self.past(1 + np.flatnonzero(causes.any(axis=0))[-1] // size)
        # Each variable's regressors, padded to one number with columns of zeros.
        picked = np.argsort(~causes[:, : past.shape[1]], axis=1, kind="stable")[:, :most]
        is_cause = np.take_along_axis(causes, picked, axis=1)[:, :, None]
        regressors = np.where(is_cause, past.T[picked], 0)
        known = ~(np.isnan(regressors).any(axis=1) | np.isnan(self.values.T))
        now, regressors = _centred(self.values.T, known), _centred(regressors, known[:, None])
        gram = regressors @ regressors.swapaxes(1, 2) + 1e-6 * np.eye(most)
        slopes = np.linalg.solve(gram, regressors @ now[:, :, None])
        left = np.where(known, now - (slopes * regressors).sum(axis=1), np.nan)
        return Series(left.T, self.breaks)

    def less_own_past(self, lags: int) -> Series:
        return self.less(np.tile(np.eye(self.values.shape[1], dtype=bool), lags))


def delay_sizes(
    effects: Sequence[Series], causes: Sequence[Series], allowed: np.ndarray
) -> np.ndarray:
    """(m, p, lags * p) the share of each effect's variance that goes with each earlier cause.

    It is 0 unless it is `allowed` and clear, in that individual or in all of them together.
    """
    lags, count = allowed.shape[1] // len(allowed), len(effects)
    t_squared, shares = np.zeros((2, count, *allowed.shape), dtype=np.float32)
    signed = np.zeros(allowed.shape)
    for i, (effect, cause) in enumerate(zip(effects, causes, strict=True)):
        now, past = effect.values, cause.past(lags)
        has_now, has_past = ~np.isnan(now), ~np.isnan(past)
        now, past = np.where(has_now, now, 0), np.where(has_past, past, 0)
        products = now.T @ past
        # Each product is its own measure of chance, which holds for heavy tails and bursts too.
        chance = (now**2).T @ past**2 + 1e-9
        whole = ((now**2).T @ has_past) * (has_now.T @ past**2) + 1e-9
        t_squared[i], shares[i] = products**2 / chance, (products**2 - chance) / whole
        signed += products / np.sqrt(chance)
    level = TUNING.false_delays / max(allowed.sum(), 1)
    alone = (t_squared > chdtri(1, level / count)) & (shares > TUNING.clear * TUNING.least_delay)
    # Those who share an environment repeat each other's chance correlations, by this much.
    overlap = np.outer(_agreement(effects), np.tile(_agreement(causes), lags))
    share = shares.mean(axis=0)
    together = share > TUNING.least_delay
    independent = count / (1 + (count - 1) * overlap[together])
    alike = chdtrc(1, (signed[together] / count) ** 2 * independent)
    each = chdtrc(independent, t_squared[:, together].mean(axis=0) * independent)
    together[together] = 2 * np.minimum(alike, each) < level
    return np.where(alone, shares, share * together) * allowed


def lags_needed(everyone: Sequence[Series], allowed: np.ndarray, least_share: float) -> int:
    """How far back the past tells something new. `allowed` is (p, most lags * p).

    Nearer causes are taken first, since a chain of short delays also shows as a long one.
    """
    size, lags = len(allowed), 0
    lag_of = 1 + np.arange(allowed.shape[1]) // size
    taken = np.zeros((len(everyone), *allowed.shape), dtype=bool)
    room = np.array([(~np.isnan(own.values)).sum(axis=0) for own in everyone])
    left = list(everyone)
    while True:
        has_room = _ROWS_PER_REGRESSOR * taken.sum(axis=2) < room
        sizes = delay_sizes(left, left, allowed)
        sizes *= sizes > least_share
        # A cause that is taken and still shows needs the row before as well.
        for column in range(0, allowed.shape[1] - size, size):
            this, before = np.s_[..., column : column + size], np.s_[..., column + size :]
            sizes[before][..., :size] += sizes[this] * taken[this]
        sizes *= allowed & ~taken & has_room[:, :, None]
        if not sizes.any():
            return lags
        lags = max(lags, int(lag_of[sizes.any(axis=(0, 1))][0]))
        sizes *= lag_of <= lags
        who, effects = np.nonzero(sizes.any(axis=2))
        taken[who, effects, sizes[who, effects].argmax(axis=1)] = True
        for i in np.unique(who):
            left[i] = everyone[i].less(taken[i])


def _agreement(everyone: Sequence[Series]) -> np.ndarray:
    """(p,) the typical size of each variable's correlation between two individuals."""
    rows, size = everyone[0].values.shape
    if len(everyone) == 1 or any(len(own.values) != rows for own in everyone):
        return np.zeros(size)
    values = np.nan_to_num(np.stack([own.values.T for own in everyone[:_PANEL]], axis=1))
    values /= np.linalg.norm(values, axis=2, keepdims=True) + 1e-12
    firsts, seconds = np.triu_indices(values.shape[1], 1)
    correlations = (values @ values.swapaxes(1, 2))[:, firsts, seconds]
    return np.sqrt(((correlations**2).mean(axis=1) - 1 / rows).clip(0))


def _centred(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Along the last axis, and zero where not `known`."""
    values = np.where(known, values, 0)
    count = np.maximum(known.sum(axis=-1, keepdims=True), 1)
    return values - known * values.sum(axis=-1, keepdims=True) / count
