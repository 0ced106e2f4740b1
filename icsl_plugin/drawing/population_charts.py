"""The whole population: who has which edge, the environment they share, and what shifted."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ..core.types import SHIFTS
from ..errors import ICSLError
from . import palette
from .chart import NO_SIGN, Axis, Cells, Chart, Dots, Lines, Shades, Slot, grouped, strength_cells
from .labels import distinct, shorten, signed
from .sources import Fitted
from .strengths import Strengths

_WIDTH = 800
_MOST_COLUMNS = 60
_MOST_TRACES = 40
_TRACE_POINTS = 800
_FLAT = 0.08  # of the widest trace's spread: about a pixel
NO_ENVIRONMENT = (
    "This model has no shared environment, in which a row is the same moment for everyone. "
    "Its summary says why."
)


def heat_map_edges(strengths: Strengths, groups: Sequence[Hashable]) -> np.ndarray:
    """The heat map's columns, as rows of (cause, effect)."""
    codes = pd.factorize(pd.Series(list(groups)), sort=True)[0]
    effects, causes = np.nonzero(strengths.frequency)
    by_frequency = np.argsort(-strengths.frequency[effects, causes], kind="stable")
    effects, causes = effects[by_frequency], causes[by_frequency]
    present, sizes = strengths.values[:, effects, causes] != 0, np.bincount(codes)
    shares = np.array([present[codes == k].mean(axis=0) for k in range(len(sizes))])
    # When not all edges fit, the subgroups take turns, so that none looks empty.
    turns = np.argsort(np.argsort(-shares, axis=1, kind="stable"), axis=1)
    first_turn = np.where(shares > 0, turns, np.inf).min(axis=0)
    kept = np.sort(np.argsort(first_turn, kind="stable")[:_MOST_COLUMNS])
    # The consensus comes first. Then edges typical of the same subgroups sit together, in blocks.
    is_rare = strengths.frequency[effects, causes] <= 0.5
    keys = np.vstack([(shares[sizes > 1][::-1] <= 0.5) & is_rare, is_rare])
    return np.column_stack([causes, effects])[kept[np.lexsort(keys[:, kept])]]


def heat_map(strengths: Strengths, groups: Sequence[Hashable]) -> Chart:
    """Standardised strengths, individuals × edges."""
    fit, edges = strengths.fit, heat_map_edges(strengths, groups).tolist()
    if not edges:
        blank = Axis(0, 1, 200, ticks={})
        return Chart("heat-map", "No individual has an edge.", blank, blank, [])
    order, bands = grouped(groups)
    causes, effects = np.transpose(edges)
    values = strengths.standardised[:, effects, causes][order]
    short = distinct(fit.names, 9)
    columns = [
        Slot(f"{short[a]} → {short[b]}", f"{fit.names[a]} → {fit.names[b]}", {"edge": f"{a},{b}"})
        for a, b in edges
    ]
    rows = _individuals(fit, order)

    def tip(row: int, column: int) -> str:
        where = order[row], effects[column], causes[column]
        own = f"strength {signed(strengths.values[where])} in the data's units"
        facts = [own, f"{signed(values[row, column])} standardised", *strengths.remarks(*where)]
        return f"{rows[row].tip}, {columns[column].tip}: {', '.join(facts)}"

    halved = strengths.doubts[:, effects, causes][order] > 0
    total = np.count_nonzero(strengths.frequency)
    label = f"{len(edges)} of {total:,} edges, each group's most frequent" * (total > len(edges))
    return Chart(
        "heat-map",
        "Each individual's edges" + f" at lag {strengths.lag}" * bool(strengths.lag),
        Axis.of(columns, float(np.clip(_WIDTH / len(edges), 14, 40)), label),
        Axis.of(rows, min(26, 620 / len(rows)), groups=bands),
        strength_cells(
            values, {NO_SIGN: strengths.signless[:, effects, causes][order]}, tip, halved
        ),
        "half a cell: undecided" * bool(halved.any()),
    )


def environment_table(fit: Fitted) -> pd.DataFrame:
    if fit.estimate.environment is None:
        raise ICSLError(NO_ENVIRONMENT)
    return pd.DataFrame(fit.estimate.environment, index=fit.population.times, columns=fit.names)


