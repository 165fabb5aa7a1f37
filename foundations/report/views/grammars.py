"""The parses of some sentences."""

import sys

from foundations.report.model import Report, Section
from foundations.report.views.registry import view
from foundations.text.forest import diagram
from foundations.text.parsing import Parse, Parses

SHOWN = 100
DRAWN = 6
DRAWN_WORDS = 16
NOTED = 20


@view.register
def _parses(found: Parses) -> Report:
    sys.set_int_max_str_digits(0)  # a count may be longer than Python cares to print
    sentences = found.sentences
    table = [["line", "sentence", "parses", "unknown words"]]
    for own in sentences[:SHOWN]:
        table.append([str(own.line), own.sentence[:300], str(own.total), " ".join(own.unknown)])
    text = f"The first {SHOWN} are shown; results.json has them all." if len(sentences) > SHOWN else ""
    sections = [Section("Sentences", text=text, table=table)]
    short = [own for own in sentences if len(own.words) <= DRAWN_WORDS]
    drawn = [(tree, own.sentence) for own in short for tree in (own.trees or [])[:2]]
    if drawn:
        sections.append(Section("Trees", figures=[diagram(tree, title) for tree, title in drawn[:DRAWN]]))

    recognised = sum(bool(own.total) for own in sentences)
    more = {
        "parses": [own.total for own in sentences],
        "sentences": [own.sentence for own in sentences],
        "unknown_words": [own.unknown for own in sentences],
        "trees": [[str(tree) for tree in own.trees or []] for own in sentences],
    }
    return Report(
        sections=sections,
        lead=f"{recognised:,} of {len(sentences):,} sentences are in the language.",
        metrics={"sentences": len(sentences), "recognised": recognised},
        more=more,
        notes=_notes(sentences),
        precision="widest",
    )


def _notes(sentences: list[Parse]) -> list[str]:
    notes = [f"Line {own.line}: its trees are too large to list." for own in sentences if own.trees is None]
    lacking = [own for own in sentences if own.unknown]
    for own in lacking[:NOTED]:
        notes.append(f"Line {own.line}: the grammar lacks {', '.join(map(repr, own.unknown))}.")
    if len(lacking) > NOTED:
        notes.append(f"So do {len(lacking) - NOTED:,} more lines.")
    return notes
