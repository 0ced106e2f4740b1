"""The input code is a straight line."""

import ast
from pathlib import Path

from icsl_plugin import data

ROOT = Path(data.__file__).parent
STEPS = {"read", "label", "order", "pair", "check"}


def test_only_the_drivers_join_the_steps():
    users = set()
    for path in ROOT.rglob("*.py"):
        up_to_root = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_of_data = isinstance(node, ast.ImportFrom) and node.level == up_to_root
            if is_of_data and (node.module or "").partition(".")[0] in STEPS:
                users.add(path.stem)
    # row_times reads the rows' stamps back from the grid, after a fit.
    assert users == {"files", "intake", "row_times"}
