"""Time, memory and accuracy of the default method on large populations."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import metrics
from ..datasets import make_population
from ..errors import ICSLError
from .settings import SCALE

_TENFOLD = {"rows-x10": "reference", "individuals-x10": "reference"}


def measure_scale(settings: Sequence[str], n_jobs: int) -> pd.DataFrame:
    """Fit each setting in a process of its own, so that its peak memory is its own."""
    rows = [_in_new_process(name, n_jobs) for name in tqdm(settings, disable=None, leave=False)]
    table = pd.DataFrame(rows)
    seconds = table.set_index("setting")["seconds"]
    growth = table["seconds"] / table["setting"].map(_TENFOLD).map(seconds)
    return table.assign(**{"times the reference": growth.round(1)})


def _in_new_process(setting: str, n_jobs: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as empty:
        cache = {"NUMBA_CACHE_DIR": empty} if setting == "first-fit" else {}
        child = subprocess.run(
            [sys.executable, "-m", __name__, setting, str(n_jobs)],
            env=os.environ | cache,
            capture_output=True,
            text=True,
        )
    if child.returncode:
        reason = (child.stderr.splitlines() or ["it was stopped, perhaps for lack of memory"])[-1]
        raise ICSLError(f"The setting {setting} failed: {reason}")
    return json.loads(child.stdout.splitlines()[-1])


def _measure(setting: str, n_jobs: int) -> dict[str, Any]:
    from ..estimator import ICSL

    variables, individuals, rows = SCALE[setting]
    truth = make_population(variables, rows, individuals)
    model = ICSL(n_jobs=n_jobs, progress=False)
    if setting != "first-fit":
        model.fit(make_population().data)
    with threadpool_limits(n_jobs if n_jobs > 0 else None):
        start, cpu_start = time.perf_counter(), time.process_time()
        model.fit(truth.data)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return {
        "setting": setting,
        "variables × individuals × rows": f"{variables} × {individuals} × {rows}",
        "seconds": round(seconds, 2),
        "CPU seconds": round(cpu_seconds, 2),
        "peak MB": _peak_megabytes(),
        "F1": round(metrics.f1(truth, model), 3),
    }


def _peak_megabytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6)


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], int(sys.argv[2]))))
