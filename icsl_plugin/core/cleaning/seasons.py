"""Which cycles the recordings have, and how many harmonics each needs (see docs/seasons.md).

Each series loses what its previous row predicts, and the spectra of all are summed, so the phase
plays no part. A peak must pass an F test against its neighbours, in which series that move together
count once. Its cycle is taken out, and the search repeats.

The false alarms in the manual were counted on 100 studies each of one table of 300 rows, 9
individuals of 100 rows with and without an environment, and 30 individuals of 30 rows, half of them
dated. The series were white, autoregressive, damped oscillations, random walks or drifting, some
with gaps; or band-passed to periods of 6 to 50 rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from .adjustment import Adjuster
from .extremes import Screened
from .spectrum import Line, Spectrum
from .stimulus import is_in_design, is_stimulus
from .waves import Season, frequencies

_FEWEST_ROWS = 14  # two weeks of a diary
_LEVEL = 1e-4  # of the whole search, and of each harmonic
# A line with less power than this, over its neighbours', is the top of a broad peak.
_RATIO = 2.5
_EXPECTED_RATIO = 1.5  # where the calendar or a lower harmonic says that one may be
_UNDATED_WEEK_RATIO = 2.0  # the edge of a filter's band may reach 1.5
_FEWEST_CYCLES = 2.7  # with fewer, a slow wander looks the same
_FEWEST_CALENDAR_CYCLES = 1.7
_MOST_SEASONS = 5
_MOST_HARMONICS = 28  # enough for one day in a month, or six hours in a week
_ABSENT_HARMONICS = 2  # in a row, before the count stops; a weekend lacks its third and fourth
_TOWERING = 4.0
_WEEK = 7.0  # expected even in undated rows, which are so often days
_GIVEN_HARMONICS = 3  # the fewest for a period that the user gave: any shape of a week
_PEAKS_TESTED = 20
# These two are in steps of frequency: cycles more in a whole recording.
_SAME_LINE = 0.3
_SIDEBAND = 2.5  # a cycle whose size varies has power this far from its line
_OVERTONES = 4  # a cycle up to this many times as fast as another is part of its shape


def find_seasons(
    adjusters: Sequence[Adjuster], screened: Sequence[Screened], calendar: Sequence[float]
) -> tuple[Season, ...]:
    """Shortest first. `calendar` holds the periods that the time stamps make likely."""
    spectrum = _spectrum(adjusters, screened)
    if spectrum is None:
        return ()
    found: list[Season] = []
    while len(found) < _MOST_SEASONS and (new := _next_seasons(spectrum, calendar, found)):
        found += new
        spectrum = spectrum.without(frequencies(found))
    return tuple(
        Season(season.period, 0) if is_stimulus(season, adjusters, screened, calendar) else season
        for season in _merged(found, spectrum.rows)
        if not is_in_design(season, adjusters[0], calendar)
    )


def shape_seasons(
    adjusters: Sequence[Adjuster], screened: Sequence[Screened], periods: Sequence[float]
) -> tuple[Season, ...]:
    """The seasons of periods that the user gave: a few harmonics, and more if the data ask."""
    spectrum, seasons = _spectrum(adjusters, screened), []
    longest = max(len(adjuster.present) for adjuster in adjusters)
    for period in sorted(periods):
        # Within part of a cycle, one harmonic bends as much as drift does.
        count = min(_GIVEN_HARMONICS, int(period / 2)) if period <= longest else 1
        if spectrum and spectrum.rows >= _FEWEST_CALENDAR_CYCLES * period:
            count = max(count, _harmonics(spectrum, period)[0])
            spectrum = spectrum.without(frequencies([Season(period, count)]))
        seasons.append(Season(period, count))
    return tuple(seasons)


def _spectrum(adjusters: Sequence[Adjuster], screened: Sequence[Screened]) -> Spectrum | None:
    stretches = [
        (rows - rows[0], each.deviations[rows].clip(-each.limit, each.limit))
        for adjuster, each in zip(adjusters, screened, strict=True)
        for rows in adjuster.stretches
        if len(rows) and rows[-1] - rows[0] + 1 >= _FEWEST_ROWS
    ]
    if not stretches:
        return None
    lengths = np.array([rows[-1] + 1 for rows, _ in stretches])
    # One very long recording must not make everyone's array as long.
    lengths = np.minimum(lengths, int(4 * lengths.mean()))
    series = np.zeros((len(stretches), stretches[0][1].shape[1], lengths.max()))
    present = np.zeros((len(stretches), lengths.max()), dtype=bool)
    for k, (rows, values) in enumerate(stretches):
        kept = values[: np.searchsorted(rows, lengths[k])]
        series[k][:, rows[: len(kept)]] = (kept - kept.sum(axis=0) / len(kept)).T
        present[k, rows[: len(kept)]] = True
    return Spectrum(series, present, float(lengths @ lengths / lengths.sum()))


def _next_seasons(
    spectrum: Spectrum, calendar: Sequence[float], found: list[Season]
) -> list[Season]:
    """The calendar's shortest cycle, or the slowest strong one with any among its harmonics."""
    taken = [season.period for season in found]
    for period in sorted(set(calendar) - set(taken)):
        if _expected_line(spectrum, period, _EXPECTED_RATIO):
            return [Season(period, _harmonics(spectrum, period)[0])]
    line = _strong_line(spectrum, frequencies(found))
    if line is None and not calendar and not np.isclose(taken, _WEEK, 0.05).any():
        line = _expected_line(spectrum, _WEEK, _UNDATED_WEEK_RATIO)
    if line is None:
        return []
    period = _exact_period(spectrum, line)
    count, towering = _harmonics(spectrum, period)
    within = [period / harmonic for harmonic in towering[:1]]
    return [Season(period, count), *(Season(own, _harmonics(spectrum, own)[0]) for own in within)]


