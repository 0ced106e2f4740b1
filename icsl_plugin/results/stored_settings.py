"""The two settings that are not plain values, to JSON and back."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..data.knowledge import Knowledge
from .stored_labels import decode_index, decode_labels, encode_index, encode_labels

_KNOWLEDGE = ("exogenous", "forbidden", "required", "tiers", "forbidden_paths", "required_paths")


def pack_seed(seed: Any) -> Any:
    if isinstance(seed, np.random.RandomState):
        return [np.asarray(part).tolist() for part in seed.get_state()]
    return int(seed)


def unpack_seed(stored: Any) -> Any:
    if not isinstance(stored, list):
        return stored
    seed = np.random.RandomState()
    seed.set_state(tuple(stored))
    return seed


def pack_knowledge(prior: Any) -> dict[str, Any]:
    if isinstance(prior, Knowledge):
        fields = {field: encode_labels(getattr(prior, field)) for field in _KNOWLEDGE}
        return {"kind": "knowledge", **fields, "tiers_at_all_lags": bool(prior.tiers_at_all_lags)}
    # JSON has no NaN; to lingam it means "unknown", as -1 does.
    values = np.nan_to_num(np.array(prior, dtype=float), nan=-1).tolist()
    if isinstance(prior, pd.DataFrame) and not isinstance(prior.columns, pd.RangeIndex):
        effects, causes = encode_index(prior.index), encode_index(prior.columns)
        return {"kind": "frame", "values": values, "effects": effects, "causes": causes}
    return {"kind": "matrix", "values": values}


def unpack_knowledge(stored: dict[str, Any]) -> Any:
    if stored["kind"] == "matrix":
        return np.array(stored["values"])
    if stored["kind"] == "frame":
        effects, causes = decode_index(stored["effects"]), decode_index(stored["causes"])
        return pd.DataFrame(stored["values"], index=effects, columns=causes)
    fields = {field: decode_labels(stored[field]) for field in _KNOWLEDGE}
    return Knowledge(**fields, tiers_at_all_lags=stored.get("tiers_at_all_lags", False))
