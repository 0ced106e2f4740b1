"""The estimator's methods that question a fit."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from ._fitting import FittingMixin
from .data.population import Population
from .errors import ICSLError
from .inference.bootstrap import bootstrap
from .inference.bootstrap_results import BootstrapResults
from .inference.comparison import compare_groups
from .inference.diagnostics import diagnose
from .inference.effects import error_independence_p_values, total_effect
from .inference.findings import Diagnosis
from .inference.subgroups import Subgroups, find_subgroups


class QuestionsMixin(FittingMixin):
    def bootstrap(
        self,
        X: Any = None,
        n_sampling: int = 100,
        *,
        block_length: int | None = None,
        individual: Hashable | None = None,
        time: Hashable | None = None,
        X_list: Any = None,
        _on_draw: Callable[[int, int], object] | None = None,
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
        individual, time : str, optional
            As for `fit`.
        X_list : optional
            lingam's name for `X`.

        Returns
        -------
        BootstrapResults
            A list of ``lingam.BootstrapResult``, one per individual, with ``edges()`` for
            probabilities and intervals.
        """
        X = one_of(X, X_list)
        if isinstance(X, Integral):
            raise ICSLError(f"The first argument is the data. Write bootstrap(n_sampling={X}).")
        _check_count("n_sampling", n_sampling)
        if block_length is not None:
            _check_count("block_length", block_length)
        rng = self._generator()
        fit = self._fitted if X is None else self._learn(self._read_again(X, individual, time))
        return bootstrap(
            fit,
            int(n_sampling),
            rng,
            block_length=block_length,
            n_jobs=self.n_jobs,
            progress=self.progress and _on_draw is None,
            on_draw=_on_draw,
        )

    def diagnose(self) -> Diagnosis:
        """Check the model's assumptions against the data.

        Returns
        -------
        Diagnosis
            A report to print or display, with ``findings`` and the ``tables`` behind them.
        """
        return diagnose(self._fitted)

    def subgroups(self) -> Subgroups:
        """Group the individuals by their same-row edges, and choose the number of groups.

        Returns
        -------
        Subgroups
            ``labels``, ``n_groups``, and each group's consensus in ``graphs``.
        """
        return find_subgroups(self._fitted)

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
        _check_count("n_permutations", n_permutations)
        return compare_groups(
            self._fitted,
            labels,
            self._generator(),
            n_permutations=n_permutations,
            n_jobs=self._threads,
            progress=self.progress,
        )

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
            One effect per individual; exactly 0 where no path leads.
        """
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
        return error_independence_p_values(self._fitted, self._given(X, X_list))

    def _given(self, X: Any, X_list: Any) -> Population | None:
        X = one_of(X, X_list)
        return None if X is None else self._read_again(X)

    def _generator(self) -> np.random.Generator:
        self._check_settings()
        # A copy, so that a RandomState gives the same result at every call.
        source = check_random_state(deepcopy(self.random_state))
        return np.random.default_rng(source.randint(2**31 - 1, size=4))


def one_of(X: Any, X_list: Any) -> Any:
    if X is not None and X_list is not None:
        raise ICSLError("X_list is another name for X. Pass only one of them.")
    return X_list if X is None else X


def _check_count(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ICSLError(f"{name} must be a whole number from 1; got {value!r}.")
