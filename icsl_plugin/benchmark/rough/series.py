"""Rough recordings, whose rows follow each other in time."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from ..simulated_bold import simulate_bold
from . import parts
from .parts import Study, standardised

_SLOW_MEMORY = 0.99  # from row to row, of whatever drifts: levels, slopes and liveliness


def rough_series(seed: int, aligned: bool = False) -> Study:
    """Series of 4 to 7 variables from 1 to 6 individuals, or from 5 or 8 `aligned` ones.

    The memory is in the variables' states or only in their drives. There may be calm and lively
    times, leftover cycles, wandering levels, drifting slopes, bends, a hidden cause, measurement
    noise, and stretched or coarse scales. The system may run faster than it is recorded.
    """
    rng = np.random.default_rng([seed, 4 if aligned else 3])
    n_individuals = rng.choice([5, 8] if aligned else [1, 1, 4, 6])
    n_rows = int(rng.uniform(250, 1000) * (2 if n_individuals == 1 else 1))
    system = _System(rng, int(rng.integers(4, 8)), n_rows, aligned)
    tables = [system.record(system.run()) for _ in range(n_individuals)]
    return parts.in_random_order(rng, tables, system.strengths)


def rough_diary(seed: int) -> Study:
    """40 people rate 6 items from 1 to 5, 60 times each, with their own levels and slopes.

    The memory is in the states for odd seeds, and in the drives for even ones.
    """
    rng = np.random.default_rng([seed, 5])
    n_people, n_rows, n_items = 40, 60, 6
    strengths = 0.6 * parts.draw_strengths(rng, n_items, edges_per_variable=1.2)
    memory = rng.uniform(0.1, 0.6, n_items)
    levels, errors = rng.uniform(1, 4, n_items), rng.uniform(0, 0.6, n_items)
    tables = []
    for _ in range(n_people):
        moods = np.zeros((n_rows, n_items))
        for item in range(n_items):
            explained = moods @ (strengths[item] * (1 + 0.2 * rng.normal(size=n_items)))
            drive = rng.normal(size=n_rows)
            moods[:, item] = _remembering(explained, drive, [memory[item]], in_state=seed % 2 == 1)
        own_levels = levels + 0.4 * rng.normal(size=n_items)
        answers = own_levels + moods + errors * rng.normal(size=moods.shape)
        tables.append(answers.round().clip(1, 5))
    return parts.in_random_order(rng, tables, strengths)


def rough_bold(seed: int) -> Study:
    """300 scans of 6 regions in 15 subjects, by a scanner of random pace and noise.

    Every third seed's scans are band-passed.
    """
    rng = np.random.default_rng([seed, 6])
    tables, truth = simulate_bold(
        n_variables=6,
        n_samples=300,
        n_individuals=15,
        tr=rng.choice([1, 2, 3]),
        noise=rng.uniform(0.1, 0.5),
        background=rng.uniform(0.1, 0.7),
        band=None if seed % 3 else (0.01, 0.1),
        random_state=seed,
    )
    return Study(tables, truth)


def _remembering(
    explained: np.ndarray, drive: np.ndarray, poles: np.ndarray | list[float], in_state: bool
) -> np.ndarray:
    """A state remembers what its causes did to it; otherwise only the drive has a memory."""
    feedback = np.poly(poles)
    if in_state:
        return standardised(lfilter([1], feedback, explained + drive))
    return standardised(explained + standardised(lfilter([1], feedback, drive)))


class _System:
    """What the individuals of `rough_series` have in common. Arrays hold a value per variable."""

    def __init__(self, rng: Generator, n_variables: int, n_rows: int, aligned: bool) -> None:
        def some(chance: float) -> np.ndarray:
            return rng.random(n_variables) < chance

        def between(low: float, high: float) -> np.ndarray:
            return rng.uniform(low, high, n_variables)

        self.rng, self.aligned = rng, aligned
        self.steps_per_row = int(rng.choice([1, 1, 2, 3]))
        self.n_steps = n_rows * self.steps_per_row

        self.strengths = parts.draw_strengths(rng, n_variables, edges_per_variable=1.1)
        self.bends = [[parts.draw_bend(rng, chance=0.3) for _ in row] for row in self.strengths]
        self.slope_drift = rng.choice([0, 0, 0.15, 0.35])

        self.memory_in_state = some(rng.choice([0, 0.5, 1, 1]))
        second_poles = between(-0.3, 0.7) * some(rng.choice([0, 0.8, 0.8]))
        poles = np.column_stack([between(0, 0.95), second_poles])
        self.poles = np.sign(poles) * np.abs(poles) ** (1 / self.steps_per_row)

        self.noise_kinds = rng.choice(["gaussian", "heavy", "skewed"], n_variables)
        self.shared_variance = between(0.2, 0.9) * aligned
        self.shared_drives = rng.normal(size=(n_variables, self.n_steps))
        self.hidden_loadings = parts.draw_hidden_loadings(rng, n_variables)
        self.shared_hidden_cause = rng.normal(size=self.n_steps)
        self.volatility = between(0, 0.6) * (rng.random() < 0.8)
        self.common_liveliness = rng.choice([0, 0.3, 0.7])
        self.cycle_sizes = between(0, 0.3) * (rng.random() < 0.4)
        self.period = rng.uniform(15, 80) * self.steps_per_row
        self.wandering = between(0, 0.2) * some(0.4)

        self.rows_are_means = rng.random() < 0.5
        self.errors = parts.draw_measurement_noise(rng, n_variables)
        self.scales = [parts.draw_scale(rng) for _ in range(n_variables)]

    def run(self) -> np.ndarray:
        """One individual's (variables, steps) true values."""
        liveliness = self._slow()
        hidden = self.shared_hidden_cause if self.aligned else self.rng.normal(size=self.n_steps)
        values = np.zeros((len(self.strengths), self.n_steps))
        for variable, poles in enumerate(self.poles):
            explained = self._explained(variable, values)
            drive = self._shocks(variable, hidden, liveliness) + self._background(variable)
            values[variable] = _remembering(explained, drive, poles, self.memory_in_state[variable])
        return values

    def record(self, values: np.ndarray) -> np.ndarray:
        """The (rows, variables) table that the instruments make of the true values."""
        by_row = values.reshape(len(values), -1, self.steps_per_row)
        sampled = by_row.mean(axis=2) if self.rows_are_means else by_row[:, :, 0]
        columns = [
            scale(standardised(series) + error * self.rng.normal(size=len(series)))
            for series, error, scale in zip(sampled, self.errors, self.scales, strict=True)
        ]
        return np.column_stack(columns)

    def _explained(self, effect: int, values: np.ndarray) -> np.ndarray:
        explained = np.zeros(self.n_steps)
        for cause in np.flatnonzero(self.strengths[effect]):
            gain = 1 + 0.15 * self.rng.normal() + self.slope_drift * self._slow()
            bend = self.bends[effect][cause]
            explained += gain * self.strengths[effect, cause] * bend(values[cause])
        return explained

    def _shocks(self, variable: int, hidden: np.ndarray, liveliness: np.ndarray) -> np.ndarray:
        """The fast part of a drive, which is larger in lively times."""
        own = parts.draw_noise(self.rng, self.noise_kinds[variable], self.n_steps)
        shocks = _mixed(own, self.shared_drives[variable], self.shared_variance[variable])
        shocks += self.hidden_loadings[variable] * hidden
        own_liveliness = _mixed(self._slow(), liveliness, self.common_liveliness)
        return standardised(shocks * np.exp(self.volatility[variable] * own_liveliness))

    def _background(self, variable: int) -> np.ndarray:
        """The slow part of a drive: a cycle that waxes and wanes, and a wandering level."""
        phase = np.arange(self.n_steps) / self.period + self.rng.random()
        cycle = np.sin(2 * np.pi * phase) * (1 + 0.5 * self._slow())
        return self.cycle_sizes[variable] * cycle + self.wandering[variable] * self._slow()

    def _slow(self) -> np.ndarray:
        pole = _SLOW_MEMORY ** (1 / self.steps_per_row)
        return standardised(lfilter([1], [1, -pole], self.rng.normal(size=self.n_steps)))


def _mixed(own: np.ndarray, common: np.ndarray, common_share: float) -> np.ndarray:
    return np.sqrt(1 - common_share) * own + np.sqrt(common_share) * common
