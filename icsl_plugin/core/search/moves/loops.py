"""The move that closes loops, and the step that opens them again where none were asked for.

Loops are tried where the residuals suggest one, and anywhere with `feedback`. A two-way link must
beat its rival, one edge with correlated errors, which measurement noise would give.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np

from ...curves import edge_shapes
from ...dags import break_loops, causal_order, reachability
from ...evidence.accounts import Account
from ...evidence.claims import Claim
from ...model.graphs import Graphs
from ...model.study import Study
from ...ordering import match_rows
from ...score.total import Score
from ...tuning import TUNING
from ..cyclic import FREE, KEEP, PRUNE, cyclic_sweep, make_stable
from ..gate import Move, Search, State
from ..levels import learn_levels
from ..starts import shared_unmixing
from ..sweeps import refit


def _applies(search: Search) -> bool:
    return search.graphs.study.options.feedback or not search.score.conditions


def _applies_again(search: Search) -> bool:
    """After a move that has given the graphs further columns in place of their loops."""
    return search.graphs.study is not search.first_study and _applies(search)


def _propose(search: Search) -> Iterator[State]:
    """First the loops that some pair shows a trace of, one by one. Then any loops at once."""
    acyclic, score, study = search.graphs, search.score, search.graphs.study
    accounts, failures = _closing_accounts(search.state), 0
    for claim, account in accounts:
        if failures < TUNING.patience and (trial := _with_account(search.graphs, claim, account)):
            for freedom in (KEEP, KEEP, PRUNE):
                ends = claim.cause, claim.effect
                cyclic_sweep(trial, score, freedom, members=claim.holders, effects=ends)
            trial.levels = learn_levels(trial, score)
            if score(trial) < search.state.value + TUNING.clear * len(claim.holders):
                yield from if_looped(trial, search.state, PRUNE)
            failures = 0 if search.graphs is trial else failures + 1
    # With several loops the acyclic graphs are far off, and so is their environment.
    hinted = any(round(each.gain, 4) >= 0 for _, each in accounts)
    likely = study.options.feedback or (hinted and not study.is_wide)
    if likely and acyclic.typical_evidence(acyclic.edges) > TUNING.faint:
        yield from without_order(acyclic, search.state)


def without_order(start: Graphs, present: State) -> Iterator[State]:
    """Graphs with any loops at all."""
    for trial, discount in _starts_without_order(start, present.score):
        trial.cyclic, trial.levels = True, start.levels if present.score.conditions else None
        for _ in range(TUNING.loop_rounds):
            cyclic_sweep(trial, present.score, FREE, discount)
        yield from if_looped(trial, present, FREE)


def if_looped(trial: Graphs, present: State, freedom: int) -> Iterator[State]:
    """Bring the graphs to rest. They are proposed if they keep a loop and obey the knowledge."""
    for _ in range(TUNING.loop_rounds):
        before = trial.edges.copy()
        cyclic_sweep(trial, present.score, freedom)
        trial.levels = learn_levels(trial, present.score)
        if (trial.edges == before).all():
            break
    obeyed = trial.study.constraints.paths_hold_in(trial.same_row)
    in_loops = trial.same_row & reachability(trial.same_row).swapaxes(1, 2)
    # The Jacobian is that of straight lines.
    straight = not edge_shapes(trial)[:, :, : trial.study.variables][in_loops].any()
    if obeyed and straight and in_loops.any():
        yield State(trial, present.score, present.converged)


def _closing_accounts(state: State) -> list[tuple[Claim, Account]]:
    """The accounts of a pair that would close a loop and may gain by it, the likeliest first."""
    graphs, reach, found = state.graphs, state.reversals.downstream, []
    against_skew = state.score.skew.prices if state.score.skew else np.zeros(reach.shape[1:])
    for claim, turned, two_way, _ in state.rivals:
        cause, effect, holders, majority = claim
        # Where a two-way link and a further parent tie, the environment may tell them apart.
        tie = TUNING.clear * len(holders) * majority
        found.append((two_way.gain - against_skew[cause, effect] + tie, claim, two_way))
        other_path = (reach[holders, :, cause] & graphs.same_row[holders, effect]).any(axis=1)
        if other_path.mean() > 0.5:
            by_skew = against_skew[effect, cause] - against_skew[cause, effect]
            found.append((turned.gain + by_skew, claim, turned))
    found.sort(key=lambda each: -round(each[0], 4))
    return [(claim, account) for gain, claim, account in found if round(gain, 4) >= 0]


def _with_account(graphs: Graphs, claim: Claim, account: Account) -> Graphs | None:
    study, (cause, effect, holders, _) = graphs.study, claim
    if 2 * graphs.edges[holders, cause, effect].sum() > len(holders):
        return None  # an earlier proposal has closed this loop
    trial = graphs.copy()
    for i, (forward, back), parents in zip(holders, account.slopes, account.parents, strict=True):
        gram = study.grams[i]
        for own, other, slope, needed in (
            (cause, effect, back, parents[0]),
            (effect, cause, forward, parents[1]),
        ):
            chosen = np.flatnonzero((needed | study.required[own]) & study.usable[i, own])
            left = gram[chosen, own] - slope * gram[chosen, other]
            equation = trial.strengths[i, own]
            equation[:], equation[other] = 0.0, slope
            equation[chosen] = np.linalg.solve(gram[np.ix_(chosen, chosen)], left)
            trial.edges[i, own] = equation != 0
        make_stable(trial.coefficients[i, :, : study.variables])
    trial.cyclic = True
    trial.attach_environment()
    return trial


def _starts_without_order(acyclic: Graphs, score: Score) -> Iterator[tuple[Graphs, float]]:
    """Graphs to sweep freely, each with its discount on the prices."""
    study, size, unmixing = acyclic.study, acyclic.study.variables, None
    yield acyclic.copy(), TUNING.lenient / 2 if study.aligned else 1.0
    # Unmixing assumes no order (Lacerda et al., UAI 2008).
    if study.aligned and (found := shared_unmixing(study)):
        unmixing = found[1]
    elif not study.aligned and score.shapes is not None:
        unmixing = _stacked_unmixing(study)
    if unmixing is not None:
        trial = acyclic.copy()
        slopes = np.eye(size) - unmixing / unmixing.diagonal(0, 1, 2)[:, :, None]
        # Whoever lacks a column took no part in the unmixing, and starts from the others' slopes.
        complete = (study.varying[:, :size] == study.varying[:, :size].any(axis=0)).all(axis=1)
        if len(slopes) > 1:
            slopes[~complete] = np.median(slopes[complete], axis=0)
        trial.same_row[:] = study.usable[:, :, :size]
        trial.coefficients[:, :, :size] = slopes * trial.same_row
        trial.attach_environment()
        yield trial, 1.0


def _stacked_unmixing(study: Study) -> np.ndarray | None:
    """(1, p, p) by independent components of the complete rows, which need not have converged."""
    from sklearn.decomposition import FastICA  # slow to import, and seldom needed

    varying = study.varying[:, : study.variables]
    columns = np.flatnonzero(varying.any(axis=0))
    complete = varying[:, columns].all(axis=1).repeat(study.lengths) & study.present
    rows = study.series[columns][:, complete].T
    if len(rows) <= len(columns) or np.linalg.matrix_rank(rows.T @ rows) < len(columns):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        components = FastICA(w_init=np.eye(len(columns)), max_iter=50).fit(rows).components_
    unmixing = np.eye(study.variables)[None]
    unmixing[:, columns[:, None], columns] = match_rows(components[None])
    return unmixing


def in_causal_order(looped: State, acyclic: Graphs, keep_loops: bool) -> Graphs:
    """The graphs with orders that suit them and, unless `keep_loops`, with each loop opened.

    An opened loop keeps its pairs. The edges that the `acyclic` graphs have are the last to give
    way, unless they go against the skew.
    """
    graphs, study, skew = looped.graphs.copy(), looped.graphs.study, looped.score.skew
    precedes, size = study.constraints.precedes, study.variables
    strength = np.abs(graphs.gains[:, :, :size]).mean(axis=0)
    against = skew.prices if skew else 0.0
    merit = 3 * precedes + strength / (1 + strength) - against / (1 + against)
    for i, edges in enumerate(graphs.same_row):
        opened = break_loops(edges | (precedes & keep_loops), merit + acyclic.same_row[i])
        graphs.orders[i] = causal_order(opened | precedes, np.argsort(graphs.orders[i]))
        if not keep_loops:
            edges[:] = opened & study.usable[i, :, :size]
    if not keep_loops:
        graphs.cyclic = False
        refit(graphs, afresh=True)
        graphs.levels = learn_levels(graphs, looped.score)
    return graphs


CLOSE_LOOPS = Move("closing loops", _applies, _propose, TUNING.decisive)
CLOSE_LOOPS_AGAIN = CLOSE_LOOPS._replace(applies=_applies_again)
