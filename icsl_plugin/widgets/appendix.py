"""The report's last sections: where it came from, what its words mean, and what it assumes."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from ..core.methods import METHODS
from ..core.types import DOUBTS
from ..data.knowledge import Edge, Knowledge
from ..data.names import listing
from ..data.population import Population
from ..drawing.cards import bullet_list
from ..drawing.markup import tag
from ..drawing.matrix import is_large
from ..results.fit import Fit
from ..results.phrases import among, may_bend
from ..results.statements import DOUBT_REASONS, on_the_data
from ..results.vote import DIRECTION
from .flags import flag, knowledge_flags, with_flags
from .recipe import Recipe, named_ends

_NAMES_LISTED = 40
_DOUBT_MARKS = {
    "direction": "Dashed",
    "loop": "With a hollow second head",
    "hidden cause": "With two solid heads",
    "coarse scale": "Dotted",
    "conflict": "With dashes and dots",
    "shared cause": "Dashed, with two solid heads",
}


def provenance(recipe: Recipe, source: str | None, notes: Sequence[str]) -> Element:
    fit, knowledge = recipe.fit, recipe.knowledge
    described = recipe.described
    acted_on = described.pop("interventions", None)
    settings = [flag(name, value) for name, value in (recipe.chosen | described).items()]
    if rules := knowledge_flags(knowledge):
        settings.append(_listed(rules, " "))
    facts = {
        "Input": source,
        "Not used": " ".join(skipped := [text for text in notes if text.startswith("Skipped")]),
        "Time": _time(fit.population),
        "Individuals": among(fit, _listed([str(label) for label in fit.population.individuals])),
        "Variables": _listed(list(fit.names)),
        "Method": METHODS[fit.estimate.method].title,
        "Settings": f"{' '.join(settings)}; the rest at their defaults",
    }
    if fit.population.confounds is not None and "confounds" not in described:
        facts["Confounds"] = "adjusted for, from tables of their own"
    if acted_on is not None:
        targets = [f"{who}: {', '.join(names)}" for who, names in acted_on.items()]
        facts["Acted on"] = _listed(targets, "; ") or "not given; the conditions share one scale"
    known = _known(knowledge)
    done = [*on_the_data(fit), *(text for text in notes if text not in skipped)]
    return tag(
        "div",
        _definitions(facts | {term: _listed(texts, "; ") for term, texts in known.items()}),
        tag("h4", "What the rows are like, and what was done to them"),
        bullet_list(map(with_flags, done)),
    )


def _time(population: Population) -> str:
    if columns := population.time_columns:
        which = "column" if len(columns) == 1 else "columns"
        return f"The rows were put in order by the {which} {listing(columns)}."
    if population.has_time_stamps:
        return "The rows were put in order by the tables' index."
    return "No column was taken as time. The rows count in the order in which they were given."


def _known(knowledge: Knowledge) -> dict[str, list[str]]:
    def arrows(edges: Sequence[Edge]) -> list[str]:
        return [" → ".join(named_ends(edge)) for edge in edges]

    tiers = "Tiers at all lags" if knowledge.tiers_at_all_lags else "Tiers"
    return {
        "Taken to have no causes": list(map(str, knowledge.exogenous)),
        "Forbidden edges": arrows(knowledge.forbidden),
        "Required edges": arrows(knowledge.required),
        f"{tiers}, earliest first": [", ".join(map(str, tier)) for tier in knowledge.tiers],
        "Forbidden paths": arrows(knowledge.forbidden_paths),
        "Required paths": arrows(knowledge.required_paths),
    }


def how_to_read(fit: Fit) -> Element:
    lagged = "At lag k the cause is measured k rows before its effect. Time decides its direction."
    matrix = (
        "With this many variables a graph is drawn as a table: a coloured cell is an arrow from "
        "its column to its row, and half a cell is an undecided one."
    )
    doubts = [DOUBTS[code] for code in np.union1d(fit.doubts, [DIRECTION]) if code]
    terms = {
        "Graph": among(
            fit,
            "Each individual (a person, a session or a condition) has a graph of their own. "
            "The consensus is their vote.",
        ),
        "Row": "One measurement of all the variables, such as a scan, a day or a cell.",
        "Arrow, edge or link": "a → b says that changing a would change b directly, with b's other "
        "causes held fixed, if the assumptions below hold. No arrow means that none was detected, "
        "not that there is none.",
        "Matrix": matrix * is_large(fit.names),
        "Strength": "The change in b, in its own units, for one unit more of a. Blue is positive "
        "and orange negative. Widths, shades and the order of lists go by the "
        "standardised strength: standard deviations of b for one of a.",
        "Curves and categories": "A curved edge is no straight line, and its strength is the slope "
        "of the best one. An edge that both rises and falls, or joins a category of several "
        "levels, has no one sign, and is purple. Read these from their own pictures."
        * bool(fit.looks.shapes.any()),
        "Mixed signs": among(
            fit,
            "The edge is positive in some individuals and negative in others, a fifth or more. It "
            "is green, and its median strength describes neither group.",
        ),
        "Level": among(
            fit,
            "Whom an edge is common to: the whole population (a plain arrow), a "
            "subgroup (a diamond), or one individual (a ring).",
        ),
        "Undecided": "The two are linked, but do not rely on the arrow. "
        + " ".join(f"{_DOUBT_MARKS[doubt]}: {DOUBT_REASONS[doubt]}." for doubt in doubts),
        "Lag": lagged * bool(fit.options.lags),
        "Shared environment": among(
            fit,
            "Whatever acts on all the individuals at the same moment, such as a film that they "
            "watch or the day's news. It shows as rises and falls that they share, row by row, and "
            "helps to tell directions. Many studies have none.",
        ),
        "Residuals": "A variable's own variation: what is left of it when the part that its causes "
        "explain is taken away. The literature also says noise, drive or disturbance.",
        "Gaussian": "Spread like the bell curve. Residuals that are lopsided (skewed) or have many "
        "extreme values are non-Gaussian, and only then can their shape show which way an effect "
        "runs.",
        "Hidden cause": "Something unmeasured that acts on several variables, and so links them.",
        "Effective rows": "Neighbouring rows often resemble each other. This is the number of "
        "independent rows that would tell as much." * (fit.estimate.effective_rows is not None),
        "Required": f"An edge with a square was imposed{among(fit, ' on everyone')} by --require. "
        "It is an assumption, not a finding: only its strength comes from the data."
        * any(fit.options.constraints.assumed_at(lag).any() for lag in range(fit.options.lags + 1)),
    }
    return _definitions(terms)


def assumptions(fit: Fit) -> Element:
    assumed = [
        (
            "Effects add up, each as a line or a smooth curve, and are"
            if may_bend(fit)
            else "Effects are linear, and"
        )
        + " the same in all"
        + among(fit, " of an individual's")
        + " rows"
        + ", but for those under Changing strengths" * (fit.estimate.changes is not None)
        + ".",
        "Loops are allowed, and they settle within one row."
        if fit.options.feedback
        else "Within one row no chain of effects returns to where it began.",
        "Whatever acts on two variables at once is measured, or is modelled as "
        f"{among(fit, 'the shared environment or ')}a hidden cause. Otherwise it can appear as an "
        "edge.",
        "Variables are measured with little noise. Much noise adds weak edges and can turn arrows.",
        f"Nothing acts from further back than the lags fitted ({fit.options.lags})."
        if fit.options.lags
        else "No earlier row acts on a later one, since no lags were fitted.",
        "A row is the same moment for everyone, so that they share an environment."
        * fit.estimate.aligned,
    ]
    check = "Data cannot prove these. Diagnostics, above, says where they speak against one."
    return tag("div", bullet_list(filter(None, assumed)), tag("p", check))


def _definitions(terms: dict[str, str] | dict[str, str | None]) -> Element:
    return tag("dl", ((tag("dt", term), tag("dd", text)) for term, text in terms.items() if text))


def _listed(texts: list[str], joint: str = ", ") -> str:
    rest = len(texts) - _NAMES_LISTED
    return joint.join(texts[:_NAMES_LISTED]) + f" and {rest:,} more" * (rest > 0)
