"""The consensus."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from icsl_plugin.core.dags import reachability
from icsl_plugin.core.model.constraints import Constraints
from icsl_plugin.core.types import DOUBTS
from icsl_plugin.errors import ICSLError, ICSLWarning
from icsl_plugin.results.vote import Ballots, stands_as_cast, vote

FORWARD, BACKWARD, BOTH = {(0, 1): 1}, {(1, 0): 0.5}, {(0, 1): 0.4, (1, 0): 0.3}
CYCLE = ({(0, 1): 1, (1, 2): 0.1}, {(1, 2): 0.1, (2, 0): 1}, {(2, 0): 1, (0, 1): 1})


def listed(graph, column="strength"):
    edges = graph.edges()
    return {
        (int(cause[1:]), int(effect[1:])): value
        for cause, effect, value in zip(edges.cause, edges.effect, edges[column], strict=True)
    }


def knowing(**pairs):
    constraints = Constraints.none(3)
    for kind, (cause, effect) in pairs.items():
        getattr(constraints, kind)[effect, cause] = True
    return {"constraints": constraints}


def marks(count, *cells):
    mask = np.zeros((count, 3), bool)
    mask[tuple(zip(*cells, strict=True))] = True
    return mask


def test_an_edge_needs_more_than_the_threshold_and_gets_its_holders_median(fit_with):
    fit = fit_with({(0, 1): 1, (1, 2): 4}, {(0, 1): 2, (1, 2): 6}, {(0, 1): 9}, {})
    assert listed(fit.consensus()) == {(0, 1): 2}
    assert listed(fit.consensus(0.25)) == {(0, 1): 2, (1, 2): 5}
    assert listed(fit.consensus(1)) == {}
    with pytest.raises(ICSLError, match="between 0 and 1"):
        fit.consensus(50)


def test_opposite_strengths_do_not_erase_an_edge(fit_with):
    assert (0, 1) in listed(fit_with({(0, 1): 1}, {(0, 1): -1}).consensus(1))


def test_a_pair_survives_a_split_vote_on_its_direction(fit_with):
    consensus = fit_with(*[FORWARD] * 4, *[BACKWARD] * 3, *[{}] * 3).consensus()
    assert listed(consensus) == FORWARD
    assert listed(consensus, "doubt") == {(0, 1): "direction"}
    assert listed(consensus, "frequency") == {(0, 1): 0.4}
    assert listed(fit_with(FORWARD, BACKWARD).consensus(1), "undecided") == {(0, 1): True}
    assert listed(fit_with(*[FORWARD] * 7, *[BACKWARD] * 2).consensus(), "doubt") == {(0, 1): ""}


def test_a_tie_goes_to_the_voter_who_is_sure(fit_with):
    doubts = np.zeros((2, 3, 3), np.int8)
    doubts[0, 1, 0] = 1
    assert listed(fit_with(FORWARD, BACKWARD, doubts=doubts).consensus()) == BACKWARD


def test_an_edge_has_its_holders_commonest_level_and_doubt(fit_with):
    doubts, levels = np.zeros((5, 3, 3), np.int8), np.zeros((5, 1, 3, 3), np.int8)
    doubts[:, 1, 0] = [DOUBTS.index(each) for each in ("", "", "loop", *["hidden cause"] * 2)]
    levels[:, 0, 1, 0] = [2, 2, 2, 1, 0]
    [edge] = fit_with(*[FORWARD] * 5, doubts=doubts, levels=levels).consensus().edges().itertuples()
    assert (edge.undecided, edge.level, edge.doubt) == (True, "population", "hidden cause")


def test_a_cycle_has_its_least_supported_edge_turned_and_marked(fit_with):
    tables = np.array(fit_with(*CYCLE).population.tables) * [1, 1, 10]
    with pytest.warns(ICSLWarning, match="turns round.* x1 → x2"):
        consensus = fit_with(*CYCLE, tables=tables).consensus()
    assert listed(consensus) == pytest.approx({(0, 1): 1, (2, 0): 1, (2, 1): 0.1 / 100})
    assert listed(consensus, "doubt") == {(0, 1): "", (2, 0): "", (2, 1): "direction"}
    assert consensus.causal_order_ == [2, 0, 1]


def test_an_edge_that_may_not_be_turned_is_left_out(fit_with):
    with pytest.warns(ICSLWarning, match="leaves out x1 → x2"):
        consensus = fit_with(*CYCLE, options=knowing(forbidden_edges=(2, 1))).consensus()
    assert set(listed(consensus)) == {(0, 1), (2, 0)}


@pytest.mark.parametrize("feedback", [False, True])
def test_the_vote_opens_no_forbidden_path(fit_with, feedback):
    options = knowing(forbidden_paths=(0, 2)) | {"feedback": feedback}
    consensus = fit_with(FORWARD, FORWARD, {(1, 2): 1}, options=options).consensus(0, warn=False)
    assert listed(consensus, "undecided") == {(0, 1): False, (2, 1): True}


def test_a_required_path_is_closed_at_its_total_effect(fit_with):
    graphs = ({(0, 1): 2, (1, 2): 3}, {(0, 1): 2, (1, 2): 3}, {(0, 2): 1})
    fit = fit_with(*graphs, options=knowing(required_paths=(0, 2)))
    assert listed(fit.consensus()) == {(0, 1): 2, (1, 2): 3}
    assert listed(fit.consensus(1)) == {(0, 2): 1}


def test_with_feedback_loops_stay_and_a_split_is_no_two_way_link(fit_with):
    options = {"feedback": True}
    assert listed(fit_with(*CYCLE, options=options).consensus(), "undecided") == dict.fromkeys(
        [(0, 1), (1, 2), (2, 0)], False
    )
    two_way = fit_with(*[BOTH | {(2, 0): 1}] * 3, FORWARD, BACKWARD, options=options).consensus()
    assert listed(two_way) == BOTH | {(2, 0): 1}
    assert not two_way.undecided_.any()
    assert two_way.causal_order_ == [2, 0, 1]
    split = fit_with(BOTH, *[FORWARD] * 3, *[BACKWARD] * 3, options=options).consensus()
    assert listed(split, "doubt") == {(0, 1): "direction"}


def test_a_skipped_column_has_no_vote(fit_with):
    skipped = marks(4, (2, 0), (3, 1))
    fit = fit_with(FORWARD, FORWARD, {}, {}, population={"skipped": skipped})
    assert listed(fit.consensus(1), "frequency") == {(0, 1): 1}


def test_a_target_has_no_vote_against_edges_into_it(fit_with):
    into, out_of = marks(3, (1, 1), (2, 1)), marks(3, (1, 0), (2, 0))
    assert listed(fit_with(FORWARD, {}, {}, population={"targets": into}).consensus()) == FORWARD
    assert listed(fit_with(FORWARD, {}, {}, population={"targets": out_of}).consensus()) == {}


def test_a_clamped_cause_has_no_vote_on_its_effects(fit_with):
    tables = np.array(fit_with({}, {}).population.tables)
    tables[1, :, 0] = 0.1
    fit = fit_with(FORWARD, {}, tables=tables, population={"targets": marks(2, (1, 0))})
    assert listed(fit.consensus()) == FORWARD
    assert fit.spreads[1, 0] == 0
    assert np.isfinite(fit.standardised).all()


def test_lagged_edges_are_voted_on_one_by_one(fit_with):
    lagged = [BOTH | {(2, 2): 0.5}, BOTH | {(2, 2): 0.7}, {(1, 2): 1}]
    fit = fit_with({}, {}, {}, lagged=lagged)
    assert listed(fit.consensus(lag=1)) == BOTH | {(2, 2): 0.6}
    assert listed(fit.graph(2, lag=1)) == {(1, 2): 1}
    assert listed(fit_with({}, {}, lagged=[FORWARD, BACKWARD]).consensus(lag=1)) == {}
    with pytest.raises(ICSLError, match="fit with more lags"):
        fit.consensus(lag=2)


def test_editing_a_consensus_leaves_the_next_one_alone(fit_with):
    fit = fit_with(FORWARD, FORWARD)
    fit.consensus().adjacency_matrix_[:] = 7
    fit.graph(0).adjacency_matrix_[:] = 7
    assert listed(fit.consensus()) == listed(fit.graph(0)) == FORWARD


@pytest.mark.parametrize("seed", range(10))
def test_any_vote_keeps_every_pair_stays_acyclic_and_ignores_the_column_order(fit_with, seed):
    rng = np.random.default_rng(seed)
    dags = np.tril(rng.normal(size=(6, 8, 8)) * (rng.random((6, 8, 8)) < 0.6), -1)
    adjacency = np.array([dag[np.ix_(*[rng.permutation(8)] * 2)] for dag in dags])
    fit = fit_with(*[{}] * 6, size=8, adjacency=adjacency)
    consensus = fit.consensus(warn=False)
    edges, held = consensus.adjacency_matrix_ != 0, adjacency != 0
    assert np.array_equal(edges | edges.T, (held | held.swapaxes(1, 2)).sum(axis=0) > 3)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(edges))
    assert not np.triu(reachability(edges)[np.ix_(*[consensus.causal_order_] * 2)]).any()
    mirrored = replace(fit, estimate=replace(fit.estimate, adjacency=adjacency[:, ::-1, ::-1]))
    again = mirrored.consensus(warn=False).adjacency_matrix_[::-1, ::-1]
    assert np.allclose(again, consensus.adjacency_matrix_)


@pytest.mark.parametrize("feedback", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_any_vote_obeys_the_knowledge(fit_with, seed, feedback):
    rng = np.random.default_rng(seed)
    truth = np.tril(rng.random((7, 7)) < 0.4, -1)
    paths, known = reachability(truth), rng.random((4, 7, 7)) < 0.15
    others = ~np.eye(7, dtype=bool)
    rules = Constraints(*(known & others & [~paths, truth, ~paths, paths]))
    wishes = rng.random((5, 7, 7))
    adjacency = np.array([rules.enforce(wish > 0.4, wish) * wish for wish in wishes])
    options = {"constraints": rules, "feedback": feedback}
    fit = fit_with(*[{}] * 5, size=7, adjacency=adjacency, options=options)
    for threshold in (0, 0.5, 1):
        edges = fit.consensus(threshold, warn=False).adjacency_matrix_ != 0
        reach = reachability(edges)
        assert not (edges & rules.forbidden_edges | reach & rules.forbidden_paths).any()
        assert edges[rules.required_edges].all() and reach[rules.required_paths].all()
        assert feedback or not reach.diagonal().any()


def test_the_quick_proof_never_hides_a_caveat():
    rng, seen = np.random.default_rng(0), set()
    kinds = ("forbidden_edges", "required_edges", "forbidden_paths", "required_paths")
    for _ in range(400):
        orders = rng.random((3, 3))
        strengths = (orders[:, :, None] > orders[:, None, :]) * (rng.random((3, 3, 3)) < 0.8) * 1.0
        codes = np.zeros((3, 3, 3), np.int8)
        ballots = Ballots(strengths, np.ones((3, 3)), np.zeros((3, 3), bool), codes)
        known = knowing(**dict.fromkeys(rng.choice(kinds, rng.integers(2)), (0, 1)))
        proven = stands_as_cast(ballots, 0.5, known["constraints"])
        caveat = vote(ballots, 0.5, known["constraints"], False).caveat(np.array(list("abc")))
        seen.add((proven, bool(caveat)))
    assert (True, True) not in seen and {(True, False), (False, True)} <= seen
