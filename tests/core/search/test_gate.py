"""One score judges every move."""

import logging
import pickle
from dataclasses import replace

import numpy as np
import pytest

from icsl_plugin import ICSL
from icsl_plugin.core.model.environment import em_steps
from icsl_plugin.core.search import acyclic, schedule
from icsl_plugin.core.search.gate import Move, Search, State, always
from icsl_plugin.core.search.moves import refining
from icsl_plugin.core.search.sweeps import refit
from icsl_plugin.datasets import make_population


def afresh(score, graphs):
    """The score of these strengths, with nothing taken from the sums that the search keeps."""
    graphs = graphs.copy()
    graphs.study = study = replace(graphs.study)
    series = study.paired_series
    residuals, unseen = series[:, : study.variables] - graphs.strengths @ series, graphs.unseen()
    graphs.unexplained[:] = (residuals**2).mean(axis=2) + unseen
    if shared := graphs.environment:
        shared.residuals[:], shared.unseen[:] = residuals, unseen
        em_steps(shared, 0, 0.0)
    return replace(score)(graphs)


def state_of(graphs):
    return pickle.dumps((graphs.parents, graphs.coefficients, graphs.environment))


@pytest.fixture
def troubled(random_graph, simulate):
    """Return a function that draws six individuals' tables."""

    def draw(seed, shared, trouble):
        def with_signal(drives, rng):
            return drives + (trouble == "global signal") * rng.normal(size=(*drives.shape[:2], 1))

        matrix = random_graph(seed)
        if trouble == "loop":
            effect, cause = np.argwhere(matrix)[0]
            matrix[cause, effect] = -0.5 * np.sign(matrix[effect, cause])
        return simulate([matrix] * 6, seed, 150, shared, alter=with_signal)

    return draw


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("trouble", ["none", "loop", "global signal"])
def test_no_accepted_move_raises_the_score(monkeypatch, troubled, shared, trouble):
    offer, verdicts = Search.offer, []

    def audited(search, name, proposal, margin=0.0, adds_a_term=False):
        held, states = search.state, [state_of(search.graphs), state_of(proposal.graphs)]
        judge = proposal.score if adds_a_term else held.score
        before, after = afresh(judge, held.graphs), afresh(judge, proposal.graphs)
        verdicts.append(accepted := offer(search, name, proposal, margin, adds_a_term))
        assert search.state is (proposal if accepted else held)
        assert search.trace[-1][1:3] == pytest.approx((before, after), abs=0.01)
        assert not accepted or after <= before + 0.01
        assert [
            state_of(held.graphs),
            state_of(proposal.graphs),
        ] == states  # scoring changes nothing
        return accepted

    monkeypatch.setattr(Search, "offer", audited)
    for seed in range(2):
        ICSL(feedback=trouble == "loop").fit(troubled(seed, shared, trouble))
    assert verdicts
    # On clean data the start is often the best graph already, and every move is rightly refused.
    assert any(verdicts) or trouble == "none"


def test_a_rejected_proposal_leaves_nothing_behind(monkeypatch):
    tables, searches = make_population(n_samples=30).data, []
    expected = ICSL().fit(tables)

    def no_edges_and_their_prior(search):
        trial = search.graphs.copy()
        trial.edges[:] = False
        refit(trial, afresh=True)
        searches.append(search)
        yield State(trial, search.score.with_prior_of(trial))

    bad = Move("bad", always, no_edges_and_their_prior)
    monkeypatch.setattr(acyclic, "GROUP_MOVES", [bad, *acyclic.GROUP_MOVES, bad])
    model = ICSL().fit(tables)
    assert [step.accepted for step in searches[0].trace if step.move == "bad"] == [False, False]
    assert model.edges().equals(expected.edges())
    assert model.score_ == expected.score_


def test_the_trace_can_be_printed(caplog):
    with caplog.at_level(logging.DEBUG, "icsl_plugin.trace"):
        for seed in range(3):
            ICSL().fit(make_population(n_samples=20, random_state=seed).data)
    assert any("pooling subgroups" in line and "accepted" in line for line in caplog.messages)
    assert any("rejected" in line for line in caplog.messages)


@pytest.mark.parametrize("case", ["plain", "opened loop", "hidden pair", "experiment"])
@pytest.mark.parametrize("shared", [True, False])
def test_the_graphs_that_are_returned_are_those_scored(monkeypatch, graph, simulate, shared, case):
    truth, seen = graph(6, (0, 1), (3, 2), (2, 4)), {}
    if case != "hidden pair":
        truth += graph(6, (1, 2)) - 0.6 * (case == "opened loop") * graph(6, (2, 1))
    loadings = 1.2 * (case == "hidden pair") * np.isin(range(6), [1, 2])
    tables = simulate(
        [truth] * 6,
        0,
        300,
        shared,
        alter=lambda own, rng: own + rng.normal(size=(6, 300, 1)) * loadings,
    )
    mark, run = schedule.mark, schedule.run_schedule

    def watched_marks(reported, *evidence):
        before = state_of(reported)
        doubts = mark(reported, *evidence)
        assert state_of(reported) == before
        seen["graphs"] = reported
        return doubts

    monkeypatch.setattr(schedule, "mark", watched_marks)
    monkeypatch.setattr(
        schedule, "run_schedule", lambda study: seen.setdefault("search", run(study))
    )
    ICSL().fit(make_population().data)  # so that no compiling search is the one watched
    seen.clear()
    model = ICSL().fit(tables, interventions={} if case == "experiment" else None)
    graphs, search = seen["graphs"], seen["search"]
    assert len(model.edges()) == graphs.same_row.sum()
    assert model.score_ == pytest.approx(afresh(search.score, graphs), abs=0.01)
    if case == "opened loop":
        assert model.score_ > search.state.value + 50
    else:
        assert np.array_equal(graphs.edges, search.graphs.edges)
    assert ("hidden cause" in set(model.edges().doubt)) == (case == "hidden pair")


@pytest.mark.parametrize("shared", [True, False])
def test_the_reported_score_prefers_the_true_graph(graph, simulate, shared):
    tables = simulate([graph(4, (0, 1), (1, 2))] * 5, 0, 300, shared)
    free, emptied = ICSL().fit(tables), ICSL(prior_knowledge=np.zeros((4, 4))).fit(tables)
    assert free.converged_ is True
    assert isinstance(free.score_, float)
    assert free.score_ < emptied.score_ - 500
    assert ICSL().fit(tables[::-1] * [1, 10, 100, 1e3] + 7).score_ == pytest.approx(free.score_)


def test_a_search_that_runs_out_of_sweeps_says_so(monkeypatch):
    monkeypatch.setattr(refining, "_ONE_SWEEP", refining._ONE_SWEEP._replace(rounds=0))
    assert ICSL().fit(make_population(n_variables=4).data).converged_ is False
