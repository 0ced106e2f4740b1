"""The numbers behind the population's pictures, which the SVG and matplotlib renderers share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ..errors import ICSLError
from ..results.fit import Fit
from .labels import count, shorten
from .strengths import Strengths

_HEAT_MAP_EDGES = 60
_SCATTER_POINTS = 700
_NORMAL_QUANTILE = 1.96
NO_ENVIRONMENT = (
    "This model has no shared environment: a row is not the same moment for everyone, or "
    "aligned=False was set."
)


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Standardised strengths, individuals × edges."""

    values: np.ndarray
    positions: np.ndarray  # each row's individual
    individuals: list[Hashable]
    groups: list[tuple[Hashable, int, int]]  # label, first row, number of rows
    edges: list[tuple[int, int]]  # (cause, effect)
    names: np.ndarray
    n_edges: int  # including the rare ones left out

    @cached_property
    def edge_labels(self) -> list[str]:
        short = [shorten(name, 9) for name in self.names]
        return [f"{short[cause]} → {short[effect]}" for cause, effect in self.edges]

    @cached_property
    def limit(self) -> float:
        """The strength that gets the full colour."""
        sizes = np.abs(self.values[self.values != 0])
        return float(np.clip(np.ceil(10 * np.quantile(sizes, 0.95)) / 10, 0.1, 1))


def heat_map(strengths: Strengths, groups: Sequence[Hashable]) -> HeatMap:
    codes, labels = pd.factorize(pd.Series(list(groups)), sort=True)
    positions = np.argsort(codes, kind="stable")
    effects, causes = np.nonzero(strengths.frequency)
    by_frequency = np.argsort(-strengths.frequency[effects, causes], kind="stable")
    effects, causes = effects[by_frequency], causes[by_frequency]
    values, sizes = strengths.standardised[:, effects, causes], np.bincount(codes)
    shares = np.array([(values[codes == k] != 0).mean(axis=0) for k in range(len(labels))])
    # When not all edges fit, the subgroups take turns, so that none looks empty.
    turns = np.argsort(np.argsort(-shares, axis=1, kind="stable"), axis=1)
    first_turn = np.where(shares > 0, turns, np.inf).min(axis=0)
    kept = np.sort(np.argsort(first_turn, kind="stable")[:_HEAT_MAP_EDGES])
    # The consensus comes first. Then edges typical of the same subgroups sit together, in blocks.
    is_rare = strengths.frequency[effects, causes] <= 0.5
    keys = np.vstack([(shares[sizes > 1][::-1] <= 0.5) & is_rare, is_rare])
    columns = kept[np.lexsort(keys[:, kept])]
    return HeatMap(
        values=values[np.ix_(positions, columns)],
        positions=positions,
        individuals=[strengths.fit.population.individuals[i] for i in positions],
        groups=list(zip(labels, (np.cumsum(sizes) - sizes).tolist(), sizes.tolist(), strict=True)),
        edges=[(int(causes[k]), int(effects[k])) for k in columns],
        names=strengths.fit.names,
        n_edges=len(effects),
    )


@dataclass(frozen=True, eq=False)
class EdgeIntervals:
    """One edge in every individual. Strength and interval are zero where it is absent."""

    individuals: tuple[Hashable, ...]
    strength: np.ndarray
    low: np.ndarray
    high: np.ndarray
    reversed: np.ndarray  # bool: the individual has the opposite edge
    undecided: np.ndarray
    probability: np.ndarray | None  # the share of bootstrap draws with the edge

    @property
    def caption(self) -> str:
        source = "standard errors" if self.probability is None else "the bootstrap"
        return f"95% intervals from {source}"


