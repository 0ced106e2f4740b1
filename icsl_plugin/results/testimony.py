"""The witnesses on each edge's direction: as tables, and in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..core.tuning import TUNING
from ..core.types import DOUBTS, LEVELS, VERDICTS, WITNESSES, Estimate, Record

if TYPE_CHECKING:
    from .fit import Fit

_FOR, _AGAINST = VERDICTS.index("for"), VERDICTS.index("against")
_MEANINGS = {
    "knowledge": "the prior knowledge allows no other direction",
    "intervention": "fewer mechanisms need to differ between the conditions",
    "environment": "what the individuals share of the two variables is independent",
    "collider": "the graph needs fewer edges",
    "shape": "the effect's noise is independent of the cause",
    "skew": "the cause's extremes carry over to the effect",
    "memory": "each variable needs only its own past",
    "variance": "one slope serves calm and lively stretches",
    "curve": "a smooth curve of the cause leaves plain noise",
}
_MOST_TIMES = 10  # the data that a faint witness is projected to; beyond, it may be pure chance


def _record(estimate: Estimate) -> Record:
    """With no claims for a model that was saved before there were witnesses."""
    if estimate.heard_edges is None or estimate.evidence is None or estimate.verdicts is None:
        none = np.zeros((0, len(WITNESSES)))
        return Record(np.zeros((0, 4), dtype=np.int64), none, none.astype(np.int8))
    # The knowledge is certain, and has no number of its own.
    certain = np.isnan(estimate.evidence) & (estimate.verdicts != 0)
    evidence = np.where(certain, np.inf, estimate.evidence)
    return Record(estimate.heard_edges, evidence, estimate.verdicts)


def _names(backing: np.ndarray) -> np.ndarray:
    """A text for each line of a (k, WITNESSES) mask."""
    kinds, kind = np.unique(backing @ (1 << np.arange(len(WITNESSES))), return_inverse=True)
    texts = [", ".join(w for k, w in enumerate(WITNESSES) if bits >> k & 1) for bits in kinds]
    return np.array(texts, dtype=object)[kind]


def witnesses_of_edges(
    estimate: Estimate, who: np.ndarray, effects: np.ndarray, causes: np.ndarray
) -> np.ndarray:
    """For each of these same-row edges, the names of those that back its direction."""
    record, shape = _record(estimate), estimate.adjacency.shape
    heard = pd.Index(np.ravel_multi_index(tuple(record.edges[:, :3].T), shape))
    entries = heard.get_indexer(np.ravel_multi_index((who, effects, causes), shape))
    return np.append(_names(record.verdicts >= _FOR)[record.edges[:, 3]], "")[entries]


def witness_matrix(estimate: Estimate, voters: Sequence[int]) -> np.ndarray:
    """(p, p) the names of those that back each edge in most of the voters who have it."""
    record, size = _record(estimate), estimate.adjacency.shape[1]
    _, effects, causes, claims = record.edges[np.isin(record.edges[:, 0], voters)].T
    edges, edge = np.unique(effects * size + causes, return_inverse=True)
    backing = np.zeros((len(edges), len(WITNESSES)))
    np.add.at(backing, edge, record.verdicts[claims] >= _FOR)
    names = np.full(size * size, "", dtype=object)
    names[edges] = _names(2 * backing > np.bincount(edge)[:, None])
    return names.reshape(size, size)


def evidence_table(fit: Fit, position: int | None) -> pd.DataFrame:
    """A row for each witness on each edge, or on each edge of one individual."""
    record = _record(fit.estimate)
    who, effects, causes, claims = record.edges.T
    edges = pd.DataFrame(
        {
            "claim": claims,
            "cause": causes,
            "effect": effects,
            "level": fit.levels[who, 0, effects, causes],
        }
    )
    edges = edges.groupby("claim").agg(
        cause=("cause", "first"),
        effect=("effect", "first"),
        level=("level", "max"),
        holders=("level", "size"),
    )
    if position is not None:
        edges = edges.loc[claims[who == position]]
    edges = edges.sort_values(
        ["cause", "effect", "holders"], ascending=[True, True, False], kind="stable"
    )
    lines, witnesses = np.nonzero(record.verdicts[edges.index])
    edges = edges.iloc[lines]
    return pd.DataFrame(
        {
            "cause": fit.names[edges.cause],
            "effect": fit.names[edges.effect],
            "level": np.array(LEVELS, object)[edges.level],
            "holders": edges.holders.to_numpy(),
            "witness": np.array(WITNESSES, object)[witnesses],
            "evidence": record.evidence[edges.index, witnesses],
            "verdict": np.array(VERDICTS, object)[record.verdicts[edges.index, witnesses]],
        }
    )


class Why(NamedTuple):
    """The answer to "why this way?"."""

    table: pd.DataFrame  # witness, evidence, verdict and meaning
    sentence: str
    remedy: str  # what would settle it; empty if it is decided


def why_this_way(fit: Fit, cause: int, effect: int, holders: Sequence[int]) -> Why:
    """For a same-row edge, as most of those among these individuals who have it were heard."""
    record, shown = _record(fit.estimate), np.array(list(holders), dtype=int)
    having = shown[fit.estimate.adjacency[shown, effect, cause] != 0]
    own = (record.edges[:, 1:3] == [effect, cause]).all(axis=1) & np.isin(
        record.edges[:, 0], having
    )
    evidence, verdicts, claim = np.full(len(WITNESSES), np.nan), np.zeros(len(WITNESSES), int), -1
    if own.any():
        claim = int(np.bincount(record.edges[own, 3]).argmax())
        evidence, verdicts = record.evidence[claim], record.verdicts[claim]
    heard = np.flatnonzero(verdicts)
    table = pd.DataFrame(
        {
            "witness": np.array(WITNESSES, object)[heard],
            "evidence": evidence[heard],
            "verdict": np.array(VERDICTS, object)[verdicts[heard]],
        }
    )
    table["meaning"] = table.witness.map(_MEANINGS)
    if len(shown) == 1:
        doubt = DOUBTS[fit.doubts[shown[0], effect, cause]]
    else:
        doubts = fit.doubts[having, effect, cause]
        doubted = 2 * np.count_nonzero(doubts) > len(doubts) or not len(doubts)
        doubt = DOUBTS[np.bincount(doubts[doubts != 0], minlength=2)[1:].argmax() + 1] * doubted
        reverse = np.count_nonzero(fit.estimate.adjacency[shown, cause, effect]) - np.count_nonzero(
            fit.estimate.adjacency[having, cause, effect]
        )
        doubt = doubt or "split" * (2 * reverse > len(having))
    ends = str(fit.names[cause]), str(fit.names[effect])
    pooled = np.count_nonzero(record.edges[:, 3] == claim) > 1
    sentence = _sentence(table, doubt, *ends) if fit.estimate.verdicts is not None else _NO_RECORD
    return Why(table, sentence, _remedy(table, doubt, pooled, *ends) if doubt else "")


_NO_RECORD = "This model was saved before witnesses were recorded. Fit it again to see them."


def _sentence(table: pd.DataFrame, doubt: str, cause: str, effect: str) -> str:
    backing = table[table.verdict.isin(["decides", "for"])].sort_values("evidence", ascending=False)
    objecting = table[table.verdict == "against"].sort_values("evidence")
    if not doubt and backing.empty:
        return f"{cause} → {effect} is part of a loop, which fits far better than any graph without it."
    opening = {
        "": f"{cause} → {effect} is decided.",
        "direction": "The direction is undecided.",
        "split": "The direction is undecided, because many individuals have the reverse.",
        "conflict": "The direction is undecided, because the witnesses contradict each other.",
        "loop": f"{cause} and {effect} seem to act on each other.",
        "hidden cause": f"An unmeasured cause of both {cause} and {effect} fits better than an edge.",
        "coarse scale": "The direction is undecided, and a scale with a floor or few steps hides "
        "much of the evidence.",
        "shared cause": f"{cause} and {effect} are linked only in what the individuals share, so "
        "something that they all share may drive both.",
    }[doubt]
    parts = [opening]
    if not backing.empty:
        parts.append(f"In this direction, {_listed(backing)}.")
    if not objecting.empty:
        parts.append(f"In the reverse, {_listed(objecting)}.")
    if backing.empty and objecting.empty:
        parts.append("No witness speaks clearly for either direction.")
    elif doubt in ("direction", "coarse scale") and objecting.empty:
        parts.append("That alone is not enough.")
    return " ".join(parts)


def _listed(witnesses: pd.DataFrame) -> str:
    *others, last = (f"{each.meaning} ({each.witness})" for each in witnesses.itertuples())
    return f"{', '.join(others)}, and {last}" if others else last


def _remedy(table: pd.DataFrame, doubt: str, pooled: bool, cause: str, effect: str) -> str:
    experiment = (
        f"An intervention on {cause} would settle it: if {effect} does not follow, "
        f"{cause} is not its cause."
    )
    others = {
        "loop": "Fit with feedback=True to keep both directions.",
        "hidden cause": "Measuring the common cause would too.",
        "shared cause": "So would individuals who were measured at other times or places.",
        "conflict": "More rows would not, since each witness would only grow surer.",
    }
    if doubt in others:
        return f"{experiment} {others[doubt]}"
    # A witness's strength grows with the root of the rows.
    leaning = np.nan_to_num(table.evidence.to_numpy(float), posinf=0.0)
    best = leaning.max(initial=0.0)
    times = (TUNING.clear / best) ** 2 if best > 0 else np.inf
    if best <= -leaning.min(initial=0.0) or not 1 < times <= _MOST_TIMES:
        finer = " A finer scale for both would give more witnesses a say." * (
            doubt == "coarse scale"
        )
        return f"{experiment} More rows of the same kind are unlikely to.{finer}"
    more = "rows or individuals" if pooled else "rows, or more individuals with this edge,"
    return (
        f"If the present evidence is no accident, about {max(round(times), 2)} times as many {more} "
        f"would make it clear. {experiment}"
    )
