"""Sentences that keep their settings as data, so that each reader gets their own spelling."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Setting:
    """A parameter of `ICSL` with a value."""

    name: str
    value: Any
    written: str = ""  # the value as Python, if not its repr

    def __str__(self) -> str:
        return f"{self.name}={self.written or repr(self.value)}"


@dataclass(frozen=True)
class Term:
    """A result or an argument, which Python and the command call by different names."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python


Part = str | Setting | Term

EDGES = Term("edges()", "edges.csv")
TIME = Term("time=", "--time")
CONFOUNDS = Term("confounds", "--confounds")
KNOWLEDGE = Term("prior_knowledge", "--require, --forbid or --tier")


class Prose(str):
    """Text in Python's spelling. It remembers its parts, also when more text is added."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Prose:
        prose = super().__new__(cls, "".join(map(str, parts)))
        prose.parts = tuple(each for part in parts for each in parts_of(part))
        return prose

    def __add__(self, more: str) -> Prose:
        return Prose(self, more)

    def __radd__(self, before: str) -> Prose:
        return Prose(before, self)


def parts_of(text: Part) -> Iterator[Part]:
    yield from text.parts if isinstance(text, Prose) else [text]


def refit_with(setting: Setting) -> Prose:
    return Prose("Refit with ", setting, ".")