def edge_intervals(
    strengths: Strengths, cause: int, effect: int, bootstrap: pd.DataFrame | None = None
) -> EdgeIntervals:
    """`bootstrap` is the table from a bootstrap's ``edges()``."""
    fit, same_row = strengths.fit, strengths.lag == 0
    values = strengths.values[:, effect, cause]
    margin = _NORMAL_QUANTILE * strengths.errors[:, effect, cause]
    low, high, probability = values - margin, values + margin, None
    if bootstrap is not None:
        is_edge = (bootstrap.cause == fit.names[cause]) & (bootstrap.effect == fit.names[effect])
        rows = bootstrap[is_edge & (bootstrap.lag == strengths.lag)]
        where = [fit.position(individual) for individual in rows.individual]
        low, high, probability = values.copy(), values.copy(), np.zeros_like(values)
        low[where], high[where], probability[where] = rows.low, rows.high, rows.probability
        low, high = low * (values != 0), high * (values != 0)
    return EdgeIntervals(
        individuals=fit.population.individuals,
        strength=values,
        low=low,
        high=high,
        reversed=(strengths.values[:, cause, effect] != 0) & same_row,
        undecided=fit.estimate.undecided[:, effect, cause] & same_row,
        probability=probability,
    )


@dataclass(frozen=True, eq=False)
class Scatter:
    """The effect, less what its other causes and the environment explain, against the cause."""

    x: np.ndarray
    y: np.ndarray
    slope: float
    x_label: str
    effect: str
    caption: str


def partial_residuals(
    strengths: Strengths, cause: int, effect: int, position: int | None = None
) -> Scatter:
    """One individual in its own units, or all who have the edge in standard deviations."""
    fit, lag = strengths.fit, strengths.lag
    slopes = strengths.values[:, effect, cause]
    if position is None:
        holders = np.flatnonzero(slopes) if slopes.any() else np.arange(len(slopes))
        slope = float(np.median(strengths.standardised[holders, effect, cause]))
        caption = f"{count(len(holders), 'individual')}, standardised"
        holders = holders[_evenly(len(holders), 50)]
    else:
        holders, slope = np.array([position]), float(slopes[position])
        caption = f"{shorten(fit.population.individuals[position], 10)}, centred"
    clouds = []
    for i in holders:
        column = fit.population.tables[i][:, cause]
        x = np.roll(column - np.nanmean(column), lag)  # the rows that wrap have no residual
        cloud = np.column_stack([x, strengths.private_residuals(effect, i) + slopes[i] * x])
        clouds.append(cloud / (fit.spreads[i, [cause, effect]] if position is None else 1))
    points = np.concatenate(clouds)
    points = points[~np.isnan(points).any(axis=1)]
    if len(points) > _SCATTER_POINTS:
        caption += ", sampled"
    x, y = points[_evenly(len(points), _SCATTER_POINTS)].T
    x_label = f"{fit.names[cause]} (lag {lag})" if lag else fit.names[cause]
    return Scatter(x, y, slope, x_label, fit.names[effect], caption)


def environment_table(fit: Fit) -> pd.DataFrame:
    if fit.estimate.environment is None:
        raise ICSLError(NO_ENVIRONMENT)
    return pd.DataFrame(fit.estimate.environment, index=fit.population.times, columns=fit.names)


def time_ticks(times: pd.Index) -> dict[int, str]:
    """A few round row numbers, each with its time."""
    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(0, len(times) - 1)
    rows = [int(tick) for tick in ticks if 0 <= tick < len(times)]
    chosen = times[rows]
    texts = chosen.map("{:g}".format) if chosen.dtype.kind == "f" else chosen.astype(str)
    return {row: shorten(text, 11) for row, text in zip(rows, texts, strict=True)}


def _evenly(size: int, most: int) -> np.ndarray:
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)


def variable_position(names: np.ndarray, variable: Hashable) -> int:
    """As in `Knowledge`, an integer that is not a name counts as a column position."""
    if str(variable) in names:
        return list(names).index(str(variable))
    if isinstance(variable, int | np.integer) and 0 <= variable < len(names):
        return int(variable)
    raise ICSLError(f"No variable is called {variable!r}. Use {', '.join(map(repr, names))}.")
