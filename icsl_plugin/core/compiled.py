"""The one set of options with which every kernel is compiled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from typing import Any, cast

from numba import njit, types
from numba.core.cgutils import create_struct_proxy
from numba.extending import intrinsic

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


def _borrow(typing_context: Any, value: Any) -> Any:
    def without_owners(context: Any, builder: Any, kind: Any, own: Any) -> Any:
        if isinstance(kind, types.Array):
            array = create_struct_proxy(kind)(context, builder, value=own)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()  # as numba's guide to extensions has it
        parts: Any = kind if isinstance(kind, types.BaseTuple) else ()
        for k, part in enumerate(parts):
            item = without_owners(context, builder, part, builder.extract_value(own, k))
            own = builder.insert_value(own, item, k)
        return own

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return without_owners(context, builder, value, arguments[0])

    return value(value), generate


# Gives a function's arguments back with arrays, in tuples however nested, that count no
# references. The caller keeps them alive. Counting those of a `Problem` slows a search by a third.
borrowed: Callable[[Any], Any] = cast(Any, intrinsic(_borrow))
