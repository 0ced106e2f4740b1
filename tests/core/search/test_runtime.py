"""How a fit uses the machine: the progress bar, Ctrl-C and the compiled kernels' cache."""

import gc
import importlib.util
import os
import signal
import subprocess
import sys
import threading
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.core import caching

from icsl_plugin import ICSL
from icsl_plugin.core import runtime
from icsl_plugin.core.references import by_reference
from icsl_plugin.core.search import best_graphs
from icsl_plugin.datasets import make_population


@pytest.mark.parametrize("place", ["terminal", "notebook", "log file"])
def test_a_long_fit_shows_progress_where_somebody_watches(monkeypatch, capsys, place):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    if place != "notebook":
        monkeypatch.delitem(sys.modules, "ipykernel")
    tables = make_population(n_variables=4, n_individuals=3).data
    monkeypatch.setattr(runtime, "_QUIET_SECONDS", 1e6)
    ICSL().fit(tables)
    monkeypatch.setattr(runtime, "_QUIET_SECONDS", 0)
    ICSL(progress=False).fit(tables)
    assert "%|" not in capsys.readouterr().err
    ICSL().fit(tables)
    assert ("%|" in capsys.readouterr().err) == (place != "log file")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupted_fit_keeps_the_earlier_result(monkeypatch, n_jobs):
    model = ICSL(n_jobs=n_jobs).fit(make_population().data)
    before = model.edges()

    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(best_graphs, "search_orders", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(make_population(random_state=1).data)
    assert model.edges().equals(before)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_kernel_in_the_middle_of_its_search(monkeypatch, n_jobs):
    tables, pause, stopped = make_population(60, n_individuals=3).data, threading.Event(), []
    ICSL().fit(make_population(n_variables=3).data)
    search, first = best_graphs.search_orders, threading.Lock()

    def endless_search(problem, tasks, effort, *rest):
        if first.acquire(False):
            pause.wait(0.2)  # until the main thread has started every worker
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            stopped.append(any(pause.wait(0.01) or effort.stop[0] for _ in range(3000)))
            search(problem, tasks, effort, *rest)
            stopped.append(not rest[-1].rested.any())
        else:
            search(problem, tasks, effort, *rest)

    monkeypatch.setattr(best_graphs, "search_orders", endless_search)
    threads = set(threading.enumerate())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ICSL(n_jobs=n_jobs).fit(tables)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert stopped == [True, True]
    assert not any("ThreadPool" in each.name for each in set(threading.enumerate()) - threads)


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Return a function that imports a small kernel anew, as a new process would."""
    source = tmp_path / "small.py"
    source.write_text(
        "from icsl_plugin.core.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def load():
        spec = importlib.util.spec_from_file_location("small", source)
        monkeypatch.setitem(sys.modules, "small", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.twice

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_written_anew(load_kernel, tmp_path, suffix, kept):
    assert load_kernel()(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    for hits in (0, 1):
        twice = load_kernel()
        assert twice(2) == 4
        assert twice.compiled.stats.cache_hits.total() == hits


@pytest.mark.parametrize(
    ("owner", "step"),
    [(caching._CacheLocator, "ensure_cache_path"), (caching.IndexDataCacheFile, "_open_for_write")],
    ids=["no folder", "no file"],
)
def test_kernels_run_where_nothing_can_be_written(load_kernel, tmp_path, monkeypatch, owner, step):
    def refuse(*args):  # permissions would not bind a test that runs as root
        raise PermissionError

    monkeypatch.setattr(owner, step, refuse)
    assert load_kernel()(2) == 4
    assert not list(tmp_path.rglob("*.nb[ic]"))


def test_referenced_arrays_are_the_callers_own_and_leak_nothing():
    Inner, Outer = namedtuple("Inner", "second value"), namedtuple("Outer", "flag first inner")

    @numba.njit
    def fill(nested):
        nested = by_reference(nested)
        if nested.flag:
            nested.first[1:], nested.inner.second[0, 1] = nested.inner.value, nested.inner.value

    first, second = np.zeros(3), np.zeros((2, 4))[:, ::2]
    references = sys.getrefcount(first)
    fill(Outer(True, first, Inner(second, 7.0)))
    fill(Outer(False, first, Inner(second, 8.0)))
    assert first.tolist() == [0, 7, 7] and second.tolist() == [[0, 7], [0, 0]]
    gc.collect()  # compiling leaves cycles that hold the arguments
    assert sys.getrefcount(first) == references


def test_compilation_is_announced_once_and_then_cached(tmp_path):
    script = """
from icsl_plugin import ICSL, datasets
from icsl_plugin.core.search import warm_up
from numba.core import event
with warm_up.compiling():
    pass
with event.install_recorder("numba:compile") as later:
    for aligned in (True, False):
        data = datasets.make_population(n_variables=5, aligned=aligned, n_structures=1).data
        ICSL(lags=1).fit(data), ICSL("j").fit(data)
print(sorted({each.data["dispatcher"].__name__ for _, each in later.buffer}))
"""
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
        for _ in range(2)
    ]
    assert [run.stderr.count("is compiling") for run in runs] == [1, 0]
    # The kernel for loops alone waits until a fit tries one.
    assert runs[0].stdout in ("[]\n", "['_refit_equations']\n")
    assert runs[1].stdout == "[]\n"
