"""Warn of counters among the variables. They stay, since one may be a dose."""

from __future__ import annotations

import json

import numpy as np

from ..names import listing, names_a_clock, names_a_counter, quoted
from ..notes import Report
from ..population import Population
from ..stacks import stacks

_SORTED_STEPS = 1.3  # their spread over their mean; events at random times have 1


@np.errstate(over="ignore", invalid="ignore")  # values that large are refused later
def mention_counters(population: Population, has_time: bool, report: Report) -> None:
    names = population.variables
    named = np.array([names_a_counter(name, of_blocks_too=True) for name in names])
    suspect = climbing = ranking = stepping = np.ones(len(names), dtype=bool)
    ticks, moves, total = np.zeros(len(names)), np.zeros(len(names)), 0
    tables = [recording.values for recording in population.recordings]
    complete = [np.flatnonzero(~np.isnan(table[:, 0])) for table in tables]
    for members, stack in stacks(tables, complete):
        if stack.shape[2] < 3:
            continue
        steps = np.diff(stack)
        least, most = steps.min(axis=2), steps.max(axis=2)
        if population.is_single:
            suspect = ~_are_sort_keys(steps[0]) | list(map(names_a_clock, names))
        # The gaps between sorted measurements widen in the tails, far beyond those of any clock.
        widening = steps.std(axis=2) > _SORTED_STEPS * abs(steps.mean(axis=2))
        is_sorted = ~named & widening.any(axis=0)
        climbing = climbing & ((least > 0) | (most < 0)).all(axis=0) & ~is_sorted
        stepping = stepping & (least >= 0).all(axis=0) & ~(is_sorted & (least > 0).all(axis=0))
        if ranking.any():
            spacing = np.diff(np.sort(stack))
            even = spacing < 1.01 * spacing.min(axis=2, keepdims=True)
            ranking = ranking & (even.mean(axis=2) > 0.6).all(axis=0)
        ticks += (steps == 1).sum(axis=(0, 2))
        moves += (steps != 0).sum(axis=(0, 2))
        total += len(members) * steps.shape[2]
    # If most columns are evenly spaced, they are ranks.
    single = climbing if ranking.mean() > 0.5 else climbing | ranking
    # A rating rises by one in at most a quarter of its steps, and an on-off stimulus in half.
    cycling = ticks > np.where(named, 0.4, 0.6) * total
    # A stimulus that is switched on rises once in each individual.
    stepping = stepping & (moves > np.where(named, 0, len(population.tables)))
    for name in (names[j] for j in np.flatnonzero(single & suspect)):
        remedy = (
            "only counts rows, leave it out" if has_time else f'is the time, pass time="{name}"'
        )
        report.caution(
            f"Column {quoted(name)} looks like a counter or a clock, and was kept as a "
            f"variable. If it {remedy}."
        )
    found = (j for mask in (stepping, cycling) for j in np.flatnonzero(mask & suspect & ~single))
    if repeating := [names[j] for j in dict.fromkeys(found)]:
        remedy = (
            "add them to the time columns" if has_time else f"pass time={json.dumps(repeating)}"
        )
        report.caution(
            f"Kept as variables, though they look like repeating counters: {listing(repeating)}. "
            f"If they count days, prompts or scans, {remedy}; a counter "
            f'of runs goes in runs="{repeating[0]}".'
        )


def _are_sort_keys(steps: np.ndarray) -> np.ndarray:
    """The columns that one table is merely sorted by. A counter moves on in equal steps."""
    is_sorted = (steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)
    usual = np.isclose(steps, np.median(steps, axis=1, keepdims=True), rtol=0.01, atol=0)
    return is_sorted & ~((usual.mean(axis=1) > 1 / 2) & steps.all(axis=1))
