"""parse: count, list and draw the parses of sentences under a grammar, and generate sentences from it."""

import math
import re
import sys
from pathlib import Path

from ml_collections import ConfigDict

from foundations.data.text.texts import numbered_lines, read_text
from foundations.errors import InputError, unknown
from foundations.tasks import fields
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.text import derivations
from foundations.text.chart import Parser
from foundations.text.forest import Forest, Tree, diagram
from foundations.text.grammar import BOOK, Grammar, read_grammar

MAX_ASKED = 10_000  # trees of a sentence, or sentences to generate
SHOWN, DRAWN, DRAWN_WORDS = 100, 6, 16
_COUNTED = re.compile(r"(\d{1,4000}) : (.*)")


def parse(config: ConfigDict, desk: Desk) -> Outcome:
    for field in ("trees", "generate"):
        fields.limited(config, field, MAX_ASKED)
    grammar = read_grammar(grammar_text(config.grammar), config.grammar)
    desk.note(
        f"The grammar has {len(grammar.rules):,} rules and {len(grammar.words):,} words, and starts at {grammar.start}."
    )
    desk.note(
        *(
            f"Line {line}: {name} has no rule; a word needs quotes."
            for name, line in list(grammar.undefined.items())[:10]
        )
    )
    count = config.generate or (0 if config.data else 8)
    generated = [" ".join(words) for words in derivations.generate(grammar, count, config.root_seed)] if count else []
    lines, expected = read_sentences(config.data, grammar) if config.data else (list(enumerate(generated, 1)), [])
    parser, parses, trees, strangers = Parser(grammar), [], [], []
    for done, (number, sentence) in enumerate(lines):
        desk.progress("parsing", done / len(lines))
        words = grammar.split(sentence)
        strangers.append([word for word in dict.fromkeys(words) if word not in grammar.words])
        try:
            forest = None if strangers[-1] else Forest(parser, words)
        except InputError as error:
            raise InputError(f"{config.data or 'the generated text'}, line {number}: {error}") from None
        parses.append(0 if forest is None else "infinite" if forest.count == math.inf else forest.count)
        trees.append(_listed(forest, config.trees, number, desk))
    told = [
        f"Line {number}: the grammar lacks {', '.join(map(repr, words))}."
        for (number, _), words in zip(lines, strangers, strict=True)
        if words
    ]
    desk.note(*told[:20], *[f"So do {len(told) - 20:,} more lines."] * (len(told) > 20))

    sys.set_int_max_str_digits(0)  # a count may be longer than Python cares to print
    metrics = {"sentences": len(lines), "recognised": sum(map(bool, parses)), "rules": len(grammar.rules)}
    kind = "sentences" if config.data else "generated sentences"
    lead = f"{metrics['recognised']:,} of {len(lines):,} {kind} are in the language."
    if expected:
        metrics["as_listed"] = sum(found == listed for found, listed in zip(parses, expected, strict=True))
        lead += f" {metrics['as_listed']:,} have the number of parses that the file lists."
    table = [["line", "sentence", "parses", "unknown words"]] + [
        [str(number), sentence[:300], str(found), " ".join(words)]
        for (number, sentence), found, words in zip(lines[:SHOWN], parses, strangers, strict=False)
    ]
    small = [
        (tree, sentence)
        for (_, sentence), some in zip(lines, trees, strict=True)
        for tree, _ in some[:2]
        if len(grammar.split(sentence)) <= DRAWN_WORDS
    ]
    parts = [
        Part(
            "Sentences",
            text=f"The first {SHOWN} are shown; results.json has them all." * (len(lines) > SHOWN),
            table=table,
        )
    ]
    parts += [Part("Trees", figures=[diagram(tree, sentence) for tree, sentence in small[:DRAWN]])] * bool(small)
    parts += [Part("Generated", output="\n".join(generated[:SHOWN]))] * bool(generated and config.data)
    more = {"parses": parses, "sentences": [sentence for _, sentence in lines], "unknown_words": strangers}
    more |= {"trees": [[text for _, text in some] for some in trees], "generated": generated}
    return Outcome(f"Parses under {Path(config.grammar).name}", lead, parts, metrics, more, precision="")


def grammar_text(source: str) -> str:
    if Path(source).expanduser().is_file():
        return read_text(source).text
    if source not in BOOK:
        raise (
            InputError(f"there is no file {source}")
            if Path(source).suffix
            else unknown("file or grammar", source, BOOK)
        )
    return BOOK[source]


def read_sentences(source: str, grammar: Grammar) -> tuple[list[tuple[int, str]], list[int]]:
    """One a line. If every line begins with a count and a colon, as in NLTK's test suites, those are returned too."""
    lines = numbered_lines(
        read_text(source).text, () if any(word.startswith("#") for word in grammar.words) else ("#",)
    )
    if not lines:
        raise InputError(f"{source} has only comments")
    counted = [(number, found) for number, line in lines if (found := _COUNTED.fullmatch(line))]
    if len(counted) < len(lines) or all(found[1] in grammar.words and ":" in grammar.words for _, found in counted):
        return lines, []
    return [(number, found[2]) for number, found in counted], [int(found[1]) for _, found in counted]


def _listed(forest: Forest | None, limit: int, number: int, desk: Desk) -> list[tuple[Tree, str]]:
    try:
        return [(tree, str(tree)) for tree in forest.trees(limit)] if forest and limit else []
    except (RecursionError, InputError):
        desk.note(f"Line {number}: its trees are too large to list.")
        return []
