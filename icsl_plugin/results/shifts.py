"""Which mechanisms differ from those of the reference conditions, by how much, and how surely."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.tuning import TUNING
from ..core.types import SHIFTS
from ..data.population import Population
from ..errors import ICSLError
from .mechanisms import Mechanisms, Numbers

if TYPE_CHECKING:
    from .fit import Fit

_LEVEL = 0.05
_NOTHING = 1e-9  # of another variance: this is what a clamp leaves


class Shift(NamedTuple):
    individual: int
    variable: int
    change: str
    cause: int | None  # these two say which slope
    lag: int | None
    usual: float
    value: float
    standardised: float  # in standard deviations of the usual noise
    p_value: float


def shift_table(shifts: list[Shift], population: Population) -> pd.DataFrame:
    shifts = sorted(shifts, key=lambda shift: -abs(shift.standardised))
    numbers = dict.fromkeys(("usual", "value", "standardised", "p_value"), float)
    table, names = pd.DataFrame(shifts, columns=Shift._fields).astype(numbers), population.variables
    who, variables = (table[key].to_numpy(int) for key in ("individual", "variable"))
    targets = population.targets
    table.insert(3, "target", False if targets is None else targets[who, variables])
    table.insert(table.columns.get_loc("value") + 1, "size", table["value"] - table["usual"])
    return table.assign(
        individual=pd.Series(population.individuals).array.take(who),
        variable=np.array(names, object)[variables],
        cause=["" if shift.cause is None else names[shift.cause] for shift in shifts],
        lag=table["lag"].astype("Int64"),
    )


def find_shifts(fit: Fit, reference: Any = None) -> list[Shift]:
    """Test what the score has found to differ in some condition, against the reference."""
    references, estimate = _references(fit, reference), fit.estimate
    if estimate.shifts is None:
        return []
    held = np.count_nonzero(estimate.strengths_by_lag(), axis=(0, 1)) > 0
    active = np.zeros_like(fit._targets) if estimate.activities is None else estimate.activities
    follows_activity = active @ held.T
    corrections = _corrections(fit)
    listed, of_activities = [], []
    for variable in np.flatnonzero(estimate.shifts.any(axis=(0, 2)) | follows_activity.any(axis=0)):
        for shift in _Comparison(fit, int(variable), references, active, corrections).shifts():
            i, differs = shift.individual, estimate.shifts[:, variable].sum(axis=0) > 0
            # What a target's activity does to its effects is no shift of theirs.
            if shift.change == "intercept" and not fit._targets[i, variable]:
                sources = np.flatnonzero(active[i] & held[variable]).tolist()
            else:
                sources = [j for j in np.flatnonzero(active[i]).tolist() if j == shift.cause]
            of_activities += [shift._replace(variable=source) for source in sources]
            if not sources and differs[SHIFTS.index(shift.change)] and _stands_out(shift):
                listed.append(shift)
    return listed + [_activity(i, j, of_activities) for i, j in np.argwhere(active).tolist()]


def _references(fit: Fit, reference: Any) -> np.ndarray:
    """(m,) bool."""
    individuals, untouched = fit.population.individuals, fit._targets.sum(axis=1) == 0
    if reference is None:
        if untouched.any() and not untouched.all():
            return untouched
        return np.array([True, False]) if len(individuals) == 2 else np.ones_like(untouched)
    # A tuple may be one label.
    is_one = not pd.api.types.is_list_like(reference) or (
        isinstance(reference, tuple) and reference in individuals
    )
    positions = [fit.position(label) for label in ([reference] if is_one else reference)]
    if not positions:
        raise ICSLError("reference names no condition. Name one, or leave it out.")
    return np.isin(np.arange(len(individuals)), positions)


def _corrections(fit: Fit) -> np.ndarray:
    """(m, p) Bonferroni's factors. Declared targets are few, and get half the level to share."""
    numbers = 2 + fit.estimate.strengths_by_lag().any(axis=0).sum(axis=(0, 2))
    aimed_at, elsewhere = ((each * numbers).sum() for each in (fit._targets, ~fit._targets))
    return np.where(fit._targets, aimed_at, elsewhere) * (2 if aimed_at and elsewhere else 1)


