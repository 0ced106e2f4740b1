"""What can be worked out from one fit. Each part is made when it is first shown, and kept."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from ..drawing.strengths import Draws, Strengths
from ..errors import ICSLError
from ..inference.association import associate
from ..inference.bootstrap import bootstrap
from ..inference.diagnostics import diagnose
from ..inference.findings import Diagnosis
from ..inference.population_effects import population_effects
from ..inference.strengths import strengths_table
from ..inference.subgroups import find_subgroups
from ..results.graph import Graph
from .recipe import Recipe

_MOST_LAGGED_PAIRS = 2000  # each takes some milliseconds


class Findings:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.fit = recipe, recipe.fit
        self.strengths = [Strengths(self.fit, lag) for lag in range(self.fit.options.lags + 1)]
        self.bootstrap: Any = None
        self.draws: Draws | None = None
        self.n_draws: int | None = None  # as asked for; some may have failed
        self.graph = lru_cache(maxsize=4)(self._graph)
        self._associations: dict[Hashable, pd.DataFrame | str] = {}

    @cached_property
    def groups(self) -> list[str]:
        return [f"group {label}" for label in find_subgroups(self.fit).labels]

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.fit)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return population_effects(self.fit)

    @property
    def has_quick_effects(self) -> bool:
        """Whether `effects` exist, and take little enough time to be worked out unasked."""
        pairs = self.fit.options.lags * len(self.fit.names) ** 2
        return not self.fit.population.is_single and pairs <= _MOST_LAGGED_PAIRS

    @cached_property
    def common_strengths(self) -> pd.DataFrame:
        return strengths_table(self.fit)

    def association(self, score: pd.Series) -> pd.DataFrame | str:
        """What ``associate`` finds, or why it cannot test: the points can still be drawn."""
        if score.name not in self._associations:
            try:
                found: Any = associate(self.fit, score, None, self.recipe.settings.generator())
            except ICSLError as error:
                found = f"No test was made. {error}"
            self._associations[score.name] = found
        return self._associations[score.name]

    def run_bootstrap(self, n_draws: int, on_draw: Callable[[int, int], object]) -> None:
        if n_draws < 1:
            raise ICSLError(f"Draws must be a whole number from 1; got {n_draws!r}.")
        settings = self.recipe.settings
        self.bootstrap = bootstrap(
            self.fit,
            n_draws,
            settings.generator(),
            n_jobs=settings.n_jobs,
            progress=False,
            on_draw=on_draw,
        )
        self.draws, self.n_draws = Draws.of(self.bootstrap), n_draws

    def _graph(self, position: int | None, threshold: float, lag: int) -> Graph:
        """An individual's graph, or the consensus for None."""
        if position is None:
            return self.fit.consensus(threshold, warn=False, lag=lag)
        return self.fit.graph(position, lag)
