"""How much worse the score would be with an edge turned round, by individual and stretch of rows.

The move that reverses shared edges asks this, and so do the marks on directions.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ..dags import reachability
from ..model.blocks import Blocks
from ..model.columns import CHANGING, CURVED
from ..model.design import BATCH
from ..model.environment import Environment, em_steps
from ..model.graphs import Graphs
from ..model.stretches import stretch_starts, sum_by_stretch
from ..score.regression import fit_families
from ..score.shape import scores_by_row
from ..score.total import Score
from ..tuning import TUNING
from .claims import Claims

# Four families are compared: the cause and the effect as they are, and then both turned round.
TURNED = np.array([-1.0, -1.0, 1.0, 1.0])
GAUSSIAN, SHAPE = range(2)


class Reversals:
    """The losses for the claims on these graphs, which must not change meanwhile.

    Both ends get all the other parents of either, so that the two directions describe the same
    covariances, and neither relies on the direction of another edge.
    """

    def __init__(self, graphs: Graphs, score: Score) -> None:
        self.graphs, self.score, self.claims = graphs, score, Claims.of(graphs)
        self.downstream = reachability(graphs.same_row)
        self.starts = stretch_starts(graphs.study)
        self._losses = np.zeros((len(self.claims.who), 2, self.starts.shape[1]))
        self._known = np.zeros(len(self.claims), dtype=bool)

    def blocks(self) -> Blocks:
        """Made for each use, since they are as large as the data."""
        study, blocks = self.graphs.study, self.graphs.blocks(np.s_[:])[0]
        if study.columns.hidden:  # the two directions tie only on the series' own products
            first, grams = study.columns.observed, study.grams.copy()
            grams[:, first:, first:] -= study.hidden_covariances - 1e-10 * np.eye(
                study.columns.hidden
            )
            blocks = blocks._replace(grams=grams, variances=grams.diagonal(0, 1, 2).copy())
        return blocks

    def losses(self, chosen: np.ndarray) -> np.ndarray:
        """(entries, stretches) for the claims masked by `chosen`."""
        return self.losses_by_term(chosen).sum(axis=1)

    def losses_by_term(self, chosen: np.ndarray) -> np.ndarray:
        """(entries, 2, stretches) in the GAUSSIAN part of the score, and in its SHAPE term."""
        claims, study, wanted = self.claims, self.graphs.study, chosen & ~self._known
        self._known |= chosen
        # A majority's claim involves everyone, and any other only its own entries.
        sizes = np.where(claims.majorities, study.count, claims.sizes) * wanted
        lots = 2 * (sizes.cumsum() * study.lengths.max() // BATCH) + claims.majorities
        lots = np.where(wanted, lots, -1)[claims.claim]
        work = [np.flatnonzero(lots == lot) for lot in set(lots.tolist()) - {-1}]
        if work:
            found = study.runtime.map(partial(self._losses_of, self.blocks()), work)
            self._losses[np.concatenate(work)] = np.concatenate(found)
        return self._losses

    def by_skew(self) -> np.ndarray | float:
        """(entries, stretches) the skew's share, which speaks of the population's edges alone."""
        claims, skew = self.claims, self.score.skew
        if not skew or not skew.sign:
            return 0.0
        return skew.favouring(*claims.at) * claims.of_population[claims.claim, None]

    def families(
        self, who: np.ndarray, effects: np.ndarray, causes: np.ndarray, firm: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The four families of each of these edges: (k, 4) variables and their parents.

        Given (m, p, width) `firm` edges, the other edges' directions are taken on trust: the
        effect keeps its parents to itself, and the cause its firm ones.
        """
        graphs, study = self.graphs, self.graphs.study
        of_cause, of_effect = graphs.parents[who, causes], graphs.parents[who, effects]
        parents = (of_cause | of_effect)[:, None].repeat(4, axis=1)
        if firm is not None:
            seen = study.columns.observed  # a hidden cause of many may reach both ends a little
            parents[:, ::2, :seen] = of_cause[:, None, :seen]
            parents[:, 1::2, :seen] &= (of_effect[:, :seen] | ~firm[who, causes, :seen])[:, None]
        parents[:, :, : study.variables] &= ~self.downstream[who, :, causes][:, None]
        lines, variables = np.arange(len(who)), np.column_stack([causes, effects] * 2)
        parents[lines, :, causes], parents[lines, :, effects] = [0, 1, 0, 0], [0, 0, 1, 0]
        parents[:, :, -1] = graphs.parents[who[:, None], variables, -1]
        for group, own in study.columns.placed(CURVED, CHANGING):
            # The reverse of an edge may take the forms that the edge has.
            like = [each[0] for other, each in study.columns.placed(group.shape)]
            has_one = (of_effect[:, like] & (study.columns.sources[like] == causes[:, None])).any(
                axis=1
            )
            reverse = has_one & (effects == group.source) & study.usable[who, causes, own[0]]
            parents[reverse, 2, own[0]] = True
        parents &= parents[:, :, study.columns.sources]
        return variables, parents

    def _losses_of(self, blocks: Blocks, entries: np.ndarray) -> np.ndarray:
        """For the entries of some whole claims: all of them a majority's, or none."""
        claims, study = self.claims, self.graphs.study
        numbers, claim = np.unique(claims.claim[entries], return_inverse=True)
        who, causes, effects = claims.who[entries], claims.causes[numbers], claims.effects[numbers]
        of_majority, holds = claims.majorities[numbers[0]], claims.holds[entries]
        # The edge of a member who has the reverse is judged as it stands there, and read backwards.
        ends = np.array([effects[claim], causes[claim]])
        own_effects, own_causes = np.where(holds, ends, ends[::-1])
        variables, parents = self.families(who, own_effects, own_causes, None)
        parents[:, :, -1] &= not of_majority
        residuals = np.zeros((len(who), 4, study.lengths[who].max()))
        fitted = fit_families(blocks, who[:, None], variables, parents, residuals, private=True)
        further = study.rows[who] * (fitted.further @ TURNED) * np.where(holds, 1, -1)
        residuals[~holds] = residuals[~holds, ::-1]
        shaped = ~study.coarse[causes] & ~study.coarse[effects]
        # A value that was filled in from the other end would look like its effect.
        seen = study.saw_both(who, effects[claim], causes[claim], residuals.shape[2])
        if of_majority:
            variables = np.column_stack([causes, effects] * 2)
            losses = self._with_environment_refitted(variables, claim, who, residuals, shaped, seen)
        else:
            losses = self._by_stretch(claim, who, residuals, shaped, seen)
        losses[:, GAUSSIAN] += further[:, None] / losses.shape[2]
        return losses

    def _by_stretch(
        self,
        claim: np.ndarray,
        who: np.ndarray,
        residuals: np.ndarray,
        shaped: np.ndarray,
        seen: np.ndarray | None,
    ) -> np.ndarray:
        study, weights = self.graphs.study, self.score.shapes
        if weights is not None:
            shaped, weights = shaped & self._sizes_unrelated(claim, who, residuals), weights[who]
        rows = study.used[who], study.shape_worth[who]
        return _summed_losses(residuals, *rows, weights, shaped[claim], self.starts[who], seen)

    def _sizes_unrelated(
        self, claim: np.ndarray, who: np.ndarray, series: np.ndarray
    ) -> np.ndarray:
        """By claim, whether the two residuals' sizes are unrelated in either direction.

        If a strength or the variance changes over time they are related in both, and heavy tails
        point the wrong way.
        """
        sizes, rows = np.abs(series), self.graphs.study.rows[who]
        sums = sizes.sum(axis=2) / np.sqrt(self.graphs.study.used[who, None])
        products = sizes @ sizes.swapaxes(1, 2) - sums[:, :, None] * sums[:, None]
        spreads = np.sqrt(np.abs(products.diagonal(0, 1, 2)) + 1e-12)
        related = products[:, [0, 2], [1, 3]] / spreads[:, ::2] / spreads[:, 1::2]
        together = np.minimum(*(np.bincount(claim, rows * each) for each in related.T))
        return together < TUNING.clear * np.sqrt(np.bincount(claim, rows))

    def _with_environment_refitted(
        self,
        variables: np.ndarray,
        claim: np.ndarray,
        who: np.ndarray,
        series: np.ndarray,
        shaped: np.ndarray,
        seen: np.ndarray | None,
    ) -> np.ndarray:
        """A majority's environment comes from its own residuals, and would side with them."""
        study, now, count = self.graphs.study, self.graphs.environment, len(variables)
        assert now is not None
        residuals, lines = (
            now.residuals.take(variables.ravel(), 1),
            4 * claim[:, None] + np.arange(4),
        )
        residuals[who[:, None], lines] = series
        unseen, shared = np.zeros(residuals.shape[:2]), ~study.common[variables.ravel()]
        then = Environment.of(residuals, unseen, now.present, now.stimulus, shared)
        em_steps(then, 5, 0.0)
        private = then.private(np.s_[:])[who[:, None], lines]
        of_individuals = self._by_stretch(claim, who, private, shaped, seen)
        # What the private parts leave of the joint score belongs to the shared series.
        worth = np.full(count, study.worth.mean())
        gaussian = np.log(np.einsum("ijt,ijt->ij", private, private) + 1e-12) @ TURNED
        left = worth * (then.deviances().reshape(-1, 4) @ TURNED)
        left -= np.bincount(claim, study.rows[who] * gaussian)
        rows, shapes = np.full(count, now.present.any(axis=0).sum()), self.score.shared_shapes
        weights = None if shapes is None else shapes[variables].mean(axis=1)
        of_environment = np.zeros((count, *of_individuals.shape[1:]))
        of_environment[:, GAUSSIAN] = left[:, None] / of_individuals.shape[2]
        for mean in then.mean.reshape(-1, count, 4, residuals.shape[2]):
            unit = mean / np.sqrt((mean**2).sum(axis=2, keepdims=True) / rows[0] + 1e-12)
            of_environment += _summed_losses(unit, rows, worth, weights, shaped, self.starts[:1])
        return of_individuals + (of_environment / np.bincount(claim)[:, None, None])[claim]


def _summed_losses(
    series: np.ndarray,
    rows: np.ndarray,
    worth: np.ndarray,
    weights: np.ndarray | None,
    shaped: np.ndarray,
    starts: np.ndarray,
    seen: np.ndarray | None = None,
) -> np.ndarray:
    """(k, 2, stretches) from (k, 4, n) residuals. Those that are `shaped` use their `weights`."""
    by_row = np.zeros((len(series), 2, series.shape[2]))
    by_row[:, GAUSSIAN] = TURNED @ scores_by_row(series, rows, worth, None)
    if weights is not None and shaped.any():
        whole = TURNED @ scores_by_row(series[shaped], rows[shaped], worth[shaped], weights[shaped])
        by_row[shaped, SHAPE] = whole - by_row[shaped, GAUSSIAN]
    return sum_by_stretch(by_row if seen is None else by_row * seen[:, None], starts)
