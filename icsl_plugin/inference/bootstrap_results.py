"""The bootstrap's draws, as lingam's results and as one tidy table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import ICSLError
from ..results.fit import Fit
from .effects import total_effects
from .wording import html_report, html_table


class BootstrapResults(list[Any]):
    """A list of ``lingam.BootstrapResult``, one per individual. Get it from ``bootstrap()``.

    Attributes
    ----------
    individuals : list
        The labels, in the list's order.
    n_failed : int
        The draws that could not be fitted and are left out.
    block_length : int
        How many consecutive rows were resampled together.
    """

    def __init__(
        self,
        fit: Fit,
        strengths: np.ndarray,
        rows: Sequence[np.ndarray],
        n_failed: int,
        block_length: int,
    ) -> None:
        from lingam import BootstrapResult

        super().__init__(
            BootstrapResult(draws[:, 0], total_effects(draws[:, 0]), resampled_indices=own)
            for draws, own in zip(strengths, rows, strict=True)
        )
        self.individuals = list(fit.population.individuals)
        self.n_failed = n_failed
        self.block_length = block_length
        self._strengths = strengths  # (individuals, draws, 1 + lags, effect, cause)
        self._names = fit.names
        estimate = fit.estimate
        self._in_fit = estimate.strengths_by_lag() != 0
        self._undecided = estimate.undecided | estimate.undecided.swapaxes(1, 2)

    def edges(self, *, confidence: float = 0.95) -> pd.DataFrame:
        """List the edges of the fit and of any draw.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.

        Returns
        -------
        DataFrame
            ``individual``, ``cause``, ``effect``; ``probability``, the share of draws with the
            edge; ``direction_probability``, that share among the draws that link the two either
            way; ``strength``, the median where present; ``low`` and ``high``, percentiles in
            which an absent edge counts as zero; ``lag``; and ``undecided``, as in the fit.
        """
        if not 0 < confidence < 1:
            raise ICSLError(f"confidence is a share between 0 and 1; got {confidence!r}.")
        probability = (self._strengths != 0).mean(axis=1)
        who, lag, cause, effect = np.nonzero(((probability > 0) | self._in_fit).swapaxes(2, 3))
        draws = self._strengths[who, :, lag, effect, cause]
        forward = probability[who, lag, effect, cause]
        either = forward + probability[who, lag, cause, effect] * (lag == 0)
        tail = (1 - confidence) / 2
        # Weibull's positions keep the nominal level when the draws are few.
        low, high = np.quantile(draws, [tail, 1 - tail], axis=1, method="weibull")
        return pd.DataFrame(
            {
                "individual": pd.Series(self.individuals).array.take(who),
                "cause": self._names[cause],
                "effect": self._names[effect],
                "probability": forward,
                "direction_probability": forward / np.where(either > 0, either, 1),
                "strength": np.ma.median(np.ma.masked_equal(draws, 0), axis=1).filled(0),
                "low": low,
                "high": high,
                "lag": lag,
                "undecided": self._undecided[who, effect, cause] & (lag == 0),
            }
        )

    def __repr__(self) -> str:
        table = self._likely().to_string(index=False, max_rows=20, float_format="{:.3g}".format)
        return f"{self._title()}\n{table}"

    def _repr_html_(self) -> str:
        return html_report(self._title(), html_table(self._likely()))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would otherwise print this as a plain list

    def _title(self) -> str:
        blocks = f" in blocks of {self.block_length} rows" if self.block_length > 1 else ""
        return (
            f"Bootstrap of {len(self.individuals)} individuals: {self._strengths.shape[1]} draws"
            f"{blocks}, {self.n_failed} failed. Edges in at least half the draws (all: .edges()):"
        )

    def _likely(self) -> pd.DataFrame:
        return self.edges().query("probability >= 0.5")
