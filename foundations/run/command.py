"""The `foundations` command, which launch.sh also runs."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from foundations import __version__
from foundations.errors import unknown
from foundations.run import sources
from foundations.run.job import program
from foundations.run.script import execute, refuse

MAIN_JOB = "theorems"


def main() -> NoReturn:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a terminal may lack the book's symbols
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    sys.exit(status)


def dispatch(arguments: Sequence[str]) -> int:
    scripts, launched = sources.experiments(), program().endswith(".sh")
    if arguments and arguments[0] in ("-h", "--help", "help"):
        print(f"Usage: {program()} EXPERIMENT[:VARIANT] [--workdir=DIR] [--config=FILE] [--config.FIELD=VALUE ...]")
        print(f"\nExperiments (the default is {MAIN_JOB}):")
        print(*(f"  {name:<12} {sources.summary(path)}" for name, path in scripts.items()), sep="\n")
        print(f"\n`{program()} EXPERIMENT --help` lists its variants and fields.")
        print(f"`{program()} test` runs the tests.\n" * launched, end="")
        return 0
    if arguments and arguments[0] == "--version":
        print(f"Foundations {__version__}")
        return 0
    if not arguments or arguments[0].startswith("-"):
        arguments = [MAIN_JOB, *arguments]
    name, _, variant = arguments[0].partition(":")
    if name not in scripts:
        return refuse(unknown("experiment", name, [*scripts, "test"] if launched else scripts))
    return execute(sources.load(scripts[name]).main, name, variant, arguments[1:])
