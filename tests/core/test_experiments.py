"""Conditions that share their mechanisms: the score, the search, and when it may be used."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from icsl_plugin import ICSL, Knowledge
from icsl_plugin.benchmark.pathways import simulate_pathway
from icsl_plugin.core.dags import reachability
from icsl_plugin.core.model.constraints import Constraints
from icsl_plugin.core.model.design import make_design
from icsl_plugin.core.model.moments import Moments
from icsl_plugin.core.model.study import Study
from icsl_plugin.core.score.conditions import Conditions
from icsl_plugin.core.search import shared_graph
from icsl_plugin.core.search.moves.experiments import started_as_experiment
from icsl_plugin.core.search.undeclared import may_be_experiment
from icsl_plugin.core.types import Options
from icsl_plugin.datasets import make_population

pytestmark = pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")
KINDS = ("mean", "variance", "slope", "cut", "clamp")


def random_slopes(rng, size):
    edges = np.tril(rng.random((size, size)) < 3 / (size - 1), -1)
    return edges * rng.uniform(0.4, 0.9, edges.shape) * rng.choice([-1, 1], edges.shape)


def chain(size):
    return 0.8 * np.eye(size, k=-1)


def draw(rng, slopes, rows=300, **acts):
    """Rows of a linear Gaussian model; `mean=3` acts on variable 3, and likewise for KINDS."""
    slopes, size = slopes.copy(), len(slopes)
    noise = rng.normal(size=(rows, size))
    for kind, target in acts.items():
        noise[:, target] *= {"variance": 2.0, "clamp": 0.0}.get(kind, 1.0)
        noise[:, target] += 1.5 * (kind in ("mean", "cut", "clamp"))
        slopes[target] *= {"slope": -0.5, "cut": 0.0, "clamp": 0.0}.get(kind, 1.0)
    return noise @ np.linalg.inv(np.eye(size) - slopes).T


def experiment(seed, kind, size=10):
    """A control, and one condition for each variable."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(size)
    slopes = random_slopes(rng, size)[np.ix_(shuffled, shuffled)]
    tables = [draw(rng, slopes), *(draw(rng, slopes, **{kind: j}) for j in range(size))]
    return tables, slopes != 0, np.eye(size + 1, size, k=-1, dtype=bool)


def study_of(tables, targets=None):
    options = Options(Constraints.none(tables[0].shape[1]))
    return Study.of([make_design(table, 0) for table in tables], options, targets=targets)


def fit(tables, targets=(), **settings):
    """The shared graph, or None. `targets`: a mask, (condition, variable) pairs, or None."""
    if targets is not None and not isinstance(targets, np.ndarray):
        targets = mask((len(tables), tables[0].shape[1]), targets)
    if targets is not None:
        targets = {i: [f"x{j}" for j in np.flatnonzero(own)] for i, own in enumerate(targets)}
    model = ICSL(**settings).fit(tables, interventions=targets)
    if (shifts := model._fitted.estimate.shifts) is None:
        return None
    graph = model.consensus()
    edges, order = graph.adjacency_matrix_ != 0, graph.causal_order_
    return SimpleNamespace(
        model=model, edges=edges, order=order, decided=edges & ~graph.undecided_, shifts=shifts
    )


def mask(shape, cells):
    found = np.zeros(shape, dtype=bool)
    for cell in cells:
        found[cell] = True
    return found


def f1(truth, found):
    return 2 * (truth & found).sum() / (truth.sum() + found.sum())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("known", "least"), [(True, 0.95), (False, 0.90)])
def test_one_intervention_a_variable_gives_the_graph(kind, known, least):
    scores = []
    for seed in range(2):
        tables, truth, targets = experiment(seed, kind)
        found = fit(tables, targets & known, constant="raise" if known else "skip")
        scores.append(f1(truth, found.edges))
        assert not (found.decided & truth.T).any()
        assert not np.triu(found.edges[np.ix_(found.order, found.order)]).any()
    assert np.mean(scores) >= least


def test_without_shifts_the_score_is_the_stacked_rows_likelihood():
    rng = np.random.default_rng(0)
    tables = [draw(rng, chain(3), rows) for rows in (200, 300, 400)]
    study, stacked = study_of(tables), np.vstack(tables)
    without, with_it = Conditions.of(study, Moments.of(study)).costs(
        np.zeros((3, 3), np.int8), np.array([2, 2]), mask((2, 4), [(1, 1)])
    )
    assert without - with_it == pytest.approx(-900 * np.log(1 - np.corrcoef(stacked.T)[2, 1] ** 2))


