"""The simulated BOLD of Sanchez-Romero et al. (2019), downloaded on first use.

Networks 1, 5 and 6 have one two-way link, and network 3 has two. Network 7 has a loop of four
regions, network 8 two overlapping loops, and network 9 two loops that share a region.
"""

from __future__ import annotations

import re
from importlib.resources import files

import pandas as pd

from ..errors import DataError
from .real import CMU_DATASETS, Dataset, locate, truth_table

NETWORKS = (
    "Network1_amp",
    "Network3_amp",
    "Network5_amp",
    "Network6_cont",
    "Network7_amp",
    "Network8_amp_cont",
    "Network9_amp_amp",
)
_SUBJECTS = [f"sim-{number:02}" for number in range(1, 11)]
_URL = CMU_DATASETS + "simulated/feedbacks/"
_DESCRIPTION = """\
Simulated BOLD of {network}: the first 10 of 60 subjects, 500 scans each. All have the same
graph, which has feedback. Rows are autocorrelated, and not aligned between subjects.

Sanchez-Romero, Ramsey, Zhang, Glymour, Huang and Glymour (2019), Network Neuroscience 3(2),
274-306. From cmu-phil/example-causal-datasets (CC0)."""


def fetch_bold_simulation(network: str = "Network1_amp") -> Dataset:
    """Load simulated BOLD with a known graph, one individual per subject.

    Files come from ``bold_simulation/<network>/`` under ``ICSL_DATA_DIR``, else from the
    user's cache, else from GitHub. Each is checked against its SHA-256 sum.

    Parameters
    ----------
    network : str
        "Network1_amp", "Network3_amp", "Network5_amp", "Network6_cont", "Network7_amp",
        "Network8_amp_cont" or "Network9_amp_amp".

    Returns
    -------
    Dataset
        ``data`` maps ten subjects to tables of 500 scans and 5 to 9 regions. ``truth`` is
        everyone's graph, [effect, cause]; it has loops.

    Raises
    ------
    DataError
        If the network is unknown, or a file is damaged or cannot be downloaded.
    """
    if network not in NETWORKS:
        raise DataError(f"There is no network {network!r}. Choose one of {', '.join(NETWORKS)}.")
    folder, sums = f"bold_simulation/{network}", _checksums()
    scans = {f"{subject}.{network}.continuous.txt": subject for subject in _SUBJECTS}
    graph = f"{network}.ground.truth.graph.txt"
    paths = locate(folder, f"{_URL}data/{network}/", {name: sums[name] for name in scans})
    paths |= locate(folder, f"{_URL}ground.truth/{network}/", {graph: sums[graph]})
    data = {subject: pd.read_csv(paths[name], sep="\t") for name, subject in scans.items()}
    edges = re.findall(r"(\w+) --> (\w+)", paths[graph].read_text(encoding="utf-8"))
    truth = truth_table(list(data[_SUBJECTS[0]]), edges)
    return Dataset(data, _DESCRIPTION.format(network=network), truth)


def _checksums() -> dict[str, str]:
    listing = files("icsl_plugin.datasets") / "bundled" / "bold_simulation_sha256.txt"
    return dict(line.split() for line in listing.read_text(encoding="utf-8").splitlines())
