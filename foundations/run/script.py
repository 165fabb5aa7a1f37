"""Runs one experiment's `main`, and turns what happens into an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from foundations.errors import InputError
from foundations.run import flags, processes
from foundations.run.job import Job, program

BAD_INPUT = 2
PROCESS_LOST = 3
INTERRUPTED = 130


def script(main: Callable[[Job], int]) -> NoReturn:
    """The last line of an experiment script, for `python experiments/NAME.py`."""
    sys.exit(execute(main, Path(main.__code__.co_filename).stem, "", sys.argv[1:]))


def execute(main: Callable[[Job], int], experiment: str, variant: str, arguments: Sequence[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        usage = f"Usage: {program()} {experiment}[:VARIANT] [--workdir=DIR] [--config=FILE] [--config.FIELD=VALUE ...]"
        more = main.__globals__.get("more_help", str)()
        print("\n\n".join(filter(None, [main.__globals__["__doc__"].strip(), usage, flags.describe(experiment), more])))
        return 0
    job = None
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job = Job(experiment, *flags.parse(experiment, variant, arguments))
        _start_jax()
        with processes.joined(f"{experiment} {job.config.to_dict()}"), job:
            return main(job)
    except InputError as error:
        return processes.leave(refuse(error))
    except KeyboardInterrupt:
        print(f"Interrupted.{_resuming(job)}", file=sys.stderr)
        return processes.leave(INTERRUPTED)
    except Exception as error:
        if not processes.is_lost(error):
            raise
        print(f"error: another process of this run has ended, or cannot be reached.{_resuming(job)}", file=sys.stderr)
        return processes.leave(PROCESS_LOST)
    finally:
        signal.signal(signal.SIGTERM, terminate)


def _resuming(job: Job | None) -> str:
    return (
        f" To resume: {job.command(f'--workdir={job.opened}')}" if job and job.opened and processes.is_first() else ""
    )


def refuse(error: InputError) -> int:
    print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
    return BAD_INPUT


def _start_jax() -> None:
    """Every core, and a compilation cache unless the user has chosen one."""
    import jax

    from foundations import devices
    from foundations.storage.files import cache_folder

    if (chosen := os.environ.get("FOUNDATIONS_PRECISION") or "float64") not in ("float32", "float64"):
        raise InputError(f"FOUNDATIONS_PRECISION must be float32 or float64, not {chosen!r}")
    gc.set_threshold(50_000)  # tracing makes many small objects, and collecting them often is slow
    devices.use_all_cores()
    jax.config.update("jax_traceback_in_locations_limit", 0)  # only profilers read them, and they slow each compile
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if not jax.config.values["jax_compilation_cache_dir"]:
        try:
            (folder := cache_folder() / "compiled").mkdir(parents=True, exist_ok=True)
        except OSError:
            return  # a read-only home only makes the next run slower
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