@pytest.mark.parametrize("seed", range(3))
def test_the_search_matches_an_exhaustive_one(seed):
    tables, _, targets = experiment(seed, "mean", size=5)
    study, on_levels = study_of(tables[:3], targets[:3]), np.zeros((3, 5), np.int8)
    score = shared_graph.with_conditions(study, Moments.of(study))
    subsets = np.pad(np.array(list(itertools.product([False, True], repeat=5))), ((0, 0), (0, 1)))
    prices = np.nan_to_num(shared_graph.shared_prices(study, score)[0], posinf=1e9)
    costs = [
        score.conditions.costs(on_levels, np.full(32, j), subsets & (np.arange(6) != j))
        + subsets @ prices[j]
        for j in range(5)
    ]

    def best(order):
        return sum(
            costs[j][~subsets[:, order[at:]].any(axis=1)].min() for at, j in enumerate(order)
        )

    start = np.arange(5)[None], np.zeros((1, 5, 6), bool)
    found = shared_graph.search_shared(study, score, on_levels, [start])
    optimum = min(map(best, itertools.permutations(range(5))))
    assert found.scores[0] == pytest.approx(optimum, abs=0.5)


def test_only_what_an_experiment_reaches_is_decided():
    rng = np.random.default_rng(1)
    alike = fit([draw(rng, chain(8)) for _ in range(3)])
    assert ((alike.edges | alike.edges.T) == (chain(8) + chain(8).T > 0)).all()
    assert not alike.decided.any() and not alike.shifts.any()

    # Acting on 3 orients the edges at it and after it; 0, 1 and 2 stay open.
    tables = [draw(rng, chain(8)), draw(rng, chain(8)), draw(rng, chain(8), cut=3)]
    found = fit(tables, [(2, 3)])
    assert np.argwhere(found.decided).tolist() == [[j + 1, j] for j in range(2, 7)]


def test_shifts_say_what_changed_and_where():
    rng = np.random.default_rng(2)
    acts = [{}, {}, {"mean": 1, "variance": 3}, {"slope": 2}, {"clamp": 1}, {}]
    found = fit([draw(rng, chain(4), 500, **act) for act in acts], [(2, 1), (4, 1), (5, 0)])
    assert (found.edges == (chain(4) != 0)).all()
    # The fifth condition's treatment did nothing, and the second's had a side effect.
    changed = [[2, 1, 1], [2, 3, 2], [3, 2, 0], [4, 1, 0], [4, 1, 1], [4, 1, 2]]
    assert np.argwhere(found.shifts).tolist() == changed


def test_a_dose_that_is_constant_in_every_condition_has_effects():
    rng = np.random.default_rng(3)
    tables = [
        np.column_stack([np.full(200, dose), draw(rng, chain(2), 200) + [dose, 0.8 * dose]])
        for dose in (0.0, 0.7, 1.3, 2.1, 3.0)
    ]
    found = fit(tables, [(c, 0) for c in range(5)])
    # No one condition can show the dose's edge. It explains the shifts, and directs the next edge.
    assert np.argwhere(found.decided).tolist() == [[2, 1]]
    assert not found.shifts[:, 1:].any()


def test_more_rows_buy_no_tiny_edges_or_shifts():
    rng = np.random.default_rng(4)
    slopes = chain(4) + 0.04 * np.eye(4, k=-3)
    tables = [draw(rng, slopes, 20_000) + 0.03 * rng.normal(size=4) for _ in range(4)]
    found = fit(tables)
    assert found.edges.sum() == 3 and not found.shifts.any()


def test_batch_offsets_decide_no_direction():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        found = fit([draw(rng, chain(5)) + rng.normal(size=5) for _ in range(8)])
        assert found.edges.sum() == 4 and not found.decided.any()


def test_the_offsets_of_many_batches_do_not_add_up_to_a_direction():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        assert not fit([draw(rng, chain(5)) + rng.normal(size=5) for _ in range(20)]).decided.any()


def test_large_shifts_stand_out_where_every_mechanism_differs():
    right = wrong = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        pushes = 3 * np.eye(8, 6, -2) @ np.linalg.inv(np.eye(6) - chain(6)).T
        tables = [
            (draw(rng, chain(6), 800) + push + 0.4 * rng.normal(size=6)) * rng.lognormal(0, 0.2, 6)
            for push in pushes
        ]
        found = fit(tables, np.eye(8, 6, -2, dtype=bool))
        right += (found.decided & (chain(6) != 0)).sum()
        wrong += (found.decided & (chain(6) == 0)).sum()
    assert right >= 32 and wrong == 0  # of 40


@pytest.mark.parametrize(("noise", "direct"), [(0.8, 0.0), (0.0, 0.8)])
def test_an_edge_that_a_noisy_mediator_could_explain_is_not_decided(noise, direct):
    rng = np.random.default_rng(12)
    slopes = chain(3) + direct * np.eye(3, k=-2)
    tables = [draw(rng, slopes, 1000, **act) for act in ({}, {}, {"mean": 0}, {"mean": 2})]
    for table in tables:
        table[:, 1] += noise * rng.normal(size=1000)
    found = fit(tables, [(2, 0), (3, 2)])
    assert found.edges[2, 0] and found.decided[2, 1]
    assert found.decided[2, 0] == bool(direct)


