"""The library's errors and warnings, as a terminal should show them."""

from __future__ import annotations

import re
import sys
import warnings
from ast import literal_eval
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import ICSLWarning
from ..widgets.flags import flag

_OPTIONS = (
    "method|aligned|lags|missing|sparsity|artefacts|detrend|constant|skew|feedback|runs|confounds"
    "|interventions|time|individual|transpose|tiers_at_all_lags|seasons|na_values|categorical"
    "|curves|regimes|encoding|decimal|overwrite|exclude|columns"
)
_VALUE = r"""\.\.\.|True|False|\d+(?:\.\d+)?|'[^']*'|"[^"]*"|\{[^}]*\}|\[[^]]*\]|\([^)]*\)"""
# A quoted name is matched first, so that a column called 'time=0' is left as it is.
_KEYWORD = re.compile(rf"(?<![\w=])'[^']*'|\b({_OPTIONS})=({_VALUE})?")
_PHRASES = {
    "interventions={condition: [targets]}": "--interventions CONDITION=TARGET",
    "exogenous in prior_knowledge": "exogenous with --exogenous",
    "prior_knowledge": "--require, --forbid or --tier",
    "table.T or, for files, ": "",
    "X.transpose(2, 0, 1) or, for files, ": "",
    "leave the column out": "leave the column out with --exclude",
    "Leave one of them out": "Leave one of them out with --exclude",
    "Leave out the column": "Leave out the column (--exclude)",
    " column or call reset_index(drop=True) on each table": " column",
    "call reset_index(drop=True) on each table": "remove the index column",
    ", as with table.T": "",
}


def in_command_words(message: str) -> str:
    """An error, a warning or a note on the input, as one line that names the command's options.

    These reach us as plain text, also from saved models. Findings carry their settings instead.
    """
    line = " ".join(message.split("\n"))
    for python, command in _PHRASES.items():
        line = line.replace(python, command)
    return _KEYWORD.sub(_as_option, line)


def _as_option(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    try:
        return flag(match[1], literal_eval(match[2] or "None"))
    except (ValueError, SyntaxError):  # a pattern such as {condition: [targets]}
        return flag(match[1], None)


@contextmanager
def warnings_afterwards() -> Iterator[None]:
    """Hold warnings back until the work has succeeded, so that a failure prints one line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ICSLWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"icsl: warning: {in_command_words(message)}", file=sys.stderr)
