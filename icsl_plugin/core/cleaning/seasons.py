"""Which cycles the recordings have, and how many harmonics each needs (see docs/seasons.md)."""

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
_LEVEL = 1e-3  # of the whole search, and of each harmonic
# A line with less power than this, over its neighbours', is the top of a broad peak.
_RATIO = 2.5
_EXPECTED_RATIO = 1.5  # where the calendar or a lower harmonic says that one may be
_FEWEST_CYCLES = 2.7  # with fewer, a slow wander looks the same
_FEWEST_CALENDAR_CYCLES = 1.7
_MOST_SEASONS = 5
_MOST_HARMONICS = 16  # enough for one day in a month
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
    found: list[Season] = []
    while spectrum and len(found) < _MOST_SEASONS and (line := _next(spectrum, calendar, found)):
        dated = _calendar_period(line.frequency, calendar, spectrum.rows)
        found.append(Season(dated, _harmonics(spectrum, dated)) if dated else _fit(spectrum, line))
        spectrum = spectrum.without(frequencies(found))
    return tuple(
        Season(season.period, 0) if is_stimulus(season, adjusters, screened, calendar) else season
        for season in (_merged(found, spectrum.rows) if spectrum else ())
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
            count = max(count, _harmonics(spectrum, period))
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


def _next(spectrum: Spectrum, calendar: Sequence[float], found: list[Season]) -> Line | None:
    """The line to take out next: the calendar's shortest, or else the slowest strong one."""
    rows, taken = spectrum.rows, frequencies(found)
    dated, others = [], []
    for peak in spectrum.peaks(_EXPECTED_RATIO if calendar else _RATIO, _PEAKS_TESTED):
        if period := _calendar_period(peak, calendar, rows):
            line = spectrum.line(1 / period, 1 / period)
            is_new = all(period != season.period for season in found)
            if is_new and peak * rows > _FEWEST_CALENDAR_CYCLES and _is_there(spectrum, line):
                dated.append(line)
        elif peak * rows > _FEWEST_CYCLES and (np.abs(taken - peak) * rows > _SIDEBAND).all():
            line = spectrum.line(peak, peak)
            # Every frequency had its chance, and so had the points between them.
            if line.ratio > _RATIO and spectrum.is_clear(line, _LEVEL / rows):
                others.append(line)
    if dated:
        return max(dated, key=lambda line: line.frequency)
    # A peaked cycle has harmonics as strong as itself, and they must not be taken first.
    strong = [line for line in others if 3 * line.ratio > max(each.ratio for each in others)]
    return min(strong, key=lambda line: line.frequency, default=None)


def _is_there(spectrum: Spectrum, expected: Line) -> bool:
    return expected.ratio > _EXPECTED_RATIO and spectrum.is_clear(expected, _LEVEL)


def _calendar_period(frequency: float, calendar: Sequence[float], rows: float) -> float | None:
    return next((each for each in calendar if abs(frequency - 1 / each) * rows < _SAME_LINE), None)


def _fit(spectrum: Spectrum, line: Line) -> Season:
    """The period that fits best, or a whole number of rows if that is within its error."""
    first = _best_frequency(spectrum, line.frequency, 1)
    count = _harmonics(spectrum, 1 / first)
    best = _best_frequency(spectrum, first, count) if count > 1 else first
    # The Cramér-Rao bound for the frequency of a sine in noise.
    error = np.sqrt(6 / (line.ratio * spectrum.independent_series(line))) / (2 * np.pi)
    whole = round(1 / best)
    allowed = _SAME_LINE if whole == 2 else min(3 * error, _SAME_LINE / count)
    period = float(whole if abs(best - 1 / whole) * spectrum.rows < allowed else 1 / best)
    return Season(period, _harmonics(spectrum, period))


def _best_frequency(spectrum: Spectrum, near: float, harmonics: int) -> float:
    reach, multiples = _SAME_LINE / spectrum.rows / np.sqrt(harmonics), np.arange(1, harmonics + 1)
    return minimize_scalar(
        lambda frequency: -spectrum.explained(frequency * multiples),
        bounds=(near - reach, min(near + reach, 0.5)),
        options={"xatol": reach / 100},
    ).x


def _harmonics(spectrum: Spectrum, period: float) -> int:
    """Count up until two in a row are absent, since a square wave lacks every other one."""
    count, powers = 1, []
    rest = spectrum.without(np.array([1 / period]))
    for harmonic in range(2, min(int(period / 2 + 1e-9), _MOST_HARMONICS) + 1):
        if harmonic > count + 2:
            break
        line = rest.line(harmonic / period, 1 / period)
        # Harmonics fade. One that towers over those before is a cycle of its own, such as a day.
        if harmonic > _OVERTONES and line.power > 4 * max(powers[-2:]):
            break
        powers.append(line.power)
        if _is_there(rest, line):
            count = harmonic
    return count


def _merged(found: list[Season], rows: float) -> tuple[Season, ...]:
    """Make a cycle of half a day part of the day's shape, if both were found."""
    kept: list[Season] = []
    for period, count in sorted(found, reverse=True):
        for k, (longer, own) in enumerate(kept):
            times = round(longer / period)
            is_harmonic = abs(times / longer - 1 / period) * rows < _SAME_LINE / 3
            if is_harmonic and times <= _OVERTONES:
                kept[k] = Season(longer, min(max(own, times * count), int(longer / 2 + 1e-9)))
                break
        else:
            kept.append(Season(period, count))
    return tuple(sorted(kept))