def test_slopes_that_cancel_over_conditions_still_make_an_edge():
    rng = np.random.default_rng(5)
    found = fit([draw(rng, sign * chain(2)) for sign in (1, -1, 1, -1)])
    assert found.edges.sum() == 1


def test_common_units_and_origins_change_nothing():
    tables, _, targets = experiment(6, "cut")
    units = np.array([1e-6, -1, 1e5, 3, 1, -0.01, 7, 1, 1e3, 2])
    first, second = fit(tables, targets), fit([(t + 40) * units for t in tables], targets)
    for name in ("edges", "decided", "shifts"):
        assert (getattr(first, name) == getattr(second, name)).all()
    assert second.model.score_ == pytest.approx(first.model.score_)


def test_knowledge_is_obeyed_against_the_data():
    rng = np.random.default_rng(7)
    tables = [draw(rng, chain(5), mean=j) for j in range(5)]
    knowledge = Knowledge(forbidden=[(0, 1)], required=[(4, 0)], required_paths=[(3, 2)])
    found = fit(tables, prior_knowledge=knowledge)
    assert not found.edges[1, 0] and found.decided[0, 4]
    assert reachability(found.edges)[2, 3]
    assert not reachability(found.edges).diagonal().any()


def test_lagged_causes_are_found():
    rng = np.random.default_rng(8)
    tables = []
    for push in ([0, 0], [1, 0], [0, 1]):
        series = np.zeros((500, 2))
        for t, noise in enumerate(rng.normal(size=(499, 2)) + push, start=1):
            series[t, 0] = noise[0] - 0.4 * series[t - 1, 1]
            series[t, 1] = noise[1] + 0.7 * series[t, 0]
        tables.append(series)
    found = fit(tables, lags=1)
    assert np.argwhere(found.edges).tolist() == [[1, 0]]
    assert np.argwhere(found.model.consensus(lag=1).adjacency_matrix_).tolist() == [[0, 1]]


def test_a_lacking_column_hides_no_cause():
    rng = np.random.default_rng(9)
    tables = [draw(rng, chain(4), mean=j % 4) for j in range(7)]
    skipped = mask((7, 4), [(4, 2), (5, 1), (6, 3)])
    tables = [np.where(gone, 99.0, table) for table, gone in zip(tables, skipped, strict=True)]
    found = fit(tables, constant="skip")
    assert (found.edges == (chain(4) != 0)).all()
    assert not found.shifts[skipped].any()


@pytest.mark.parametrize("case", ["two variables", "copy", "few rows"])
def test_degenerate_data_get_a_finite_score(case):
    rng = np.random.default_rng(10)
    tables = [draw(rng, chain(4), 6 if case == "few rows" else 100) for _ in range(3)]
    columns = {"two variables": [0, 1], "copy": [0, 1, 1, 2]}.get(case, [0, 1, 2, 3])
    found = fit([table[:, columns] for table in tables], constant="skip")
    assert np.isfinite(found.model.score_)
    assert found.shifts.mean() < 0.1


@pytest.mark.parametrize("kind", ["mean", "variance", "cut"])
def test_plain_experiments_are_noticed_undeclared(kind):
    tables, truth, _ = experiment(11, kind)
    assert f1(truth, fit(tables, None).edges) >= 0.9
    assert fit([(t - t.mean(axis=0)) / t.std(axis=0) for t in tables], None) is None


PEOPLE = {
    "alike": lambda rng, slopes, i: draw(rng, slopes),
    "offsets": lambda rng, slopes, i: draw(rng, slopes) + rng.normal(size=6),
    "small offsets": lambda rng, slopes, i: draw(rng, slopes) + 0.2 * rng.normal(size=6),
    "few offsets": lambda rng, slopes, i: draw(rng, slopes) + 2 * (rng.random(6) < 0.25),
    "units": lambda rng, slopes, i: draw(rng, slopes) * rng.uniform(0.5, 2, 6),
    "one unit": lambda rng, slopes, i: draw(rng, slopes) * [1, 1, 10 if i == 0 else 1, 1, 1, 1],
    "high raters": lambda rng, slopes, i: draw(rng, abs(slopes)) + (i % 3 == 0),
    "strengths": lambda rng, slopes, i: draw(rng, slopes * rng.uniform(0.5, 1.5, (6, 6))),
    "lost edges": lambda rng, slopes, i: draw(rng, slopes * (rng.random((6, 6)) > 0.1)),
    "graphs": lambda rng, slopes, i: draw(rng, random_slopes(rng, 6)),
}