def environment_chart(fit: Fitted) -> Chart:
    """One trace per variable, stacked on a common scale."""
    table = environment_table(fit)
    spreads, names = table.std().to_numpy(), distinct(fit.names, 16)
    shown = np.sort(np.argsort(-spreads, kind="stable")[:_MOST_TRACES]).tolist()
    is_flat = spreads <= _FLAT * spreads.max()
    gain = 0.55 / (np.abs(table.to_numpy()).max() or 1)
    traces = []
    for place, k in enumerate(shown):
        rows = _outline(series := table.iloc[:, k].to_numpy())
        traces.append(np.column_stack([rows, place - gain * series[rows]]))
    slots = [Slot(names[k] + " (flat)" * bool(is_flat[k]), fit.names[k]) for k in shown]
    notes = [
        f"the {len(shown)} of {len(names)} that vary most" * (len(shown) < len(names)),
        "flat: the individuals share next to nothing there" * bool(is_flat[shown].any()),
    ]
    label = str(table.index.name or "row")
    return Chart(
        "environment",
        "Shared environment",
        Axis(0, len(table) - 1, _WIDTH, label, _time_ticks(table.index)),
        Axis(-0.6, len(slots) - 0.4, np.clip(480, 24 * len(slots), 70 * len(slots)), "", {}, slots),
        [Lines(traces, palette.POSITIVE, 1.2)],
        "; ".join(filter(None, notes)),
    )


def shifts_chart(fit: Fitted, shifts: pd.DataFrame) -> Chart:
    """Which part of which variable's mechanism differs in whom. The table is ``shifts()``."""
    known, people = fit.population.targets, fit.population.individuals
    targets = np.zeros((len(people), len(fit.names)), dtype=bool) if known is None else known
    kinds = [*SHIFTS, *["activity"] * bool((shifts.change == "activity").any())]
    parts = {kind: np.zeros_like(targets) for kind in kinds}
    for row in shifts.itertuples():
        parts[row.change][people.index(row.individual), list(fit.names).index(row.variable)] = True
    counts, names = np.any([targets, *parts.values()], axis=0).sum(axis=0), distinct(fit.names, 12)
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_COLUMNS])
    columns = [Slot(names[k], fit.names[k], {"node": k}) for k in shown.tolist()]
    rows = _individuals(fit, np.arange(len(people)))
    marks: list[Cells | Lines | Dots] = []
    if targets.any():
        shades = Shades.by_name({"acted on": palette.HIGHLIGHT}, 0.35)
        marks.append(Cells(targets[:, shown] * 1.0, shades, lambda *_: "acted on"))
    colours = palette.POSITIVE, palette.NEGATIVE, palette.MATCHING, palette.REVERSED
    # Each part has a place of its own within a cell.
    for k, (part, marker, colour) in enumerate(zip(parts, "os^<", colours, strict=False)):
        y, x = np.nonzero(parts[part][:, shown])
        place = (k + 0.5) / len(parts) - 0.5
        marks.append(Dots(x + 0.88 * place, y, colour, 3.2, marker, label=part))
    return Chart(
        "shifts",
        "Mechanisms that differ",
        Axis.of(columns, float(np.clip(_WIDTH / len(shown), 11 * len(parts), 48))),
        Axis.of(rows, float(np.clip(620 / len(rows), 12, 26))),
        marks,
        f"the {len(shown)} of {len(names)} that differ most often" * (len(shown) < len(names)),
    )


def _individuals(fit: Fitted, order: np.ndarray) -> list[Slot]:
    labels = fit.population.individuals
    short = distinct(labels, 14)
    return [Slot(short[i], str(labels[i]), {"individual": i}) for i in order.tolist()]


def _time_ticks(times: pd.Index) -> dict[float, str]:
    """A few round row numbers, each with its time."""
    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(0, len(times) - 1)
    rows = [int(tick) for tick in ticks if 0 <= tick < len(times)]
    chosen = times[rows].to_flat_index()
    texts = chosen.map("{:g}".format) if chosen.dtype.kind == "f" else chosen.astype(str)
    return {row: shorten(text, 11) for row, text in zip(rows, texts, strict=True)}


def _outline(values: np.ndarray) -> np.ndarray:
    """The rows to draw: of a long series, each pixel's lowest and highest."""
    rows = np.arange(len(values))
    if len(values) <= _TRACE_POINTS:
        return rows
    stretches = np.array_split(rows, _TRACE_POINTS // 2)
    return np.unique([part[[values[part].argmin(), values[part].argmax()]] for part in stretches])
