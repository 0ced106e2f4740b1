"""The estimator, and its causal-learn style twin."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from ._display import DisplayMixin
from ._questions import QuestionsMixin, one_of
from .interop import cdnod
from .results.fit import Fit
from .results.graph import Graph
from .results.storage import load_model, save_model
from .results.summary import Summary, summarise


class ICSL(DisplayMixin, QuestionsMixin, BaseEstimator):
    """Learn one causal graph per individual from a population's data.

    Every matrix is ``B[effect, cause]`` in the data's own units, as in lingam.

    Parameters
    ----------
    method : {"search", "j", "ml", "shica"}, default="search"
        ``"search"`` is a penalised likelihood search over graphs. ``"j"`` and ``"ml"`` are the
        paper's ICSL-J and ICSL-ML; ``"shica"`` picks one of them by a test of Gaussianity.
    prior_knowledge : Knowledge, array of shape (p, p) or BackgroundKnowledge, optional
        Constraints that every graph obeys. A lingam matrix speaks of paths, a causal-learn
        ``BackgroundKnowledge`` of edges.
    aligned : "auto" or bool, default="auto"
        Whether a row is the same moment for everyone, so that the individuals share an
        environment. ``"auto"`` tests that.
    lags : int, default=0
        How many earlier rows of the same individual may act as causes.
    missing : {"raise", "drop"}, default="raise"
        Whether a missing value is an error, or has its row left out.
    random_state : int, RandomState or None, default=0
        Seeds `bootstrap` and permutation tests. The fit itself draws nothing at random.
    n_jobs : int, optional
        Threads for the fit and workers for the bootstrap; -1 takes all cores. It changes
        the time and never the result.
    sparsity : float, default=1.0
        Multiplies the penalty on each edge. Larger values give fewer edges.
    progress : bool, default=True
        Show a progress bar when the work takes more than a few seconds.
    apply_prior_knowledge_softly : bool, default=False
        Accepted so that lingam scripts run. Knowledge is obeyed either way.

    Attributes
    ----------
    adjacency_matrices_ : list of m ndarrays of shape (p, p)
        Each individual's acyclic graph.
    causal_orders_ : list of m lists of int
        Each individual's column indices, causes first.
    adjacency_matrix_ : ndarray of shape (p, p)
        The consensus: edges in more than half the individuals, at their median strength.
    causal_order_ : list of int
        An order that fits the consensus.
    edge_frequency_ : ndarray of shape (p, p)
        The share of individuals with each edge.
    lagged_matrices_ : ndarray of shape (m, lags, p, p)
        ``[i, k, effect, cause]`` is the strength from ``k + 1`` rows earlier.
    feature_names_in_ : ndarray of str
    n_features_in_ : int
    individuals_ : list
        The individuals' labels.
    aligned_ : bool
        Whether a shared environment was found and used.
    method_ : str
        The method that ran.
    environment_ : ndarray of shape (n, p), or None if unaligned
        The posterior mean of the shared environment.
    noise_variances_ : ndarray of shape (m, p), or None if unaligned
        Private noise variances, in units of the environment's variance.

    Examples
    --------
    >>> from icsl_plugin import ICSL, datasets
    >>> model = ICSL().fit(datasets.load_sachs().data)
    >>> len(model.adjacency_matrices_), model.aligned_
    (9, False)
    """

    def __init__(
        self,
        method: str = "search",
        prior_knowledge: Any = None,
        aligned: bool | str = "auto",
        lags: int = 0,
        missing: str = "raise",
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        sparsity: float = 1.0,
        progress: bool = True,
        apply_prior_knowledge_softly: bool = False,
    ) -> None:
        self.method = method
        self.prior_knowledge = prior_knowledge
        self.aligned = aligned
        self.lags = lags
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.sparsity = sparsity
        self.progress = progress
        self.apply_prior_knowledge_softly = apply_prior_knowledge_softly

    def fit(
        self,
        X: Any = None,
        y: None = None,
        *,
        individual: Hashable | None = None,
        time: Hashable | None = None,
        X_list: Any = None,
    ) -> ICSL:
        """Learn the graphs.

        Parameters
        ----------
        X : list, tuple or dict of tables, 3-D array, or long DataFrame
            One (rows, variables) array or DataFrame per individual. It is never modified.
        y : None
            Ignored; present for scikit-learn.
        individual : str, optional
            The column of a long DataFrame that says whose row it is.
        time : str, optional
            The column by which rows are ordered and matched between individuals.
        X_list : optional
            lingam's name for `X`.

        Returns
        -------
        self
        """
        fit = self._learn(self._read(one_of(X, X_list), individual, time))
        return self._adopt(fit, (individual, time))

    def edges(self) -> pd.DataFrame:
        """List every individual's edges.

        Returns
        -------
        DataFrame
            ``individual``, ``cause``, ``effect``, ``strength``, ``std_error`` (given the
            graph), ``lag`` (0 within a row) and ``undecided`` (the data cannot tell the
            direction).
        """
        return self._fitted.edges()

    def consensus(self, threshold: float = 0.5) -> Graph:
        """Let the individuals vote on each edge.

        Parameters
        ----------
        threshold : float, default=0.5
            An edge needs more than this share of the individuals; at 1, all of them.

        Returns
        -------
        Graph
            Strengths are medians over the individuals that have the edge. If the vote forms
            a cycle, its weakest edge is dropped with a warning.
        """
        return self._fitted.consensus(threshold)

    def summary(self) -> Summary:
        """Say what was found, and what to be careful about.

        Returns
        -------
        Summary
            A report to print or display.
        """
        return summarise(self._fitted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, the results and the data to one file, which `load` opens.

        Parameters
        ----------
        path : str or path
            By convention it ends in ``.icsl``. A file already there is replaced, once the new
            one is complete.
        """
        fit = self._fitted
        self._check_settings()
        save_model(path, self.get_params(deep=False) | {"key_columns": self._key_columns}, fit)

    def __getitem__(self, individual: Hashable) -> Graph:
        """The graph of the individual with this label."""
        return self._fitted.graph(self._fitted.position(individual))

    # Labels need not be 0, 1, ..., so Python must not iterate by calling __getitem__.
    __iter__ = None

    def _adopt(self, fit: Fit, key_columns: tuple[Any, Any], warn: bool = True) -> ICSL:
        estimate, consensus = fit.estimate, fit.consensus(warn=warn, stacklevel=4)
        self._fit = fit
        self._key_columns = key_columns
        self.adjacency_matrices_ = list(estimate.adjacency.copy())
        self.causal_orders_ = estimate.orders.tolist()
        self.adjacency_matrix_ = consensus.adjacency_matrix_
        self.causal_order_ = consensus.causal_order_
        self.edge_frequency_ = consensus.edge_frequency_
        self.lagged_matrices_ = estimate.lagged.copy()
        self.feature_names_in_ = fit.names
        self.n_features_in_ = len(fit.names)
        self.individuals_ = list(fit.population.individuals)
        self.aligned_ = estimate.aligned
        self.method_ = estimate.method
        self.environment_ = estimate.environment
        self.noise_variances_ = estimate.noise_variances
        return self


