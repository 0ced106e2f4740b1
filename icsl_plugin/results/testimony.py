"""The witnesses on each edge's direction: as tables, and in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..core.tuning import TUNING
from ..core.types import DOUBTS, LEVELS, VERDICTS, WITNESSES, Estimate, Record
from .prose import Prose, Setting

if TYPE_CHECKING:
    from .fit import Fit

_FOR, _AGAINST = VERDICTS.index("for"), VERDICTS.index("against")
_MEANINGS = {
    "knowledge": "the prior knowledge rules out the reverse",
    "intervention": "fewer mechanisms need to differ between the conditions",
    "environment": "what the individuals share of the two variables is independent",
    "collider": "the graph needs fewer edges",
    "shape": "the effect's noise is independent of the cause",
    "skew": "the cause's extremes carry over to the effect",
    "memory": "each variable needs only its own past",
    "variance": "one slope serves calm and lively stretches",
    "curve": "a smooth curve of the cause leaves plain noise",
}
_AS_A_STIMULUS = {
    "knowledge": "the cause is the same in everyone, so nobody's own data can move it"
}
_OPENINGS = {
    "": "The direction is decided.",
    "direction": "The direction is undecided.",
    "split": "The direction is undecided, because many individuals have the reverse.",
    "conflict": "The direction is undecided, because the witnesses contradict each other.",
    "loop": "{cause} and {effect} seem to act on each other.",
    "hidden cause": "An unmeasured cause of both {cause} and {effect} fits better than an edge.",
    "coarse scale": "The direction is undecided, and a scale with a floor or few steps hides "
    "much of the evidence.",
    "shared cause": "{cause} and {effect} are linked only in what the individuals share, so "
    "something that acts on all individuals may cause both.",
}
_OTHER_REMEDIES = {
    "loop": Prose("Fit with ", Setting("feedback", True), " to keep both directions."),
    "hidden cause": "Or measure the common cause.",
    "shared cause": "Individuals who were measured at other times or places may help too.",
    "conflict": "More rows would not help, since each witness would only grow surer.",
}
_NO_RECORD = "This model was saved before witnesses were recorded. Fit it again to see them."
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
    is_the_edge = (record.edges[:, 1:3] == [effect, cause]).all(axis=1)
    claims = record.edges[is_the_edge & np.isin(record.edges[:, 0], shown), 3]
    claim = [np.bincount(claims).argmax()] if len(claims) else []
    evidence, verdicts = record.evidence[claim].ravel(), record.verdicts[claim].ravel()
    heard = np.flatnonzero(verdicts)
    meanings = _MEANINGS | _AS_A_STIMULUS if fit.estimate.common_columns[cause] else _MEANINGS
    table = pd.DataFrame(
        {
            "witness": np.array(WITNESSES, object)[heard],
            "evidence": evidence[heard],
            "verdict": np.array(VERDICTS, object)[verdicts[heard]],
            "meaning": np.array([meanings[name] for name in WITNESSES], object)[heard],
        }
    )
    doubt, ends = _doubt(fit, cause, effect, shown), tuple(map(str, fit.names[[cause, effect]]))
    sentence = _NO_RECORD if fit.estimate.verdicts is None else _sentence(table, doubt, *ends)
    more = "rows" if fit.population.is_single else "rows, or individuals with this edge,"
    return Why(table, sentence, _remedy(table, doubt, more, *ends) if doubt else "")


def _doubt(fit: Fit, cause: int, effect: int, shown: np.ndarray) -> str:
    """That of most holders, as in a consensus; or "split" if many others have the reverse."""
    ours, theirs = fit.estimate.adjacency[shown[:, None], [effect, cause], [cause, effect]].T != 0
    doubts = fit.doubts[shown[ours], effect, cause]
    if 2 * np.count_nonzero(doubts) > len(doubts):
        return DOUBTS[np.bincount(doubts[doubts != 0]).argmax()]
    return "split" if 2 * (theirs & ~ours).sum() > ours.sum() else ""


def _sentence(table: pd.DataFrame, doubt: str, cause: str, effect: str) -> str:
    backing = table[table.verdict.isin(["decides", "for"])].sort_values("evidence", ascending=False)
    objecting = table[table.verdict == "against"].sort_values("evidence")
    if not doubt and backing.empty:
        return f"{cause} → {effect} lies on a loop, which fits far better than a graph without it."
    parts = [_OPENINGS[doubt].format(cause=cause, effect=effect)]
    if not backing.empty:
        parts.append(f"With {cause} → {effect}, {_listed(backing)}.")
    if not objecting.empty:
        parts.append(f"With {effect} → {cause}, {_listed(objecting)}.")
    if backing.empty and objecting.empty:
        parts.append("No witness speaks clearly for either direction.")
    elif doubt in ("direction", "coarse scale") and objecting.empty:
        parts.append("That alone is not enough.")
    return " ".join(parts)


def _listed(witnesses: pd.DataFrame) -> str:
    *others, last = (f"{each.meaning} ({each.witness})" for each in witnesses.itertuples())
    return f"{', '.join(others)}, and {last}" if others else last


def _remedy(table: pd.DataFrame, doubt: str, more: str, cause: str, effect: str) -> str:
    experiment = f"An intervention on {cause}, to see whether {effect} follows. "
    if doubt in _OTHER_REMEDIES:
        return experiment + _OTHER_REMEDIES[doubt]
    # A witness's strength grows with the root of the rows, but a collider's is soon at its cap.
    leaning = table.evidence[~table.witness.isin(["knowledge", "collider"])].to_numpy(float)
    best = leaning.max(initial=0.0)
    times = (TUNING.clear / best) ** 2 if best > 0 else np.inf
    if best > -leaning.min(initial=0.0) and 1 < times <= _MOST_TIMES:
        return experiment + (
            f"If the present evidence is no accident, about {max(round(times), 2)} times as many "
            f"{more} would also make it clear."
        )
    finer = " A finer scale would give more witnesses a say." * (doubt == "coarse scale")
    return experiment + "More rows of the same kind are unlikely to help." + finer
