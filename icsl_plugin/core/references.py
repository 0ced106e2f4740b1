"""Lets kernels hand each other a large named tuple as one pointer.

numba passes a tuple by value and counts a reference to each of its arrays at every assignment. For
the three dozen arrays of a search, that takes longer to compile, and to run, than the work itself.

Each use of a field reads it from memory. A hot loop therefore takes its arrays into local names
first, or it cannot be vectorised.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

_Fields = TypeVar("_Fields")


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference to {target}")

    def field(self, name: str) -> Any:
        kind = self.target[self.target.fields.index(name)]
        return _Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


register_model(_Reference)(models.OpaqueModel)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        return reference.field(name)


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    target, position = reference.target, reference.target.fields.index(name)
    fields = builder.bitcast(pointer, context.get_value_type(target).as_pointer())
    place = cgutils.gep_inbounds(builder, fields, 0, position)
    if isinstance(target[position], types.BaseNamedTuple):
        return builder.bitcast(place, cgutils.voidptr_t)
    value = builder.load(place)
    if not isinstance(target[position], types.Array):
        return value
    array = cgutils.create_struct_proxy(target[position])(context, builder, value=value)
    array.meminfo = array.meminfo.type(None)  # no owner, so no reference is counted
    return array._getvalue()  # as numba's guide to extensions has it


def _refer(typing_context: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return _Reference(target)(target), generate


_referring = intrinsic(_refer)
# Gives what reads like the tuple, and is valid until the kernel that called this returns. Its
# arrays must be ones that Python passed to that kernel, or views of them, so that they stay alive.
by_reference = cast("Callable[[_Fields], _Fields]", _referring)
