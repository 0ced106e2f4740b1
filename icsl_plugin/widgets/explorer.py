"""The explorer's view: controls in, HTML out, with `ExplorerState` between them."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from ..drawing.cards import diagnosis_html, note
from ..drawing.charts import variable_position
from ..drawing.comparison import Comparison
from ..drawing.labels import shorten
from ..drawing.markup import render, tag
from ..drawing.scene import Scene
from ..drawing.sections import environment_section, population_section
from ..estimator import ICSL
from ..results.graph import Graph
from . import panels
from .controls import Controls
from .frame import Application, row, show, styled
from .state import ExplorerState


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
    """

    def __init__(self, state: ExplorerState, clickable: bool) -> None:
        super().__init__()
        self._state, self._clickable, self._paused = state, clickable, False
        self.controls = Controls(state)
        self._graph, self._details, self._page = (self._new_canvas() for _ in range(3))
        self._heading, self._rules, self._code, self._link = (widgets.HTML() for _ in range(4))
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
        with self._one_redraw():
            self._select(positions)

    def to_svg(self) -> str:
        """The graph on show with its legend, as the text of an SVG file."""
        return self._state.svg()

    def to_csv(self) -> str:
        """The edges on show, as the text of a CSV file."""
        return self._state.csv()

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
        self._verdicts = row([c.forbid, c.require], "icsl-verdicts")
        inspector = styled(widgets.VBox([picker, self._details, self._verdicts]), "icsl-inspector")
        self._graph_controls = [c.individual, c.compare, c.threshold, c.strength, c.own_layout]
        self._toolbar = row([c.lag, *self._graph_controls], "icsl-toolbar")
        self._body = styled(widgets.HBox([self._graph, inspector]), "icsl-body")
        self._rules_row = row([self._rules, c.reset], "icsl-rules-row")
        fitting = row([c.method, c.sparsity, c.lags, c.refit])
        resampling = row([self._progress, c.draws, c.bootstrap])
        self.children = [
            self._style,
            row([self._heading, exports], "icsl-header"),
            styled(self._code, "icsl-code"),
            c.view,
            self._toolbar,
            self._body,
            styled(self._page, "icsl-page"),
            self._status,
            self._rules_row,
            row([fitting, resampling], "icsl-footer"),
        ]
        for hidden in (self._progress, self._link):
            show(hidden, False)

    def _connect(self) -> None:
        c, state = self.controls, self._state
        for menu in (c.view, c.individual, c.compare, c.lag, c.cause, c.effect):
            menu.observe(self._redraw, "index")
        for control in (c.threshold, c.strength, c.own_layout, c.code):
            control.observe(self._redraw, "value")
        c.refit.on_click(self._fitting(self._refit))
        c.forbid.on_click(self._fitting(lambda: state.rule_on_selected("forbidden")))
        c.require.on_click(self._fitting(lambda: state.rule_on_selected("required")))
        c.reset.on_click(self._fitting(state.clear_rules))
        c.bootstrap.on_click(self._run_bootstrap)
        c.svg.on_click(lambda _: self._export("graph.svg", "image/svg+xml", self.to_svg))
        c.csv.on_click(lambda _: self._export("edges.csv", "text/csv", self.to_csv))

    def _redraw(self, change: Any = None) -> None:
        if self._paused:
            return
        c, state = self.controls, self._state
        with self._reporting():
            c._write_into(state)
            c._offer_what_applies(state)
            view = c.view.value
            self._show_parts(view)
            self._heading.value = render(panels.heading(state))
            self._rules.value = render(panels.rules_line(state))
            self._code.value = render(tag("pre", state.code())) if c.code.value else ""
            if view == "graph":
                self._graph.value = render(panels.graph_panel(state))
                self._details.value = render(panels.details_panel(state, self._clickable))
            else:
                self._draw_page(view)

    def _show_parts(self, view: str) -> None:
        state = self._state
        has_lags = len(state.findings.strengths) > 1
        show(self._toolbar, view == "graph" or (view == "population" and has_lags))
        for part in (self._body, *self._graph_controls):
            show(part, view == "graph")
        show(self._page, view != "graph")
        show(self._verdicts, len(state.selected) == 2)
        show(self._rules_row, state.rules)
        show(self._link, False)

    def _draw_page(self, view: str) -> None:
        findings = self._state.findings
        pages = {
            "population": lambda: population_section(self._state.strengths, findings.groups),
            "environment": lambda: environment_section(findings.fit),
            "diagnostics": lambda: diagnosis_html(findings.diagnosis),
        }
        page = note("This view could not be drawn.")
        self._page.value = render(note("Working…"))
        try:
            page = pages[view]()
        finally:
            self._page.value = render(page)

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
        with self._reporting(), self._one_redraw():
            if "individual" in target:
                self.controls.individual.index = int(target["individual"]) + 1
            if picked := target.get("edge") or target.get("node"):
                self._select([int(part) for part in picked.split(",")])
                self.controls.view.value = "graph"
            elif "background" in target:
                self._select([])

    def _refit(self) -> None:
        c = self.controls
        self._state.refit(method=c.method.value, sparsity=c.sparsity.value, lags=c.lags.value)

    def _fitting(self, action: Callable[[], None]) -> Callable[[Any], None]:
        def run(button: Any) -> None:
            with self._one_redraw(), self._reporting("Fitting…"):
                action()
                self.controls._follow_model(self._state)

        return run

    def _run_bootstrap(self, button: Any) -> None:
        def advance(done: int, total: int) -> None:
            self._progress.max, self._progress.value = total, done

        self._progress.value = 0
        show(self._progress, True)
        with self._one_redraw(), self._reporting("Bootstrapping… Interrupt the kernel to stop."):
            self._state.run_bootstrap(self.controls.draws.value, advance)
        show(self._progress, False)

    def _export(self, name: str, media_type: str, content: Callable[[], str]) -> None:
        with self._reporting():
            if self._clickable:
                self._graph.download(name, media_type, content())
                return
            address = f"data:{media_type};base64,{b64encode(content().encode()).decode()}"
            self._link.value = render(tag("a", f"Save {name}", href=address, download=name))
            show(self._link, True)

    def _still_scenes(self) -> dict[str, Scene]:
        scene, comparison = self._state.scene(), self.comparison
        scores = f"\nF1 {comparison.f1:.2f}, SHD {comparison.shd}" if comparison else ""
        return {shorten(panels.graph_title(self._state), 44) + scores: scene}
