"""Takes one launch from starting JAX to its written report."""

import gc
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from ml_collections import ConfigDict

from foundations.errors import InputError
from foundations.run import processes, sources
from foundations.run.job import Job
from foundations.run.launch import Launch

if TYPE_CHECKING:
    from foundations.report import Report

Main: TypeAlias = Callable[[Job], "Report"]


def perform(launch: Launch, config: ConfigDict, main: Main | None) -> int:
    """Returns the exit status. Without a `main`, the script loads only now, so that bad flags never wait for JAX."""
    start_jax()
    with processes.joined(f"{launch.experiment.name} {launch.fields}"), launch:
        launch.require_free()
        main = main or sources.load(launch.experiment.script).main
        return _report_on(launch, main(Job(launch, config)))


def _report_on(launch: Launch, report: object) -> int:
    from foundations.report import Report
    from foundations.run.finish import finish

    if not isinstance(report, Report):
        raise InputError(f"main must return a report, as from report.show(title, …), and not {report!r:.40}")
    finish(launch, report)
    return int(report.failed)


def start_jax() -> None:
    """Gives JAX every core, and a compilation cache unless the user has chosen one."""
    import jax

    from foundations import devices
    from foundations.run import compiled
    from foundations.storage.files import cache_folder

    chosen = os.environ.get("FOUNDATIONS_PRECISION") or "float64"
    if chosen not in ("float32", "float64"):
        raise InputError(f"FOUNDATIONS_PRECISION must be float32 or float64, not {chosen!r}")
    gc.set_threshold(50_000)  # tracing makes many small objects, and collecting them often is slow
    devices.use_all_cores()
    jax.config.update("jax_traceback_in_locations_limit", 0)  # only profilers read them, and they slow each compile
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if not jax.config.values["jax_compilation_cache_dir"]:
        compiled.keep_in(cache_folder() / "compiled")
