"""Simulated signalling pathways under drugs, with the troubles that such experiments have."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Pathway(NamedTuple):
    tables: list[np.ndarray]  # two controls, then one condition for each drug
    truth: np.ndarray  # (p, p) bool, [effect, cause]
    interventions: dict[int, list[str]]
    activities: np.ndarray  # (conditions, p) bool: the drug sets what its target does


def simulate_pathway(
    random_state: int,
    n_variables: int = 11,
    n_drugs: int = 7,
    n_cells: int = 800,
    activity: float = 0.5,
    batches: float = 0.25,
    side_effects: float = 0.04,
    silent: float = 0.4,
) -> Pathway:
    """Log levels of proteins in single cells.

    A share `activity` of the drugs change what their target does, whatever its level; the others
    move the level. `batches` is the deviation by which every intercept differs between conditions.
    Slopes and variances differ in proportion, and the slopes from cell to cell too. Each other
    protein is hit by a drug with the chance `side_effects`. A share `silent` of the edges pass on
    only what a drug does to the activity, since the cells of one condition hardly differ in that.
    """
    rng, size = np.random.default_rng(random_state), n_variables
    shuffled = rng.permutation(size)
    truth = np.tril(rng.random((size, size)) < 3.2 / (size - 1), -1)[np.ix_(shuffled, shuffled)]
    slopes = truth * rng.uniform(0.4, 0.9, truth.shape) * rng.choice([-1, 1], truth.shape)
    shown = np.where(rng.random(truth.shape) < silent, 0.05, 1.0) * slopes
    skews = rng.uniform(-0.3, 0.3, size)
    chances = truth.sum(axis=0) + 0.5  # drugs are made for proteins that act on others
    targets = rng.choice(size, n_drugs, replace=False, p=chances / chances.sum())
    tables, activities = [], np.zeros((n_drugs + 2, size), dtype=bool)
    for condition, target in enumerate([None, None, *targets]):
        own = shown * rng.normal(1, batches, truth.shape)
        intercepts = rng.normal(0, batches, size)
        if target is not None:
            dose = rng.uniform(1, 4) * rng.choice([-1, 1])
            intercepts += (rng.random(size) < side_effects) * rng.normal(0, 1.5, size)
            if rng.random() < activity:
                activities[condition, target] = True
                own[:, target] *= rng.choice([0.0, rng.uniform(0, 1.5)])
                level = rng.normal(0, 1.5)  # it moves too, but says nothing of the activity
                intercepts[target] += level
                intercepts += dose * slopes[:, target] - level * own[:, target]
            else:
                intercepts[target] += dose
        noise = np.sinh(np.arcsinh(rng.normal(size=(n_cells, size))) + skews) - np.sinh(skews)
        drives = intercepts + noise * rng.lognormal(0, batches / 2, size)
        by_cell = own * rng.normal(1, batches, (n_cells, size, size))
        cells = np.linalg.solve(np.eye(size) - by_cell, drives[:, :, None])[:, :, 0]
        # Some treatments split the cells into kinds, which differ in a few linked proteins at once.
        centre = rng.integers(size)
        split = (truth[centre] | truth[:, centre] | (np.arange(size) == centre)) * (
            rng.random() < 2 * batches
        )
        cells += split * rng.lognormal(0, 0.5) * rng.normal(size=(n_cells, 1))
        tables.append(cells + 0.3 * rng.normal(size=cells.shape))
    interventions = {2 + k: [f"x{target}"] for k, target in enumerate(targets)}
    return Pathway(tables, truth, interventions, activities)
