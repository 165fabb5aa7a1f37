"""rules: extraction by a pattern, or a conversation driven by a file of patterns."""

import itertools
import sys
from pathlib import Path

from ml_collections import ConfigDict

from foundations.data.text.texts import SAMPLES, numbered_lines, read_text
from foundations.errors import InputError
from foundations.storage.files import write_csv
from foundations.tasks import fields
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.text import conversation, patterns

MAX_MATCHES = 200_000
SHOWN = 50


def rules(config: ConfigDict, desk: Desk) -> Outcome:
    return MODES[fields.choice(config, "mode", *MODES)](config, desk)


def _extract(config: ConfigDict, desk: Desk) -> Outcome:
    pattern = patterns.compiled(config.pattern or patterns.ADDRESS_IN_TEXT)
    name, text, notes = read_text(config.data or "addresses")
    desk.note(f"Read {name}: {len(text):,} characters.", *notes)
    names = {number: group for group, number in pattern.groupindex.items()}
    header = ["line", "match", *(names.get(i, f"group {i}") for i in range(1, pattern.groups + 1))]
    rows: list[list] = []
    line, place = 1, 0
    for match in patterns.matches(pattern, text):
        if match[0]:
            line, place = line + text.count("\n", place, match.start()), match.start()
            rows.append([line, match[0], *match.groups("")])
        if len(rows) > MAX_MATCHES:
            raise InputError(f"the pattern matches more than the limit of {MAX_MATCHES:,} times; narrow it")
    write_csv(path := desk.open() / "matches.csv", [header, *rows])
    part = Part(
        "The first matches",
        text=f"The pattern is {pattern.pattern}",
        table=[header, *([str(c)[:200] for c in row] for row in rows[:SHOWN])],
    )
    more = {"matches": [{"line": row[0], "text": row[1], "groups": row[2:]} for row in rows]}
    return Outcome(
        f"Matches in {name}", f"{len(rows):,} matches, all in {path}.", [part], {"matches": len(rows)}, more, ""
    )


def _converse(config: ConfigDict, desk: Desk) -> Outcome:
    shipped = config.script in ("english", "spanish") and not Path(config.script).is_file()
    script = conversation.read_script(
        read_text(SAMPLES / f"{config.script}.toml" if shipped else config.script).text, config.script
    )
    if live := config.data == "-":
        desk.open()
        desk.say("Say something. An empty line ends the conversation.")
        lines = itertools.takewhile(bool, map(str.strip, sys.stdin))
    else:
        lines = iter(
            [line for _, line in numbered_lines(read_text(config.data).text)] if config.data else script.example
        )  # type: ignore[assignment]
    turns, (heard, answered) = [], itertools.tee(lines)
    for said, reply in zip(heard, conversation.converse(script, answered), strict=True):
        turns.append({"said": said, "reply": reply})
        if live:
            desk.say(reply)
    if not (turns or live):
        raise InputError(f"{config.script} has no `example`; give what is said as data, or - to type it")
    part = Part("The conversation", table=[["said", "reply"], *(list(turn.values()) for turn in turns[:SHOWN])])
    return Outcome(
        "A conversation by rules", f"{len(turns):,} turns.", [part], {"turns": len(turns)}, {"conversation": turns}, ""
    )


MODES = {"extract": _extract, "converse": _converse}
