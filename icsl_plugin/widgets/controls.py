"""The explorer's menus, sliders and buttons."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import ipywidgets as widgets
import numpy as np

from ..core.tuning import TUNING
from ..data.periods import listed_periods, parse_seasons
from ..drawing.labels import distinct
from ..drawing.matrix import COLOURINGS
from .frame import show, styled
from .panels import METHOD_NAMES
from .state import ARROWS, CONSENSUS, MATRIX, NEIGHBOURHOOD, NOTHING, TRUTH, Choice, ExplorerState

_NO_VARIABLE = ""
_AUTO, _YES_OR_NO = ("Auto", "auto"), [("Yes", True), ("No", False)]
_SETTINGS = (
    "method",
    "sparsity",
    "lags",
    "missing",
    "aligned",
    "artefacts",
    "detrend",
    "constant",
    "skew",
    "feedback",
    "curves",
    "regimes",
)


class _NumberMenu(widgets.Dropdown):
    """Code may set a number that the menu does not offer yet."""

    options: list[tuple[str, Any]]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "value" and isinstance(value, Integral) and str(value) not in dict(self.options):
            self.options = [*self.options, (str(value), value)]
        super().__setattr__(name, value)


class Controls:
    """Set a control's ``value``, or call a button's ``click()``, to act as a user would.

    Attributes
    ----------
    view : {"graph", "effects", "population", "environment", "shifts", "scores", "diagnostics"}
    individual : an individual's label, or "consensus"
    compare : an individual's label, "consensus", "truth" or "nothing"
    reference : a condition's label, or "default"
        What the shifts are measured from.
    threshold, strength : float
    lag : int
    picture : {"arrows", "matrix", "neighbourhood"}
    colour : {"strength", "level", "doubt"}
        What the matrix shows.
    own_layout : bool
    score : the name of one of the ``scores``
    cause, effect : a variable's name, or "" for none
    method, sparsity, lags, missing, aligned, artefacts, detrend, constant, skew, feedback, curves
    and regimes
        As for `ICSL`: the settings that `refit`, `forbid`, `require` and `reset` use.
    seasons : str
        Likewise: "auto", "no", or periods with commas between them, such as "7D, 1 year".
    draws : the number of draws that `bootstrap` makes
    refit, forbid, require, reset, bootstrap, svg, csv, edge_csv : buttons
    rules : list of buttons
        One for each edge forbidden or required here, which takes that rule back.
    code : bool
        Whether the Python code is on show.
    """

    def __init__(self, state: ExplorerState) -> None:
        people = list(zip(distinct(state.individuals, 24), state.individuals, strict=True))
        several = not state.is_single
        self._votes = [CONSENSUS] * several
        self._references = [NOTHING, *self._votes] + [TRUTH] * (state.truths is not None)
        variables = list(zip(distinct(state.names, 20), state.names, strict=True))
        scores = list(state.scores)
        comparing = ["effects", "population", "environment", "shifts"] * several + [
            "scores"
        ] * bool(scores)
        views = ["graph", *comparing, "diagnostics"]
        colourings = [each for each in COLOURINGS if several or each != "level"]

        self.view = styled(widgets.ToggleButtons(options=_titled(views)), "icsl-tabs")
        self.individual = _menu("Show", _titled(self._votes) + people, 130)
        self.compare = _menu("Compare with", _titled(self._references) + people * several, 130)
        self.reference = _menu("Reference", [("Default", "default"), *people], 130)
        self.threshold = widgets.FloatSlider(
            0.5,
            max=1,
            step=0.05,
            readout_format=".0%",
            description="Vote threshold",
            tooltip="An edge needs more than this share of the individuals",
        )
        self.strength = widgets.FloatSlider(
            0,
            max=1,
            step=0.01,
            description="Minimum strength",
            tooltip="In standard deviations of the effect per standard deviation of the cause",
        )
        self.lag = _menu("Edges from", [("the same row", 0)], 124)
        self.picture = _menu("Draw as", _titled([ARROWS, MATRIX, NEIGHBOURHOOD]), 132)
        self.picture.value = state.style
        self.colour = _menu("Colour by", _titled(colourings), 90)
        self.score = _menu("Score", list(zip(distinct(scores, 20), scores, strict=True)), 120)
        self.own_layout = widgets.Checkbox(
            description="Own layout",
            indent=False,
            tooltip="Arrange the variables for this graph alone, not for the whole population",
        )
        self.cause = _menu("", [("Variable…", _NO_VARIABLE), *variables])
        self.effect = _menu("", [("Effect…", _NO_VARIABLE), *variables])
        self.forbid = _button("Forbid edge", "Refit without this edge" + " in anyone" * several)
        self.require = _button("Require edge", "Refit with this edge" + " in everyone" * several)
        self.reset = _button("Reset", "Refit without any of the edges forbidden or required here")
        self.rules: list[widgets.Button] = []
        self.method = _menu("Method", [(text, key) for key, text in METHOD_NAMES.items()])
        self.sparsity = widgets.FloatText(step=0.25, description="Sparsity")
        lags = [_AUTO, *((str(k), k) for k in range(1 + 2 * TUNING.most_lags))]
        self.lags = _NumberMenu(options=lags, description="Lags")
        self.missing = _menu("Missing values", [("Refuse", "raise"), *_titled(["drop", "use"])])
        self.aligned = _menu("Aligned rows", [_AUTO, *_YES_OR_NO])
        self.artefacts = _menu("Artefacts", _titled(["auto", "drop", "keep"]))
        self.detrend = _menu("Detrend", [_AUTO, *_YES_OR_NO])
        self.constant = _menu("Constant", [("Refuse", "raise"), ("Skip", "skip")])
        self.skew = _menu("Skew", _titled(["auto", "positive", "negative"]))
        self.feedback = _menu("Feedback", _YES_OR_NO)
        self.curves = _menu("Curves", [_AUTO, ("No", False)])
        self.regimes = _menu("Regimes", [_AUTO, ("No", False)])
        self._settings = {name: getattr(self, name) for name in _SETTINGS}
        self.seasons = widgets.Text(
            description="Seasons",
            tooltip="auto, no, or periods with commas between them: 24, 7D, 1 year",
        )
        self.refit = styled(_button("Refit", "Fit again with these settings"), "icsl-primary")
        self.draws = widgets.IntText(100, step=50, description="Draws")
        self.bootstrap = _button("Bootstrap", "Refit on resampled rows, to see how firm edges are")
        self.svg = _button("SVG", "Save the picture on show")
        self.csv = _button("CSV", "Save the numbers on show")
        self.edge_csv = _button(
            "Save", f"Save this edge{' in every individual' * several} as a table"
        )
        self.code = widgets.ToggleButton(description="Python", tooltip="Code for this model")
        self._follow_model(state)

    def _follow_model(self, state: ExplorerState) -> None:
        """Show the settings of a model that has just been fitted."""
        options, lag = state.findings.fit.options, state.lag
        for name, control in self._settings.items():
            control.value = getattr(state.findings.recipe.settings, name)
        seasons = state.findings.recipe.settings.seasons
        self.seasons.value = ", ".join(map(str, listed_periods(seasons))) or (seasons or "no")
        earlier = [(f"{k} row{'s' * (k > 1)} earlier", k) for k in range(1, options.lags + 1)]
        self.lag.options = [("the same row", 0), *earlier]
        self.lag.value = lag
        strongest = max(np.abs(each.standardised).max() for each in state.findings.strengths)
        self.strength.max = float(np.clip(np.ceil(10 * strongest) / 10, 1, 3))

    def _typed_settings(self) -> dict[str, Any]:
        typed = {name: control.value for name, control in self._settings.items()}
        words = [word.strip() for word in self.seasons.value.split(",") if word.strip()]
        return typed | {"seasons": parse_seasons(words)}

    def _write_into(self, state: ExplorerState) -> None:
        # By index, since an individual may well be called "consensus" or "truth".
        state.shown = _choice(self.individual.index, self._votes)
        state.against = _choice(self.compare.index, self._references)
        state.reference_condition = (
            [state.individuals[k - 1]] if (k := self.reference.index) else None
        )
        state.threshold = round(self.threshold.value, 10)
        state.min_strength = self.strength.value
        state.lag, state.own_layout = self.lag.value, self.own_layout.value
        state.style, state.colour = self.picture.value, self.colour.value
        state.score = state.scores.get(self.score.value)
        chosen = [menu.index - 1 for menu in (self.cause, self.effect) if menu.index]
        is_same_row_loop = len(set(chosen)) == 1 and not state.lag
        state.selected = tuple(chosen[:1] if is_same_row_loop else chosen)

    def _toolbar(self) -> list[Any]:
        menus = [self.lag, self.individual, self.compare, self.score, self.reference]
        return [*menus, self.threshold, self.strength, self.picture, self.colour, self.own_layout]

    def _offer_what_applies(self, state: ExplorerState) -> None:
        self.threshold.disabled = CONSENSUS not in (state.shown, state.against)
        view = self.view.value
        applies = dict.fromkeys(self._toolbar(), view == "graph") | {
            self.lag: view in ("graph", "population") and len(self.lag.options) > 1,
            self.colour: view == "graph" and state.style == MATRIX and state.against == NOTHING,
            self.own_layout: view == "graph" and state.style == ARROWS,
            self.reference: view == "shifts" and state.findings.fit.estimate.shifts is not None,
            self.score: view in ("graph", "scores") and len(self.score.options) > 1,
        }
        if state.is_single:
            applies |= dict.fromkeys(
                [self.individual, self.threshold, self.method, self.aligned], False
            )
            applies[self.compare] &= len(self.compare.options) > 1
            applies[self.own_layout] = False
        for control, visible in applies.items():
            show(control, visible)
        for button in (self.forbid, self.require):
            button.disabled = len(state.selected) != 2


def _choice(index: int, words: list[str]) -> Choice:
    return words[index] if index < len(words) else index - len(words)


def _titled(words: Any) -> list[tuple[str, Any]]:
    return [(word.capitalize(), word) for word in words]


def _menu(label: str, options: list[tuple[str, Any]], width: int | None = None) -> widgets.Dropdown:
    layout = {"width": f"{width}px"} if width else {}
    return widgets.Dropdown(options=options, description=label, layout=layout)


def _button(label: str, tooltip: str) -> widgets.Button:
    return widgets.Button(description=label, tooltip=tooltip)
