"""Runs one experiment's `main`, or a sweep of it, and turns what happens into an exit status."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from foundations.run import flags, grids, processes
from foundations.run.exiting import INTERRUPTED, PROCESS_LOST, exit_after, tell
from foundations.run.experiment import Experiment
from foundations.run.failures import as_input_error, refuse
from foundations.run.launch import Launch
from foundations.run.performing import Main, perform


def script(main: Main) -> NoReturn:
    """The last line of an experiment script: reads the flags, calls `main`, writes its report, and exits.

    `main` takes a `Job` and returns a `report.Report`. The defaults come from the file that `--config` names, or else
    from NAME_config.py beside the script NAME.py.
    """
    arguments = sys.argv[1:]
    experiment = Experiment.of_script(Path(sys.argv[0]), flags.given_config(arguments))
    exit_after(lambda: execute(experiment, "", arguments, main))


def execute(experiment: Experiment, variant: str, arguments: Sequence[str], main: Main | None = None) -> int:
    """Runs a command line and returns its exit status. Without a `main`, the script's own is loaded."""
    launch = None
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if {"-h", "--help"} & set(arguments):
            print(f"{flags.describe(experiment)}\n\n{grids.HELP}")
            return 0
        if grids.is_asked(arguments):
            from foundations.run.sweeping import sweep

            return sweep(experiment, variant, arguments, main)
        config, workdir = flags.parse(experiment, variant, arguments)
        launch = Launch(experiment, config, workdir)
        return perform(launch, config, main)
    except KeyboardInterrupt:
        tell(f"Interrupted.{_resuming(launch)}")
        return processes.leave(INTERRUPTED)
    except Exception as error:
        foreseen = as_input_error(error)
        if foreseen:
            return processes.leave(refuse(foreseen))
        if not processes.is_lost(error):
            raise
        lost = "another process of this run has ended, or cannot be reached"
        tell(f"error: {lost}.{_resuming(launch)}")
        return processes.leave(PROCESS_LOST)
    finally:
        signal.signal(signal.SIGTERM, terminate)


def _resuming(launch: Launch | None) -> str:
    if not (launch and launch.opened and processes.is_first()):
        return ""
    return f" To resume: {launch.command(f'--workdir={launch.opened}')}"
