"""Processes that work through a list from its end, while this one goes through it from the start.

A worker only does early what this process would otherwise do itself, and leaves the result in a file. So a worker that
fails, is killed or is slow to start loses nothing. No lock is held: whoever makes a task's folder has taken the task.
"""

import contextlib
import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from foundations.children import follow_parent
from foundations.run.performing import start_jax

WORK = "work.pickle"  # a file, since starting a process with large arguments waits until it has read them


@contextlib.contextmanager
def working_ahead(work: Callable[[str], None], tasks: Sequence[str], count: int) -> Iterator[Callable[[str], None]]:
    """Starts `count` processes, which call work(task) for some of the `tasks` and end with the `with` block.

    It gives a function to call before each task. That keeps the workers off the task, or else waits until they end.
    """
    if not count:
        yield lambda task: None
        return
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / WORK).write_bytes(pickle.dumps((work, tasks)))
        spawn = multiprocessing.get_context("spawn")
        processes = [spawn.Process(target=_work, args=(folder,), daemon=True) for _ in range(count)]
        for process in processes:
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)

        def take(task: str) -> None:
            if not _take(folder, task):
                for process in processes:
                    process.join()

        yield take


def _take(folder: Path, task: str) -> bool:
    """Takes the task if it is free, and says whether it was."""
    try:
        (folder / task).mkdir()
    except FileExistsError:
        return False
    return True


def _work(folder: Path) -> None:
    follow_parent()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the parent repeats a task that fails here, and reports it then
    start_jax()
    work, tasks = pickle.loads((folder / WORK).read_bytes())
    for task in reversed(tasks):
        if _take(folder, task):
            work(task)
    os._exit(0)  # the parent is waiting, and an ordinary exit takes JAX a second
