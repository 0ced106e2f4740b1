"""The rule that marks the edges. It reads the graphs, and never edits them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from ..dags import reachability
from ..model.columns import SAME_ROW
from ..model.graphs import Graphs
from ..model.study import Study
from ..tuning import TUNING
from ..types import DOUBTS
from .accounts import Rivals
from .claims import Claims
from .intervention import intervention_margins, open_to_doubt
from .reversals import Reversals


def mark(
    reported: Graphs, best: Graphs, reversals: Reversals, rivals: Sequence[Rivals] = ()
) -> np.ndarray:
    """(m, p, p) positions in `DOUBTS`, for the `reported` graphs.

    These are the `best` graphs, unless their loops were opened. The evidence is that on the best
    acyclic graphs.
    """
    study, edges, acyclic = best.study, best.same_row, reversals.graphs.same_row
    coarse = study.coarse | study.coarse[:, None]
    why = np.where(coarse, DOUBTS.index("coarse scale"), DOUBTS.index("direction")).astype(np.int8)
    doubts = why * (~_decided(reversals) | _near_a_copy(study))
    in_loop = np.zeros(edges.shape, dtype=bool)
    if best.cyclic:
        in_loop, new = edges & reachability(edges).swapaxes(1, 2), edges & ~acyclic
        doubts[new] = DOUBTS.index("direction")
        # The move that closed a loop had to win decisively.
        doubts[in_loop & (new | in_loop.swapaxes(1, 2))] = 0
        if not reported.cyclic:
            doubts[reported.same_row & edges.swapaxes(1, 2)] = DOUBTS.index("loop")
    for (cause, effect, holders, _), _, _, hidden in rivals:
        if hidden.gain > TUNING.decisive:
            for i in holders[~in_loop[holders, effect, cause]]:
                doubts[i][_confounded(reported.same_row[i], cause, effect)] = DOUBTS.index(
                    "hidden cause"
                )
    return doubts * reported.same_row


def _confounded(edges: np.ndarray, cause: int, effect: int) -> np.ndarray:
    """(p, p) a pair with a hidden cause, and the edges that may be there only because of it.

    A parent of the cause undoes what the false edge implies. An effect of both ends may be a third
    one of the hidden cause.
    """
    ends, suspect = np.array([cause, effect]), np.zeros(edges.shape, dtype=bool)
    suspect[effect], suspect[effect, cause] = edges[cause], True
    suspect[np.ix_(edges[:, ends].all(axis=1), ends)] = True
    return suspect


def _near_a_copy(study: Study) -> np.ndarray:
    """(m, p, p) the edges at a column that another one all but repeats."""
    size = study.variables
    copied = (np.abs(study.grams[:, :size, :size]) > TUNING.near_copy).sum(axis=2) > 1
    return (copied[:, :, None] | copied[:, None]) & study.constraints.allowed.T


def _decided(reversals: Reversals) -> np.ndarray:
    """(m, p, p) the directions that would replicate, over individuals and stretches of rows.

    An edge is first judged with no reliance on the direction of any other. One that is decided
    may then decide its neighbours, as in Meek's rules, but on their own evidence.
    """
    graphs, claims, score = reversals.graphs, reversals.claims, reversals.score
    study, (who, effects, causes) = graphs.study, claims.at
    firm = reversals.firm_from_the_start()
    by_skew = reversals.by_skew() if score.skew and score.skew.trusted else 0.0
    free = study.constraints.allowed[claims.causes, claims.effects]  # or the knowledge decides
    doubted = open_to_doubt(reversals) & free

    def p_values_from(losses: np.ndarray, margins: np.ndarray) -> np.ndarray:
        by_rows = _p_values(claims, losses + by_skew)
        return np.where(doubted | (margins < -1), 1.0, by_rows * (margins <= 1))

    plain = reversals.losses(free)
    p_values = p_values_from(plain, intervention_margins(reversals)) * free
    plain_loss = claims.total((plain + by_skew).sum(axis=1))
    # What the holders would pay for one more edge, all together.
    rows = claims.total(study.rows[who] * claims.holds)
    prices = score.prior._replace(sparsity=1.0).price(rows, SAME_ROW, strengths=claims.holders)

    def trust_neighbours(chosen: np.ndarray) -> None:
        # The reverse could also fit, with an edge more for each parent taken on trust.
        trusted = reversals.taken_on_trust(firm) if chosen.any() else 0
        chosen = chosen & (trusted >= 0.5) & (plain_loss + trusted * prices > TUNING.decisive)
        if chosen.any():
            found = p_values_from(
                reversals.losses(chosen, firm), intervention_margins(reversals, firm)
            )
            np.minimum(p_values, found, out=p_values, where=chosen)

    trust_neighbours(p_values > TUNING.false_discoveries / max(len(claims), 1))
    # The bar is set before any direction relies on another, or one accident could lower it for all.
    pooled = claims.holders > 1
    bars = np.where(pooled, _bar(p_values[pooled]), _bar(p_values[~pooled]))
    decided = np.zeros(len(claims), dtype=bool)
    while (newly := ~decided & (p_values <= bars)).any():
        decided |= newly
        has_news = np.zeros(graphs.orders.shape, dtype=bool)  # variables with a newly firm parent
        new = newly[claims.claim] & claims.holds
        firm[who[new], effects[new], causes[new]] = has_news[who[new], effects[new]] = True
        trust_neighbours(~decided & (claims.mean(has_news[who, causes]) > 0))
    # Against a path of decided edges, the reverse would close a cycle.
    found = reachability(firm[:, :, : study.variables])
    found[:, claims.effects[doubted], claims.causes[doubted]] = False
    return found


def _p_values(claims: Claims, losses: np.ndarray) -> np.ndarray:
    """Two-sided, from the smaller of the t statistics over stretches and over members."""
    by_stretch, by_member, count = claims.total(losses), losses.sum(axis=1), losses.shape[1]
    totals = by_stretch.sum(axis=1)
    over_stretches = _t_statistics(count, totals, (by_stretch**2).sum(axis=1))
    # Roots, since members whose evidence differs only in size do not disagree.
    roots = np.sign(by_member) * np.sqrt(np.abs(by_member))
    over_members = _t_statistics(claims.sizes, claims.total(roots), claims.total(roots**2))
    t = np.where(claims.sizes > 1, np.minimum(over_stretches, over_members), over_stretches)
    return np.where(totals < TUNING.decisive, 1.0, 2 * stdtr(count - 1, -t))


def _t_statistics(count: np.ndarray | int, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return total / np.sqrt(np.abs(count * squares - total**2) / np.maximum(count - 1, 1) + 1e-9)


def _bar(p_values: np.ndarray) -> float:
    """The fewer directions hold up, the clearer each must be (Storey, JRSS B 2002)."""
    ranked = np.sort(p_values)
    hopeless = min(2 * ((ranked > 0.5).sum() + 1), len(ranked))
    bars = TUNING.false_discoveries * np.arange(1, len(ranked) + 1) / max(hopeless, 1)
    return float(min(bars[ranked <= bars].max(initial=0.0), 0.5))
