"""Small simulations with a known truth, and ways to compare a model with it."""

from typing import NamedTuple

import numpy as np
import pytest

from icsl_plugin.core.model.constraints import Constraints
from icsl_plugin.core.model.design import make_design
from icsl_plugin.core.model.graphs import Graphs
from icsl_plugin.core.model.study import Study
from icsl_plugin.core.score.total import Score
from icsl_plugin.core.search.sweeps import sweep
from icsl_plugin.core.types import Options
from icsl_plugin.datasets import make_population


class Tally(NamedTuple):
    f1: float
    wrong: float  # of the unmarked edges, the share that are false or reversed
    settled: float  # of the true edges, the share found and unmarked


@pytest.fixture(scope="session")
def graph():
    """Return a function that makes B[effect, cause] from (cause, effect) pairs."""

    def make(size, *edges, strength=0.8):
        matrix = np.zeros((size, size))
        for cause, effect in edges:
            matrix[effect, cause] = strength
        return matrix

    return make


@pytest.fixture(scope="session")
def random_graph():
    """Return a function that draws an acyclic B[effect, cause], with edges of either sign."""

    def draw(seed, size=8, edges=9):
        rng = np.random.default_rng([seed, 1])
        pairs = rng.permutation(np.transpose(np.tril_indices(size, -1)))[:edges]
        matrix, at = np.zeros((size, size)), tuple(rng.permutation(size)[pairs].T)
        matrix[at] = rng.choice([-1, 1], len(pairs)) * rng.uniform(0.5, 0.9, len(pairs))
        return matrix

    return draw


@pytest.fixture(scope="session")
def simulate():
    """Return a function that draws (m, rows, p) tables from each individual's B.

    A drive is a source, `shared` by all or not, plus Gaussian noise with a deviation in the range
    `noise`. `alter(drives, rng)` may return other drives.
    """

    def run(matrices, seed, rows=100, shared=True, draw="laplace", noise=(0.3, 1), alter=None):
        rng, (count, size, _) = np.random.default_rng(seed), np.shape(matrices)
        drives = getattr(rng, draw)(size=(1 if shared else count, rows, size))
        private = rng.normal(size=(count, rows, size)) * rng.uniform(*noise, (count, 1, size))
        drives = drives + private
        drives = alter(drives, rng) if alter else drives
        return np.linalg.solve(np.eye(size) - matrices, drives.swapaxes(1, 2)).swapaxes(1, 2)

    return run


@pytest.fixture(scope="session")
def edges_of():
    """Return a function that gives a model's (m, p, p) same-row edges, or those of one kind."""

    def edges(model, **wanted):
        table = model.edges().query("lag == 0")
        for column, value in wanted.items():
            table = table[table[column] == value]
        people, names = model.individuals_, list(model.feature_names_in_)
        found = np.zeros((len(people), len(names), len(names)), dtype=bool)
        for who, cause, effect in table[["individual", "cause", "effect"]].to_numpy():
            found[people.index(who), names.index(effect), names.index(cause)] = True
        return found

    return edges


@pytest.fixture(scope="session")
def tally(edges_of):
    """Return a function that pools a `Tally` over (model, true matrices) pairs."""

    def count(trials):
        found, firm, true = [], [], []
        for model, truth in trials:
            found.append(edges_of(model))
            firm.append(edges_of(model, undecided=False))
            true.append(np.broadcast_to(np.asarray(truth) != 0, found[-1].shape))
        found, firm, true = (np.concatenate(each, axis=None) for each in (found, firm, true))
        return Tally(
            2 * (found & true).sum() / (found.sum() + true.sum()),
            (firm & ~true).sum() / max(firm.sum(), 1),
            (firm & true).sum() / true.sum(),
        )

    return count


@pytest.fixture(scope="session")
def study_of():
    """Return a function that makes the core's `Study` of some tables, with no knowledge."""

    def make(tables, aligned=False, lags=0, worth=1.0):
        options = Options(Constraints.none(tables[0].shape[1]), lags=lags)
        designs, worths = (
            [make_design(table, lags) for table in tables],
            np.full(len(tables), worth),
        )
        return Study.of(designs, options, aligned=aligned, worth=worths)

    return make


@pytest.fixture(scope="session")
def swept(study_of):
    """Return a function that gives four aligned individuals' graphs after one sweep."""

    def build(seed=0, variables=5, gaps=False, lags=0, worth=1.0):
        tables = make_population(variables, 80, 4, random_state=seed).data
        rng = np.random.default_rng(seed)
        for table in tables if gaps else ():
            table[rng.choice(len(table), 6, replace=False)] = np.nan
        graphs = Graphs.empty(study_of(tables, True, lags, worth))
        graphs.attach_environment()
        sweep(graphs, Score.first(graphs.study))
        return graphs

    return build
