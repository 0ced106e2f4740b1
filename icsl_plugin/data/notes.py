"""Tell the user what was done to their input."""

from __future__ import annotations

import inspect
import warnings
from dataclasses import dataclass, field

from ..errors import DataError, ICSLWarning

_PACKAGE = __name__.partition(".")[0]
_MOST_PROBLEMS = 12  # of their kinds there are fewer; more are one fault in many columns


def caution(message: str) -> None:
    """Warn at the user's own line."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{_PACKAGE}."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, ICSLWarning, stacklevel=depth)


@dataclass
class Report:
    """What was done to the input, for the summary, and what is wrong with it."""

    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def caution(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            caution(message)

    def refuse(self) -> None:
        """Raise all the problems at once, if there are any."""
        if len(self.problems) == 1:
            raise DataError(self.problems[0])
        if self.problems:
            shown = (f"({k}) {own}" for k, own in enumerate(self.problems[:_MOST_PROBLEMS], 1))
            raise DataError(f"There are {len(self.problems)} problems. {' '.join(shown)}")
