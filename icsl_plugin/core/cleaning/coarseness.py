"""Variables whose scale has a floor, a ceiling or few steps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..runtime import Runtime
from .adjustment import Adjuster

# Two rows tie this often when a step of the scale is about 0.3 standard deviations.
_TIE_CHANCE = 0.08
_PILE_SHARE, _PILE_ROWS = 0.05, 4  # a pile at one end skews a Gaussian by 0.25 or more
_INDIVIDUALS = 0.25  # a scale's end is met only by those who are near it


def coarse_columns(adjusters: Sequence[Adjuster], runtime: Runtime) -> np.ndarray:
    """(p,) bool. An individual has no say on a column that is constant or common.

    Every category is coarse.
    """
    voters = np.array([each.varying & ~each.common for each in adjusters])
    coarse = np.array(runtime.map(_is_coarse_where_seen, adjusters))
    found = (coarse & voters).sum(axis=0) > _INDIVIDUALS * voters.sum(axis=0)
    return found if (levels := adjusters[0].recording.levels) is None else found | (levels > 0)


def _is_coarse_where_seen(adjuster: Adjuster) -> np.ndarray:
    if (holes := adjuster.recording.holes) is None:
        return _is_coarse(adjuster.complete)
    columns = zip(adjuster.complete.T, holes[adjuster.present].T, strict=True)
    return np.concatenate([_is_coarse(values[~unseen, None]) for values, unseen in columns])


def _is_coarse(values: np.ndarray) -> np.ndarray:
    count = len(values)
    ranked = np.sort(values, axis=0)
    place, rises = np.arange(1, count)[:, None], ranked[1:] != ranked[:-1]
    if rises.all():
        return np.zeros(values.shape[1], dtype=bool)
    first_equal = np.maximum.accumulate(place * rises, axis=0)
    tied_pairs = (place - first_equal).sum(axis=0)
    pile = np.maximum((ranked == ranked[0]).sum(axis=0), (ranked == ranked[-1]).sum(axis=0))
    many_ties = tied_pairs > _TIE_CHANCE * count * (count - 1) / 2
    return many_ties | (pile >= max(_PILE_SHARE * count, _PILE_ROWS))
