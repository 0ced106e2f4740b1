"""The one set of options with which every kernel is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},  # lets sums vectorise, and keeps inf meaningful
    "_nrt": False,  # kernels allocate nothing, so reference counting would only slow them
}

kernel: Callable[..., Any] = njit(**_OPTIONS)
# For small helpers, whose many array arguments cost more to pass than their work does.
inlined: Callable[..., Any] = njit(**_OPTIONS, forceinline=True)
