"""The library's errors and warnings, as a terminal should show them."""

from __future__ import annotations

import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import ICSLWarning
from ..widgets.flags import in_flags

_KEYWORD = re.compile(r'\b(encoding|decimal)="([^"]*)"')
_PHRASES = {
    "interventions={condition: [targets]}": "--interventions CONDITION=TARGET",
    "artefacts()": "artefacts.csv",
    "shifts()": "shifts.csv",
    "strengths()": "strengths.csv",
    "diagnose()": "report.html",
    "curve()": "report.html",
    "subgroups()": "report.html",
    "leave the column out": "leave the column out with --exclude",
    "Leave one of them out": "Leave one of them out with --exclude",
    "Leave out the column": "Leave out the column (--exclude)",
    " column or call reset_index(drop=True) on each table": " column",
    "call reset_index(drop=True) on each table": "remove the index column",
    ", as with table.T": "",
}


def in_command_words(message: str) -> str:
    """One line, with Python's keywords spelled as the command's options."""
    line = " ".join(message.split("\n"))
    for python, command in _PHRASES.items():
        line = line.replace(python, command)
    return _KEYWORD.sub(lambda match: f"--{match[1]} {shlex.quote(match[2])}", in_flags(line))


@contextmanager
def warnings_afterwards() -> Iterator[None]:
    """Hold warnings back until the work has succeeded, so that a failure prints one line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ICSLWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"icsl: warning: {in_command_words(message)}", file=sys.stderr)
