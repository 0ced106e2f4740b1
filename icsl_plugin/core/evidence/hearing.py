"""All witnesses on all claims, and the one rule that weighs them.

Where the model fails, the weights leave the environment or a curve too faint to decide alone. An
edge with a coarse end then needs a collider, an intervention or witnesses that agree.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ..dags import reachability
from ..tuning import TUNING
from .case import Case
from .reversals import Reversals
from .testimony import Testimony, replication
from .witnesses import curve, environment, intervention, memory, shape, skew, variance
from .witnesses.collider import Colliders

Testimonies = dict[str, Testimony]
_OF_THE_PAIR = {
    "environment": environment,
    "shape": shape,
    "skew": skew,
    "memory": memory,
    "variance": variance,
    "curve": curve,
}
_BEYOND_THE_SCORE = "memory", "variance"


class Ruling(NamedTuple):
    testimonies: Testimonies
    decided: np.ndarray  # (claims,) bool
    conflict: np.ndarray  # (claims,) bool: a witness clearly objects to what another says


class SharedLinks(NamedTuple):
    """The links that the environment had absorbed, which have a hearing of their own."""

    edges: np.ndarray  # (m, p, p) bool
    hearing: Hearing


class Hearing:
    """On acyclic graphs, which must not change meanwhile."""

    def __init__(self, reversals: Reversals, absorbed: np.ndarray | None = None) -> None:
        self.case, self.claims = Case(reversals, absorbed), reversals.claims
        self._heard: Testimonies = {}

    def of_witness(self, name: str) -> Testimony:
        """Of one that looks at the pair alone."""
        if name not in self._heard:
            self._heard[name] = _OF_THE_PAIR[name].testify(self.case)
        return self._heard[name]

    @cached_property
    def first_testimonies(self) -> Testimonies:
        """Those that rely on the direction of no other same-row edge."""
        of_the_pair = {name: self.of_witness(name) for name in _OF_THE_PAIR}
        return of_the_pair | self._relying_on(self._from_the_past())

    def may_overrule(self) -> bool:
        """False spares hearing the witnesses that only repeat the score."""
        if (self.case.free & ~self.case.exact).any():
            return True
        # Two witnesses that are fainter than 1 cannot outweigh the search.
        return any((self.of_witness(name).strength < -1).any() for name in _BEYOND_THE_SCORE)

    def leaning(self) -> np.ndarray:
        """(claims,) what the witnesses say for each direction, in units of the score."""
        case = self.case
        # Where the model holds, it takes a witness who speaks clearly to overrule the search.
        leaning = np.where(case.exact, TUNING.speaking**2, 2 * self._odds_as_found)
        # The other edges are taken as found, or each turn would seem to spare none.
        testimonies = self.first_testimonies | self._relying_on(case.graphs.edges)
        for name, testimony in testimonies.items():
            exact = testimony.strength * np.abs(testimony.strength)
            # The search has already weighed what the score's own terms say against a direction.
            exact = exact if name in _BEYOND_THE_SCORE else np.maximum(exact, 0)
            leaning += np.where(testimony.sound, exact, 2 * _log_odds(name, testimony))
        return leaning * case.free

    @cached_property
    def ruling(self) -> Ruling:
        """A direction that is decided may decide its neighbours', as in Meek's rules."""
        claims, firm, testimonies = self.claims, self._from_the_past(), self.first_testimonies
        doubted = intervention.open_to_doubt(self.case.reversals) & ~self.case.known
        # The bar is set before any direction relies on another, or one accident could lower it.
        p_values, pooled = self._p_values(testimonies), claims.holders > 1
        bars = np.where(pooled, _bar(p_values[pooled]), _bar(p_values[~pooled]))
        decided = np.zeros(len(claims), dtype=bool)
        while True:
            strengths = np.nan_to_num([each.strength for each in testimonies.values()])
            # Paths do cancel now and then, which the summed likelihoods have allowed for.
            outweighed = np.outer([name == "collider" for name in testimonies], self.case.exact)
            objection = ((strengths <= -TUNING.clear) & ~outweighed).any(axis=0)
            backed = (p_values <= bars) | self._agree(testimonies)
            newly = backed & ~objection & ~doubted & ~decided
            if not newly.any():
                break
            decided |= newly
            firm[claims.edges_of(newly)] = True
            testimonies = testimonies | self._relying_on(firm)
            p_values = self._p_values(testimonies)
        # Against a path of decided edges, the reverse would close a loop.
        paths = reachability(firm[:, :, : self.case.study.variables])
        implied = claims.mean(paths[claims.at]) > 0.5
        implied &= ~(decided | objection | doubted)
        collider = testimonies["collider"]
        strength = np.where(implied, np.fmax(collider.strength, TUNING.clear), collider.strength)
        testimonies = testimonies | {"collider": collider._replace(strength=strength)}
        conflict = objection & (strengths.max(axis=0) >= TUNING.speaking) & ~decided
        return Ruling(testimonies, decided | implied, conflict)

    def _from_the_past(self) -> np.ndarray:
        """(m, p, width) the edges whose direction needs no evidence."""
        study = self.case.study
        return self.case.graphs.edges & (study.columns.sources[:-1] >= study.variables)

    @cached_property
    def _colliders(self) -> Colliders:
        return Colliders(self.case)

    def _relying_on(self, firm: np.ndarray) -> Testimonies:
        return {
            "collider": self._colliders.testify(firm),
            "intervention": intervention.testify(self.case, firm),
        }

    @cached_property
    def _odds_as_found(self) -> np.ndarray:
        """(claims,) for the direction that the search chose, if other edges gave it a reason."""
        case, (who, effects, causes) = self.case, self.claims.at
        found = np.where(case.other_parents.any(axis=1), float(not case.absorbed), 0.0)
        if case.score.overruled is not None:
            found[case.score.overruled[who, causes, effects]] *= -1
        return TUNING.as_found * self.claims.mean(found)

    def _agree(self, testimonies: Testimonies) -> np.ndarray:
        """(claims,) whether witnesses that are only roughly right are enough together."""
        if self.case.score.conditions:  # the weights were not measured on experiments
            return np.zeros(len(self.claims), dtype=bool)
        odds = np.array([_log_odds(name, each) for name, each in testimonies.items()])
        strengths = np.nan_to_num([each.rough for each in testimonies.values()])
        two_agree = (odds >= TUNING.seconding).sum(axis=0) >= 2
        # Where the model holds, faint witnesses agree mostly by chance.
        bars = np.where(two_agree & ~self.case.exact, TUNING.sure, TUNING.sure_alone)
        bars[self.case.exact & (strengths.max(axis=0) < TUNING.clear)] = np.inf
        none_objects = strengths.min(axis=0) > -TUNING.speaking
        return none_objects & (odds.sum(axis=0) + self._odds_as_found > bars)

    def _p_values(self, testimonies: Testimonies) -> np.ndarray:
        """Two-sided, from the summed losses of the witnesses that are sound."""
        claims = self.claims
        losses = np.zeros(testimonies["collider"].losses.shape)
        for testimony in testimonies.values():
            losses += testimony.losses * testimony.sound[claims.claim, None]
        p_values = 2 * stdtr(losses.shape[1] - 1, -replication(claims, losses))
        p_values[claims.total(losses.sum(axis=1)) < TUNING.decisive] = 1.0
        by_design = self.case.known | (testimonies["intervention"].strength > TUNING.clear)
        return np.where(by_design, 0.0, p_values)


def _log_odds(name: str, testimony: Testimony) -> np.ndarray:
    strength = np.nan_to_num(testimony.rough).clip(-TUNING.strongest, TUNING.strongest)
    return TUNING.weights.get(name, 0.0) * strength


def _bar(p_values: np.ndarray) -> float:
    """The fewer directions hold up, the clearer each must be (Storey, JRSS B 2002)."""
    ranked = np.sort(p_values)
    hopeless = min(2 * ((ranked > 0.5).sum() + 1), len(ranked))
    bars = TUNING.false_discoveries * np.arange(1, len(ranked) + 1) / max(hopeless, 1)
    return float(min(bars[ranked <= bars].max(initial=0.0), 0.5))
