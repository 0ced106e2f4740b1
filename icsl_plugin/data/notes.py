"""Tell the user what was done to their input."""

from __future__ import annotations

import inspect
import warnings

from ..errors import ICSLWarning

_PACKAGE = __name__.partition(".")[0]


def caution(message: str, notes: list[str] | None = None) -> None:
    """Warn at the user's own line, and keep the message for the summary."""
    if notes is not None:
        notes.append(message)
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{_PACKAGE}."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, ICSLWarning, stacklevel=depth)
