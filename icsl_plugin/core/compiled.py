"""The one set of options with which every kernel is compiled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},  # lets sums vectorise, and keeps inf meaningful
    "no_cfunc_wrapper": True,
}


class kernel:
    """Compile a function that Python calls, and keep it on disk where that is possible.

    A cache only saves time: one that is damaged or cannot be written must stop nothing.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._compile: Any = partial(njit, function, **_OPTIONS)
        try:
            self.compiled = self._compile(cache=True)
        except RuntimeError:  # no folder is writable
            self.compiled = self._compile()

    def __call__(self, *arguments: Any) -> Any:
        # Kernels raise nothing, so an error comes from compiling, before any array was changed.
        # Unpickling a damaged cache can raise anything.
        with suppress(Exception):
            return self.compiled(*arguments)
        with suppress(Exception):  # the code may be there, though it could not be saved
            if not self.compiled.signatures:
                self.compiled.recompile()  # empties the cache
            return self.compiled(*arguments)
        self.compiled = self._compile()
        return self.compiled(*arguments)


# Only kernels call these, so they need no Python wrapper, which is most of the compilation.
inner: Callable[..., Any] = partial(njit, **_OPTIONS, no_cpython_wrapper=True)
# For small helpers, whose many array arguments cost more to pass than their work does.
inlined: Callable[..., Any] = partial(inner, forceinline=True)
# For steps with one caller. Compiled apart, each would compile all that it calls once more.
merged: Callable[..., Any] = partial(inner, inline="always")