def _expected_line(spectrum: Spectrum, period: float, ratio: float) -> Line | None:
    if spectrum.rows < _FEWEST_CALENDAR_CYCLES * period:
        return None
    line = spectrum.line(1 / period, 1 / period)
    beside = spectrum.power_at(1 / period + np.array([-2, 2]) * _SAME_LINE / spectrum.rows)
    return line if line.power > beside.max() and _is_there(spectrum, line, ratio) else None


def _strong_line(spectrum: Spectrum, taken: np.ndarray) -> Line | None:
    rows, lines = spectrum.rows, []
    for peak in spectrum.peaks(_RATIO, _PEAKS_TESTED):
        if peak * rows > _FEWEST_CYCLES and (np.abs(taken - peak) * rows > _SIDEBAND).all():
            line = spectrum.line(peak, peak)
            # Every frequency had its chance, and so had the points between them.
            if line.ratio > _RATIO and spectrum.is_clear(line, _LEVEL / rows):
                lines.append(line)
    # A peaked cycle has harmonics as strong as itself, and they must not be taken first.
    strong = [line for line in lines if 3 * line.ratio > max(each.ratio for each in lines)]
    return min(strong, key=lambda line: line.frequency, default=None)


def _is_there(spectrum: Spectrum, expected: Line, ratio: float) -> bool:
    return expected.ratio > ratio and spectrum.is_clear(expected, _LEVEL)


def _exact_period(spectrum: Spectrum, line: Line) -> float:
    """The period that fits best, or a whole number of rows if that is within its error."""
    first = _best_frequency(spectrum, line.frequency, 1)
    count = _harmonics(spectrum, 1 / first)[0]
    best = _best_frequency(spectrum, first, count) if count > 1 else first
    # The Cramér-Rao bound for the frequency of a sine in noise.
    error = np.sqrt(6 / (line.ratio * spectrum.independent_series(line))) / (2 * np.pi)
    whole = round(1 / best)
    allowed = _SAME_LINE if whole == 2 else min(3 * error, _SAME_LINE / count)
    return float(whole if abs(best - 1 / whole) * spectrum.rows < allowed else 1 / best)


def _best_frequency(spectrum: Spectrum, near: float, harmonics: int) -> float:
    reach, multiples = _SAME_LINE / spectrum.rows / np.sqrt(harmonics), np.arange(1, harmonics + 1)
    return minimize_scalar(
        lambda frequency: -spectrum.explained(frequency * multiples),
        bounds=(near - reach, min(near + reach, 0.5)),
        options={"xatol": reach / 100},
    ).x


def _harmonics(spectrum: Spectrum, period: float) -> tuple[int, list[int]]:
    """How many it needs, and those that tower over the ones before, as a day does in a week."""
    rest = spectrum.without(np.array([1 / period]))
    count, towering = 1, []
    powers: list[float] = []
    for harmonic in range(2, _most_harmonics(period) + 1):
        if harmonic > count + _ABSENT_HARMONICS + 1:
            break
        line = rest.line(harmonic / period, 1 / period)
        if _is_there(rest, line, _EXPECTED_RATIO):
            count = harmonic
            if harmonic > _OVERTONES and line.power > _TOWERING * max(powers[-4:]):
                towering.append(harmonic)
        powers.append(line.power)
    return count, towering


def _most_harmonics(period: float) -> int:
    return min(int(period / 2 + 1e-9), _MOST_HARMONICS)


def _merged(found: list[Season], rows: float) -> tuple[Season, ...]:
    """Make a cycle of half a day part of the day's shape, if both were found."""
    kept: list[Season] = []
    for period, count in sorted(found, reverse=True):
        for k, (longer, own) in enumerate(kept):
            times = round(longer / period)
            is_harmonic = abs(times / longer - 1 / period) * rows < _SAME_LINE / 3
            # The faint last harmonics of a sharp cycle are found one by one.
            if is_harmonic and (times <= _OVERTONES or 2 * _OVERTONES <= own < times < 2 * own):
                kept[k] = Season(longer, min(max(own, times * count), _most_harmonics(longer)))
                break
        else:
            kept.append(Season(period, count))
    return tuple(sorted(kept))
