"""One simulated population, and how well each method recovers it, in plain Python."""

from __future__ import annotations

import warnings
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from .. import metrics
from ..core.dags import causal_order
from ..datasets.simulation import make_population
from ..drawing.layout import arrange
from ..drawing.scene import Scene, compose
from ..estimator import ICSL
from ..results.graph import Graph

OURS = "ICSL"
RIVALS = ("DirectLiNGAM, separate", "DirectLiNGAM, pooled", "ICSL, environment ignored")
_PANEL_WIDTH = 380
_SCORES = {
    "F1": metrics.f1,
    "precision": metrics.precision,
    "recall": metrics.recall,
    "SHD": metrics.shd,
}


@dataclass(frozen=True)
class Knobs:
    """The arguments of `make_population`, and ICSL's method."""

    n_variables: int
    n_samples: int
    n_individuals: int
    n_structures: int
    environment: str
    noise_std: tuple[float, float]
    aligned: bool
    random_state: int
    method: str


class Trial:
    """Simulates, fits and scores when it is made."""

    def __init__(self, knobs: Knobs) -> None:
        from lingam import DirectLiNGAM

        settings = asdict(knobs)
        method = settings.pop("method")
        self.population = make_population(**settings)
        data, truth = self.population.data, self.population.adjacency_matrices
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The vote formed")  # no consensus is on show here
            self.model = ICSL(method, progress=False).fit(data)
            blind = ICSL(aligned=False, progress=False).fit(data)
        separate = [DirectLiNGAM().fit(table).adjacency_matrix_ for table in data]
        pooled = [DirectLiNGAM().fit(np.concatenate(data)).adjacency_matrix_] * len(data)
        self._graphs = {
            OURS: [self.model[i] for i in range(len(data))],
            RIVALS[0]: [self._as_graph(matrix) for matrix in separate],
            RIVALS[1]: [self._as_graph(matrix) for matrix in pooled],
            RIVALS[2]: [blind[i] for i in range(len(data))],
        }
        self.scores = pd.DataFrame(
            [
                [score(truth, found) for score in _SCORES.values()]
                for found in self._graphs.values()
            ],
            index=pd.Index(list(self._graphs), name="method"),
            columns=list(_SCORES),
        )

    def scenes(self, individual: int, rival: str) -> dict[str, Scene]:
        """The truth, then ours and the rival's graph against it, all in the truth's layout."""
        matrix = self.population.adjacency_matrices[individual]
        truth = self._as_graph(matrix)
        layout = arrange(truth.feature_names_in_, matrix != 0, _PANEL_WIDTH)
        scenes = {"Truth": compose(truth, layout)}
        for name in (OURS, rival):
            graph = self._graphs[name][individual]
            scores = f"F1 {metrics.f1(matrix, graph):.2f}, SHD {metrics.shd(matrix, graph):.0f}"
            scenes[f"{name}\n{scores}"] = compose(graph, layout, matrix)
        return scenes

    def _as_graph(self, matrix: np.ndarray) -> Graph:
        return Graph(
            name="the simulation",
            adjacency_matrix_=matrix,
            causal_order_=causal_order(matrix).tolist(),
            feature_names_in_=self.model.feature_names_in_,
            undecided_=np.zeros(matrix.shape, dtype=bool),
            _standardised=matrix,  # the simulated columns have unit variance
        )
