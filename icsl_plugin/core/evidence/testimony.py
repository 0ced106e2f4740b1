"""What a witness says on each claim, and the two ways in which its strength is measured."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .claims import Claims


class Testimony(NamedTuple):
    """One witness on all claims. Positive numbers speak for the direction that is claimed."""

    strength: np.ndarray  # (claims,) like a z statistic; NaN where it has nothing to go on
    sound: np.ndarray  # (claims,) bool: its assumptions pass their check, so it may decide alone
    losses: np.ndarray  # (entries, stretches) what the reverse would lose, in units of the score
    rough: np.ndarray  # (claims,) the strength that it has if its assumptions are not relied on

    @classmethod
    def of(
        cls, claims: Claims, losses: np.ndarray, heard: np.ndarray, sound: np.ndarray
    ) -> Testimony:
        """From the losses of the claims masked by `heard`."""
        losses = losses * heard[claims.claim, None]
        # A loss that is the same in every stretch may still be too small to matter.
        most = np.sqrt(np.abs(claims.total(losses.sum(axis=1))))
        strength = np.clip(replication(claims, losses), -most, most)
        strength = np.where(heard, strength, np.nan)
        return cls(strength, sound & heard, losses, strength)

    def if_borne_out(self, second_look: np.ndarray) -> Testimony:
        """No longer sound where it backs a direction that a second look does not."""
        return self._replace(sound=self.sound & ~((self.strength > 0) & (second_look <= 0)))

    def unless_sound(self, strength: np.ndarray) -> Testimony:
        """With another strength where its assumptions fail."""
        return self._replace(strength=np.where(self.sound, self.strength, strength), rough=strength)


def replication(claims: Claims, losses: np.ndarray) -> np.ndarray:
    """(claims,) the weaker of two t statistics: over the stretches, and over the members."""
    by_stretch, by_member = claims.total(losses), losses.sum(axis=1)
    over_stretches = _t(losses.shape[1], by_stretch.sum(axis=1), (by_stretch**2).sum(axis=1))
    # Roots, since members whose evidence differs only in size do not disagree.
    roots = np.sign(by_member) * np.sqrt(np.abs(by_member))
    over_members = _t(claims.sizes, claims.total(roots), claims.total(roots**2))
    return np.where(claims.sizes > 1, weaker(over_stretches, over_members), over_stretches)


def by_misfit(misfits: np.ndarray, chance: np.ndarray, scale: float) -> np.ndarray:
    """A strength from how many times worse the reverse fits, given (claims, 2) misfits.

    Their difference would grow with the rows even if both directions fitted badly. Their ratio
    grows only if one of them fits. `chance` is a misfit's standard error. `scale` makes the
    strength about as often right as a z statistic of that size.
    """
    as_claimed, reversed_ = (np.maximum(misfits, 0) + 2 * chance[:, None] + 1e-12).T
    beyond_chance = (misfits[:, 1] - misfits[:, 0]) / (np.sqrt(2) * chance + 1e-12)
    return weaker(scale * np.log(reversed_ / as_claimed), beyond_chance)


def weaker(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The one nearer to zero, or zero if their signs differ."""
    return np.clip(first, np.minimum(second, 0), np.maximum(second, 0))


def _t(count: np.ndarray | int, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return total / np.sqrt(np.abs(count * squares - total**2) / np.maximum(count - 1, 1) + 1e-9)
