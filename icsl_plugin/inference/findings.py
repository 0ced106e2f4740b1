"""The diagnostic report."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from html import escape

import pandas as pd

from .wording import html_report, html_table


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
    """

    check: str
    raised: bool
    message: str
    advice: str = "Nothing to do."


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
        parts = []
        for finding in self._raised_first():
            colour, verdict = ("#d55e00", "needs attention") if finding.raised else ("#888", "ok")
            name = finding.check.replace("_", " ").capitalize()
            advice = f"<br><i>What to do:</i> {escape(finding.advice)}" if finding.raised else ""
            table = self.tables[finding.check]
            numbers = f"<details><summary>Numbers</summary>{html_table(table)}</details>"
            parts.append(
                f'<div style="border-left:4px solid {colour};padding-left:.7em;margin:.7em 0">'
                f"<b>{name}: {verdict}.</b> {escape(finding.message)}{advice}"
                f"{'' if table.empty else numbers}</div>"
            )
        return html_report(self._title(), "".join(parts))

    def _title(self) -> str:
        raised = sum(finding.raised for finding in self.findings)
        return f"Diagnosis: {raised or 'none'} of {len(self.findings)} checks raised"

    def _raised_first(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: not finding.raised)


Check = tuple[Finding, pd.DataFrame]
