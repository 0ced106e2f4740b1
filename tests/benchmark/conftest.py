import argparse

import pytest

from icsl_plugin.benchmark import command


@pytest.fixture
def benchmark(tmp_path, capsys):
    """Run a line of `icsl benchmark` with its results in tmp_path, and return what it printed."""

    def run(line, *more):
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        words = ["--out", str(tmp_path), "--n-jobs=1", *line.split(), *map(str, more)]
        assert command.run(parser.parse_args(words)) == 0
        printed, run.remarks = capsys.readouterr()
        return printed

    return run
