"""From settings and data to a Fit: what the estimator and the widgets both call."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import cpu_count, effective_n_jobs
from sklearn.utils import check_random_state

from .core.lags import choose_lags
from .core.methods import DEFAULT_METHOD, METHODS
from .core.pipeline import estimate_graphs
from .core.types import Options
from .data.categories import Declared
from .data.intake import as_population, recheck
from .data.knowledge import as_constraints
from .data.label.confounds import confound_names, is_pattern
from .data.label.forms import as_pandas
from .data.names import as_list
from .data.periods import EXPECTED_SEASONS, are_periods, calendar_periods, seasons_in_rows
from .data.population import Population
from .errors import DataError, ICSLError
from .results.fit import Fit

_CHOICES = {
    "method": tuple(METHODS),
    "missing": ("raise", "drop", "use"),
    "artefacts": ("auto", "drop", "keep"),
    "constant": ("raise", "skip"),
    "skew": ("auto", "positive", "negative"),
}


@dataclass(frozen=True, eq=False)
class Settings:
    """The parameters of `ICSL`, checked: ``Settings(**model.get_params())``."""

    method: str = DEFAULT_METHOD
    prior_knowledge: Any = None
    aligned: bool | str = "auto"
    lags: int | str = 0
    missing: str = "raise"
    random_state: Any = 0
    n_jobs: int | None = None
    sparsity: float = 1.0
    progress: bool = True
    apply_prior_knowledge_softly: bool = False
    artefacts: str = "auto"
    detrend: bool | str = "auto"
    constant: str = "raise"
    skew: str = "auto"
    feedback: bool = False
    seasons: Any = "auto"
    regimes: bool | str = "auto"
    curves: bool | str = "auto"

    def __post_init__(self) -> None:
        for name, (sound, expected) in self._rules().items():
            if not sound:
                raise ICSLError(f"{name} must be {expected}; got {getattr(self, name)!r}.")
        if self.feedback and not METHODS[self.method].fits_departures:
            raise ICSLError(
                f"method={self.method!r} fits acyclic graphs only. For feedback=True, use "
                f"method={DEFAULT_METHOD!r}."
            )
        if self.missing == "use" and not METHODS[self.method].fits_departures:
            raise ICSLError(
                f"method={self.method!r} needs complete rows. Pass missing='drop' or, for "
                f"missing='use', method={DEFAULT_METHOD!r}."
            )

    @property
    def given_lags(self) -> int | None:
        """None where their number is to be chosen."""
        return None if isinstance(self.lags, str) else int(self.lags)

    @property
    def threads(self) -> int:
        # Under a Dask backend joblib counts the cluster's cores, but threads run here.
        return min(effective_n_jobs(self.n_jobs), max(cpu_count(), self.n_jobs or 1))

    def generator(self) -> np.random.Generator:
        # A copy, so that a RandomState gives the same result at every call.
        source = check_random_state(deepcopy(self.random_state))
        return np.random.default_rng(source.randint(2**31 - 1, size=4))

    def _rules(self) -> dict[str, tuple[bool, str]]:
        seed = self.random_state
        rules = {
            name: (_is_word(getattr(self, name), *words), f"one of {', '.join(map(repr, words))}")
            for name, words in _CHOICES.items()
        }
        for name in ("aligned", "detrend"):
            value = getattr(self, name)
            rules[name] = (_is_flag(value) or _is_word(value, "auto"), "'auto', True or False")
        for name in ("regimes", "curves"):
            value = getattr(self, name)
            rules[name] = (_is_flag(value) or _is_word(value, "auto"), "'auto' or False")
        return rules | {
            "seasons": (are_periods(self.seasons), EXPECTED_SEASONS),
            "feedback": (_is_flag(self.feedback), "True or False"),
            "lags": (
                (isinstance(self.lags, Integral) and int(self.lags) >= 0)
                or _is_word(self.lags, "auto"),
                "a whole number from 0, or 'auto'",
            ),
            "sparsity": (
                isinstance(self.sparsity, Real) and 0 < self.sparsity < np.inf,
                "a positive number",
            ),
            "random_state": (
                isinstance(seed, np.random.RandomState | None)
                or (isinstance(seed, Integral) and 0 <= int(seed) < 2**32),
                "a whole number from 0 to 2**32 - 1, a RandomState or None",
            ),
            "n_jobs": (
                self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0),
                "None, a number of cores, or -1 for all",
            ),
        }


class KeyColumns(NamedTuple):
    """The columns that `fit` was told are not variables. Later calls look for them again."""

    individual: Hashable | None = None
    time: Any = None  # one name, or a list of them
    runs: Hashable | None = None
    confounds: Any = None  # a list of names; None if they came as tables
    categorical: Any = None  # a list of names. These stay variables or confounds.

    @classmethod
    def named_in(
        cls, individual: Any, time: Any, runs: Any, confounds: Any, categorical: Any
    ) -> KeyColumns:
        """Copy the names out of `fit`'s arguments."""
        time = list(time) if isinstance(time, list) else time
        names = confound_names(confounds) or None
        return cls(individual, time, runs, names, as_list(categorical) or None)

    def found_in(self, X: Any) -> dict[str, Any]:
        """Those that `X` has, as keywords for `read`."""
        whole = first = as_pandas(X, self.individual, self.time)
        while isinstance(first, Mapping | list | tuple) and len(first):
            first = as_pandas(next(iter(first.values() if isinstance(first, Mapping) else first)))
        if not isinstance(first, pd.DataFrame):
            return {}
        present = {*first.columns, *first.index.names} - {None}
        return {
            role: key
            for role, key in self._asdict().items()
            if all(
                own in present or is_pattern(own)
                for own in (key if isinstance(key, list) else [key])
            )
            and (role != "individual" or first is whole)
            and role != "categorical"
        }

    def categories(self, fitted: Population, named: Any = None) -> Declared:
        """The columns to read as categories: as in the fit, and those `named` now."""
        variables = np.compress(fitted.level_counts > 0, np.array(fitted.variables, object))
        return Declared(as_list(named), [*as_list(self.categorical), *variables])


