"""The adaptive lasso with BIC, as lingam prunes, for a batch of regressions at once.

Everything works on covariance matrices, so the cost does not grow with the rows.
"""

from __future__ import annotations

import numpy as np

_RIDGE = 1e-12  # keeps exactly collinear predictors, such as the lags of a trend, solvable
_TINY = 1e-150
_STEPS_PER_PREDICTOR = 10


def least_squares(
    grams: np.ndarray, chosen: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and standard errors, both (b, k) and zero where `chosen` is False.

    Each of the (b, k + 1, k + 1) `grams` is the covariance of k predictors and, last, the target.
    """
    inverse, coefficients, unexplained = _regress(grams, chosen, n_rows)
    return coefficients, np.sqrt(np.abs(np.einsum("ijj->ij", inverse)) * unexplained[:, None])


def adaptive_lasso(
    grams: np.ndarray, allowed: np.ndarray, required: np.ndarray, n_rows: int, sparsity: float = 1.0
) -> np.ndarray:
    """The (b, k) mask of predictors at the knot of each lasso path with the lowest BIC.

    `grams` is as for `least_squares`. The `required` predictors are not penalised, and
    `sparsity` multiplies BIC's price of a predictor.
    """
    path = _Path(grams, allowed | required, required, n_rows)
    price = sparsity * np.log(n_rows)
    best = path.active.copy()
    lowest = price * best.sum(axis=1)
    for _ in range(_STEPS_PER_PREDICTOR * allowed.shape[1]):
        # The misfit only grows, so once it passes the best BIC the rest of the path is no use.
        running = (path.misfit < lowest) & (path.active & ~required).any(axis=1)
        if not running.any():
            break
        nonzero = path.advance(running)
        bic = path.misfit + price * nonzero.sum(axis=1)
        better = running & (bic < lowest)
        best[better], lowest[better] = nonzero[better], bic[better]
    return best


def _regress(
    grams: np.ndarray, chosen: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chosen predictors' inverse covariance, their coefficients, and noise variance / n."""
    pairs = chosen[:, :, None] & chosen[:, None, :]
    identity = np.eye(chosen.shape[1])
    block = np.where(pairs, grams[:, :-1, :-1] + _RIDGE * identity, identity)
    cross = grams[:, :-1, -1] * chosen
    coefficients = np.linalg.solve(block, cross[:, :, None])[:, :, 0] * chosen
    residual = np.maximum(grams[:, -1, -1] - np.sum(cross * coefficients, axis=1), _RIDGE)
    return np.linalg.inv(block) * pairs, coefficients, residual / (n_rows - 1 - chosen.sum(axis=1))


class _Path:
    """The lasso path of LARS, walked backwards: from least squares, as the penalty grows.

    `_swept` is the predictors' covariance with the active ones swept out (Goodnight, 1979).
    `_values` holds an active predictor's coefficient, and any other's covariance with the
    residual. Between knots both move along `_swept @ pulls`.
    """

    def __init__(
        self, grams: np.ndarray, allowed: np.ndarray, required: np.ndarray, n_rows: int
    ) -> None:
        inverse, self._values, self._noise = _regress(grams, allowed, n_rows)
        self._swept = -inverse
        self._free = allowed & ~required
        self._weights = self._free / np.maximum(np.abs(self._values), _RIDGE)
        self._signs = np.where(self._values < 0, -1.0, 1.0)
        self._penalty = np.zeros(len(grams))
        self.active = allowed.copy()
        self.misfit = np.zeros(len(grams))  # excess squared error over least squares, in BIC units

    def advance(self, running: np.ndarray) -> np.ndarray:
        """Move the running paths to their next knots, and mask the non-zero coefficients there."""
        pulls = self._signs * self._weights * self.active
        slopes = (self._swept @ pulls[:, :, None])[:, :, 0]
        distances = self._distances(slopes)
        running = running & np.isfinite(distances.min(axis=1))
        step = np.where(running, distances.min(axis=1), 0.0)
        growth = step * (2 * self._penalty + step)
        self.misfit -= growth * np.sum(pulls * slopes, axis=1) / self._noise
        self._penalty += step
        self._values += step[:, None] * slopes
        before = self.active.copy()
        self._toggle(np.flatnonzero(running), distances.argmin(axis=1)[running])
        return before & self.active

    def _distances(self, slopes: np.ndarray) -> np.ndarray:
        """How much more penalty until a coefficient reaches zero, or a covariance its bound."""
        heading = np.sign(slopes)
        bounds = self._penalty[:, None] * self._weights
        room = np.where(self.active, self._signs * self._values, bounds - heading * self._values)
        speed = np.where(self.active, -self._signs * slopes, np.abs(slopes) - self._weights)
        closing = self._free & (speed > _TINY)
        return np.divide(np.maximum(room, 0), speed, out=np.full(room.shape, np.inf), where=closing)

    def _toggle(self, paths: np.ndarray, predictors: np.ndarray) -> None:
        at = (paths, predictors)
        leaving = self.active[at]
        column = self._swept[at]
        pivot = self._swept[paths, predictors, predictors][:, None]
        scaled = column / pivot
        self._swept[paths] -= column[:, :, None] * scaled[:, None, :]
        self._swept[at] = self._swept[paths, :, predictors] = np.where(
            leaving[:, None], -scaled, scaled
        )
        self._swept[paths, predictors, predictors] = -1 / pivot[:, 0]
        self._signs[at] = np.where(leaving, self._signs[at], np.sign(self._values[at]))
        self._values[at] = leaving * self._signs[at] * self._weights[at] * self._penalty[paths]
        self.active[at] = ~leaving
