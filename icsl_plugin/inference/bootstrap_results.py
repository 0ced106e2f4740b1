"""The bootstrap's draws, as lingam's results and as one tidy table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import ICSLError
from ..results.fit import Fit
from .directions import doubted_pairs
from .effects import total_effects
from .wording import html_report, html_table


class BootstrapResults(list[Any]):
    """A list of ``lingam.BootstrapResult``, one per individual. Get it from ``bootstrap()``.

    With one individual, the list also answers that result's calls, such as ``get_probabilities``.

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
        votes: np.ndarray,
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
        self._votes = votes  # (draws, individuals): how often each was drawn
        self._varies = fit.spreads > 0
        targets = fit.population.targets
        self._free = self._varies if targets is None else self._varies & ~targets
        self._doubted = doubted_pairs(fit) | fit.consensus(warn=False).undecided_
        self._names = fit.names
        estimate = fit.estimate
        self._in_fit = estimate.strengths_by_lag() != 0
        self._undecided = estimate.undecided | estimate.undecided.swapaxes(1, 2)

    def __getattr__(self, name: str) -> Any:
        from lingam import BootstrapResult

        if name.startswith("_") or not hasattr(BootstrapResult, name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if len(self) != 1:
            raise AttributeError(f"Each individual has a result of their own: use [0].{name}")
        return getattr(self[0], name)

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
            which an absent edge counts as zero; ``lag``; ``undecided``, as in the fit; and
            ``pair_probability``, the share of draws that link the two either way. Each draw
            directs the undecided edges at random.
        """
        if not 0 < confidence < 1:
            raise ICSLError(f"confidence is a share between 0 and 1; got {confidence!r}.")
        probability = (self._strengths != 0).mean(axis=1)
        who, lag, cause, effect = np.nonzero(((probability > 0) | self._in_fit).swapaxes(2, 3))
        draws = self._strengths[who, :, lag, effect, cause]
        forward = probability[who, lag, effect, cause]
        reverse = (self._strengths[who, :, 0, cause, effect] != 0) & (lag == 0)[:, None]
        either = ((draws != 0) | reverse).mean(axis=1)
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
                "pair_probability": either,
            }
        )

    def population_edges(self, threshold: float = 0.5) -> pd.DataFrame:
        """Say how firm the consensus is: in each draw, individuals drawn with replacement vote.

        Parameters
        ----------
        threshold : float, default=0.5
            A pair needs more than this share of the votes; at 1, all of them.

        Returns
        -------
        DataFrame
            Every edge that wins in any draw, firmest first: ``cause``, ``effect``, ``lag``;
            ``probability``, the share of draws that it wins; ``pair_probability``, that share
            for either direction; ``direction_probability``, their ratio; and ``undecided``, as
            in the fit.
        """
        if not 0 <= threshold <= 1:
            raise ICSLError(f"threshold is a share between 0 and 1; got {threshold!r}.")
        wins, pairs = np.zeros((2, *self._strengths.shape[2:]))
        for draw, votes in enumerate(self._votes):
            won = self._winners(self._strengths[:, draw] != 0, votes, threshold)
            wins += won
            won[0] = np.minimum(won[0] + won[0].T, 1)
            pairs += won
        lag, cause, effect = np.nonzero(wins.swapaxes(1, 2))
        wins, pairs = wins[lag, effect, cause], pairs[lag, effect, cause]
        undecided = self._doubted | self._doubted.T
        table = pd.DataFrame(
            {
                "cause": self._names[cause],
                "effect": self._names[effect],
                "lag": lag,
                "probability": wins / len(self._votes),
                "pair_probability": pairs / len(self._votes),
                "direction_probability": wins / pairs,
                "undecided": undecided[effect, cause] & (lag == 0),
            }
        )
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def _winners(self, held: np.ndarray, votes: np.ndarray, threshold: float) -> np.ndarray:
        """(1 + lags, p, p): 1 for an edge that wins, and half each for a tie on direction."""
        could_show = (self._free.T * votes) @ self._varies

        def passes(count: np.ndarray, voters: np.ndarray) -> np.ndarray:
            return (count > threshold * voters) | ((count >= voters) & (count > 0))

        counts = np.tensordot(votes, held, 1)
        both_ways = np.tensordot(votes, held[:, 0] & held[:, 0].swapaxes(1, 2), 1)
        voters = np.maximum(could_show, could_show.T)
        linked = passes(counts[0] + counts[0].T - both_ways, voters)
        won = passes(counts, could_show).astype(float)
        direction = (1 + np.sign(counts[0] - counts[0].T)) / 2
        won[0] = np.where(passes(both_ways, voters), 1, linked * direction)
        return won

    def __repr__(self) -> str:
        table = self._likely().to_string(index=False, max_rows=20, float_format="{:.3g}".format)
        return f"{self._title()}\n{table}"

    def _repr_html_(self) -> str:
        return html_report(self._title(), html_table(self._likely()))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would otherwise print this as a plain list

    def _title(self) -> str:
        blocks = f" in blocks of {self.block_length} rows" if self.block_length > 1 else ""
        whose = f" of {len(self)} individuals" * (len(self) > 1)
        return (
            f"Bootstrap{whose}: {self._strengths.shape[1]} draws"
            f"{blocks}, {self.n_failed} failed. Edges in at least half the draws (all: .edges()):"
        )

    def _likely(self) -> pd.DataFrame:
        likely = self.edges().query("probability >= 0.5")
        return likely if len(self) > 1 else likely.drop(columns="individual")
