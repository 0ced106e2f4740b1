"""Each witness directs edges where the others have nothing to go on, and none is taken on trust."""

import numpy as np
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL, Knowledge
from icsl_plugin.benchmark.rough import rough_table
from icsl_plugin.datasets import make_population

pytestmark = pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")
CHAIN = (0, 1), (1, 2), (2, 3)  # it has no collider


def remembering(drives, memories):
    return np.stack([lfilter([1], [1, -m], drives[..., j]) for j, m in enumerate(memories)], -1)


def backed_by(model, witness):
    return model.edges().witnesses.str.contains(witness).mean()


def test_unlike_memories_direct_a_gaussian_chain(graph, simulate, tally):
    chain, trials = graph(4, *CHAIN), []
    for seed in range(4):
        memories = np.random.default_rng(seed).permutation([0.1, 0.35, 0.6, 0.8])
        drives = lambda own, rng, memories=memories: remembering(own, memories)  # noqa: E731
        tables = simulate([chain] * 6, seed, 300, False, "normal", alter=drives)
        trials.append((ICSL().fit(tables), chain))
    found = tally(trials)
    assert found.f1 >= 0.95 and found.wrong <= 0.03 and found.settled >= 0.75
    assert np.mean([backed_by(model, "memory") for model, _ in trials]) >= 0.7


def test_like_memories_direct_nothing(graph, simulate):
    def drives(own, rng):
        return remembering(own, [0.7] * 4)

    tables = [
        simulate([graph(4, *CHAIN)] * 6, k, 300, False, "normal", alter=drives) for k in range(5)
    ]
    assert np.mean([ICSL().fit(each).edges().undecided.mean() for each in tables]) >= 0.85


@pytest.mark.parametrize("lags", [0, 1])
@pytest.mark.parametrize("flipped", [False, True])
def test_an_effect_that_remembers_its_state_follows_its_cause(lags, flipped):
    cause, noise = np.random.default_rng(0).normal(size=(2, 1500))
    cause = lfilter([1], [1, -0.4], cause)
    table = np.column_stack([cause, lfilter([1], [1, -0.8], cause + noise)])
    # Neither scale is the one on which the effect is a straight line.
    table = np.exp(table / table.std(axis=0) / 3)[:, :: -1 if flipped else 1]
    (edge,) = ICSL(lags=lags).fit(table).edges().query("lag == 0").itertuples()
    assert (edge.cause, edge.undecided) == ("x1" if flipped else "x0", False)
    assert "memory" in edge.witnesses


def test_calm_and_lively_stretches_direct_a_chain(graph, simulate, tally):
    def in_bursts(drives, rng):
        return drives * rng.lognormal(0, 0.5, (6, 10, 4)).repeat(40, axis=1)

    chain = graph(4, *CHAIN)
    tables = [simulate([chain] * 6, k, 400, False, "normal", alter=in_bursts) for k in range(3)]
    models = [ICSL().fit(each) for each in tables]
    assert tally((model, chain) for model in models) == pytest.approx((1, 0, 1), abs=0.05)
    assert all(backed_by(model, "variance") >= 0.9 for model in models)


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_is_read_on_any_scale(seed):
    cause, noise = np.random.default_rng(seed).normal(size=(2, 1500))
    effect = np.tanh(2 * cause) + 0.3 * noise
    model = ICSL().fit(np.column_stack([np.exp(effect), np.exp(cause / 2)]))
    assert model.edges()[["cause", "effect"]].to_numpy().tolist() == [["x1", "x0"]]
    assert model.evidence().set_index("witness").evidence["curve"] > 2


def test_rough_data_are_seldom_decided_the_wrong_way():
    right = wrong = linked = 0
    for tables, truth in map(rough_table, range(30)):
        estimate = ICSL(constant="skip").fit(tables)._fitted.estimate
        found = estimate.adjacency != 0
        right += (found & ~estimate.undecided & truth).sum() / len(tables)
        wrong += (found & ~estimate.undecided & truth.T).sum() / len(tables)
        linked += (found & (truth | truth.T)).sum() / len(tables)
    assert wrong <= 0.15 * (right + wrong)
    assert right >= 0.25 * linked


