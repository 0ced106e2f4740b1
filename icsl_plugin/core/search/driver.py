"""The search as a whole: the population first, then subgroups and individuals, then the marks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..model.graphs import Graphs
from ..model.study import Study
from ..score.total import Score
from ..tuning import TUNING
from ..types import Solution
from .audiences import split_audience
from .conditions import condition_graphs
from .directions import direction_doubts
from .hidden_causes import first_hidden, further_hidden, reaches_many
from .levels import edge_levels, learn_levels, rests_on_population
from .loops import close_loops
from .population import are_alike, population_graph
from .reporting import as_reported
from .reversals import dropped_together, reversed_together
from .rivals import Rivals, rival_accounts
from .starts import from_population, separate_starts
from .strengths import estimate_strengths, rest_strengths
from .subgroups import regrouped
from .sweeps import Climb, sweep


def solve(study: Study) -> Solution:
    experiment = condition_graphs(study)
    climb, shared = experiment or (_acyclic_graphs(study), None)
    looped, rivals = _with_loops(climb) if study.options.feedback or not shared else (climb, [])
    # A loop and a hidden cause can pass for each other, so the cause must beat the loop.
    if not shared and (wider := _with_hidden_causes(climb, looped.graphs)):
        climb, (looped, rivals) = wider, _with_loops(wider)
    doubts = np.zeros(climb.graphs.same_row.shape, dtype=np.int8)
    if not study.resampled:
        study.runtime.stage("checking directions", 1)
        doubts = direction_doubts(climb.scales, shared)
    graphs = as_reported(looped.graphs, climb.graphs, climb.score, rivals, doubts)
    errors, seen = estimate_strengths(graphs), study.observed
    environment, lean = graphs.environment, climb.score.lean
    series, loadings, noise = (
        environment.in_model_units(study.common) if environment else [None] * 3
    )
    return Solution(
        study.options.method,
        graphs.coefficients[:, :, :seen],
        errors[:, :, :seen],
        doubts * graphs.same_row,
        graphs.orders,
        study.rows,
        environment=series,
        loadings=loadings,
        noise=noise,
        score=float(looped.value),
        converged=bool(climb.converged),
        levels=edge_levels(graphs)[:, :, :seen],
        skew=lean.sign * lean.trusted if lean else 0,
        audience=environment.audience if environment else None,
        hidden_loadings=graphs.coefficients[:, :, seen:],
        shifts=shared.shifts if shared else None,
    )


def _acyclic_graphs(study: Study) -> Climb:
    climb = _first_graphs(study)
    if trial := split_audience(climb.graphs, climb.score):
        climb.rival(trial, "separating stimuli")
    climb.settle("refining")
    for _ in range(TUNING.regroupings):
        if not (trial := regrouped(climb.graphs, climb.score)):
            break
        climb.score = climb.score.with_prior_of(trial)
        trial.levels = learn_levels(trial, climb.score)
        before = climb.value
        climb.rival(trial, "pooling subgroups")
        if climb.value > before - TUNING.least_gain * trial.orders.size:
            break
    if trial := dropped_together(climb.graphs, climb.score):
        climb.rival(trial, "dropping shared edges")
    for _ in range(TUNING.most_sweeps):
        trials = reversed_together(climb.scales)
        if not any(climb.rival(trial, "reversing shared edges") for trial in trials):
            break
    return climb


def _with_loops(climb: Climb) -> tuple[Climb, list[Rivals]]:
    looped, rivals = replace(climb), rival_accounts(climb.scales)
    close_loops(looped, rivals)
    return looped, rivals


def _with_hidden_causes(plain: Climb, to_beat: Graphs) -> Climb | None:
    study, best = plain.graphs.study, replace(plain)
    guesses = [_acyclic_graphs(wider) for wider in first_hidden(plain.graphs)]
    if guesses := [each for each in guesses if reaches_many(each.graphs)]:
        other = min(guesses, key=lambda each: plain.score(each.graphs))
        # A guess is rough, and edges that made up for that hold on. Start again from what is known.
        for _ in range(TUNING.patience):
            if not other.adopt(_acyclic_graphs(other.graphs.study), TUNING.decisive):
                break
        if reaches_many(other.graphs):
            best.adopt(other, TUNING.decisive)
    while best.graphs.study.width < study.width + TUNING.most_hidden:
        other, trial = replace(best), further_hidden(best.graphs, best.score)
        if not (trial and other.rival(trial, "hidden causes", TUNING.decisive)):
            break
        if not reaches_many(other.graphs):
            break
        best = other
    better = best.graphs is not plain.graphs and best.value < best.score(to_beat) - TUNING.decisive
    return best if better else None


def _first_graphs(study: Study) -> Climb:
    score, first = Score.first(study), None
    if study.count > 1 and (study.skew or are_alike(study)):
        shared, lean = population_graph(study, score)
        score = replace(score, lean=lean)
        if study.options.share_structure and shared.parents.any():
            first = from_population(study, shared, score)
    starts = [first] if first else []
    if not (first and rests_on_population(first)):
        starts += separate_starts(study, score, alike=first is not None)
    last = starts[-1]
    score = score.with_prior_of(last).with_shapes_of(last)
    for graphs in starts:
        graphs.levels = learn_levels(graphs, score)
    if len(starts) == 1:
        return Climb(last, score)
    # An environment hides how far a start is from rest, since it follows the residuals.
    for graphs in starts:
        rest_strengths(graphs)
    best, *others = sorted(starts, key=score)
    if best is not last:
        score = score.with_prior_of(best).with_shapes_of(best)
    climb, merged = Climb(best, score), best.copy()
    sweep(merged, score, "merging the starts", rivals=others)
    climb.offer(merged)
    return climb
