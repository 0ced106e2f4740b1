"""A sweep's results as tables, and tables as Markdown."""

from __future__ import annotations

import pandas as pd

from .directions import totals
from .methods import LABELS
from .settings import SETTINGS


def mean_scores(results: pd.DataFrame, score: str = "f1") -> pd.DataFrame:
    """Average one score over the seeds: a row per setting, a column per method."""
    means = results.groupby(["setting", "method"])[score].mean().unstack()
    means = means.reindex(
        index=[setting for setting in SETTINGS if setting in means.index],
        columns=[method for method in LABELS if method in means.columns],
    )
    return means.rename(columns=LABELS).rename_axis(columns=None)


def sweep_report(results: pd.DataFrame) -> str:
    """The F1 table, followed by what a reader needs to know about it."""
    table = mean_scores(results)
    title = "Mean F1 over directed edges, individuals and seeds"
    if "empty" in table.index:
        # With no true edge F1 says little, while SHD is the number of false edges.
        table = table.drop("empty")
        table.loc["empty (false edges)"] = mean_scores(results, "shd").loc["empty"]
    counts = results.groupby(["method", "setting"]).size().groupby("method").min()
    notes = [
        f"{', '.join(methods.index.map(LABELS))}: fewer seeds, as few as {count} in a setting."
        for count, methods in counts.groupby(counts)
        if count < results["seed"].nunique()
    ]
    failures = results.dropna(subset="error").groupby(["setting", "method"])["error"]
    notes += [
        f"{setting}: {LABELS[method]} failed on {len(errors)} seeds, which its mean leaves out "
        f"({errors.iloc[0].split('. ')[0]})"
        for (setting, method), errors in failures
    ]
    body = markdown(table.map("{:.3f}".format, na_action="ignore").reset_index())
    blocks = [f"{title} (0 to {results['seed'].max()}):", body]
    return "\n\n".join([*blocks, "\n".join(f"- {note}" for note in notes)]).strip()


def network_means(results: pd.DataFrame) -> str:
    """Each method's mean scores over the networks of the suite `bold`."""
    by_method = results.drop(columns="setting").groupby("method")
    table = by_method.mean().round(3).assign(networks=by_method.size())
    return markdown(
        table.loc[[name for name in LABELS.values() if name in table.index]].reset_index()
    )


def direction_report(results: pd.DataFrame, by: list[str]) -> str:
    """The totals of a suite that counts directions, and the fits that they leave out."""
    table = totals(results, by)
    if not table["lags"].any():
        table = table.drop(columns="lags")
    notes = [
        f"- {row.setting}, lags={row.lags}: {row.method} failed, which its sums leave out "
        f"({str(row.error).split('. ')[0]})"
        for row in results.dropna(subset="error").itertuples()
    ]
    return "\n\n".join([markdown(table), "\n".join(notes)]).strip()


def markdown(table: pd.DataFrame) -> str:
    """The table without its index; missing cells stay blank."""
    lines = [list(table.columns), ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
