"""cdnod's arguments as the estimator's settings and data."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.label.forms import as_pandas
from ..errors import DataError, ICSLError, ICSLWarning

# What cdnod takes after c_indx, in its order.
_ARGUMENTS = (
    "alpha",
    "indep_test",
    "stable",
    "uc_rule",
    "uc_priority",
    "mvcdnod",
    "correction_name",
    "background_knowledge",
    "verbose",
    "show_progress",
)
_TEST_KEYWORDS = (
    "cache_path",
    *("kernelX", "kernelY", "kernelZ", "kwidthx", "kwidthy", "kwidthz"),
    *("approx", "est_width", "null_ss", "nullss", "polyd", "use_gp"),
    *("K", "J", "num_f", "num_f2", "rcit", "true_dag"),
)
_LINEAR_TESTS = ("fisherz", "mv_fisherz")


def translate_arguments(
    positional: Sequence[Any], keywords: Mapping[str, Any], known: Sequence[str]
) -> dict[str, Any]:
    """Return the estimator's settings, and warn of cdnod's that have no counterpart."""
    if len(positional) > len(_ARGUMENTS):
        raise TypeError(f"icsl() takes at most {len(_ARGUMENTS) + 2} positional arguments.")
    given = dict(zip(_ARGUMENTS, positional, strict=False))
    if twice := given.keys() & keywords.keys():
        raise TypeError(f"icsl() got several values for {', '.join(sorted(twice))}.")
    given.update(keywords)
    if unknown := given.keys() - {*known, *_ARGUMENTS, *_TEST_KEYWORDS}:
        raise TypeError(
            f"icsl() does not know {', '.join(sorted(unknown))}. It takes cdnod's arguments, "
            f"and {', '.join(known)}."
        )
    settings = {name: given.pop(name) for name in known if name in given}
    if (knowledge := given.pop("background_knowledge", None)) is not None:
        if settings.get("prior_knowledge") is not None:
            raise ICSLError("Pass background_knowledge or prior_knowledge, not both.")
        settings["prior_knowledge"] = knowledge
    if given.pop("mvcdnod", False) or given.get("indep_test") == "mv_fisherz":
        settings.setdefault("missing", "drop")
    settings.setdefault("progress", bool(given.pop("show_progress", True)))
    if ignored := [name for name in given if name not in ("verbose", "show_progress")]:
        linear = given.get("indep_test", "fisherz") in _LINEAR_TESTS
        warnings.warn(
            f"icsl() runs no independence tests, so it ignores {', '.join(ignored)}. For fewer "
            "edges raise sparsity (default 1)."
            + ("" if linear else " It assumes continuous variables with linear effects."),
            ICSLWarning,
            stacklevel=3,
        )
    return settings


def split_by_context(data: Any, c_indx: Any) -> dict[Hashable, Any]:
    """One table per value of `c_indx`, with the rows in the order given."""
    data = as_pandas(data)
    table = data if isinstance(data, pd.DataFrame) else np.asarray(data, dtype=object)
    context = pd.DataFrame(c_indx)
    if table.ndim != 2 or context.shape != (len(table), 1):
        raise DataError(
            f"c_indx needs one label for each row of one stacked table; got data of shape "
            f"{table.shape} and c_indx of shape {context.shape}. For a list or dict of tables, "
            "leave c_indx out."
        )
    codes, labels = pd.factorize(context.iloc[:, 0])
    if (codes < 0).any():
        raise DataError(f"c_indx is missing in row {np.argmin(codes)}. Label every row.")
    if 2 * len(labels) > len(table):
        raise DataError(
            f"c_indx has {len(labels)} different values in {len(table)} rows, like a time index. "
            "It must say which individual or domain a row belongs to; to compare periods, give "
            "all rows of a period one label."
        )
    if isinstance(table, pd.DataFrame):
        parts = [table[codes == code] for code in range(len(labels))]
        # Row numbers of the stacked table say nothing about time; dates do.
        if pd.api.types.is_integer_dtype(table.index) and table.index.is_unique:
            parts = [part.reset_index(drop=True) for part in parts]
    else:
        table = data if np.ma.isMaskedArray(data) else np.asarray(data)
        parts = [table[codes == code] for code in range(len(labels))]
    return dict(zip(labels.tolist(), parts, strict=True))


def split_confounds(confounds: Any, c_indx: Any) -> Any:
    """Confounds that are stacked as the data are. Column names pass through."""
    stacked = isinstance(confounds := as_pandas(confounds), pd.DataFrame | pd.Series | np.ndarray)
    if not stacked or len(confounds) != len(c_indx):
        return confounds
    if confounds.ndim == 1:
        confounds = confounds.to_frame() if isinstance(confounds, pd.Series) else confounds[:, None]
    return split_by_context(confounds, c_indx)
