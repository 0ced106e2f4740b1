"""The report's opening: what was found, in words that need no glossary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from ..data.names import counted, listing
from ..drawing.cards import bullet_list, edge_rows, note, ranked
from ..drawing.effects_chart import LEVEL
from ..drawing.markup import tag
from ..results.fit import Fit
from ..results.phrases import among
from ..results.statements import on_faults
from .findings import Findings
from .flags import with_flags

_LINKS_TOLD = 5


def what_was_found(findings: Findings, threshold: float, reference: Any) -> Element:
    fit = findings.fit
    same_row, *lagged = (
        edge_rows(fit.overview(threshold, lag)) for lag in range(fit.options.lags + 1)
    )
    voters = "all" if threshold == 1 else f"more than {threshold:.0%} of"
    whose = among(fit, f" in {voters} the individuals")
    return tag(
        "div",
        _same_row(fit, same_row, whose),
        _lagged(fit, pd.concat(lagged), whose) if lagged else None,
        _weak_effects(findings, pd.concat(lagged)) if lagged else None,
        (tag("p", sentence) for sentence in _differences(findings, reference)),
        (tag("p", with_flags(fault)) for fault in on_faults(fit)),
        tag("p", _checks(findings)),
        note(
            "An arrow is the best reading of these data, and no proof: on real data some point the "
            "wrong way. The last two sections explain the report's words and assumptions."
        ),
        cls="icsl-found",
    )


def _same_row(fit: Fit, edges: pd.DataFrame, whose: str) -> list[Element]:
    when = " within a row" * bool(fit.options.lags)
    if edges.empty:
        some = " Some individuals have links of their own." * bool(fit.estimate.adjacency.any())
        return [tag("p", f"No two variables were found to be linked{when}{whose}.{some}")]
    imposed, undecided = edges.required.sum(), (edges.undecided & ~edges.required).sum()
    decided = len(edges) - undecided - imposed
    counts = {
        "the data tell which way the effect runs": decided,
        "they cannot" if decided else "the data cannot tell which way the effect runs": undecided,
        "the link was assumed, and is no finding": imposed,
    }
    every = "this one" if len(edges) == 1 else "all of them"
    told = "; ".join(
        f"for {every if n == len(edges) else n}, {what}" for what, n in counts.items() if n
    )
    count = f"{counted(len(edges), 'direct link')} between variables"
    verb = "was" if len(edges) == 1 else "were"
    return _with_examples(
        fit,
        edges,
        tag("strong", count),
        f" {verb} found{when}{whose}. {told[0].upper()}{told[1:]}.",
    )


def _lagged(fit: Fit, edges: pd.DataFrame, whose: str) -> list[Element]:
    is_own = edges.cause == edges.effect
    own, crossing = edges.cause[is_own].unique(), edges[~is_own]
    count = counted(len(crossing), "delayed effect") if len(crossing) else "No delayed effect"
    found = f" of one variable on another {'were' if len(crossing) > 1 else 'was'} found{whose}."
    parts = _with_examples(fit, crossing, tag("strong", count), found)
    if len(own):
        parts.append(tag("p", f"These carry over from their own past: {listing(own, 8, str)}."))
    return parts


def _weak_effects(findings: Findings, voted: pd.DataFrame) -> Element | None:
    """Delayed effects that the graphs leave out, but that are clear on average."""
    if not findings.has_quick_effects:
        return None
    known = set(zip(voted.cause, voted.effect, voted.lag, strict=True))
    clear = findings.effects.query(f"lag > 0 and p_value <= {LEVEL}").sort_values("p_value")
    edges = zip(clear.cause, clear.effect, clear.lag, strict=True)
    if not (further := [f"{a} → {b} at lag {k}" for a, b, k in edges if (a, b, k) not in known]):
        return None
    return tag(
        "p",
        "Further delayed effects are weak or rare, but clear on average over everyone: "
        f"{listing(further, _LINKS_TOLD, str)}. See Mean effects.",
    )


def _with_examples(fit: Fit, edges: pd.DataFrame, *opening: Any) -> list[Element]:
    leading = ranked(edges).head(_LINKS_TOLD)
    which = "commonest and strongest" if "frequency" in edges else "strongest"
    more = f" The {len(leading)} {which}:" * (len(leading) < len(edges))
    told = [_in_words(fit, edge) for edge in leading.itertuples()]
    return [tag("p", *opening, more), *[bullet_list(told)] * bool(told)]


def _in_words(fit: Fit, edge: Any) -> list[Any]:
    cause, effect = tag("strong", edge.cause), tag("strong", edge.effect)
    has_sign, rises = (
        edge.shape != "levels" and not getattr(edge, "signless", False),
        edge.strength > 0,
    )
    later = f" {counted(edge.lag, 'row')} later" * bool(edge.lag)
    is_mixed = getattr(edge, "mixed_signs", False)
    if edge.undecided:
        how = "rise together" if rises else "move in opposite ways"
        how = "rise together in some and move in opposite ways in others" if is_mixed else how
        words = [cause, " and ", effect, f" {how if has_sign else 'are linked'}, direction unknown"]
    elif is_mixed:
        words = [
            "Higher ",
            cause,
            " appears to raise ",
            effect,
            f"{later} in some, and to lower it in others",
        ]
    elif has_sign:
        words = ["Higher ", cause, f" appears to {'raise' if rises else 'lower'} ", effect, later]
    else:
        how = "by category" if edge.shape == "levels" else "along a curve that rises and falls"
        words = [cause, " appears to act on ", effect, f"{later}, {how}"]
    if edge.required:
        return [*words, " (assumed, not found)."]
    if fit.population.is_single:
        return [*words, "."]
    share = edge.pair_frequency if edge.undecided else edge.frequency
    return [*words, f" (in {share:.0%} of the individuals)."]


def _differences(findings: Findings, reference: Any) -> Iterator[str]:
    fit, estimate = findings.fit, findings.fit.estimate
    if not fit.population.is_single and len(sizes := Counter(findings.groups).values()) > 1:
        *larger, smallest = sorted(sizes, reverse=True)
        yield (
            f"By their links the individuals fall into {len(sizes)} subgroups, of "
            f"{listing(larger, 8, str)} and {smallest}: see Population."
        )
    if len(shifted := fit.shifts(reference, warn=False).variable.unique()):
        yield (
            "In some conditions these variables behave otherwise than their causes explain: "
            f"{listing(shifted, 5, str)}. See Shifted mechanisms."
        )
    if len(estimate.listed_changes()[0]):
        yield "Some links change their strength during the recording: see Changing strengths."


def _checks(findings: Findings) -> str:
    checks = findings.diagnosis.findings
    if not (raised := sum(each.raised for each in checks)):
        return f"None of the {len(checks)} checks of the method's assumptions raised a concern."
    return (
        f"{raised} of the {len(checks)} checks of the method's assumptions raised a concern. Read "
        "Diagnostics before you rely on the arrows."
    )
