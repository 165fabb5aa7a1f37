"""A report as plain values, which can be saved as JSON."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from foundations.claims import Claim, StepClaim
from foundations.claims.picture import picture
from foundations.claims.result import coverage, stretches
from foundations.figures import Figure
from foundations.report.painter import Painter, paint_all
from foundations.theorems import Check, Entry, Form


@dataclass(frozen=True)
class Section:
    """One result. `statement`, `erratum` and `notation` may hold TeX; everything else is shown as plain text."""

    id: str
    title: str
    _: KW_ONLY
    source: str = ""
    chapter: str = ""
    statement: str = ""
    erratum: str = ""
    notation: str = ""
    text: str = ""
    output: str = ""
    listing: str = ""  # source code
    checks: list[dict[str, Any]] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # the first row is the header
    figures: list[dict[str, str]] = field(default_factory=list)
    command: str = ""
    error: str = ""

    def of_form(self, form: str) -> list[dict[str, Any]]:
        return [check for check in self.checks if check["form"] == form]

    def tally(self, form: str) -> dict[str, int]:
        """How many checks of one form got each verdict."""
        verdicts = [check["verdict"] for check in self.of_form(form)]
        return {verdict: verdicts.count(verdict) for verdict in sorted(set(verdicts))}

    @property
    def tightest(self) -> float | None:
        """The largest ratio among the corrected checks."""
        ratios = [check["ratio"] for check in self.of_form("corrected")]
        return max((ratio for ratio in ratios if ratio is not None), default=None)


@dataclass(frozen=True)
class Report:
    """With `own_data`, only a refutation or an error is a failure: other verdicts are answers about those data."""

    title: str
    sections: Sequence[Section]
    _: KW_ONLY
    lead: str = ""
    notes: Sequence[str] = ()
    notation: Sequence[Sequence[str]] = ()
    own_data: bool = False

    @property
    def checks(self) -> list[dict[str, Any]]:
        return [check for section in self.sections for check in section.checks]

    @property
    def surprises(self) -> list[dict[str, Any]]:
        excused = ("not-applicable", "inconclusive") if self.own_data else ()
        return [check for check in self.checks if check["verdict"] not in (check["expected"], *excused)]

    @property
    def failed(self) -> bool:
        return bool(self.surprises) or any(section.error for section in self.sections)

    def counts(self) -> dict[str, float]:
        verdicts = [check["verdict"] for check in self.checks]
        names = ("holds", "refuted", "inconclusive", "not-applicable")
        return {
            "checks": len(verdicts),
            **{name.replace("-", "_"): verdicts.count(name) for name in names},
            "unexpected": len(self.surprises),
            "errors": sum(bool(section.error) for section in self.sections),
        }


def of_entry(entry: Entry) -> Section:
    """A section with the entry's texts, and no findings yet."""
    texts = {name: getattr(entry, name) for name in ("source", "chapter", "statement", "erratum", "notation")}
    return Section(entry.id, entry.title, **texts)


def add(section: Section, finding: Check | Figure, painter: Painter) -> None:
    if isinstance(finding, Check):
        section.checks.append(record(section.id, finding))
    if figure := _figure(finding):
        section.figures.append(painter.paint(figure, f"{section.id}-{len(section.figures) + 1}"))


def of_conjecture(claim: Claim | StepClaim, listing: str, findings: Sequence[Check | Figure], folder: Path) -> Section:
    return Section(
        claim.name,
        claim.name,
        source=claim.source,
        statement=claim.statement,
        listing=listing,
        checks=[record(claim.name, finding) for finding in findings if isinstance(finding, Check)],
        figures=paint_all(filter(None, map(_figure, findings)), folder, "conjecture"),
    )


def _figure(finding: Check | Figure) -> Figure | None:
    if not isinstance(finding, Check):
        return finding
    prefix = {Form.CONTROL: "Control: ", Form.AS_PRINTED: "As printed: "}.get(finding.form, "")
    return picture(finding.result, prefix + finding.instance) if finding.draw else None


def record(claim: str, check: Check) -> dict[str, Any]:
    """A check as it stands in results.json."""
    result = check.result
    return {
        "claim": claim,
        "form": str(check.form),
        "instance": check.instance,
        "verdict": str(result.verdict),
        "expected": str(check.expected),
        "evidence": str(result.evidence),
        **{name: getattr(result, name) for name in ("ratio", "final_ratio", "reason", "step", "seed")},
        "judged": stretches(result.judged),
        "tolerance": result.tolerance,
        "vacuous": result.vacuous,
        "coverage": coverage(result),
        "rate": result.rate and result.rate._asdict() | {"text": str(result.rate)},
        "hypotheses": [{"text": condition.text, "met": bool(condition.met)} for condition in result.conditions],
    }
