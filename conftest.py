"""Shared by the tests and the notebooks: real data, and the rule on skips."""

import os
from pathlib import Path

import pytest

_SKIPPED = []


@pytest.fixture(scope="session")
def real_data():
    """Return a function that skips the test unless ICSL_DATA_DIR holds the named folder."""

    def require(name):
        root = os.environ.get("ICSL_DATA_DIR")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"needs the folder {name}/ in ICSL_DATA_DIR")
        return Path(root) / name

    return require


def pytest_runtest_logreport(report):
    if report.skipped:
        _SKIPPED.append(report.nodeid)


pytest_collectreport = pytest_runtest_logreport


def pytest_sessionfinish(session):
    if _SKIPPED and os.environ.get("CI"):
        print(f"\nIn CI a skip is a failure: {', '.join(_SKIPPED)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
