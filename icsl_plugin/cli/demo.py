"""``icsl demo``: graphs learned from the Sachs data, scored against the published network."""

from __future__ import annotations

import argparse
import textwrap
from typing import TYPE_CHECKING

from .messages import warnings_afterwards

if TYPE_CHECKING:
    import pandas as pd

    from ..results.graph import Graph

_WIDTH = 96
_INTRODUCTION = (
    "Sachs et al. (2005): 11 signalling proteins, measured in single cells under 9 experimental "
    "conditions. Each condition is one individual, and gets a graph of its own. The fit takes "
    "logarithms, and is told what each drug acts on:"
)
_PAPERS_F1 = 0.70
_CAVEAT = (
    "These data are hard. The rows are different cells, so there is no shared environment to "
    "orient edges by, and the drugs have side effects. An undecided direction is little better "
    "than a guess. The source also has a defect: the columns raf and mek are the same, row for "
    "row, in the conditions aktinhib and ly. They are fitted as published."
)
_ONLY_BY_DRUGS = (
    "The edges with a strength near zero do not show within a condition. A drug that sets the "
    "cause's activity moves the effect, which a side effect would do too, so they stay undecided."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo has no options."""


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from .. import ICSL, datasets, metrics

    print(textwrap.fill(_INTRODUCTION, _WIDTH))
    sachs = datasets.load_sachs()
    assert sachs.interventions is not None
    drugs = (f"{drug}={','.join(acted)}" for drug, acted in sachs.interventions.items() if acted)
    print(f"  {' '.join(drugs)}", end="\n\n", flush=True)
    logs = {condition: np.log(cells) for condition, cells in sachs.data.items()}
    with warnings_afterwards():
        model = ICSL().fit(logs, interventions=sachs.interventions)
        consensus = model.consensus()
    print(model.summary(), end="\n\n")

    if (model.shifts()["change"] == "activity").any():
        print(textwrap.fill(_ONLY_BY_DRUGS, _WIDTH), end="\n\n")

    print("How each condition's graph differs from the consensus:")
    for condition in model.individuals_:
        _print_row(condition, _differences(model[condition], consensus))

    truth = sachs.truth
    assert truth is not None
    print(f"\nThe consensus against the published network of {truth.to_numpy().sum()} edges:")
    print("(-?> marks a direction that the data leave undecided)")
    for verdict, arrows in _verdicts(consensus, truth).items():
        _print_row(verdict, arrows)
    for kind, skeleton in (("directed", False), ("skeleton", True)):
        print(
            f"  {kind:<9} precision {metrics.precision(truth, consensus, skeleton=skeleton):.2f}, "
            f"recall {metrics.recall(truth, consensus, skeleton=skeleton):.2f}, "
            f"F1 {metrics.f1(truth, consensus, skeleton=skeleton):.2f}, "
            f"SHD {metrics.shd(truth, consensus, skeleton=skeleton):.0f}"
        )
    print("", _against_the_paper(metrics.f1(truth, consensus)), sep="\n")
    print(textwrap.fill(_CAVEAT, _WIDTH), end="\n\n")
    print("For your own data: icsl fit FILES_OR_FOLDER --out results")
    return 0


def _against_the_paper(f1: float) -> str:
    verdict = "reaches" if f1 >= _PAPERS_F1 else "does not reach"
    return (
        f"The ICSL paper reports a directed F1 of about {_PAPERS_F1:.2f}. This fit, at {f1:.2f}, "
        f"{verdict} it."
    )


def _print_row(name: object, text: str) -> None:
    print(textwrap.fill(f"  {name!s:<9} {text}", _WIDTH, subsequent_indent=" " * 12))


def _arrows(graph: Graph) -> dict[tuple[str, str], str]:
    return {
        (edge.cause, edge.effect): f"{edge.cause}{'-?>' if edge.undecided else '->'}{edge.effect}"
        for edge in graph.edges().itertuples()
    }


def _differences(graph: Graph, consensus: Graph) -> str:
    own, usual = _arrows(graph), _arrows(consensus)
    lists = {
        "also": [arrow for edge, arrow in own.items() if edge not in usual],
        "lacks": [arrow for edge, arrow in usual.items() if edge not in own],
    }
    said = [f"{word} {', '.join(arrows)}" for word, arrows in lists.items() if arrows]
    return "; ".join(said) or "the same"


def _verdicts(graph: Graph, truth: pd.DataFrame) -> dict[str, str]:
    groups: dict[str, list[str]] = {"correct": [], "reversed": [], "extra": []}
    decided = dict.fromkeys(groups, 0)
    for (cause, effect), arrow in _arrows(graph).items():
        forward, backward = truth.loc[effect, cause], truth.loc[cause, effect]
        verdict = "correct" if forward else "reversed" if backward else "extra"
        groups[verdict].append(arrow)
        decided[verdict] += "-?>" not in arrow
    listed = {verdict: ", ".join(arrows) or "none" for verdict, arrows in groups.items()}
    return listed | {"decided": ", ".join(f"{count} {name}" for name, count in decided.items())}
