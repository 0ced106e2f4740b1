"""Compare, recognise, sort and quote the names that people type."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_ID_NAME = re.compile(
    r"(id|pid|sid|uid|ppn|pp|sub|subj|subject|participant|person|patient|individual|respondent"
    r"|user|animal|mouse|rat|station|site|country|firm|company|ticker)"
    r"( ?(id|no|nr|num|number|code|name|label))?|.* id"
)
# Such columns repeat within one individual too.
_CLOCK_NAME = re.compile(
    r"(t|time|timestamp|timepoint|date|datetime|year|month|week|day|night|hour|minute|beep|prompt"
    r"|wave|visit|occasion|session|run|block|trial|scan)( ?(id|no|nr|num|number|index))?"
)
_TIME_NAME = re.compile(
    r"(t|ts|n|i|#|no|nr|id|idx|index|level0|row|obs|observation|time|times|timestamp|timepoint|date"
    r"|datetime|day|week|month|year|hour|minute|second|seconds|sec|ms|tr|scan|volume|vol|frame"
    r"|sample|trial|step|tick|beep|wave|visit|onset|epoch|counter)"
    r"(id|no|nr|num|number|index|ms|sec)?\W*([(\[].*[)\]])?"
)
_BLOCK_NAME = re.compile(r"(run|session|block|night|prompt|signal|occasion)(id|no|nr|num|number)?")


def tidy_name(label: Hashable) -> str:
    """The label as text, with its accents composed and no stray spaces."""
    text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return unicodedata.normalize("NFC", text).strip()


def name_key(label: Hashable) -> str:
    """What two spellings of one name share: letter case, spaces and underscores do not count."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", tidy_name(label))).casefold()


def is_unnamed(label: Hashable) -> bool:
    """Whether a header cell was empty, as above a saved index."""
    return _UNNAMED.fullmatch(tidy_name(label)) is not None


def is_numbered(labels: Sequence[Hashable]) -> bool:
    """Whether the labels are the 0, 1, 2, ... of a table that has no header."""
    return all(label in {position} for position, label in enumerate(labels))


def positions_of(name: Hashable, labels: Sequence[Hashable]) -> list[int]:
    """Where `name` is among the labels. The exact spelling wins over a loose one."""
    if exact := [j for j, label in enumerate(labels) if label in {name}]:
        return exact
    key = name_key(name)
    if is_numbered(labels):
        key = key.removeprefix("x")
    return [j for j, label in enumerate(labels) if name_key(label) == key]


def names_an_id(name: Hashable) -> bool:
    return bool(_ID_NAME.fullmatch(_in_words(name)))


def names_a_clock(name: Hashable) -> bool:
    return bool(_CLOCK_NAME.fullmatch(_in_words(name)))


def names_a_counter(name: Hashable, of_blocks_too: bool = False) -> bool:
    """Of rows or, with `of_blocks_too`, of runs and days."""
    key = name_key(name)
    return bool(_TIME_NAME.fullmatch(key) or (of_blocks_too and _BLOCK_NAME.fullmatch(key)))


def _in_words(name: Hashable) -> str:
    """'SubjectID' and 'subject_id' are both read as 'subject id'."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)).strip().lower()


def natural_key(text: str) -> list[str | int]:
    """Sort key that puts 'sub2' before 'sub10'."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def quoted(value: object) -> str:
    """A label or a cell for a message: on one line, and not too long."""
    if type(value) is tuple:
        return f"({listing(value)})"
    text = repr(str(value)) if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
    return text if len(text) <= 80 else f"{text[:77]}..."


def listing(values: Iterable[Any], at_most: int = 8, show: Callable[[Any], str] = quoted) -> str:
    items = list(values)
    rest = f" and {len(items) - at_most} more" if len(items) > at_most else ""
    return ", ".join(map(show, items[:at_most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def find_variable(label: Hashable, names: Sequence[str]) -> int | None:
    """A variable's position. An integer that is not a name counts as a position."""
    if str(label) in names:
        return list(names).index(str(label))
    return int(label) if isinstance(label, Integral) and 0 <= int(label) < len(names) else None


def as_list(names: Any) -> list[Any]:
    """None, one name or several, as a list."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [name.item() if isinstance(name, np.generic) else name for name in names]
    return [] if names is None else as_list([names])
