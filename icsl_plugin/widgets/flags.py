"""Settings and advice as the command line spells them, for readers who use no Python."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

from ..drawing.markup import tag
from ..results.prose import Part, Setting, Term, parts_of

if TYPE_CHECKING:  # the command starts without pandas
    from ..data.knowledge import Knowledge


def flag(name: str, value: Any) -> str:
    """One setting as the option that gives it."""
    option = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        if name in ("aligned", "seasons", "curves"):
            return f"{option} {'yes' if value else 'no'}"
        if value:
            return option
        return f"--no-{name}" if name in ("detrend", "regimes", "runs") else f"no {option}"
    if value in (None, ...) or isinstance(value, dict):
        return option
    values = value if isinstance(value, list | tuple) else [value]
    return f"{option} {shlex.join(f'{v:g}' if isinstance(v, float) else str(v) for v in values)}"


def knowledge_flags(knowledge: Knowledge) -> list[str]:
    """The options that give this knowledge. There is none for a path."""
    rules = {
        "exogenous": [knowledge.exogenous],
        "forbid": knowledge.forbidden,
        "require": knowledge.required,
        "tier": knowledge.tiers,
        "tiers_at_all_lags": [bool(knowledge.tiers_at_all_lags)],
    }
    return [flag(name, value) for name, values in rules.items() for value in values if value]


def in_flags(text: str) -> str:
    """A finding or a statement, with the command's options and files."""
    return "".join(map(_spelled, parts_of(text)))


def with_flags(text: str) -> list[Any]:
    """`in_flags` as HTML, in which no line breaks inside an option."""
    return [
        tag("code", flag(part.name, part.value)) if isinstance(part, Setting) else _spelled(part)
        for part in parts_of(text)
    ]


def _spelled(part: Part) -> str:
    if isinstance(part, Setting):
        return flag(part.name, part.value)
    return part.command if isinstance(part, Term) else part
