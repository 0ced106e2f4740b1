"""ICSL's CPU time beside lingam's, on the same data in the same run."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
from tqdm import tqdm

from .methods import LABELS
from .settings import ONE_TABLE
from .sweep import plan, score_all


def measure_speed(setting: str, methods: Sequence[str], seeds: int) -> pd.DataFrame:
    """Return the mean CPU seconds per fit, and how many times faster that is than the peer."""
    peer = "direct-lingam" if setting in ONE_TABLE else "multigroup"
    methods = list(dict.fromkeys([*methods, peer]))
    # The methods take turns, so that a busy spell on the machine slows all alike.
    runs = tqdm(plan([setting], methods, range(seeds)), setting, disable=None, leave=False)
    means = score_all(runs).groupby("method")[["seconds", "f1"]].mean().loc[methods]
    return pd.DataFrame(
        {
            "setting": setting,
            "method": means.index.map(LABELS),
            "CPU seconds": means["seconds"].round(3),
            "times faster": (means.loc[peer, "seconds"] / means["seconds"]).round(1),
            "F1": means["f1"].round(3),
        }
    )
