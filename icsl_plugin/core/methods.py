"""The methods by name, and what each supports."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module

from .model.study import Study
from .types import Solution


@dataclass(frozen=True)
class Method:
    title: str
    solver: str  # the module of `core` whose `solve` fits it; loaded at the first fit
    needs_paired_rows: bool  # it fits the rows that everyone has, and assumes an environment
    shares_structure: bool  # the individuals lend each other evidence on edges
    cleans: bool  # `artefacts="auto"` and `detrend="auto"` act
    fits_departures: bool  # loops, interventions and skipped columns

    def solve(self, study: Study) -> Solution:
        with import_module(".search.warm_up", __package__).compiling():
            return import_module(f".{self.solver}", __package__).solve(study)


DEFAULT_METHOD = "search"
METHODS = {
    DEFAULT_METHOD: Method("likelihood search", "search.schedule", False, True, True, True),
    "j": Method("ICSL-J", "paper_solver", True, False, False, False),
    "ml": Method("ICSL-ML", "paper_solver", True, False, False, False),
    "shica": Method("ICSL-J or ICSL-ML, by test", "paper_solver", True, False, False, False),
}
