"""The explorer's view: controls in, HTML out, with `ExplorerState` between them."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from ..data.output import csv_text
from ..drawing.cards import note
from ..drawing.chart import Chart
from ..drawing.comparison import Comparison
from ..drawing.labels import shorten
from ..drawing.markup import render, tag
from ..drawing.scene import Scene
from ..errors import ICSLError
from ..estimator import ICSL
from ..inference.lookup import variable_position
from ..results.graph import Graph
from . import pages, panels
from .controls import Controls
from .effects import effects_page
from .frame import Application, row, show, styled
from .pages import Page
from .recipe import named_ends
from .scores import scores_page
from .state import NEIGHBOURHOOD, ExplorerState

_MEDIA_TYPES = {"svg": "image/svg+xml", "csv": "text/csv"}
_LONGEST_FILE_NAME = 60  # characters, of up to four bytes each; file systems allow 255 bytes


class Explorer(Application):
    """The application that `explore` returns.

    Attributes
    ----------
    model : ICSL
        The current model; every refit makes a new one.
    controls : Controls
        The menus, sliders and buttons, to move from code.
    graph : Graph
        The graph on show, after both sliders.
    comparison : Comparison or None
        Its matching, missing, extra and reversed edges, F1 and SHD, when comparing.
    bootstrap : result of ``ICSL.bootstrap``, or None
        The current model's, once it has been run.
    code : str
        Python that fits the current model.
    message : str
        The error or warning on show.

    Notes
    -----
    A graph's CSV has the columns of ``edges()``, ``lag``, ``standardised`` and ``required`` and,
    where they apply, ``pair_frequency``, ``low``, ``high``, ``interval`` (what kind), ``draws`` and
    ``verdict``. `to_svg` and `to_csv` raise `ICSLError` if the view has no picture, or no table.
    `code` expects data that had no name in a variable called ``data``.
    """

    def __init__(self, state: ExplorerState, clickable: bool) -> None:
        super().__init__()
        self._state, self._clickable, self._paused = state, clickable, False
        self._subject: tuple[str, object] | None = None
        self.controls = Controls(state)
        self._graph, self._details, self._page = (self._new_canvas() for _ in range(3))
        self._heading, self._code, self._link = (widgets.HTML() for _ in range(3))
        self._rules = row([], "icsl-rules")
        self._progress = widgets.IntProgress()
        self._assemble()
        self._connect()
        self._redraw()

    @property
    def model(self) -> ICSL:
        return self._state.model

    @property
    def graph(self) -> Graph:
        return self._state.graph()

    @property
    def comparison(self) -> Comparison | None:
        return self._state.comparison()

    @property
    def bootstrap(self) -> Any:
        return self._state.findings.bootstrap

    @property
    def code(self) -> str:
        return self._state.code()

    def select(self, cause: Hashable | None = None, effect: Hashable | None = None) -> None:
        """Do what a click does: select an edge, one variable, or nothing.

        Parameters
        ----------
        cause, effect : str or int, optional
            Variables, by name or column position.
        """
        given = [name for name in (cause, effect) if name is not None]
        positions = [variable_position(self._state.names, name) for name in given]
        self._say("")
        with self._one_redraw():
            self._select(positions)

    def to_svg(self) -> str:
        """The picture on show with its legend, as the text of an SVG file."""
        return _file_text(self._page_on_show(), "svg")

    def to_csv(self) -> str:
        """The numbers on show, as the text of a CSV file."""
        return _file_text(self._page_on_show(), "csv")

    def _new_canvas(self) -> Any:
        if not self._clickable:
            return styled(widgets.HTML(), "icsl-canvas")
        from .canvas import Canvas

        canvas = styled(Canvas(), "icsl-canvas")
        canvas.on_click(self._clicked)
        return canvas

    def _assemble(self) -> None:
        c = self.controls
        exports = row([self._link, c.svg, c.csv, c.code], "icsl-exports")
        picker = row([c.cause, widgets.HTML("→"), c.effect], "icsl-picker")
        self._verdicts = row([c.forbid, c.require, c.edge_csv], "icsl-verdicts")
        inspector = styled(widgets.VBox([picker, self._details, self._verdicts]), "icsl-inspector")
        self._toolbar = row(c._toolbar(), "icsl-toolbar")
        self._body = styled(widgets.HBox([self._graph, inspector]), "icsl-body")
        self._rules_row = row([self._rules, c.reset], "icsl-rules-row")
        footer = widgets.Box([*c._settings.values(), c.seasons, c.refit, c.draws, c.bootstrap])
        self.children = [
            self._style,
            row([self._heading, exports], "icsl-header"),
            styled(self._code, "icsl-code"),
            c.view,
            self._toolbar,
            self._body,
            styled(self._page, "icsl-page"),
            self._status,
            self._progress,
            self._rules_row,
            styled(footer, "icsl-footer"),
        ]
        for hidden in (self._progress, self._link):
            show(hidden, False)

    def _connect(self) -> None:
        c, state = self.controls, self._state
        menus = [c.view, c.individual, c.compare, c.lag, c.picture, c.colour, c.score, c.reference]
        for menu in (*menus, c.cause, c.effect):
            menu.observe(self._moved, "index")
        for control in (c.threshold, c.strength, c.own_layout, c.code):
            control.observe(self._moved, "value")
        for control in (*c._settings.values(), c.seasons, c.draws):
            control.observe(self._typed, "value")
        c.refit.on_click(self._fitting(state.refit))
        c.forbid.on_click(self._fitting(state.rule_on_selected, "forbidden"))
        c.require.on_click(self._fitting(state.rule_on_selected, "required"))
        c.reset.on_click(self._fitting(state.take_back, None))
        c.bootstrap.on_click(self._run_bootstrap)
        c.svg.on_click(lambda _: self._export(self._page_on_show, "svg"))
        c.csv.on_click(lambda _: self._export(self._page_on_show, "csv"))
        c.edge_csv.on_click(lambda _: self._export(lambda: panels.edge_page(state), "csv"))

    def _typed(self, change: Any) -> None:
        """The user has gone on, so the last message no longer applies."""
        if not self._paused:
            self._say("")

    def _moved(self, change: Any) -> None:
        if not self._paused:
            self._say("")
            self._redraw()

    def _redraw(self) -> None:
        c, state = self.controls, self._state
        with self._reporting():
            c._write_into(state)
            c._offer_what_applies(state)
            is_graph = c.view.value == "graph"
            self._clear_outdated(c.view.value)
            self._show_parts(is_graph)
            self._heading.value = render(panels.heading(state))
            self._code.value = render(tag("pre", state.code())) if c.code.value else ""
            page = Page("", note("This view could not be drawn."))
            try:
                page = self._page_on_show()
            finally:
                (self._graph if is_graph else self._page).value = render(page.html)
                c.svg.disabled, c.csv.disabled = page.picture is None, page.table is None
            if is_graph and len(state.selected) == 2:
                self._details.value = render(panels.edge_page(state).html)
            elif is_graph:
                self._details.value = render(panels.details_panel(state, self._clickable))

    def _clear_outdated(self, view: str) -> None:
        """Wipe the last view before the next is uncovered, and leave one that still holds."""
        subject = (view, None if view == "graph" else self._state.findings)
        if subject != self._subject:
            self._subject, self._details.value = subject, ""
            self._graph.value = self._page.value = render(note("Working…"))

    def _show_parts(self, is_graph: bool) -> None:
        show(self._toolbar, any(each.layout.display is None for each in self._toolbar.children))
        show(self._body, is_graph)
        show(self._page, not is_graph)
        show(self._verdicts, len(self._state.selected) == 2)
        show(self._rules_row, self._state.rules)
        show(self._link, False)

    def _page_on_show(self) -> Page:
        state, view = self._state, self.controls.view.value
        if view == "graph":
            return panels.graph_page(state)
        if view == "population":
            return pages.population_page(state.findings, state.lag)
        if view == "scores" and state.score is not None:
            return scores_page(state.findings, state.score)
        if view == "shifts":
            return pages.shifts_page(state.findings, state.reference_condition)
        return {
            "effects": effects_page,
            "environment": pages.environment_page,
            "diagnostics": pages.diagnostics_page,
        }[view](state.findings)

    @contextmanager
    def _one_redraw(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self._paused = False
            self._redraw()

    def _select(self, positions: list[int]) -> None:
        cause, effect = [*positions, -1, -1][:2]
        self.controls.cause.index, self.controls.effect.index = cause + 1, effect + 1

    def _clicked(self, target: dict[str, str]) -> None:
        c = self.controls
        ends = [target[end] for end in ("cause", "effect") if end in target]
        self._say("")
        with self._reporting(), self._one_redraw():
            if "individual" in target:
                c.individual.index = int(target["individual"]) + len(c._votes)
            if "lag" in target:
                c.lag.value = int(target["lag"])
            if picked := target.get("node") or target.get("edge") or ",".join(ends):
                self._select([int(part) for part in picked.split(",")])
                c.view.value = "graph"
            elif "background" in target:
                self._select([])
            # A name beside the matrix, or its diagonal within a row, stands for one variable.
            if len(ends) == 1 or (len(set(ends)) == 1 and not c.lag.value):
                c.picture.value = NEIGHBOURHOOD

    def _fitting(self, action: Callable[..., None], *arguments: Any) -> Callable[[Any], None]:
        def run(button: Any) -> None:
            with self._one_redraw(), self._reporting("Fitting…"):
                action(*arguments, **self.controls._typed_settings())
                self.controls._follow_model(self._state)
                self._list_rules()

        return run

    def _list_rules(self) -> None:
        self.controls.rules = []
        for edge, rule in self._state.rules.items():
            words = f"{rule} {' → '.join(named_ends(edge))}"
            button = widgets.Button(description=f"✕ {words}", tooltip=f"Take back: {words}")
            button.on_click(self._fitting(self._state.take_back, [edge]))
            self.controls.rules.append(button)
        self._rules.children = self.controls.rules

    def _run_bootstrap(self, button: Any) -> None:
        def advance(done: int, total: int) -> None:
            self._progress.max, self._progress.value = total, done

        self._progress.value = 0
        show(self._progress, True)
        with self._one_redraw(), self._reporting("Bootstrapping… Interrupt the kernel to stop."):
            self._state.findings.run_bootstrap(self.controls.draws.value, advance)
        show(self._progress, False)

    def _export(self, make_page: Callable[[], Page], suffix: str) -> None:
        self._say("")
        with self._reporting():
            page, media_type = make_page(), _MEDIA_TYPES[suffix]
            stem = re.sub(r"\W+", "-", page.name.lower()).strip("-")[:_LONGEST_FILE_NAME]
            name, text = f"{stem or 'graph'}.{suffix}", _file_text(page, suffix)
            if self._clickable:
                self._graph.download(name, media_type, text)
                return
            address = f"data:{media_type};base64,{b64encode(text.encode()).decode()}"
            self._link.value = render(tag("a", f"Save {name}", href=address, download=name))
            show(self._link, True)

    def _still_pictures(self) -> dict[str, Scene | Chart]:
        comparison = self.comparison
        scores = f"\nF1 {comparison.f1:.2f}, SHD {comparison.shd}" if comparison else ""
        return {shorten(self._state.title(), 44) + scores: self._state.picture()}


def _file_text(page: Page, suffix: str) -> str:
    if suffix == "svg" and page.picture:
        return render(page.picture())
    if suffix == "csv" and page.table:
        return csv_text(page.table())
    raise ICSLError(
        f"The {page.name} view has nothing to save as {suffix.upper()}. Choose another."
    )
