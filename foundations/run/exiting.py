"""The exit statuses. Python's own for any failure is 1, which here means that a claim is refuted."""

import contextlib
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from foundations.run import processes

BAD_INPUT = 2
PROCESS_LOST = 3
CRASHED = 4
INTERRUPTED = 128 + signal.SIGINT
PIPE_CLOSED = 128 + signal.SIGPIPE


def exit_after(work: Callable[[], int]) -> NoReturn:
    """Ends the process with the status that `work` returns, or with the one for a closed pipe or a crash."""
    _prepare_streams()
    try:
        status = work()
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        _drop_unwritable_output()
        status = processes.leave(PIPE_CLOSED)
    except Exception:
        _tell_of_crash()
        _drop_unwritable_output()
        status = processes.leave(CRASHED)
    sys.exit(status)


def tell(message: str) -> None:
    """Writes a message to stderr. The report package loads only now, so that --help does not wait for it."""
    from foundations.report.progress import say

    say(message)


def _tell_of_crash() -> None:
    with contextlib.suppress(OSError):  # stderr itself may be what failed
        tell(traceback.format_exc().rstrip())


def _prepare_streams() -> None:
    """Replaces a stream that the shell closed, as `>&-` does, and lets a terminal lack the book's symbols."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115 (it lasts as long as the process)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def _drop_unwritable_output() -> None:
    """Points a failing stream at the null device. Otherwise Python tries it again at exit, and changes the status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
