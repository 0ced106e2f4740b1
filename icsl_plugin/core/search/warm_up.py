"""Compile every kernel in one go, and say so, in place of a pause here and a pause there."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from numba.core import event

from ..model.constraints import Constraints
from ..model.design import make_design
from ..model.study import Study
from ..types import Options
from .schedule import solve


class _Notice(event.Listener):
    """numba reports real compilations only, not kernels that it loads from its cache."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("icsl_plugin").warning(
                "icsl_plugin is compiling its search. This happens once per installation, "
                "and takes less than a minute."
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


_NOTICE = _Notice()


@contextmanager
def compiling() -> Iterator[None]:
    """Compile what every search needs, and announce any other kernel that the work compiles."""
    with event.install_listener("numba:compile", _NOTICE):
        warm_up()
        yield


@cache
def warm_up() -> None:
    """Run a search just large enough to reach every kernel but those for loops and experiments."""
    tables = np.random.default_rng(0).normal(size=(2, 30, 2)) @ [[1.0, 3.0], [0.0, 1.0]]
    designs = [make_design(table, lags=0) for table in tables]
    solve(Study.of(designs, Options(Constraints.none(2)), aligned=True))
