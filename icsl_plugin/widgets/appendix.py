"""The report's opening: where it came from, what its marks mean, and what it assumes."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from ..core.methods import METHODS
from ..data.knowledge import Edge, Knowledge
from ..drawing.cards import bullet_list
from ..drawing.markup import tag
from ..drawing.matrix import is_large
from ..results.fit import Fit
from ..results.phrases import among, may_bend
from .flags import flag, knowledge_flags
from .recipe import Recipe, named_ends

_NAMES_LISTED = 40


def provenance(recipe: Recipe, source: str | None) -> Element:
    fit, knowledge = recipe.fit, recipe.knowledge
    described = recipe.described
    acted_on = described.pop("interventions", None)
    settings = [flag(name, value) for name, value in (recipe.chosen | described).items()]
    if rules := knowledge_flags(knowledge):
        settings.append(_listed(rules, " "))
    facts = {
        "Input": source,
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
    return _definitions(facts | {term: _listed(texts, "; ") for term, texts in known.items()})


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
    terms = {
        "Graph": among(
            fit,
            "Each individual (a person, a session or a condition) has a graph of their own. "
            "The consensus is their vote.",
        ),
        "Arrow, or edge": "a → b says that changing a would change b directly, with b's other "
        "causes held fixed, if the assumptions below hold. No arrow means that none was detected, "
        "not that there is none.",
        "Matrix": matrix * is_large(fit.names),
        "Strength": "The change in b, in its own units, for one unit more of a. Blue is positive "
        "and orange negative. Widths and shades are standardised: standard deviations of b for "
        "one of a.",
        "Curves and categories": "A curved edge is no straight line, and its strength is the slope "
        "of the best one. An edge that both rises and falls, or joins a category of several "
        "levels, has no one sign, and is purple. Read these from their own pictures, below."
        * bool(fit.looks.shapes.any()),
        "Level": among(
            fit,
            "Whose evidence an edge rests on: the whole population's (a plain arrow), a "
            "subgroup's (a diamond), or one individual's (a ring).",
        ),
        "Undecided": "The two are linked, but do not rely on the arrow. Either direction fits "
        "about as well (dashed), the link may be part of a loop (a hollow second head), something "
        "unmeasured may drive both (two solid heads), or the scale is too coarse to tell (dotted).",
        "Lag": lagged * bool(fit.options.lags),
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
        "Whatever drives two variables at once is measured, or is modelled as "
        f"{among(fit, 'the shared environment or ')}a hidden cause. Otherwise it can appear as an "
        "edge.",
        "Variables are measured with little noise. Much noise adds weak edges and can turn arrows.",
        f"Nothing acts from further back than the lags fitted ({fit.options.lags})."
        if fit.options.lags
        else "No earlier row acts on a later one, since no lags were fitted.",
        "A row is the same moment for everyone, so that they share an environment."
        * fit.estimate.aligned,
    ]
    check = "Data cannot prove these. Diagnostics, below, says where they speak against one."
    return tag("div", bullet_list(filter(None, assumed)), tag("p", check))


def _definitions(terms: dict[str, str] | dict[str, str | None]) -> Element:
    return tag("dl", ((tag("dt", term), tag("dd", text)) for term, text in terms.items() if text))


def _listed(texts: list[str], joint: str = ", ") -> str:
    rest = len(texts) - _NAMES_LISTED
    return joint.join(texts[:_NAMES_LISTED]) + f" and {rest:,} more" * (rest > 0)