def icsl(
    data: Any,
    c_indx: Any = None,
    *cdnod_arguments: Any,
    node_names: Sequence[str] | None = None,
    background_knowledge: Any = None,
    individual: Hashable | None = None,
    time: Hashable | None = None,
    **settings: Any,
) -> Any:
    """Learn the graphs with a call shaped like causal-learn's ``cdnod``.

    Parameters
    ----------
    data : array or DataFrame of shape (rows, p), or anything that `ICSL.fit` takes
    c_indx : array of shape (rows, 1) or (rows,), optional
        Whose row it is, for a stacked table. Unlike in ``cdnod``, it does not become a node.
    *cdnod_arguments
        ``alpha``, ``indep_test`` and the rest, by position or by name. ``show_progress`` and
        ``mvcdnod`` are honoured; those that tune independence tests are ignored with a warning.
    node_names : sequence of str, optional
        By default the columns' names, or ``X1``, ``X2``, ... as in causal-learn.
    background_knowledge : BackgroundKnowledge or Knowledge, optional
    individual, time : str, optional
        As for `ICSL.fit`.
    **settings
        Passed to `ICSL`.

    Returns
    -------
    causallearn.graph.GraphClass.CausalGraph
        ``G`` is the consensus, ``individual_graphs`` a dict of ``GeneralGraph`` by individual,
        and ``model`` the fitted `ICSL`.
    """
    if background_knowledge is not None:
        settings["background_knowledge"] = background_knowledge
    model = ICSL(**cdnod.translate_arguments(cdnod_arguments, settings, list(ICSL().get_params())))
    if c_indx is not None:
        data = cdnod.split_by_context(data, c_indx)
    population = model._read(data, individual, time)
    fit = model._learn(cdnod.with_node_names(population, node_names, c_indx is not None))
    result = cdnod.causal_graph(fit)
    result.model = model._adopt(fit, (individual, time))
    return result


def load(path: str | os.PathLike[str]) -> ICSL:
    """Open a model written by `ICSL.save` or ``icsl fit``. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    ICSL
        The fitted model, with its settings, labels and data.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a saved model, or comes from a newer release.
    """
    settings, fit = load_model(path)
    key_columns = settings.pop("key_columns")
    return ICSL(**settings)._adopt(fit, key_columns, warn=False)
