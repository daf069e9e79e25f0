"""The `altquery` command, in this process or in one of its own."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

from altquery.cli.main import altquery

BIN = Path(sys.executable).parent


def invoke(*arguments, **variables):
    """What it prints. In this process, so that nothing is imported again."""
    result = CliRunner().invoke(
        altquery, list(map(str, arguments)), env={"COLUMNS": "160"} | variables, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def run(*arguments):
    return subprocess.run(
        [BIN / "altquery", *map(str, arguments)], capture_output=True, text=True, check=False
    )


@contextmanager
def running(*arguments, cwd=None, **variables):
    """A command that stays up, with `.first_line`. Leaving the block presses Ctrl-C."""
    command = [BIN / "altquery", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=cwd, env=os.environ | variables
    ) as process:
        try:
            process.first_line = process.stdout.readline()
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
