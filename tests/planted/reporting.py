"""Writes outcomes as text."""

import textwrap

from tests.planted import scoring
from tests.planted.scoring import Grade

HEADINGS = ("true", "false", *Grade, "decided", "seconds")
NAME_WIDTH = 15


def report(outcomes):
    """Returns each wrong verdict, a table with a row for each family, and a summary."""
    wrong = scoring.wrong(outcomes)
    lines = [account(outcome) for outcome in wrong]
    lines.append(_line("family", HEADINGS))
    for family in sorted({outcome.family for outcome in outcomes}):
        members = [outcome for outcome in outcomes if outcome.family == family]
        lines.append(_line(family, _cells(members)))
    lines.append(_line("all", _cells(outcomes)))
    decided = scoring.decided_share(outcomes)
    lines.append(f"\n{len(wrong):,} wrong of {len(outcomes):,}, and {decided:.1%} decided.")
    lines.append(f"The target is none wrong, and at least {scoring.DECIDED_TARGET:.0%} decided.")
    return "\n".join(lines)


def account(outcome):
    heading = f"Claim {outcome.index} ({outcome.family}): {outcome.grade}"
    return f"{heading}\n{textwrap.indent(outcome.account, '  ')}\n"


def _cells(outcomes):
    truths = [outcome.true for outcome in outcomes]
    grades = [outcome.grade for outcome in outcomes]
    counts = [truths.count(True), truths.count(False), *(grades.count(grade) for grade in Grade)]
    seconds = sum(outcome.seconds for outcome in outcomes)
    return [*map(str, counts), f"{scoring.decided_share(outcomes):.1%}", f"{seconds:.0f}"]


def _line(name, cells):
    padded = [cell.rjust(max(len(heading), 5)) for cell, heading in zip(cells, HEADINGS, strict=True)]
    return "  ".join([name.ljust(NAME_WIDTH), *padded])
