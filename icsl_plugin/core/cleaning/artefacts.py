"""Which extreme rows are artefacts, and which are the heavy tails of the model.

A shock enters through a drive and reaches that variable's effects. An artefact is added to the
record afterwards, and the other variables know nothing of it. No graph is needed to tell them
apart: the other rows say how the other variables answer each one, at once or within the lags.

An extreme row stays in any of these cases:

- The other variables answer it, and one variable holds most of its Mahalanobis distance, as after a
  downpour.
- It answers an earlier row that stays, as the river does on the day after.
- The ordinary rows' correlations predict its extreme values, as in a market crash. Several jolts to
  nearly all variables, in data with light tails, do not count.
- Enough of the population's extremes of like size are shocks, as for a variable without effects.
- The population's values thin out steadily up to its size, as skewed concentrations do.
- The same variable jumps in the other individuals at that row.
- A coarse column marks the row with a rare level, or the column often has such values.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..types import ARTEFACTS
from .extremes import Screened

_RAISED = 3.0  # deviations at which a value, or the others' answer to it, is no longer ordinary
_ONE_DRIVE = 0.75  # share of a row's distance that one variable holds after a single shock
_LIKE_SIZE = 1.3  # sizes within this factor are alike
_FOLLOWERS = 1 / 3  # heavy tails put at least this share of their shocks where they show
_JOLT = 0.8  # share of the variables that a jolt raises
_VOLATILE = 1.0  # excess kurtosis along a crash's direction that makes crashes credible
_HABIT = 0.05  # a column with extremes in more of its rows than this is made that way
_SEVERAL = 3  # values that make a pattern

_ROW = np.dtype(
    [
        ("who", int),
        ("row", int),
        ("column", int),  # the one that is furthest out
        ("value", float),
        ("wide", bool),  # many values are raised, not just one or two
        ("raised", float),  # the share of the values that are
        ("predicted", bool),  # the other variables predict every extreme value, as in ordinary rows
        ("echoed", bool),  # the other variables answer it, in this row or one of the next
        ("announced", int),  # it answers what they did so many rows before; or 0
        ("one_drive", bool),
        ("fits", bool),  # its direction is likelier under the covariance than under none
        ("kurtosis", float),  # of the ordinary rows, along that direction
        ("expected", bool),  # the column is like that, or an event marks the row
    ]
)


def find_artefacts(
    screened: Sequence[Screened], every_extreme: bool, lags: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """`Estimate.artefacts` and `Estimate.artefact_sizes`."""
    rows = np.concatenate([_describe(who, each, max(lags, 1)) for who, each in enumerate(screened)])
    if len(rows) and not every_extreme:
        rows = rows[~_follow_the_model(rows, screened)]
    kinds = np.where(rows["wide"], ARTEFACTS.index("artefact row"), ARTEFACTS.index("spike"))
    return np.column_stack([rows["who"], rows["row"], rows["column"], kinds]), rows["value"].copy()


def _describe(who: int, screened: Screened, reach: int) -> np.ndarray:
    rows = np.zeros(screened.extreme.sum(), dtype=_ROW)
    if not len(rows):
        return rows
    deviations = screened.deviations[screened.extreme]
    sizes = np.abs(deviations) * screened.tested
    cells, variables = sizes > screened.limit, screened.tested.sum()
    rows["who"], rows["row"] = who, np.flatnonzero(screened.extreme)
    rows["column"] = worst = sizes.argmax(axis=1)
    rows["value"] = deviations[np.arange(len(rows)), worst]
    raised = (sizes > _RAISED).sum(axis=1)
    rows["wide"] = raised > max(1 + (variables > 3), variables // 10)
    rows["raised"] = raised / variables
    habitual = cells[~rows["wide"]].sum(axis=0) > max(_HABIT * screened.ordinary.sum(), _SEVERAL)
    rows["expected"] = screened.events[screened.extreme] | ~(cells & ~habitual).any(axis=1)

    ordinary = screened.deviations[screened.ordinary]
    live = np.ptp(ordinary, axis=0) > 0
    centre, spread = ordinary[:, live].mean(axis=0), ordinary[:, live].std(axis=0)
    ordinary, x = (ordinary[:, live] - centre) / spread, (deviations[:, live] - centre) / spread
    count, size = ordinary.shape
    if size < 2:
        return rows
    shrinkage = size / (size + 2 * count)
    precision = np.linalg.inv(
        (1 - shrinkage) * ordinary.T @ ordinary / count + shrinkage * np.eye(size)
    )
    slopes = np.eye(size) - precision / np.diag(precision)
    predicted = (x @ slopes) * np.sign(x) > _RAISED * (ordinary @ slopes).std(axis=0)
    before = np.array([_echo(screened, rows, -shift) for shift in range(1, reach + 1)])
    after = np.array([_echo(screened, rows, shift) for shift in range(reach + 1)])
    rows["predicted"] = (predicted | ~cells[:, live]).all(axis=1)
    rows["echoed"] = rows["predicted"] | (after > _RAISED).any(axis=0)
    rows["announced"] = (1 + before.argmax(axis=0)) * (before > _RAISED).any(axis=0)
    # After one shock, x is large in that variable and its descendants, and Wx in it and its
    # parents. So their product, which sums to the squared distance, is large in it alone.
    direction = x / np.abs(x).max(axis=1, keepdims=True)
    parts = direction * (direction @ precision)
    distance = parts.sum(axis=1)
    rows["one_drive"] = np.abs(parts).max(axis=1) > _ONE_DRIVE * np.abs(parts).sum(axis=1)
    stretch = np.log(distance / (direction**2).sum(axis=1))
    rows["fits"] = np.linalg.slogdet(precision)[1] > size * stretch
    squares = (ordinary @ (precision @ direction.T)) ** 2
    rows["kurtosis"] = (squares**2).mean(axis=0) / squares.mean(axis=0) ** 2 - 3
    return rows


def _echo(screened: Screened, rows: np.ndarray, shift: int) -> np.ndarray:
    """How far the other variables, `shift` rows on, move as they do with that column elsewhere.

    In deviations of the ordinary rows, so that it is standard normal for a spike. The other
    extreme rows count too: a cause that is quiet between its events shows its effects only there.
    """
    each, own = np.arange(len(rows)), screened.deviations[:, rows["column"]]
    own[rows["row"], each] = 0.0  # no row vouches for itself
    margin = abs(shift)
    shifted = slice(margin + shift, margin + shift + len(own))
    others = np.pad(screened.deviations, ((margin, margin), (0, 0)))[shifted]
    responses = own.T @ others
    responses[each, rows["column"]] = 0.0
    usual = (others[np.pad(screened.ordinary, margin)[shifted]] @ responses.T).std(axis=0)
    # Clipped, or a second spike nearby would pass for the answer to the first.
    seen = others[rows["row"]].clip(-screened.limit, screened.limit)
    found = (seen * responses).sum(axis=1) * np.sign(rows["value"])
    return found / np.where(usual > 0, usual, np.inf)


def _follow_the_model(rows: np.ndarray, screened: Sequence[Screened]) -> np.ndarray:
    shock = rows["echoed"] & rows["one_drive"]
    # With many values raised, two artefacts echo each other too easily.
    crash = rows["predicted"] & rows["fits"] & ~shock
    # A jolt to every sensor also fits variables that rise together. But crashes that recur
    # come with smaller ones, and jolts do not.
    jolt = crash & (rows["raised"] > _JOLT)
    jolt &= jolt.sum() >= _SEVERAL and rows["kurtosis"][jolt].mean() < _VOLATILE
    crash &= ~jolt
    plausible = ~rows["wide"] | rows["fits"] & ~jolt
    stays = shock | rows["expected"] | plausible & _among_shocks(rows, shock | crash)
    if (lone := ~stays & (~rows["wide"] | crash)).any():
        everything = np.concatenate([each.deviations[:, each.tested].ravel() for each in screened])
        # One shock of a shared environment is a value in every individual.
        reach = _reach_of_tail(np.abs(everything), max(_SEVERAL, len(screened)))
        stays[lone] = (np.abs(rows["value"][lone]) < reach) | _in_others_too(rows[lone], screened)
    # What answers an earlier row is as real as that row. Many effects need an extreme cause.
    for k in np.flatnonzero((rows["announced"] > 0) & ~stays):
        who, row, delay = rows[["who", "row", "announced"]][k]
        since = screened[who].extreme[row - delay : row]
        stays[k] = stays[k - since.sum()] if since[0] else not rows["wide"][k]
    return stays


def _among_shocks(rows: np.ndarray, shocks: np.ndarray) -> np.ndarray:
    """Whether enough of the population's extremes of like size are clearly shocks.

    A shock to a variable without effects looks like a spike, and an artefact row may look like a
    crash by chance. The other extremes tell which is more likely.
    """
    sizes = np.abs(rows["value"])
    ends = np.array([sizes / _LIKE_SIZE, sizes * _LIKE_SIZE])
    alike, clear = (
        np.diff(np.searchsorted(np.sort(each), ends), axis=0)[0] for each in (sizes, sizes[shocks])
    )
    # The events of one cause excuse no spikes in other columns, as heavy tails in most do.
    _, columns, counts = np.unique(rows["column"], return_inverse=True, return_counts=True)
    shaken = np.bincount(columns, shocks) >= _FOLLOWERS * counts
    return (clear >= _FOLLOWERS * alike) & (shaken[columns] | (shaken.mean() >= 0.5))


def _in_others_too(rows: np.ndarray, screened: Sequence[Screened]) -> np.ndarray:
    """Whether the same variable jumps in the others at that moment: it is the environment."""
    if len({len(each.deviations) for each in screened}) > 1:
        return np.zeros(len(rows), dtype=bool)
    jumps = [np.abs(each.deviations[rows["row"], rows["column"]]) > _RAISED for each in screened]
    return (np.sum(jumps, axis=0) - 1 > _FOLLOWERS * (len(screened) - 1)) & ~rows["wide"]


def _reach_of_tail(sizes: np.ndarray, least_count: int) -> float:
    """How far these values thin out steadily. Spikes lie beyond a gap, or in a heap."""
    steps = np.log(sizes[sizes > _RAISED] / _RAISED) / np.log(_LIKE_SIZE)
    counts = np.append(np.bincount(steps.astype(int), minlength=1), 0)
    steady = counts[:-1] >= np.maximum(_LIKE_SIZE * counts[1:], least_count)
    return _RAISED * _LIKE_SIZE ** (1 + int(np.append(steady, False).argmin()))
