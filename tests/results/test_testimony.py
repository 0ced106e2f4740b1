"""The witnesses, as the user sees them."""

from pathlib import Path

import numpy as np
import pytest

from icsl_plugin import ICSL, Knowledge, load
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError
from icsl_plugin.results.testimony import why_this_way

COLUMNS = ["cause", "effect", "level", "holders", "witness", "evidence", "verdict"]


@pytest.fixture(scope="module")
def model():
    return ICSL().fit(make_population(6, 150, 6, 2, random_state=1).data)


def test_the_evidence_of_an_individual_is_that_behind_its_edges(model):
    assert list(model.evidence()) == COLUMNS
    for who in model.individuals_:
        evidence, edges = model.evidence(who), model[who].edges()
        backing = evidence[evidence.verdict.isin(["decides", "for"])]
        named = backing.groupby(["cause", "effect"]).witness.agg(", ".join)
        assert [
            named.get(ends, "") for ends in zip(edges.cause, edges.effect, strict=True)
        ] == list(edges.witnesses)
        assert list(model.edges().query("individual == @who").witnesses) == list(edges.witnesses)
        assert (backing.evidence > 0).all()


def test_every_edge_is_heard_once_and_every_decided_one_has_a_witness(model):
    evidence, edges = model.evidence(), model.edges()
    assert evidence[evidence.witness == "environment"].holders.sum() == len(edges)
    assert (edges.witnesses[~edges.undecided] != "").all()
    assert model.consensus().edges().witnesses.str.contains("environment").any()


def test_the_order_of_the_columns_changes_no_evidence(model):
    tables = [table[:, ::-1] for table in model._fitted.population.tables]
    other = ICSL().fit(tables).evidence().replace({f"x{j}": f"x{5 - j}" for j in range(6)})
    first, second = (each.sort_values(COLUMNS[:6]) for each in (model.evidence(), other))
    assert first.verdict.tolist() == second.verdict.tolist()
    np.testing.assert_allclose(first.evidence, second.evidence, atol=1e-4)


def test_knowledge_is_the_only_witness_that_it_needs(tmp_path):
    cause, noise = np.random.default_rng(0).normal(size=(2, 200))
    knowledge = Knowledge(tiers=[["x0"], ["x1"]])
    model = ICSL(prior_knowledge=knowledge, lags=1).fit(np.column_stack([cause, cause + noise]))
    assert model.edges().witnesses.tolist() == ["knowledge"]
    assert model.evidence().iloc[:, 4:].to_numpy().tolist() == [["knowledge", np.inf, "decides"]]
    model.save(tmp_path / "model.icsl")
    assert load(tmp_path / "model.icsl").evidence().equals(model.evidence())


def test_a_fit_without_edges_has_no_evidence():
    model = ICSL().fit(np.random.default_rng(0).normal(size=(100, 3)))
    assert model.evidence().empty and list(model.evidence()) == COLUMNS
    with pytest.raises(ICSLError, match="No individual is called 'b'"):
        model.evidence("b")


def test_an_undecided_edge_says_what_would_settle_it():
    cause, noise = np.random.default_rng(0).normal(size=(2, 300))
    fit = ICSL().fit(np.column_stack([cause, cause + noise]))._fitted
    ((effect, cause),) = np.argwhere(fit.estimate.adjacency[0])
    why = why_this_way(fit, cause, effect, [0])
    assert "undecided" in why.sentence
    assert f"An intervention on x{cause}" in why.remedy and "unlikely" in why.remedy


def test_a_faint_witness_is_projected_to_more_rows():
    remedies = []
    for seed in range(8):
        cause, noise = np.random.default_rng(seed).laplace(size=(2, 90))
        fit = ICSL().fit(np.column_stack([cause, cause + noise]))._fitted
        ((effect, cause),) = np.argwhere(fit.estimate.adjacency[0])
        remedies.append(why_this_way(fit, cause, effect, [0]).remedy)
    assert any("times as many rows would" in remedy for remedy in remedies)


def test_an_older_model_says_that_it_has_no_witnesses():
    model = load(Path(__file__).with_name("version_2.icsl"))
    assert model.evidence().empty and set(model.edges().witnesses) == {""}
    effect, cause = np.argwhere(model.adjacency_matrices_[0])[0]
    assert "Fit it again" in why_this_way(model._fitted, cause, effect, [0]).sentence