@pytest.mark.parametrize(("rows", "memory"), [(200, 0.0), (25, 0.0), (200, 0.9)])
def test_paths_that_partly_cancel_decide_few_wrong_directions(tally, rows, memory):
    settings = {"environment": "gaussian", "aligned": False, "autocorrelation": memory}
    drawn = [make_population(n_samples=rows, random_state=seed, **settings) for seed in range(12)]
    found = tally((ICSL().fit(each.data), each.adjacency_matrices) for each in drawn)
    assert found.wrong <= 0.15
    assert found.settled >= (0.5 if (rows, memory) == (200, 0.0) else 0.1)


@pytest.mark.parametrize("lags", [0, 1])
def test_markets_are_seldom_decided_against_the_clock(lags):
    """The east closes first, and catches up with the west's news on the next day."""
    against = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        unrest = np.exp(lfilter([0.1], [1, -0.97], rng.normal(size=(5, 251))))
        morning, evening = rng.normal(size=(2, 5, 251)) * unrest
        east, west = morning[:, 1:] + 0.8 * evening[:, :-1], (0.5 * morning + evening)[:, 1:]
        edges = ICSL(lags=lags).fit(np.stack([east, west], axis=2)).edges().query("lag == 0")
        against.append(((edges.cause == "x1") & ~edges.undecided).sum() / len(edges))
    assert np.mean(against) <= 0.15


def test_witnesses_that_contradict_each_other_make_a_conflict():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 3000))
    middle = first + second + 0.7 * noise
    # The two collide in the middle, but an echo of the middle's past speaks for the reverse.
    first = first + lfilter([0, 1.5], [1, -0.8], middle) / 3
    model = ICSL().fit(np.column_stack([first, middle, second]))
    verdicts = model.evidence().groupby(["cause", "effect"]).verdict.agg(set)
    for edge in model.edges().itertuples():
        assert (edge.doubt == "conflict") <= ("against" in verdicts[edge.cause, edge.effect])
    assert "conflict" in set(model.edges().doubt)


def stations(seed, error, sensors=12, rows=300):
    rng = np.random.default_rng(seed)
    wind, fumes, heat = rng.normal(size=(3, rows))
    shared = np.column_stack([wind, -0.5 * wind + fumes, heat])
    errors = error * rng.normal(size=(12, rows, 3))
    errors[:, :, 0] = errors[np.arange(12) % sensors, :, 0]
    return shared + errors


@pytest.mark.parametrize(("error", "sensors"), [(0.1, 12), (0.3, 12), (0.3, 4), (0.3, 2)])
def test_a_cause_that_everyone_shares_keeps_its_link(error, sensors):
    for seed in range(2):
        tables = stations(seed, error, sensors)
        edges = ICSL().fit(tables).edges().query("cause != 'x2' and effect != 'x2'")
        assert sorted(edges.individual) == list(range(12))
        assert set(edges.doubt) == {"shared cause"} and set(edges.level) == {"population"}
        for edge, table in zip(edges.itertuples(), tables, strict=True):
            cause, effect = (table[:, int(name[1])] for name in (edge.cause, edge.effect))
            assert edge.strength == pytest.approx(np.polyfit(cause, effect, 1)[0], abs=0.01)
            assert 0.03 < edge.std_error < 0.08


@pytest.mark.parametrize("sensors", [4, 12])
def test_a_shared_sensor_is_named(sensors):
    findings = ICSL().fit(stations(0, 0.3, sensors)).diagnose().findings
    (finding,) = [each for each in findings if each.check == "shared_causes"]
    assert finding.raised and "x0 & x1" in finding.message
    assert ("shared a sensor: x0 in 0, 4" in finding.message) == (sensors == 4)


def test_a_shared_link_obeys_the_knowledge():
    tables = stations(0, 0.3)
    one_way = ICSL(prior_knowledge=Knowledge(forbidden=[("x0", "x1")])).fit(tables).edges()
    assert set(one_way.query("effect == 'x0'").cause) == {"x1"}
    neither = Knowledge(forbidden=[("x0", "x1"), ("x1", "x0")])
    edges = ICSL(prior_knowledge=neither).fit(tables).edges()
    assert edges.query("cause != 'x2' and effect != 'x2'").empty


def test_one_factor_behind_the_whole_environment_makes_no_link():
    tables = make_population(environment_correlation=0.5, n_samples=300).data
    assert "shared cause" not in set(ICSL().fit(tables).edges().doubt)
