"""The `foundations` command, which launch.sh also runs."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from foundations import __version__
from foundations.errors import InputError, unknown
from foundations.run import fetching, sources
from foundations.run.exiting import INTERRUPTED, exit_after
from foundations.run.experiment import Experiment, program
from foundations.run.failures import refuse
from foundations.run.script import execute

MAIN_JOB = "theorems"


def main() -> NoReturn:
    exit_after(lambda: dispatch(sys.argv[1:]))


def dispatch(arguments: Sequence[str]) -> int:
    scripts = sources.experiments()
    has_tests = program().endswith(".sh")
    asks_about_fetch = list(arguments) in (["fetch", "-h"], ["fetch", "--help"])
    if asks_about_fetch or (arguments and arguments[0] in ("-h", "--help", "help")):
        _print_help(scripts, has_tests)
        return 0
    if arguments and arguments[0] == "--version":
        print(f"Foundations {__version__}")
        return 0
    if arguments and arguments[0] == "fetch":
        return _fetch(arguments[1:])
    if not arguments or arguments[0].startswith("-"):
        arguments = [MAIN_JOB, *arguments]
    name, _, variant = arguments[0].partition(":")
    if name not in scripts:
        return refuse(unknown("experiment", name, [*scripts, "test"] if has_tests else scripts))
    return execute(Experiment.of_script(scripts[name]), variant, arguments[1:])


def _fetch(names: Sequence[str]) -> int:
    try:
        fetching.fetch(names)
    except InputError as error:
        return refuse(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _print_help(scripts: dict[str, Path], has_tests: bool) -> None:
    print(f"Usage: {program()} EXPERIMENT[:VARIANT] [--workdir=DIR] [--config=FILE] [--config.FIELD=VALUE ...]")
    print(f"\nExperiments (the default is {MAIN_JOB}):")
    for name, path in scripts.items():
        summary, _, _ = sources.docstring(path).partition("\n")
        print(f"  {name:<14} {summary}")
    print(f"\n`{program()} EXPERIMENT --help` lists its variants and fields.")
    print(f"`{program()} fetch NAME ...` downloads data sets and models, for a machine with no network.")
    if has_tests:
        print(f"`{program()} test` runs the tests.")
