"""A category as an effect: the chance of each level, by multinomial logistic regression."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

if TYPE_CHECKING:
    from .curves import Curve

_RIDGE = 1.0  # on standardised features: a level that the causes predict perfectly stays finite
_MOST_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Chances:
    """One category's levels, given its causes."""

    causes: Mapping[int, Curve]  # by column. Only their knots matter: the values are fitted here.
    means: np.ndarray  # (d,) of the features
    spreads: np.ndarray
    weights: np.ndarray  # (1 + d, levels); the intercept is -inf for a level that was never seen
    samples: Sequence[np.ndarray]  # each individual's rows, beside their lags
    effect: int

    @classmethod
    def fitted(
        cls, effect: int, count: int, causes: Mapping[int, Curve], samples: Sequence[np.ndarray]
    ) -> Chances:
        from sklearn.linear_model import LogisticRegression

        rows = np.concatenate(samples)
        features, codes = _features(causes, rows), rows[:, effect].astype(int)
        means, spreads = features.mean(axis=0), features.std(axis=0)
        spreads[spreads < 1e-9] = np.inf
        seen, weights = np.unique(codes), np.zeros((1 + len(means), count))
        with np.errstate(divide="ignore"):
            weights[0] = np.log(np.bincount(codes, minlength=count))
        if causes and len(seen) > 1:
            model = LogisticRegression(C=1 / _RIDGE, max_iter=_MOST_STEPS)
            model.fit((features - means) / spreads, codes)
            # With two levels, scikit-learn gives only the second's.
            weights[:, seen] = 0
            weights[:, seen[-len(model.coef_) :]] = np.vstack([model.intercept_, model.coef_.T])
        return cls(causes, means, spreads, weights, samples, effect)

    @property
    def unseen(self) -> np.ndarray:
        """The codes of the levels that these rows never show."""
        return np.flatnonzero(np.isinf(self.weights[0]))

    def __call__(self, columns: np.ndarray, *, guess: bool = False) -> np.ndarray:
        """(rows, levels). NaN where a cause is missing or, with `guess`, as at its average."""
        design = self._design(columns)
        design = np.nan_to_num(design) if guess else design
        return softmax(self.weights[0] + design[:, 1:] @ self.weights[1:], axis=1)

    def when_set(self, column: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(values, levels) the average chances with one cause set, and their variances."""
        rows, levels = np.concatenate(self.samples), np.eye(self.weights.shape[1])
        averages, gradients = [], []
        for value in values:
            rows[:, column] = value
            chances = self(rows)
            averages.append(chances.mean(axis=0))
            responses = chances[:, :, None] * (levels - chances[:, None])
            gradients.append(np.tensordot(self._design(rows), responses, (0, 0)) / len(rows))
        slopes = np.swapaxes(gradients, 1, 2).reshape(len(values), len(levels), -1)
        variances = [((slopes @ each) * slopes).sum(axis=2) for each in self._covariances()]
        return np.array(averages), np.max(variances, axis=0)

    def _covariances(self) -> list[np.ndarray]:
        """Of the weights: from the rows and, with several individuals, from how they differ."""
        levels = np.eye(self.weights.shape[1])
        information, gradients = _RIDGE * np.eye(self.weights.size), []
        information[: len(levels)] = 0  # the intercepts are free
        for rows in self.samples:
            design, chances = self._design(rows), self(rows)
            spread = (design[:, :, None] * chances[:, None]).reshape(len(rows), -1)
            within = np.einsum("ta,tb,tl->abl", design, design, chances)[..., None] * levels
            information += within.swapaxes(1, 2).reshape(information.shape) - spread.T @ spread
            gradients.append(
                (design.T @ (levels[rows[:, self.effect].astype(int)] - chances)).ravel()
            )
        inverse = np.linalg.pinv(information, 1e-10, hermitian=True)
        if len(gradients) == 1:
            return [inverse]
        return [inverse, len(gradients) * inverse @ np.cov(np.transpose(gradients)) @ inverse]

    def _design(self, columns: np.ndarray) -> np.ndarray:
        standardised = (_features(self.causes, columns) - self.means) / self.spreads
        return np.column_stack([np.ones(len(columns)), standardised])


def _features(causes: Mapping[int, Curve], columns: np.ndarray) -> np.ndarray:
    weights = [curve.weights(columns[:, column]) for column, curve in causes.items()]
    return np.hstack([columns[:, :0], *weights])
