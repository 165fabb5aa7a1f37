"""Only a verdict gives the exit status 1."""

import os
import subprocess
import sys

import pytest

from foundations.run import sources
from foundations.run.exiting import exit_after

SUMMARY = """
from pathlib import Path
from foundations.report import Report, terminal
from foundations.run.exiting import exit_after, tell
exit_after(lambda: {} or 0)
"""


@pytest.mark.parametrize(
    ("stream", "call"), [("stdout", "terminal.summarise(Report(lead='a'), Path())"), ("stderr", "tell('a')")]
)
def test_a_closed_pipe_gives_the_status_that_a_shell_gives_for_sigpipe(stream, call):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    done = subprocess.run([sys.executable, "-c", SUMMARY.format(call)], cwd=sources.HOME, **streams)
    os.close(writer)
    assert done.returncode == 141 and not (done.stdout or done.stderr)


def test_a_run_needs_no_stdout(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    with pytest.raises(SystemExit) as ended:
        exit_after(lambda: print("a") or 0)
    sys.stdout.close()
    assert ended.value.code == 0


def test_a_python_without_the_dependencies_gets_one_line():
    done = subprocess.run([sys.executable, "-S", "-m", "foundations"], cwd=sources.HOME, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "lacks a dependency" in done.stderr
