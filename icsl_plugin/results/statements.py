"""The summary's sentences."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.cleaning.waves import Season, as_seasons
from ..core.methods import DEFAULT_METHOD, METHODS
from ..core.types import ARTEFACTS, DOUBTS, LEVELS, SHIFTS
from ..data.names import counted, listing
from ..data.row_times import row_stamps
from .changes import times_of
from .curves import CURVED
from .fit import Fit
from .hidden import hidden_factors
from .leftovers import find_leftovers
from .phrases import among, distortions, periods, span
from .prose import EDGES, TIME, Prose, Setting, Term

_FEW_ROWS = 20
_NOTABLY_FEWER = 0.9  # effective rows below this share of the rows get an explanation
_CURVES = Term("curve()", "the report's curves")
# Each completes "for so many, ...".
DOUBT_REASONS = {
    "direction": "either direction fits about as well",
    "loop": "the link may be part of a loop",
    "hidden cause": "something unmeasured may act on both ends",
    "coarse scale": "the scale is too coarse to tell",
    "conflict": "different kinds of evidence point opposite ways",
    "shared cause": "the link lies in what the individuals share, which may have one cause",
}


def statements(fit: Fit) -> tuple[str, ...]:
    return (*on_the_data(fit), *on_the_graphs(fit), *on_faults(fit), *fit.population.notes)


def on_the_data(fit: Fit) -> list[str]:
    """What the rows are like, and what was done to them."""
    return [*_environment(fit), *_rows(fit), *_seasons(fit), *_cleaning(fit)]


def on_the_graphs(fit: Fit, reference: object = None) -> list[str]:
    return [*_edges(fit), *_shapes(fit), *describe_hidden_factors(fit), *_shifts(fit, reference)]


def describe_stimulus_groups(fit: Fit) -> str:
    """Empty unless there are several."""
    groups = fit.estimate.stimulus_groups
    if groups is None or len(names := np.unique(groups)) < 2:
        return ""
    individuals = fit.population.individuals
    members = [
        listing((individuals[i] for i in np.flatnonzero(groups == name)), show=str)
        for name in names
    ]
    return (
        f"The individuals fall into {len(names)} groups that saw different stimuli: "
        f"{listing((f'({each})' for each in members), 4, str)}."
    )


def describe_hidden_factors(fit: Fit) -> Iterator[str]:
    found = hidden_factors(fit)
    if holders := np.count_nonzero(found.broad):
        whose = among(fit, f", in {holders} of {len(found.broad)} individuals")
        yield (
            f"Hidden factors that act on many variables: {span(found.broad[found.broad > 0])}"
            f"{whose}. They are modelled beside the graph, "
            f"and explain {found.explained:.0%} of the residual variance."
        )
    if found.local:
        causes = (" & ".join(names) + among(fit, f" (in {n})") for names, n in found.local)
        yield f"Hidden causes of a few variables: {listing(causes, 4, str)}."


def _environment(fit: Fit) -> Iterator[str]:
    if not fit.estimate.in_time_order:
        yield Prose(
            f"The rows are sorted by {listing(fit.names[fit.estimate.sorted_by], show=str)}, and "
            "show no other order, so they are taken as no time series: no drift, season, memory "
            "or shared environment was looked for. If they do follow time, give ",
            TIME,
            ".",
        )
    if fit.estimate.in_time_order or fit.population.is_single:
        yield _alignment(fit)
    if groups := describe_stimulus_groups(fit):
        yield groups
    if fit.estimate.common_columns.any():
        yield (
            "Identical in everyone, so taken as an observed part of the environment and given "
            f"no parents: {listing(fit.names[fit.estimate.common_columns], show=str)}."
        )


def _alignment(fit: Fit) -> str:
    if fit.population.is_single:
        return (
            "One table, taken as one individual. Directions rest on patterns within its rows, "
            f"which {distortions(fit)} can distort."
        )
    estimate = fit.estimate
    consequence = "Directions rest on patterns within each individual's own rows."
    if METHODS[estimate.method].needs_paired_rows:
        needed = "This method needs one, so its graphs are unreliable here: use "
        consequence = Prose(needed, Setting("method", DEFAULT_METHOD), ".")
    if estimate.alignment_p_value is None:
        # The options also say False where the time stamps, and not the user, ruled out pairing.
        declined = fit.options.aligned is False and fit.population.pairable
        if estimate.shifts is not None and not declined:
            return "The individuals are taken as conditions that share their mechanisms."
        reason = Setting("aligned", False) if declined else "the rows cannot be paired"
        if not fit.population.pairable:
            reason = "the individuals share too few time stamps"
        return Prose("No shared environment was looked for: ", reason, ". ", consequence)
    correlation = f"correlation {round(estimate.alignment_correlation or 0, 2) + 0.0:.2f}"
    if fit.options.aligned:
        return Prose(
            "A shared environment was assumed, as ",
            Setting("aligned", True),
            f" asks: a row is taken as the same moment for everyone ({correlation} between them).",
        )
    if estimate.aligned:
        return (
            "Shared environment found: the individuals rise and fall together, row by row, as if "
            f"exposed to the same events ({correlation}, well beyond chance)."
        )
    return Prose(
        "No shared environment found: the individuals do not rise and fall together, row by row, "
        f"clearly enough to build on ({correlation}). ",
        consequence,
    )


def _rows(fit: Fit) -> Iterator[str]:
    rows, effective = fit.estimate.rows_used, fit.estimate.effective_rows
    if effective is not None:
        reason = (
            " That many independent rows would tell as much."
            if (effective < _NOTABLY_FEWER * rows).any()
            else ""
        )
        yield f"Effective rows{among(fit, ' per individual')}: {span(effective)}.{reason}"
    fewest = round(rows.min() if effective is None else effective.min())
    if rows.min() < max(_FEW_ROWS, 2 * len(fit.names)):
        amount = f"{rows.min()} rows"
    elif fewest < _FEW_ROWS:
        amount = f"{fewest} effective rows"
    else:
        return
    yield (
        f"As few as {amount} for {len(fit.names)} variables: expect missing edges, and some "
        "wrong ones."
    )


def _seasons(fit: Fit) -> Iterator[str]:
    if fit.estimate.seasons is None:
        return
    if removed := as_seasons(fit.estimate.seasons):
        source = "found" if fit.options.seasons is True else "given"
        phase = among(fit, ", with each individual's own size and phase")
        yield f"Seasons {source} and taken out{phase}: cycles of {periods(fit, removed)}."
    if kept := [Season(period, 0) for period, count in fit.estimate.seasons if not count]:
        period = f"{kept[0].period:.5g}"
        yield Prose(
            f"Left in as a stimulus, such as a task's blocks: a cycle of {periods(fit, kept)}. "
            "If it is a season, give ",
            Setting("seasons", float(period), period),
            ".",
        )


def _cleaning(fit: Fit) -> Iterator[str]:
    estimate = fit.estimate
    if estimate.artefacts is not None and len(estimate.artefacts):
        who, _, _, kinds = estimate.artefacts.T
        counts = np.bincount(kinds, minlength=len(ARTEFACTS))
        found = " and ".join(counted(n, k) for n, k in zip(counts, ARTEFACTS, strict=True) if n)
        whose = among(fit, f", in {counted(len(set(who)), 'individual')}")
        yield Prose(f"Left out: {found}{whose}. See ", Term("artefacts()", "artefacts.csv"), ".")
    if estimate.trend_degrees is not None and (degrees := estimate.trend_degrees).any():
        whose = among(fit, f": {np.count_nonzero(degrees)} of {len(degrees)} individuals,")
        reason = Prose(
            " The values drift from the first rows to the last, as with time or with the order in "
            "which samples were measured, and that would link variables falsely. Means are "
            "unchanged; ",
            Setting("detrend", False),
            " keeps the drift.",
        )
        yield Prose(
            f"Detrended{whose} by a polynomial of degree {span(degrees[degrees > 0])}"
            f"{'' if fit.population.runs is None else ' in each run'}.",
            "" if fit.options.detrend else reason,
        )
    if estimate.steps is not None:
        who, rows = estimate.steps.T
        whose = among(fit, f", in {counted(len(set(who)), 'individual')}")
        yield f"Steps in a mean were taken out{whose}: {_when(fit, who, rows)}."
    if (coarse := coarse_numbers(fit)).any():
        yield (
            "Coarse scales, with a floor, a ceiling or many ties: "
            f"{listing(fit.names[coarse], 12, str)}."
        )


def _edges(fit: Fit) -> Iterator[str]:
    estimate = fit.estimate
    present = estimate.adjacency != 0
    counts = present.sum(axis=(1, 2))
    distinct = len({graph.tobytes() for graph in np.packbits(present, axis=2)})
    each, overall = among(fit, " per individual"), among(fit, ", over all individuals")
    yield f"Edges{each}: {span(counts)}." + among(fit, f" Distinct graphs: {distinct}.")
    if fit.options.auto_lags:
        yield f"The number of lags was chosen from the data: {fit.options.lags}."
    if fit.options.lags:
        lagged = np.count_nonzero(estimate.lagged, axis=(1, 2, 3))
        yield Prose(
            f"Lagged edges{each}, up to lag {fit.options.lags}: {span(lagged)}. See ", EDGES, "."
        )
    edges = estimate.strengths_by_lag() != 0
    if fit.has_levels and edges.any():
        levels = np.bincount(fit.levels[edges], minlength=len(LEVELS))
        found = [f"{count} {level}" for count, level in zip(levels, LEVELS, strict=True)]
        yield f"Edges by level, over all individuals: {', '.join(reversed(found))}."
    yield from _changes(fit)
    if two_way := int((present & present.swapaxes(1, 2)).sum()) // 2:
        yield f"Two-way links{overall}: {two_way}."
    if doubtful := int(estimate.undecided.sum()):
        doubts = np.bincount(fit.doubts[estimate.undecided], minlength=len(DOUBTS))
        reasons = [
            f"for {'each' if n == doubtful > 1 else n}, {DOUBT_REASONS[doubt]}"
            for doubt, n in zip(DOUBTS, doubts, strict=True)
            if doubt and n
        ]
        yield Prose(
            f"The data cannot decide the direction of {doubtful} of the {counts.sum()} edges"
            f"{' within a row' * bool(fit.options.lags)}{overall}: {'; '.join(reasons)}. "
            "They are marked in ",
            EDGES,
            ".",
        )
    if estimate.skew:
        side, way = ("right", "rises") if estimate.skew > 0 else ("left", "falls")
        given = Prose("given by ", Setting("skew", fit.options.skew))
        yield Prose(
            f"Directions rely on each variable's own variation being skewed to the {side}, with "
            f"rare, large {way}, as ",
            "found" if fit.options.skew == "auto" else given,
            ".",
        )


def coarse_numbers(fit: Fit) -> np.ndarray:
    """(p,) bool. A category has ties by its nature, which is no fault of a scale."""
    coarse = fit.estimate.coarse_columns
    return (fit.population.level_counts == 0) & (False if coarse is None else coarse)


def _shapes(fit: Fit) -> Iterator[str]:
    if categories := fit.population.categories:
        pairs = zip(fit.names, categories, strict=True)
        named = (f"{name} ({listing(labels, 6, str)})" for name, labels in pairs if labels)
        yield Prose(f"Categories: {listing(named, 8, str)}. For what each does, see ", _CURVES, ".")
    counts = (fit.looks.shapes == CURVED).sum(axis=0)
    if counts.any():
        curved = (
            f"{fit.names[cause]} → {fit.names[effect]}"
            + f" at lag {lag}" * bool(lag)
            + among(fit, f" (in {counts[lag, effect, cause]})")
            for lag, effect, cause in np.argwhere(counts)[
                np.argsort(-counts[counts > 0], kind="stable")
            ]
        )
        yield Prose(
            f"Curved edges: {listing(curved, 6, str)}. A strength gives only the best straight "
            "line through each: see ",
            _CURVES,
            ".",
        )


def _changes(fit: Fit) -> Iterator[str]:
    places, _ = fit.estimate.listed_changes()
    if not len(places):
        return
    edges, counts = np.unique(places[:, 1:4], axis=0, return_counts=True)
    named = []
    for lag, effect, cause in edges[np.argsort(-counts, kind="stable")]:
        who, *_, rows = places[(places[:, 1:4] == [lag, effect, cause]).all(axis=1)].T
        whose = among(fit, f"in {counted(len(set(who)), 'individual')}, ")
        edge = f"{fit.names[cause]} → {fit.names[effect]}" + f" at lag {lag}" * bool(lag)
        named.append(f"{edge} ({whose}{_when(fit, who, rows)})")
    yield Prose(
        f"Strengths that change within the recording: {listing(named, 4, str)}. The graphs hold "
        "the last strength of each. See ",
        Term("changes()", "changes.csv"),
        ".",
    )


def _when(fit: Fit, who: np.ndarray, rows: np.ndarray) -> str:
    order = np.argsort(rows, kind="stable")
    times = times_of(fit.population, who[order], rows[order])
    stamps = list(dict.fromkeys(str(time).removesuffix(" 00:00:00") for time in times))
    is_dated = fit.population.has_time_stamps and row_stamps(fit.population) is not None
    unit = "" if is_dated else "row " if len(stamps) == 1 else "rows "
    return f"at {unit}{listing(stamps, 3, str)}"


def _shifts(fit: Fit, reference: object) -> Iterator[str]:
    if fit.estimate.shifts is None:
        return
    activities = fit.estimate.activities
    acted_on = [] if activities is None else np.argwhere(activities).tolist()
    if acted_on:
        targets = (f"{fit.names[j]} in {fit.population.individuals[i]}" for i, j in acted_on)
        yield (
            "An intervention sets its target's activity, that is what it does to its effects, and "
            f"the measured level says nothing of that: {listing(targets, 8, str)}."
        )
    shifts = fit.shifts(reference).query("change != 'activity'")
    if shifts.empty:
        yield f"Shifts: none; no {'other ' * bool(acted_on)}mechanism differs beyond chance."
        return
    counts = shifts.drop_duplicates(["individual", "variable", "change"]).change.value_counts()
    kinds = ", ".join(f"{kind} {counts[kind]}" for kind in SHIFTS if kind in counts)
    yield Prose(
        f"Shifts: the mechanisms of {listing(shifts.variable.unique(), show=str)} differ, in "
        f"{shifts.individual.nunique()} of {len(fit.population.individuals)} individuals "
        f"({kinds}). See ",
        Term("shifts()", "shifts.csv"),
        ".",
    )


def on_faults(fit: Fit) -> Iterator[str]:
    """What spoils the graphs, with the setting that mends it."""
    if fit.estimate.converged is False:
        yield "The fit stopped at its limit of steps before it converged: better graphs may exist."
    left = find_leftovers(fit)
    if count := len(left.artefacts):
        fault = f"Artefacts were left in {counted(count, 'row')}, which adds false edges"
        yield _try(fault, artefact_setting(fit))
    if left.trend_degrees.any():
        yield _try("The series drift, which adds false edges", Setting("detrend", True))
    if left.seasons:
        fault = f"A cycle of {periods(fit, left.seasons)} was left in, which adds false edges"
        yield _try(fault, season_setting(fit, left.seasons))
    if left.lags > fit.options.lags:
        fault = "A lag would explain how each row depends on earlier ones"
        yield _try(fault, Setting("lags", int(left.lags)))
    if left.lags < fit.options.lags:
        fault = "The series are smooth or filtered, so lags distort the same-row edges"
        yield _try(fault, Setting("lags", 0))


def _try(fault: str, remedy: Setting) -> Prose:
    return Prose(f"{fault}: try ", remedy, ".")


def season_setting(fit: Fit, left: tuple[Season, ...]) -> Setting:
    """The setting under which this fit's method takes these cycles out as well."""
    if METHODS[fit.options.method].cleans:
        return Setting("seasons", "auto")
    written = [f"{each.period:.5g}" for each in sorted([*left, *as_seasons(fit.estimate.seasons)])]
    return Setting("seasons", list(map(float, written)), f"[{', '.join(written)}]")


def artefact_setting(fit: Fit) -> Setting:
    """The setting under which this fit's method leaves artefacts out."""
    return Setting("artefacts", "auto" if METHODS[fit.options.method].cleans else "drop")
