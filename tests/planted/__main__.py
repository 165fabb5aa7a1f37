"""Checks claims whose truth is known, and scores the verdicts. Exits 1 if any is wrong or too few are decided."""

import argparse
import os
import sys

from tests.planted import mix, reporting, running, scoring
from tests.planted.scoring import Grade


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.planted", description=__doc__)
    parser.add_argument("--claims", type=int, default=300, help="how many claims to draw (default: 300)")
    parser.add_argument("--seed", type=int, default=0, help="the seed that they are drawn from (default: 0)")
    parser.add_argument("--family", choices=mix.FAMILIES, help="check only those of the claims that are in this family")
    parser.add_argument("--only", type=int, metavar="INDEX", help="replay one claim, and describe it")
    parser.add_argument("--processes", type=int, default=min(os.cpu_count() or 1, 8), help="how many run at once")
    parser.add_argument("--show", choices=list(map(str, Grade)), help="also describe the claims with this grade")
    options = parser.parse_args(arguments)
    if min(options.claims, options.processes) < 1 or min(options.seed, options.only or 0) < 0:
        parser.error("--claims and --processes must be positive, and --seed and --only must not be negative")

    if options.only is not None:
        outcome = running.outcome_of(options.seed, options.only)
        print(reporting.account(outcome))
        return 1 if outcome.grade is Grade.WRONG else 0

    indices = range(options.claims)
    if options.family:
        indices = [index for index in indices if mix.variant_of(options.seed, index)[0] == options.family]
    if not indices:
        parser.error(f"none of the first {options.claims} claims is in {options.family}; raise --claims")

    def progress(done):
        ending = "\r" if sys.stderr.isatty() and done < len(indices) else "\n"
        print(f"{done:,} of {len(indices):,} claims checked", end=ending, file=sys.stderr, flush=True)

    progress(0)
    outcomes = running.run(options.seed, indices, options.processes, progress)
    for outcome in outcomes:
        if outcome.grade == options.show and outcome.grade is not Grade.WRONG:
            print(reporting.account(outcome))
    print(reporting.report(outcomes))
    return 0 if scoring.passes(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
