"""The page's filters, which need no script: a rule of CSS for each selection hides what does not list it."""

import itertools
from collections.abc import Iterable
from typing import Any

from foundations.report.model import Report, Section

ANY = "any"
CHAPTERS = {"A": "appendix", "B": "beyond the book"}


def choices(report: Report) -> dict[str, dict[str, str]]:
    """For each filter, the values that occur and their labels."""
    found = [traits for section in report.sections for traits in _traits(section)]
    chapters, verdicts, forms = (dict.fromkeys([ANY, *sorted(values)]) for values in zip(*found, strict=True))
    return {
        "chapter": {value: CHAPTERS.get(value, value) for value in chapters},
        "verdict": {value: value for value in verdicts},
        "form": {value: value.replace("-", " ") for value in forms},
    }


def all_selections(report: Report) -> list[tuple[str, ...]]:
    return list(itertools.product(*choices(report).values()))


def showing(sections: Iterable[Section], check: dict[str, Any] | None = None) -> str:
    """The selections that show any of these sections, or one check of theirs, as words such as 3.holds.any."""
    found = [traits for section in sections for traits in _traits(section, check)]
    selections = {own for traits in found for own in itertools.product(*((ANY, trait) for trait in traits))}
    return " ".join(sorted(map(".".join, selections)))


def _traits(section: Section, only: dict[str, Any] | None = None) -> list[tuple[str, str, str]]:
    """The chapter, the verdict and the form of each of the section's checks, or of `only` one."""
    checks = [only] if only else list(section.checks)
    if section.error and not only:
        checks.append({"verdict": "error", "form": "corrected"})
    return [(section.chapter, check["verdict"], check["form"]) for check in checks]
