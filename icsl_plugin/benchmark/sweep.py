"""Score methods on simulated settings, in parallel, keeping each result as it arrives."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import metrics
from ..data.output import csv_text, write_atomically
from ..datasets import make_population
from ..errors import ICSLError
from .methods import fit_method
from .settings import LAGS, SETTINGS

KEY = ["setting", "method", "seed"]
_SCORES = ["f1", "skeleton_f1", "shd", "mse", "seconds"]
_COLUMNS = [*KEY, *_SCORES, "error"]
_SECONDS_BETWEEN_SAVES = 5


class Run(NamedTuple):
    setting: str
    method: str
    seed: int


def plan(settings: Iterable[str], methods: Iterable[str], seeds: Iterable[int]) -> list[Run]:
    """Every combination, seed by seed, so that an unfinished sweep covers all settings."""
    combinations = dict.fromkeys(product(seeds, methods, settings))
    return [Run(setting, method, seed) for seed, method, setting in combinations]


def score(run: Run) -> dict[str, Any]:
    """Fit and score one method on one population, on one thread."""
    truth = make_population(**SETTINGS[run.setting], random_state=run.seed)
    warm_up(run.method)
    with threadpool_limits(1):
        start = time.process_time()
        try:
            estimate = fit_method(run.method, truth.data, LAGS.get(run.setting, 0))
        except (ValueError, ArithmeticError) as error:
            # A method that refuses a data set is a result, and must not end the sweep.
            return run._asdict() | {"error": " ".join(f"{type(error).__name__}: {error}".split())}
        seconds = time.process_time() - start
    return run._asdict() | {
        "f1": round(metrics.f1(truth, estimate), 4),
        "skeleton_f1": round(metrics.f1(truth, estimate, skeleton=True), 4),
        "shd": round(metrics.shd(truth, estimate), 3),
        "mse": np.nan if estimate.dtype == bool else float(f"{metrics.mse(truth, estimate):.3g}"),
        "seconds": round(seconds, 4),
    }


@cache
def warm_up(method: str) -> None:
    """Import and compile what the method needs, so that no timing includes it."""
    fit_method(method, make_population(n_variables=4, n_individuals=4).data)


def score_all(runs: Iterable[Run]) -> pd.DataFrame:
    """Score the runs here and now, saving nothing."""
    return _as_frame([score(run) for run in runs])


def run_sweep(
    runs: Sequence[Run], path: Path, *, n_jobs: int = 1, recompute: bool = False
) -> pd.DataFrame:
    """Score the runs that the CSV file at `path` lacks, add them to it, and return all `runs`."""
    kept = read_results(path) if path.exists() else _as_frame([])
    if recompute:
        # Dropped at once, so that resuming after an interruption mixes in no stale row.
        kept = kept.drop(select(kept, runs).index)
    done = set(kept[KEY].itertuples(index=False, name=None))
    missing = [run for run in runs if run not in done]
    rows = kept.to_dict("records")
    if missing:
        results = Parallel(n_jobs, return_as="generator_unordered")(map(delayed(score), missing))
        saved_at = time.monotonic()
        try:
            for row in tqdm(results, total=len(missing), unit="fit", disable=None, leave=False):
                rows.append(row)
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                    write_results(_as_frame(rows), path)
                    saved_at = time.monotonic()
        finally:
            write_results(_as_frame(rows), path)
    return select(_as_frame(rows), runs)


def select(results: pd.DataFrame, runs: Iterable[Run]) -> pd.DataFrame:
    """The rows of the given runs."""
    wanted = set(runs)
    return results.loc[[key in wanted for key in results[KEY].itertuples(index=False)]]


def read_results(path: str | Path) -> pd.DataFrame:
    """Read a sweep's CSV file."""
    return read_table(path, _COLUMNS, dict.fromkeys(_SCORES, float) | {"seed": int})


def read_table(path: str | Path, columns: list[str], types: Any = None) -> pd.DataFrame:
    """Read any suite's CSV file; one without these columns is not ours to replace."""
    advice = f"{path} does not hold benchmark results. Move it, or choose another folder."
    try:
        table = pd.read_csv(path, dtype=types)
    except ValueError as error:
        raise ICSLError(advice) from error
    if not set(columns) <= set(table.columns):
        raise ICSLError(advice)
    return table


def write_results(results: pd.DataFrame, path: Path) -> None:
    with write_atomically(path) as draft:
        draft.write_text(csv_text(results), encoding="utf-8")


def _as_frame(rows: list[Any]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_SCORES, float))
    return frame.sort_values(KEY, ignore_index=True)
