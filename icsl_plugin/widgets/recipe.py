"""A fit with the settings behind it, as something to edit, refit and print as Python."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..data.knowledge import ANY, Edge, Knowledge
from ..data.periods import are_periods, plain_seasons, seasons_in_rows
from ..errors import DataError
from ..estimator import ICSL
from ..fitting import KeyColumns, Settings, learn
from ..results.fit import Fit
from .checksum import checksum

_NOT_DECIDING = ("prior_knowledge", "n_jobs", "progress", "apply_prior_knowledge_softly")


@dataclass(frozen=True)
class Origin:
    """How the code gets at the data. What has no name is left for the user to fill in."""

    data: str | None = None
    is_model: bool = False  # a fitted model, which holds its data and what describes them
    imports: tuple[str, ...] = ()
    confounds: str | None = None


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that the widgets keep of a model. Later changes to the model do not reach it."""

    fit: Fit
    settings: Settings
    key_columns: KeyColumns

    @classmethod
    def of(cls, model: ICSL) -> Recipe:
        fit = model._fitted
        # The fit has the last word, since set_params may have been called after it.
        used: dict[str, Any] = {
            field.name: "auto" if (value := getattr(fit.options, field.name)) is None else value
            for field in fields(fit.options)
            if hasattr(Settings, field.name)
        }
        used["seasons"] = _seasons_as_given(model.seasons, fit)
        used["curves"] = "auto" if fit.options.curves else False
        used["regimes"] = "auto" if fit.options.regimes else False
        used["lags"] = "auto" if fit.options.auto_lags else fit.options.lags
        return cls(fit, Settings(**model.get_params() | used), model._key_columns)

    def to_model(self) -> ICSL:
        return ICSL(**vars(self.settings))._adopt(self.fit, self.key_columns, warn=False)

    def refitted(self, **changes: Any) -> Recipe:
        """The widget shows that it is busy, so no bar is printed."""
        settings = replace(self.settings, **changes)
        fit = learn(self.fit.population, replace(settings, progress=False))
        return Recipe(fit, settings, self.key_columns)

    @property
    def knowledge(self) -> Knowledge:
        """The prior as a Knowledge, whichever dialect it was given in."""
        if isinstance(self.settings.prior_knowledge, Knowledge):
            return self.settings.prior_knowledge
        names, constraints = self.fit.names, self.fit.options.constraints
        masks = {
            "forbidden": constraints.forbidden_edges,
            "required": constraints.required_edges,
            "forbidden_paths": constraints.forbidden_paths,
            "required_paths": constraints.required_paths,
        }
        return Knowledge(**{key: names[np.argwhere(m.T)].tolist() for key, m in masks.items()})

    @property
    def chosen(self) -> dict[str, Any]:
        """The method, and every other setting that bears on results and is not the default."""
        return {
            name: _plain(value)
            for name, value in vars(self.settings).items()
            # Only the bootstrap draws at random, and a RandomState has no source text.
            if name not in _NOT_DECIDING and not isinstance(value, np.random.RandomState)
            if name == "method" or value != getattr(Settings, name)
        }

    @property
    def described(self) -> dict[str, Any]:
        """The arguments that told `fit` about the data, except confounds that came as tables."""
        population = self.fit.population
        given = {k: _plain(v) for k, v in self.key_columns._asdict().items() if v is not None}
        if population.targets is not None:
            rows = zip(population.individuals, population.targets, strict=True)
            acted_on = {_plain(who): self.fit.names[row].tolist() for who, row in rows if row.any()}
            given["interventions"] = acted_on
        return given

    def code(self, origin: Origin, n_draws: int | None = None) -> str:
        """Python for this model. One statement fits and checks, so a failure assigns nothing."""
        imports, settings = ["ICSL", *origin.imports], _keywords(self.chosen)
        if self.settings.prior_knowledge is not None:
            imports.insert(1, "Knowledge")
            settings.append(f"prior_knowledge={self.knowledge!r}")
        data = f"{origin.data},  # for the data that it holds"
        described = []
        if not origin.is_model:
            data = (
                f"{origin.data},"
                if origin.data
                else "data,  # put the tables that you explored here"
            )
            described = [f"{keyword}," for keyword in _keywords(self.described)]
            if self.fit.population.confounds is not None and self.key_columns.confounds is None:
                described.append(f"confounds={origin.confounds or 'confounds'},")
        check = f"checksum={checksum(self.fit)!r},  # stops if the data or the graphs differ"
        arguments = [f"ICSL({', '.join(settings)}),", data, *described, check]
        lines = [
            f"from icsl_plugin import {', '.join(imports)}",
            "from icsl_plugin.widgets import reproduce",
            "",
            "model = reproduce(",
            *(f"    {argument}" for argument in arguments),
            ")",
            *[f"bootstrap = model.bootstrap(n_sampling={n_draws})"] * bool(n_draws),
        ]
        return "\n".join(lines) + "\n"


def with_rules(knowledge: Knowledge, rules: dict[Edge, str]) -> Knowledge:
    """Add edges that are "forbidden" or "required" to what is known."""
    edges: dict[str, Any] = {
        field: dict.fromkeys(
            [*getattr(knowledge, field), *(edge for edge, rule in rules.items() if rule == field)]
        )
        for field in ("forbidden", "required")
    }
    return replace(knowledge, **edges)


def named_ends(edge: Edge) -> tuple[str, str]:
    """The cause, with its lag unless that is 0, and the effect."""
    cause, effect, lag = (*edge, 0)[:3]
    when = " (any lag)" if lag == ANY else f" (lag {lag})" if lag else ""
    return f"{cause}{when}", str(effect)


def _seasons_as_given(setting: Any, fit: Fit) -> Any:
    """In the user's own words, such as "7D", unless the setting has changed since the fit."""
    used = fit.options.seasons
    if isinstance(used, bool):
        return "auto" if used else False
    with suppress(DataError):
        if are_periods(setting) and seasons_in_rows(setting, fit.population) == used:
            return plain_seasons(setting)
    return list(used)


def _keywords(values: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]


def _plain(value: Any) -> Any:
    """Without numpy's types, whose source text needs an import."""
    return value.item() if isinstance(value, np.generic) else value