def _stands_out(shift: Shift) -> bool:
    """Nothing real is exactly invariant, so a shift also needs a size."""
    # By the likelihood's measure, a change of deviation counts twice.
    square = shift.standardised**2 * (2 if shift.change == "variance" else 1)
    return shift.p_value <= _LEVEL and square >= TUNING.least_shift


def _activity(individual: int, target: int, of_activities: list[Shift]) -> Shift:
    """It is not measured, so it shows only in what it does to its effects."""
    own = [shift for shift in of_activities if shift[:2] == (individual, target)]
    largest = max((shift.standardised for shift in own), key=abs, default=0.0)
    p_value = min((shift.p_value for shift in own), default=1.0)
    return Shift(individual, target, "activity", None, None, np.nan, np.nan, largest, p_value)


class _Tested(NamedTuple):
    """One number of a mechanism."""

    values: np.ndarray  # (m,)
    standard: np.ndarray  # (m,) the weights of the references that set its usual value
    p_values: dict[int, float]  # corrected, of the other conditions

    @property
    def usual(self) -> float:
        return float(self.standard @ np.nan_to_num(self.values))


class _Comparison:
    """One variable's mechanism in each condition, against the usual one."""

    def __init__(
        self,
        fit: Fit,
        variable: int,
        references: np.ndarray,
        active: np.ndarray,
        corrections: np.ndarray,
    ) -> None:
        assert fit.estimate.shifts is not None
        self.variable, self.references, self.size = variable, references, len(fit.names)
        self.corrections = corrections[:, variable]
        self.departs = dict(zip(SHIFTS, fit.estimate.shifts[:, variable].T, strict=True))
        strengths = fit.estimate.strengths_by_lag()[:, :, variable].reshape(len(references), -1)
        self.columns = np.flatnonzero(strengths.any(axis=0))
        self.strengths, causes = strengths[:, self.columns], self.columns % self.size
        self.measured = fit._measured[:, [*causes, variable]].min(axis=1)
        self.ordinary = self.measured & ~active[:, causes].any(axis=1)
        self.untargeted = ~fit._targets[:, variable]
        self.mechanisms = _mechanisms(fit, variable, self.columns)

    def shifts(self) -> Iterator[Shift]:
        """Every difference that can be tested, however small."""
        of_noise = self._tested("variance", self.mechanisms.log_noise, self.ordinary)
        if not of_noise.standard.any():
            return
        noise, usual = np.exp(of_noise.values), np.exp(of_noise.usual)
        # A reference that is clamped has no noise to measure by.
        units = np.sqrt(np.where(usual > _NOTHING * noise, usual, noise))
        slopes = list(self._slopes(units))
        yield from slopes
        turned = {shift.individual for shift in slopes if _stands_out(shift)}
        yield from self._intercepts(units, turned)
        for i, p_value in of_noise.p_values.items():
            both = np.array([usual, noise[i]])
            before, after = both * (both > _NOTHING * both.max())
            change = (np.sqrt(after) - np.sqrt(before)) / units[i]
            yield self._shift(i, "variance", None, before, after, change, p_value)

    def _slopes(self, units: np.ndarray) -> Iterator[Shift]:
        for k, column in enumerate(self.columns.tolist()):
            slope = Numbers(*(each[:, k] for each in self.mechanisms.slopes))
            tested = self._tested("slopes", slope, self.ordinary)
            for i, p_value in tested.p_values.items():
                # The table agrees with the graphs, in which a cut edge is exactly zero.
                before, after = tested.standard @ self.strengths[:, k], self.strengths[i, k]
                change = (after - before) * self.mechanisms.cause_spreads[i, k] / units[i]
                yield self._shift(i, "slopes", column, before, after, change, p_value)

    def _intercepts(self, units: np.ndarray, turned: set[int]) -> Iterator[Shift]:
        """Against common slopes, so that the noise in a condition's own does not pass for one."""
        own = self.mechanisms
        sharing = self.ordinary & ~np.isin(np.arange(len(units)), list(turned))
        weights = (own.rows * sharing)[:, None] * ~np.isnan(own.slopes.values)
        weights = weights / np.maximum(weights.sum(axis=0), 1)
        slopes = (weights * np.nan_to_num(own.slopes.values)).sum(axis=0)
        intercepts = own.level._replace(values=own.level.values - own.cause_means @ slopes)

        def from_slopes(contrast: np.ndarray) -> float:
            return own.variance_of_slopes(weights * (contrast @ own.cause_means))

        tested = self._tested("intercept", intercepts, sharing, from_slopes)
        for i, p_value in tested.p_values.items():
            value = intercepts.values[i]
            size = abs(value - tested.usual) / units[i]
            if i in turned:
                # A line that turns about the origin moves the mean, and that is no second shift.
                turn = np.nan_to_num(own.slopes.values[i] - slopes)
                value -= own.cause_means[i] @ turn
                levers = weights * (tested.standard @ own.cause_means)
                levers[i] -= own.cause_means[i]
                at_origin = intercepts._replace(values=intercepts.values.copy())
                at_origin.values[i] = value
                contrast = (np.arange(len(units)) == i) - tested.standard
                alone = at_origin.p_value(contrast, own.variance_of_slopes(levers))
                p_value = max(p_value, min(alone * self.corrections[i], 1))
            change = np.copysign(size, value - tested.usual)
            yield self._shift(i, "intercept", None, tested.usual, value, change, p_value)

    def _tested(
        self,
        change: str,
        numbers: Numbers,
        ordinary: np.ndarray,
        further: Callable[[np.ndarray], float] = lambda _: 0.0,
    ) -> _Tested:
        """The `ordinary` references are preferred. `further` adds to a contrast's variance."""
        known = self.measured & ~np.isnan(numbers.values + self.mechanisms.log_noise.values)
        members, everyone = self.references & known, np.arange(len(known))
        for preferred in (ordinary, self.untargeted):
            members = members & preferred if (members & preferred).any() else members

        def weights(chosen: np.ndarray) -> np.ndarray:
            return self.mechanisms.rows * chosen / max(self.mechanisms.rows @ chosen, 1)

        def against_the_others(i: int) -> float:
            contrast = (everyone == i) - weights(members & (everyone != i))
            return min(numbers.p_value(contrast, further(contrast)) * self.corrections[i], 1)

        # A reference that the score found to depart, and that clearly does, sets no standard.
        while members.sum() > 1 and (suspects := everyone[members & self.departs[change]]).size:
            p_values = list(map(against_the_others, suspects))
            if min(p_values) > _LEVEL:
                break
            members[suspects[np.argmin(p_values)]] = False
        others = everyone[known & ~members & members.any()].tolist()
        return _Tested(numbers.values, weights(members), {i: against_the_others(i) for i in others})

    def _shift(self, i: int, change: str, column: int | None, *numbers: float) -> Shift:
        lag, cause = (None, None) if column is None else divmod(column, self.size)
        return Shift(i, self.variable, change, cause, lag, *map(float, numbers))


def _mechanisms(fit: Fit, variable: int, columns: np.ndarray) -> Mechanisms:
    tables, seen = [], np.ones(len(fit.tables))
    for i, filled in enumerate(fit.filled):
        table = fit._with_lags(i)[:, [*columns, variable]]
        table[:, -1] -= fit.curves.bends(i)[:, variable]
        tables.append(table)
        if filled is not None:
            seen[i] = 1 - filled[:, [*columns % len(fit.names), variable]].any(axis=1).mean()
    return Mechanisms.of(tables, seen)
