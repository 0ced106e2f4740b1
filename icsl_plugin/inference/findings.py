"""The diagnostic report."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..results.prose import Setting, parts_of


@dataclass(frozen=True)
class Finding:
    """The outcome of one check.

    Attributes
    ----------
    check : str
        The check's name, which is also its key in ``Diagnosis.tables``.
    raised : bool
        Whether it needs attention.
    message : str
        What was found.
    advice : str
        What to do about it.
    settings : dict
        The parameters that the advice names, for ``model.set_params(**finding.settings)``.
    """

    check: str
    raised: bool
    message: str
    advice: str = "Nothing to do."

    @property
    def settings(self) -> dict[str, Any]:
        named = (part for part in parts_of(self.advice) if isinstance(part, Setting))
        return {setting.name: setting.value for setting in named}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """How well the data meet the model's assumptions. Get it from ``model.diagnose()``.

    Attributes
    ----------
    findings : tuple of Finding
        One for each check, raised or not.
    tables : dict of str to DataFrame
        The numbers behind each check.
    """

    findings: tuple[Finding, ...]
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        lines = [self._title(), ""]
        for finding in self._raised_first():
            mark = "[!]  " if finding.raised else "[ok] "
            text = f"{finding.check}: {finding.message}"
            lines += textwrap.wrap(text, 96, initial_indent=mark, subsequent_indent=" " * 5)
            if finding.raised:
                advice = f"What to do: {finding.advice}"
                lines += textwrap.wrap(
                    advice, 96, initial_indent=" " * 5, subsequent_indent=" " * 5
                )
        return "\n".join([*lines, "", "The numbers are in .tables, under each check's name."])

    def _repr_html_(self) -> str:
        from ..drawing.cards import card_html, diagnosis_html

        return card_html(self._title(), diagnosis_html(self))

    def _title(self) -> str:
        raised = sum(finding.raised for finding in self.findings)
        return f"Diagnosis: {raised or 'none'} of {len(self.findings)} checks raised"

    def _raised_first(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: not finding.raised)


Check = tuple[Finding, pd.DataFrame]
