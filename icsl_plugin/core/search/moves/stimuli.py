"""The move that gives individuals who saw different stimuli an environment each."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...tuning import TUNING
from ..clusters import clusters
from ..gate import Move, Search, State
from ..sweeps import refit
from .refining import settled

_MOST_VALUES = 4000  # of each individual: enough to tell a correlation of 0.1 from none


def _applies(search: Search) -> bool:
    return search.graphs.environment is not None and search.graphs.study.count >= 4


def _propose(search: Search) -> Iterator[State]:
    """An environment for each set whose residuals move together, and not with the rest."""
    graphs, study = search.graphs, search.graphs.study
    assert graphs.environment is not None
    enough = np.flatnonzero(~study.common)[: -(-_MOST_VALUES // study.lengths[0])]
    series = graphs.environment.residuals[:, enough].reshape(study.count, -1)
    series = series / np.maximum(np.linalg.norm(series, axis=1, keepdims=True), 1e-12)
    together = series @ series.T * (1 - np.eye(study.count))
    # Against each one's closest, so that those who follow the stimulus weakly stay with it.
    closest = np.sqrt(np.maximum(together.max(axis=1), 1e-12))
    labels = clusters(1 - together / closest / closest[:, None], limit=1 - TUNING.likeness)
    if not labels.any():
        return
    chance = TUNING.clear / np.sqrt(max(series.shape[1], 1) * study.worth.mean())
    sets = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    sets = [each for each in sets if np.median(together[np.ix_(each, each)]) > chance]
    if len(sets) < 2:
        return
    stimulus = np.zeros(study.count, dtype=int)
    for number, members in enumerate(sorted(sets, key=lambda each: (-len(each), each[0]))):
        stimulus[members] = number
    trial = graphs.copy()
    trial.attach_environment(stimulus)
    refit(trial, afresh=True)
    yield settled(search, trial)


SEPARATE_STIMULI = Move("separating stimuli", _applies, _propose)
