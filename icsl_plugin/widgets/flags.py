"""Settings and advice as the command line spells them, for readers who use no Python."""

from __future__ import annotations

import re
import shlex
from ast import literal_eval
from typing import TYPE_CHECKING, Any

from ..drawing.markup import tag

if TYPE_CHECKING:  # the command starts without pandas
    from ..data.knowledge import Knowledge

_SETTINGS = (
    "method|aligned|lags|missing|sparsity|artefacts|detrend|constant|skew|feedback|runs|confounds"
    "|interventions|time|individual|transpose|tiers_at_all_lags|seasons|na_values"
    "|categorical|curves|regimes"
)
_VALUE = r"""\.\.\.|True|False|\d+(?:\.\d+)?|'[^']*'|"[^"]*"|\{[^}]*\}|\[[^]]*\]|\([^)]*\)"""
_KEYWORD = re.compile(rf"`*\b({_SETTINGS})=({_VALUE})?`*")
_CALLS = {
    "consensus().edges()": "consensus.csv",
    "bootstrap()": "--bootstrap 100",
    "edges()": "edges.csv",
    "diagnose()": "Diagnostics",
    "subgroups()": "Population",
    "shifts()": "Shifted mechanisms",
    "changes()": "changes.csv",
    "artefacts()": "Rows left out",
    "curve()": "Curves and categories",
    "summary()": "the summary",
    "prior_knowledge": "--require, --forbid or --tier",
    "noise_variances_": "the noise variances",
}
_FOR_PYTHON_ONLY = re.compile(r" to fit\(\)|(table\.T|X\.transpose\([^)]*\)) or, for files, ")
_BARE_SPARSITY = re.compile(r"\b([Ll]ower|[Rr]aise|[Hh]igher|[Ll]arger) sparsity\b")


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


def with_flags(text: str) -> list[Any]:
    """`in_flags` as HTML, in which no line breaks inside an option."""
    parts = re.split(r"(--[a-z][a-z-]*)", in_flags(text))
    return [tag("code", part) if k % 2 else part for k, part in enumerate(parts)]


def in_flags(text: str) -> str:
    """Turn the library's advice into options, and its calls into the report's files and parts."""

    def option(match: re.Match[str]) -> str:
        try:
            return flag(match[1], literal_eval(match[2] or "None"))
        except (ValueError, SyntaxError):  # a pattern such as {condition: [targets]}
            return flag(match[1], None)

    text = _FOR_PYTHON_ONLY.sub("", text)
    for call, words in _CALLS.items():
        text = re.sub(rf"(model\.|\b){re.escape(call)}", words, text)
    return _BARE_SPARSITY.sub(r"\1 --sparsity", _KEYWORD.sub(option, text))