@pytest.mark.parametrize("name", PEOPLE)
def test_people_are_not_taken_for_experiments(name):
    screened = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        slopes = random_slopes(rng, 6)
        tables = [PEOPLE[name](rng, slopes, i) for i in range(10)]
        study = study_of(tables)
        assert started_as_experiment(study) is None
        screened += not may_be_experiment(Moments.of(study), study.rows, 6)
    assert screened >= 15


def test_declaring_an_experiment_keeps_the_evidence_of_shapes():
    rng, mixing = np.random.default_rng(13), np.linalg.inv(np.eye(5) - chain(5)).T
    tables = [rng.exponential(size=(300, 5)) @ mixing for _ in range(5)]
    assert (fit(tables).decided == (chain(5) != 0)).all()


def test_declaring_an_experiment_keeps_the_evidence_of_the_environment():
    rng, mixing = np.random.default_rng(14), np.linalg.inv(np.eye(4) - chain(4)).T
    shared = rng.normal(size=(300, 4))
    tables = [
        (shared + rng.normal(size=(300, 4)) * rng.uniform(0.2, 1, 4)) @ mixing for _ in range(8)
    ]
    assert (fit(tables).decided == (chain(4) != 0)).all()


def test_an_experiment_whose_search_was_cut_short_says_so(monkeypatch):
    tables, _, targets = experiment(0, "mean", size=5)
    assert fit(tables, targets).model.converged_ is True
    monkeypatch.setattr(shared_graph, "UNTIL_SETTLED", 0)
    assert fit(tables, targets).model.converged_ is False


@pytest.mark.parametrize("blocked", [True, False], ids=["activity", "level"])
def test_the_score_tells_a_targets_activity_from_its_level(blocked):
    rng, slopes = np.random.default_rng(15), 0.8 * mask((4, 4), [(1, 0), (2, 1), (3, 1)])
    cut = slopes * (np.arange(4) != 1)
    # The inhibitor leaves the level of variable 1, and holds what it does at -2.
    inhibited = draw(rng, cut, 500) - 2 * np.linalg.solve(np.eye(4) - cut, slopes[:, 1])
    drugged = inhibited if blocked else draw(rng, slopes, 500, mean=1)
    found = fit([draw(rng, slopes, 500), draw(rng, slopes, 500), drugged], [(2, 1)])
    assert (found.decided == (slopes != 0))[2:].all()
    (shift,) = found.model.shifts().itertuples()
    assert (shift.individual, shift.variable, shift.target) == (2, "x1", True)
    assert shift.change == ("activity" if blocked else "intercept")
    assert ("activity" in found.model.summary()) == blocked


def test_a_sensor_that_drifts_between_conditions_is_no_effect_of_their_targets():
    rng, drifting = np.random.default_rng(16), np.arange(8) >= 6
    slopes = chain(8) * ~drifting[:, None]
    tables = [
        draw(rng, slopes, 1000, mean=j % 6) + drifting * rng.normal(size=8) for j in range(18)
    ]
    found = fit(tables, [(j, j % 6) for j in range(18)])
    assert (found.edges == (slopes != 0)).all()


def test_pathways_with_batches_and_side_effects():
    scores, right, wrong, activities = [], 0, 0, np.zeros(2)
    for seed in range(8):
        tables, truth, interventions, active = simulate_pathway(seed, batches=0.1)
        model = ICSL().fit(tables, interventions=interventions)
        edges, undecided = model.adjacency_matrix_ != 0, model.consensus().undecided_
        scores.append(f1(truth, edges))
        right, wrong = (
            right + (edges & ~undecided & truth).sum(),
            wrong + (edges & ~undecided & ~truth).sum(),
        )
        activities += np.bincount(active[model._fitted.estimate.activities], minlength=2)
    assert np.mean(scores) >= 0.75
    assert right >= 60 and wrong <= 0.05 * right
    assert activities[1] >= 12 and activities[0] <= 0.25 * activities[1]


def test_people_with_fewer_rows_than_variables_are_not_taken_for_experiments():
    for seed in range(5):
        study = study_of(make_population(70, 55, 20, standardize=False, random_state=seed).data)
        assert not may_be_experiment(Moments.of(study), study.rows, 70)


def test_a_mechanism_that_no_condition_shares_has_a_finite_cost():
    rng = np.random.default_rng(0)
    tables = [1e3 * i + draw(rng, 5 * np.tril(rng.normal(size=(4, 4)), -1)) for i in range(5)]
    for table in tables:  # each has an exact line of its own
        table[:, 3] = table[:, :3] @ rng.normal(size=3)
    study, parents = study_of(tables), np.tri(4, 5, -1, dtype=bool)
    conditions, on_levels = Conditions.of(study, Moments.of(study)), np.zeros((5, 4), np.int8)
    fitted = conditions.fitted(on_levels, np.arange(4), parents)
    assert np.isfinite(fitted["spread"]).all()
