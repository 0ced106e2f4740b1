"""The estimator. It documents the public calls, and leaves the work to the layers below."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import fields
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .core.methods import METHODS
from .data.population import Population
from .data.row_times import given_rows
from .errors import ICSLError
from .fitting import KeyColumns, Settings, declared_interventions, read, read_further_rows, solve
from .inference.lookup import (
    COMMON_ENOUGH,
    one_each,
    require_confounds,
    require_several,
    variable_position,
)
from .results.fit import Fit
from .results.graph import Graph
from .shared_name import also_a_setting

# What a fit does not need is imported by the call that does.
if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .inference.bootstrap_results import BootstrapResults
    from .inference.findings import Diagnosis
    from .inference.subgroups import Subgroups
    from .results.summary import Summary


class ICSL(BaseEstimator):
    """Learn one causal graph per individual from a population's data, or one from one table.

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
    lags : int or "auto", default=0
        How many earlier rows of the same individual may act as causes. ``"auto"`` takes as many
        as the data show a use for, up to 8.
    missing : {"raise", "drop", "use"}, default="raise"
        Whether a missing value is an error, has its row left out, or leaves the rest of its row
        in use. "use" assumes that values are missing at random, given those that were seen.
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
    artefacts : {"auto", "drop", "keep"}, default="auto"
        Whether spikes and artefact rows are left out. ``"auto"`` leaves them out in the search,
        and keeps the paper's methods as published. ``model.artefacts()`` lists them.
    detrend : "auto" or bool, default="auto"
        Whether drift is removed. ``"auto"`` removes it, in the search, where there is some.
    constant : {"raise", "skip"}, default="raise"
        Whether a column that is constant, empty or a copy in one individual is an error, or is
        left out for that individual alone.
    skew : {"auto", "positive", "negative"}, default="auto"
        Which way the drives are skewed, if known. Neural input is positive.
    feedback : bool, default=False
        Whether graphs may have loops.
    seasons : "auto", False, a period or a list of periods, default="auto"
        Which cycles are taken out, each with every individual's own phase. ``"auto"`` finds them,
        in the search. A period is a number of rows or, with time stamps, a duration such as
        ``"7D"`` or ``"1 year"``.
    regimes : "auto" or False, default="auto"
        Whether a mechanism may change within a recording. ``model.changes()`` lists the strengths
        that do, and steps in a mean are taken out.
    curves : "auto" or False, default="auto"
        Whether an edge may bend where the data show it.

    Attributes
    ----------
    adjacency_matrices_ : list of m ndarrays of shape (p, p)
        Each individual's graph, acyclic unless ``feedback=True``.
    causal_orders_ : list of m lists of int
        Each individual's column indices, causes first.
    adjacency_matrix_ : ndarray of shape (p, p)
        The consensus: edges in more than half the individuals, at their median strength.
        With one table, its graph.
    causal_order_ : list of int
        An order that fits the consensus.
    edge_frequency_ : ndarray of shape (p, p)
        The share of individuals with each edge.
    lags_ : int
        The number of lags that were fitted.
    lagged_matrices_ : ndarray of shape (m, lags_, p, p)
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
    score_ : float or None
        The score of the returned graphs: -2 log likelihood plus prices, on standardised data.
    converged_ : bool or None
        Whether the method stopped because nothing improved.
    effective_rows_ : ndarray of shape (m,), or None
        How many independent rows would tell as much as each individual's own.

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
        lags: int | str = 0,
        missing: str = "raise",
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        sparsity: float = 1.0,
        progress: bool = True,
        apply_prior_knowledge_softly: bool = False,
        artefacts: str = "auto",
        detrend: bool | str = "auto",
        constant: str = "raise",
        skew: str = "auto",
        feedback: bool = False,
        seasons: Any = "auto",
        regimes: bool | str = "auto",
        curves: bool | str = "auto",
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
        self.artefacts = artefacts
        self.detrend = detrend
        self.constant = constant
        self.skew = skew
        self.feedback = feedback
        self.seasons = seasons
        self.regimes = regimes
        self.curves = curves

    def fit(
        self,
        X: Any = None,
        y: None = None,
        *,
        individual: Hashable | None = None,
        time: Hashable | list[Hashable] | None = None,
        runs: Hashable | None = None,
        confounds: Any = None,
        interventions: Mapping[Hashable, Any] | None = None,
        categorical: Sequence[Hashable] | None = None,
        X_list: Any = None,
    ) -> ICSL:
        """Learn the graphs.

        Parameters
        ----------
        X : table; list, tuple or dict of tables; 3-D array; or long DataFrame
            One (rows, variables) array or DataFrame per individual. A table by itself is one
            individual, called 0; if a column of it looks like an id, an error or a warning names
            that column. `X` is never modified.
        y : None
            Ignored; present for scikit-learn.
        individual : str, optional
            The column of a long DataFrame that says whose row it is.
        time : str or list of str, optional
            The column by which rows are ordered and matched between individuals. With several,
            such as ``["day", "beep"]``, no lag crosses from one day to the next.
        runs : str, optional
            The column or index level of scanner runs or visits. Each run has its own offset,
            and no lag crosses its border. An individual may also be a list of runs.
        confounds : list of str, or tables given like `X`, optional
            Columns that are adjusted for, and are not nodes.
        interventions : dict, optional
            The variables acted on in each individual, when the individuals are experimental
            conditions. ``{}`` says only that the conditions share one scale.
        categorical : list of str, optional
            Variables or confounds whose values are labels without an order, such as a place. A
            pandas ``category`` column of text needs no mention.
        X_list : optional
            lingam's name for `X`.

        Returns
        -------
        self

        Notes
        -----
        Absent rows in an even series are gaps. With ``lags`` and ``missing="raise"``, a few gaps
        are an error, since they may be an oversight. Many gaps (over 40% of the steps), or gaps in
        working days or labels, get a warning. Runs with names, such as "pre" and "post", keep the
        order in which they first appear.

        A counter among the columns whose name does not say that it is time stays a variable, with a
        warning, since it could be a dose. A confound that has no value at all in an individual is
        ignored there, with a warning, and any other hole in a confound is a missing value.

        The order of a category's levels is that of the pandas ``category``, or else alphabetical,
        and changes no edge. An empty label is a missing value. Labels that differ only in case or
        spaces stay apart, with a warning.
        """
        settings = self._settings
        population = read(
            _one_of(X, X_list),
            settings,
            individual=individual,
            time=time,
            runs=runs,
            confounds=confounds,
            interventions=interventions,
            categorical=categorical,
        )
        key_columns = KeyColumns.named_in(individual, time, runs, confounds, categorical)
        return self._adopt(solve(population, settings), key_columns)

    # What was found. The votes are counted on first use.

    @cached_property
    def adjacency_matrix_(self) -> np.ndarray:
        return self._fitted.consensus(warn=False).adjacency_matrix_

    @cached_property
    def causal_order_(self) -> list[int]:
        return self._fitted.consensus(warn=False).causal_order_

    @cached_property
    def edge_frequency_(self) -> np.ndarray:
        return self._fitted.edge_frequency.copy()

    def __getitem__(self, individual: Hashable) -> Graph:
        """The graph of the individual with this label."""
        return self._fitted.graph(self._fitted.position(individual))

    # Labels need not be 0, 1, ..., so Python must not iterate by calling __getitem__.
    __iter__ = None

    def edges(self) -> pd.DataFrame:
        """List every individual's edges.

        Returns
        -------
        DataFrame
            ``individual``, ``cause``, ``effect``, ``strength``, ``std_error`` (given the
            graph), ``lag`` (0 within a row), ``undecided`` (the data cannot tell the
            direction), ``level`` (whom it is common to: the ``"population"``, the holder's
            ``"subgroup"`` as in `subgroups`, or neither: ``"individual"``), ``doubt`` (why it is
            undecided), ``shape`` (``"linear"``, ``"curved"``, ``"levels"`` or ``"changing"``) and
            ``witnesses`` (those that back the direction; see `evidence`). The strength of a curve
            is the slope of its best straight line; `Graph.curve` gives all of it.
        """
        return self._fitted.edges()

    def evidence(self, individual: Hashable | None = None) -> pd.DataFrame:
        """List what each witness says on the direction of each same-row edge.

        An edge that a group shares is judged once, on all its holders' rows.

        Parameters
        ----------
        individual : hashable, optional
            List only the edges that this individual has.

        Returns
        -------
        DataFrame
            ``cause``, ``effect``, ``level``, ``holders`` (how many were judged together),
            ``witness``, ``evidence`` (like a z statistic, and positive for this direction) and
            ``verdict``: ``"decides"`` (it backs a decided edge, and its assumptions pass their
            check), ``"for"``, ``"unclear"`` or ``"against"``. A witness that has nothing to go
            on has no row.
        """
        fit = self._fitted
        return fit.evidence(None if individual is None else fit.position(individual))

    def consensus(self, threshold: float = 0.5, lag: int = 0) -> Graph:
        """Let the individuals vote on each edge.

        Parameters
        ----------
        threshold : float, default=0.5
            An edge needs more than this share of the individuals; at 1, all of them.
        lag : int, default=0
            Vote on the edges from this many rows earlier.

        Returns
        -------
        Graph
            Strengths are medians over the individuals that have the edge. Without `feedback`,
            a vote that forms a cycle has its weakest direction turned round and marked
            undecided; if that direction was decided, with a warning.
        """
        return self._fitted.consensus(threshold, lag=lag)

    @also_a_setting
    def artefacts(self) -> pd.DataFrame:
        """List the rows that were left out as spikes or artefacts.

        Returns
        -------
        DataFrame
            One line for each such row: whose it is, where, and why it was left out.
        """
        return self._fitted.artefacts()

    def shifts(self, reference: Any = None) -> pd.DataFrame:
        """List the mechanisms that differ in an experimental condition.

        Parameters
        ----------
        reference : label or list of labels, optional
            The conditions that the others are compared with. By default they are those without
            targets, if some have them; otherwise the first of two, or all of more.

        Returns
        -------
        DataFrame
            Which ``variable``'s mechanism differs in which ``individual``, and how (``change``),
            with the largest ``standardised`` size first. ``p_value`` is corrected for testing
            all mechanisms. The change ``"activity"`` says that an intervention sets what its
            target does, and has no ``size`` in the data's units.

        Notes
        -----
        The score proposes the shifts, and each is then tested. The correction is Bonferroni's, in
        which the declared targets share half of the level. Among several references, one that
        clearly departs from the rest is listed too. A target that did not respond is not listed.
        """
        return self._fitted.shifts(reference)

    def changes(self) -> pd.DataFrame:
        """List the strengths that change within a recording.

        The matrices, `edges` and whatever predicts or simulates hold the last strength of each.

        Returns
        -------
        DataFrame
            ``individual``, ``time`` (the stamp of the first row with the new strength, or else
            its number), ``effect``, ``cause``, the strength ``before`` and ``after``, and the
            edge's ``lag``. It is empty if every strength is steady.
        """
        return self._fitted.changes()

    def summary(self) -> Summary:
        """Say what was found, and what to be careful about.

        Returns
        -------
        Summary
            A report to print or display.
        """
        from .results.summary import summarise

        return summarise(self._fitted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, the results and the data to one file, which `load` opens.

        Parameters
        ----------
        path : str or path
            By convention it ends in ``.icsl``. A file already there is replaced, once the new
            one is complete.
        """
        from .results.storage import save_model

        fit = self._fitted
        save_model(path, vars(self._settings) | {"key_columns": self._key_columns}, fit)

    # Questions

    def bootstrap(
        self,
        X: Any = None,
        n_sampling: int = 100,
        *,
        block_length: int | None = None,
        individual: Hashable | None = None,
        time: Hashable | list[Hashable] | None = None,
        runs: Hashable | None = None,
        confounds: Any = None,
        interventions: Mapping[Hashable, Any] | None = None,
        categorical: Sequence[Hashable] | None = None,
        X_list: Any = None,
    ) -> BootstrapResults:
        """Refit on resampled rows, to see how firm each edge is. The model is left as it is.

        Aligned individuals share their resampled rows. The draws run through joblib, on
        ``n_jobs`` workers or on the backend of an enclosing ``joblib.parallel_config``.

        Parameters
        ----------
        X : as for `fit`, optional
            By default, the fitted data. With `X`, the model need not be fitted.
        n_sampling : int, default=100
            The number of draws.
        block_length : int, optional
            How many consecutive rows are resampled together. By default it follows the
            residuals' autocorrelation, and is 1 if they have none.
        individual, time, runs, confounds, interventions, categorical : optional
            As for `fit`.
        X_list : optional
            lingam's name for `X`.

        Returns
        -------
        BootstrapResults
            A list of ``lingam.BootstrapResult``, one per individual, with ``edges()`` for
            probabilities and intervals, and ``population_edges()`` for the consensus. With
            one table, the list also answers the calls of its only result, as ``DirectLiNGAM``'s.

        Notes
        -----
        A row keeps its own lags. Blocks are circular, and at most a fifth of the rows long. Draws
        use 1.25 times the fit's ``sparsity``, since repeated rows exaggerate chance correlations.
        They look for curves and changes of strength only if the fit found some. A column that is
        constant in a resample fails that draw, unless ``constant="skip"``.

        ``population_edges()`` draws the voters with replacement. Nobody is refitted twice, since a
        duplicate would pass for a shared environment, so who lent evidence to whom is not
        resampled. joblib's ``multiprocessing`` backend reports no progress until the end.
        """
        from .inference.bootstrap import bootstrap

        X = _one_of(X, X_list)
        if isinstance(X, Integral):
            raise ICSLError(f"The first argument is the data. Write bootstrap(n_sampling={X}).")
        _check_count("n_sampling", n_sampling)
        if block_length is not None:
            _check_count("block_length", block_length)
        settings = self._settings
        if X is None:
            fit = self._fitted
        else:
            population = self._read_again(
                X,
                individual=individual,
                time=time,
                runs=runs,
                confounds=confounds,
                interventions=interventions,
                categorical=categorical,
            )
            if self.__sklearn_is_fitted__():
                require_confounds(self._fit.population, population)
            fit = solve(population, settings)
        return bootstrap(
            fit,
            int(n_sampling),
            settings.generator(),
            block_length=block_length,
            n_jobs=self.n_jobs,
            skip_constant=self.constant == "skip" and METHODS[self.method].fits_departures,
            progress=self.progress,
        )

    def diagnose(self) -> Diagnosis:
        """Check the model's assumptions against the data.

        Returns
        -------
        Diagnosis
            A report to print or display, with ``findings`` and the ``tables`` behind them.
        """
        from .inference.diagnostics import diagnose

        return diagnose(self._fitted)

    def strengths(
        self, *, standardised: bool = False, threshold: float = COMMON_ENOUGH
    ) -> pd.DataFrame:
        """Estimate every common edge in everyone, so that "not detected" is not zero.

        Each value comes from that individual's rows, and is not drawn towards the others'. A
        pair whose direction is undecided is estimated both ways.

        Parameters
        ----------
        standardised : bool, default=False
            Give standard deviations of the effect per one of the cause, not the data's units.
        threshold : float, default=0.1
            An edge is common if more than this share of the individuals have it.

        Returns
        -------
        DataFrame
            A row per individual, and a column per ``(cause, effect, lag)``. NaN where a column
            was skipped, or the individual has too few rows for so many causes.

        Notes
        -----
        An undecided pair is adjusted for known causes and common neighbours only, so another fit
        that turns the arrow round gives the same columns. The wrong way round also reflects changes
        further upstream.
        """
        from .inference.strengths import strengths_table

        return strengths_table(self._fitted, threshold, standardised)

    def population_effects(self) -> pd.DataFrame:
        """Estimate each effect's mean in the population, by a multilevel regression.

        It covers every lagged pair, however weak, and every same-row edge of the population,
        of a subgroup, or of more than a tenth of the individuals.

        Returns
        -------
        DataFrame
            ``cause``, ``effect``, ``lag``; the ``mean`` strength in the data's units, with its
            95% interval from ``low`` to ``high`` and a ``p_value`` that is corrected for testing
            all pairs; the ``spread`` (standard deviation) between individuals; the share who have
            the effect, ``prevalence``, from ``prevalence_low`` to ``prevalence_high``; and whether
            the direction is ``undecided``. An edge that no slope describes has only a prevalence,
            and one that fewer than two individuals can show is NaN throughout.
        """
        from .inference.population_effects import population_effects

        require_several(self._fitted.population, "population_effects()")
        return population_effects(self._fitted)

    def associate(
        self,
        values: Any,
        adjust: Any = None,
        *,
        standardised: bool = False,
        threshold: float = COMMON_ENOUGH,
        n_permutations: int = 9999,
    ) -> pd.DataFrame:
        """Test which edges' `strengths` go with a score, such as a symptom scale, or a label.

        Parameters
        ----------
        values : dict, Series or sequence
            A number or a label for each individual, by label or in the order of
            ``individuals_``. Whoever has none is left out, with a warning.
        adjust : as `values`, or a DataFrame or dict of such columns, optional
            Covariates, such as age, site or head motion.
        standardised, threshold
            As for `strengths`.
        n_permutations : int, default=9999

        Returns
        -------
        DataFrame
            Every common edge, clearest first: ``cause``, ``effect``, ``lag``, ``slope`` (strength
            per unit of the score), ``individuals`` (how many took part), ``p_uncorrected``,
            ``p_value`` (corrected for testing all edges) and ``undecided``. With labels, ``slope``
            is how far the strength in ``group`` lies above the others'.
        """
        from .inference.association import associate

        require_several(self._fitted.population, "associate()")
        _check_count("n_permutations", n_permutations)
        return associate(
            self._fitted,
            values,
            adjust,
            self._settings.generator(),
            threshold=threshold,
            standardised=standardised,
            n_permutations=n_permutations,
        )

    def subgroups(self, n_groups: int | None = None, on: str = "edges") -> Subgroups:
        """Group the individuals who resemble each other.

        With no arguments, these are the subgroups that ``edges()["level"]`` speaks of.

        Parameters
        ----------
        n_groups : int, optional
            By default the data decide. They may give one group, or one for each individual.
        on : {"edges", "strengths"}, default="edges"
            Compare which edges they have, or their standardised `strengths`.

        Returns
        -------
        Subgroups
            ``labels``, ``n_groups``, each group's consensus in ``graphs``, the ``similarity`` of
            every two individuals, and the groups' ``stability``.

        Notes
        -----
        The similarity of two individuals is 2 a·b / (a·a + b·b), which is 1 for the same edges or
        strengths. Undecided directions and skipped columns play no part in it. The stability is NaN
        for one group, or one each.
        """
        from .inference.subgroups import find_subgroups

        require_several(self._fitted.population, "subgroups()")
        if n_groups is not None:
            _check_count("n_groups", n_groups)
        return find_subgroups(self._fitted, n_groups, on, self._settings.generator())

    def compare_groups(self, labels: Any, *, n_permutations: int = 9999) -> pd.DataFrame:
        """Test which edges one known group, such as the patients, has more often than another.

        The graphs are refitted without shared structure, so that each individual counts once.

        Parameters
        ----------
        labels : dict, Series or sequence
            Each individual's group, by label or in the order of ``individuals_``. Labels
            derived from these graphs, as by `subgroups`, make the p-values meaningless.
        n_permutations : int, default=9999

        Returns
        -------
        DataFrame
            Every edge that anyone has, clearest difference first: ``cause``, ``effect``,
            ``lag``, each group's ``frequency_<group>``,
            ``p_uncorrected``, ``p_value`` (corrected for testing all edges) and ``differs``
            (``p_value`` at most 0.05).
        """
        from .inference.comparison import compare_groups

        require_several(self._fitted.population, "compare_groups()")
        _check_count("n_permutations", n_permutations)
        return compare_groups(
            self._fitted,
            labels,
            self._settings.generator(),
            n_permutations=n_permutations,
            n_jobs=self._settings.threads,
            progress=self.progress,
        )

    def score(self, X: Any, y: None = None, *, confounds: Any = None) -> float:
        """Measure how well the graphs explain further rows of the same individuals.

        Every complete row counts whatever ``lags`` is, so scores can choose between settings.

        Parameters
        ----------
        X : as for `fit`
            The columns named in `fit` are looked for again. With labels, some of the
            individuals are enough.
        y : None
            Ignored; present for scikit-learn.
        confounds : optional
            As for `fit`; needed if they were given there as tables.

        Returns
        -------
        float
            The mean Gaussian log-likelihood per row, in the data's units; a category adds the log
            of its level's probability. Higher is better.

        Notes
        -----
        Lags that a row lacks, and its holes under ``missing="use"``, are integrated out. Loops
        enter by their Jacobian, and hidden factors by the residuals' covariance. Each individual is
        scored alone, so the shared environment counts as noise.

        The new rows are cleaned as in `fit`, with the phases of seasons fitted anew. They keep the
        fitted means unless there are runs, confounds or trends. Skipped columns and individuals are
        not scored, and a level that the fit never saw is an error.
        """
        from .inference.likelihood import mean_log_likelihood

        fit, columns = self._fitted, self._key_columns.found_in(X)
        if confounds is not None:
            columns["confounds"] = confounds
        columns["categorical"] = self._key_columns.categories(fit.population)
        return mean_log_likelihood(fit, read_further_rows(X, self._settings, **columns))

    def graphs_for(
        self,
        X: Any,
        *,
        individual: Hashable | None = None,
        time: Hashable | list[Hashable] | None = None,
        runs: Hashable | None = None,
        confounds: Any = None,
        interventions: Mapping[Hashable, Any] | None = None,
        categorical: Sequence[Hashable] | None = None,
    ) -> dict[Hashable, Graph]:
        """Learn graphs for new individuals, borrowing from the fitted ones.

        The model is left as it is. This takes about as long as the fit.

        Parameters
        ----------
        X : as for `fit`
            The same variables, from one individual or more.
        individual, time, runs, confounds, interventions, categorical : optional
            As for `fit`. The columns named there are looked for again.

        Returns
        -------
        dict of Graph
            By the new individuals' labels.
        """
        from .inference.newcomers import graphs_for

        fit, settings = self._fitted, self._settings
        if interventions is None and fit.population.targets is not None:
            interventions = {}
        data = self._read_again(
            X,
            individual=individual,
            time=time,
            runs=runs,
            confounds=confounds,
            interventions=interventions,
            categorical=categorical,
            new_rows=True,
        )
        return graphs_for(fit, data, n_jobs=settings.threads, progress=settings.progress)

    def estimate_total_effect(
        self, X: Any = None, from_index: Any = None, to_index: Any = None, *, X_list: Any = None
    ) -> list[float]:
        """Sum the effect of one variable on another over all same-row paths.

        Parameters
        ----------
        X : as for `fit`, optional
            By default, the fitted data. On other data the graphs are kept, and their
            strengths are estimated again by least squares.
        from_index, to_index : int or str
            The cause and the effect, by position or name.
        X_list : optional
            lingam's name for `X`.

        Returns
        -------
        list of float
            One effect per individual; exactly 0 where no path leads. Through a curve, it is the
            slope of the response, averaged over the individual's rows. A warning says when no
            one number can describe it; `Graph.simulate` then can.
        """
        from .inference.effects import total_effect

        if from_index is None or to_index is None:
            raise ICSLError("Name both variables: estimate_total_effect(from_index=, to_index=).")
        return total_effect(self._fitted, self._given(X, X_list), from_index, to_index)

    def estimate_total_effect2(self, from_index: Any, to_index: Any) -> list[float]:
        """lingam's name for `estimate_total_effect` on the fitted data.

        Parameters
        ----------
        from_index, to_index : int or str
            The cause and the effect, by position or name.

        Returns
        -------
        list of float
            One effect per individual.
        """
        return self.estimate_total_effect(None, from_index, to_index)

    def get_error_independence_p_values(self, X: Any = None, *, X_list: Any = None) -> np.ndarray:
        """Test each pair of residuals for independence, with lingam's HSIC test.

        Parameters
        ----------
        X : as for `fit`, optional
            By default, the fitted data.
        X_list : optional
            lingam's name for `X`.

        Returns
        -------
        ndarray of shape (m, p, p)
            Uncorrected p-values, with zeros on the diagonal.
        """
        from .inference.effects import error_independence_p_values

        return error_independence_p_values(self._fitted, self._given(X, X_list))

    # Pictures

    def plot(
        self,
        ax: Axes | None = None,
        *,
        threshold: float = 0.5,
        compare: Any = None,
        own_layout: bool = False,
        lag: int = 0,
        around: Hashable | None = None,
    ) -> Axes:
        """Draw the consensus, or one table's graph. An individual's is ``model[name].plot()``.

        A graph of more than 50 variables is drawn as by `plot_matrix`, unless `own_layout` or
        `around` asks for arrows.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        threshold : float, default=0.5
            An edge needs more than this share of the individuals.
        compare : Graph, DataFrame, matrix [effect, cause] or networkx.DiGraph, optional
            A truth or another graph, to mark matching, missing, extra and reversed edges.
        own_layout : bool, default=False
            Arrange the variables for this picture alone, not for the whole population.
        lag : int, default=0
            Draw the edges from this many rows earlier.
        around : str or int, optional
            Draw only this variable, its causes and its effects.

        Returns
        -------
        matplotlib Axes
        """
        graph = self._fitted.overview(threshold, lag, warn=True)
        return graph.plot(ax, compare=compare, own_layout=own_layout, around=around)

    def plot_matrix(
        self,
        ax: Axes | None = None,
        *,
        networks: Any = None,
        colour: str = "strength",
        threshold: float = 0.5,
        compare: Any = None,
        lag: int = 0,
    ) -> Axes:
        """Draw the consensus as a matrix, with a row for each effect and a column for each cause.

        Parameters
        ----------
        networks : sequence, dict or Series, optional
            Each variable's network, by which the matrix is ordered and divided.
        colour : {"strength", "level", "doubt"}, default="strength"
        ax, threshold, compare, lag
            As for `plot`.

        Returns
        -------
        matplotlib Axes
        """
        graph = self._fitted.overview(threshold, lag, warn=True)
        return graph.plot_matrix(ax, networks=networks, colour=colour, compare=compare)

    def plot_population(self, ax: Axes | None = None, *, groups: Any = None, lag: int = 0) -> Axes:
        """Draw who has which edge: a heat map of up to 60 edges, ordered by subgroup.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        groups : sequence, dict or Series, optional
            Each individual's group, such as patient or control, in place of `subgroups`.
        lag : int, default=0
            Draw the edges from this many rows earlier.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.plots import plot_population

        fit = self._fitted
        require_several(fit.population, "plot_population()")
        labels = self._subgroup_names() if groups is None else groups
        return plot_population(fit, ax, one_each(fit.population.individuals, labels, "groups"), lag)

    def plot_effects(self, ax: Axes | None = None, *, lag: int | None = None) -> Axes:
        """Draw the 30 clearest of `population_effects` as a forest plot, standardised.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        lag : int, optional
            Draw only the effects from this many rows earlier.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.plots import plot_effects

        fit, effects = self._fitted, self.population_effects()
        return plot_effects(
            fit, ax, effects if lag is None else effects[effects.lag == fit._checked(lag)]
        )

    def plot_environment(self, ax: Axes | None = None) -> Axes:
        """Draw the shared environment over time, one trace per variable.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.plots import plot_environment

        require_several(self._fitted.population, "plot_environment()")
        return plot_environment(self._fitted, ax)

    def plot_edge(
        self,
        cause: Hashable,
        effect: Hashable,
        ax: Axes | None = None,
        *,
        bootstrap: Any = None,
        lag: int = 0,
    ) -> Axes:
        """Draw one edge's strength in every individual: with 95% intervals, or over time.

        It is drawn over time if `changes` lists it, unless a `bootstrap` is given.

        An edge that is curved, or joins a category, is drawn as its `Graph.curve` over the data.

        Parameters
        ----------
        cause, effect : str or int
            Variables, by name or column position.
        ax : matplotlib Axes, optional
        bootstrap : result of `bootstrap`, optional
            Take the intervals from it instead of from the standard errors. A curved edge is then
            drawn as the slopes of its best lines.
        lag : int, default=0
            How many rows earlier the cause acts.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.plots import plot_edge

        return plot_edge(self._fitted, ax, self._edge(cause, effect), bootstrap, lag)

    def plot_residuals(
        self,
        cause: Hashable,
        effect: Hashable,
        ax: Axes | None = None,
        *,
        individual: Hashable | None = None,
        lag: int = 0,
    ) -> Axes:
        """Draw the partial residuals behind an edge.

        They are the effect, less what its other causes and the shared environment explain,
        against the cause. A curved edge, or one that joins a category, gets its curve and band.

        Parameters
        ----------
        cause, effect, ax, lag
            As for `plot_edge`.
        individual : hashable, optional
            By default everyone who has the edge is pooled, in standard deviations.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.plots import plot_residuals

        return plot_residuals(self._fitted, ax, self._edge(cause, effect), individual, lag)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        # A property, like scikit-learn's own, which is absent under display="text".
        diagram = super()._repr_html_
        return self._summary_html if "_fit" in vars(self) else diagram

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):
            bundle["text/html"] = self._repr_html_()
        return bundle

    def _summary_html(self) -> str:
        from .drawing.cards import edge_rows, summary_html

        summary, graph = self.summary(), self._fitted.overview()
        return summary_html(summary._title, summary._statements, edge_rows(graph), graph)

    # scikit-learn's protocol, and the private steps

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters as they were given.

        Parameters
        ----------
        deep : bool, default=True
            As in scikit-learn.

        Returns
        -------
        dict
        """
        return super().get_params(deep) | {"artefacts": vars(self)["artefacts"]}

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    @property
    def _settings(self) -> Settings:
        return Settings(**{field.name: vars(self)[field.name] for field in fields(Settings)})

    @property
    def _fitted(self) -> Fit:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This ICSL has no graphs yet. Call fit(X) first.")
        return self._fit

    def _adopt(self, fit: Fit, key_columns: Sequence[Any], warn: bool = True) -> ICSL:
        if warn:
            fit.warn_of_majority(stacklevel=4)
        for voted in ("adjacency_matrix_", "causal_order_", "edge_frequency_"):
            self.__dict__.pop(voted, None)
        self._fit, estimate = fit, fit.estimate
        self._key_columns = KeyColumns(*key_columns)
        self.adjacency_matrices_ = list(estimate.adjacency.copy())
        self.causal_orders_ = estimate.orders.tolist()
        self.lags_ = fit.options.lags
        self.lagged_matrices_ = estimate.lagged.copy()
        self.feature_names_in_ = fit.names
        self.n_features_in_ = len(fit.names)
        self.individuals_ = list(fit.population.individuals)
        self.aligned_ = estimate.aligned
        self.method_ = estimate.method
        self.environment_ = estimate.environment
        if estimate.environment is not None:
            self.environment_ = estimate.environment[given_rows(fit.population)[0]]
        self.noise_variances_ = estimate.noise_variances
        self.score_ = estimate.score
        self.converged_ = estimate.converged
        self.effective_rows_ = copy(estimate.effective_rows)
        return self

    def _read_again(self, X: Any, **description: Any) -> Population:
        """Read `X` as `fit` was told to, where it has those columns and no others are named."""
        remembered = {}
        if self.__sklearn_is_fitted__():
            remembered = self._key_columns.found_in(X)
            remembered["interventions"] = declared_interventions(self._fit.population)
            named = description.get("categorical")
            description["categorical"] = self._key_columns.categories(self._fit.population, named)
        named = {role: value for role, value in description.items() if value is not None}
        return read(X, self._settings, **remembered | named)

    def _given(self, X: Any, X_list: Any) -> Population | None:
        X = _one_of(X, X_list)
        return None if X is None else self._read_again(X)

    def _edge(self, cause: Hashable, effect: Hashable) -> tuple[int, int]:
        names = self._fitted.names
        return variable_position(names, cause), variable_position(names, effect)

    def _subgroup_names(self) -> list[str]:
        return [f"group {label}" for label in self.subgroups().labels]


def _one_of(X: Any, X_list: Any) -> Any:
    if X is not None and X_list is not None:
        raise ICSLError("X_list is another name for X. Pass only one of them.")
    return X_list if X is None else X


def _check_count(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ICSLError(f"{name} must be a whole number from 1; got {value!r}.")