def read(X: Any, settings: Settings, **description: Any) -> Population:
    """Check `X` against the settings. `description` holds `fit`'s keywords, such as ``time``."""
    return as_population(
        X,
        **description,
        missing=settings.missing,
        lags=settings.given_lags or 0,
        aligned=_unless_auto(settings.aligned),
        method=settings.method,
        constant=settings.constant,
    )


def read_further_rows(X: Any, settings: Settings, **description: Any) -> Population:
    """Rows to be scored. They are laid out alike for all settings that scores might compare."""
    plain = Settings(aligned=False, missing=settings.missing, constant=settings.constant)
    return read(X, plain, new_rows=True, to_fit=False, **description)


def declared_interventions(population: Population) -> dict[Hashable, list[str]] | None:
    """The ``interventions`` argument that gives this population's targets."""
    if population.targets is None:
        return None
    return {
        label: [population.variables[j] for j in np.flatnonzero(own)]
        for label, own in zip(population.individuals, population.targets, strict=True)
        if own.any()
    }


def learn(population: Population, settings: Settings) -> Fit:
    """Fit a population again, which may have been read under other settings."""
    return solve(_read_with_lags(population, settings, settings.given_lags or 0), settings)


def solve(population: Population, settings: Settings) -> Fit:
    """Fit a population that `read` has just made with these settings."""
    if population.is_single:
        _refuse_comparisons(population, settings)
    options = Options(
        constraints=as_constraints(
            settings.prior_knowledge,
            population,
            lags=settings.given_lags,
            feedback=bool(settings.feedback),
        ),
        method=settings.method,
        aligned=_unless_auto(settings.aligned) if population.pairable else False,
        lags=settings.given_lags or 0,
        sparsity=float(settings.sparsity),
        artefacts=settings.artefacts,
        detrend=_unless_auto(settings.detrend),
        skew=settings.skew,
        feedback=bool(settings.feedback),
        seasons=seasons_in_rows(settings.seasons, population),
        calendar=calendar_periods(population),
        regimes=bool(settings.regimes),
        curves=bool(settings.curves),
        incomplete_rows=settings.missing == "use",
    )
    if settings.given_lags is None:
        population, options = _with_chosen_lags(population, settings, options)
    estimate = estimate_graphs(
        population.recordings, options, n_jobs=settings.threads, progress=settings.progress
    )
    return Fit(population, options, estimate)


def _with_chosen_lags(
    population: Population, settings: Settings, options: Options
) -> tuple[Population, Options]:
    """The most lags that the data have a use for, and that leave everyone enough to fit."""
    fewest = options.constraints.longest_required_lag
    for lags in range(choose_lags(population.recordings, options), fewest, -1):
        with suppress(DataError):
            lagged = _read_with_lags(population, settings, lags)
            if lagged.individuals == population.individuals:
                break
    else:
        lags = fewest
        lagged = _read_with_lags(population, settings, lags) if lags else population
    constraints = options.constraints.within(lags)
    return lagged, replace(options, constraints=constraints, lags=lags, auto_lags=True)


def _read_with_lags(population: Population, settings: Settings, lags: int) -> Population:
    return recheck(
        population,
        lags=lags,
        aligned=_unless_auto(settings.aligned),
        method=settings.method,
        constant=settings.constant,
        missing=settings.missing,
    )


def _refuse_comparisons(population: Population, settings: Settings) -> None:
    """With one individual, refuse the settings that work by comparing several."""
    if METHODS[settings.method].needs_paired_rows:
        raise DataError(
            f"method={settings.method!r} finds directions from what at least 2 individuals share "
            f"row by row, and there is only one. Use method={DEFAULT_METHOD!r}."
        )
    if _unless_auto(settings.aligned):
        raise DataError(
            "aligned=True says that a row is the same moment in at least 2 individuals, and there "
            "is only one. Use aligned='auto'."
        )
    if population.targets is not None:
        raise DataError(
            "interventions compares at least 2 conditions, and there is only one. Give one table "
            'per condition, or name their column, as in individual="condition". To say only that '
            "a variable was set from outside, make it exogenous in prior_knowledge."
        )


def _unless_auto(value: bool | str) -> bool | None:
    return None if isinstance(value, str) else bool(value)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words
