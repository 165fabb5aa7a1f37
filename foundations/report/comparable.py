"""What several runs differ in, and whether their scores can be compared."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from foundations.errors import InputError
from foundations.storage.curves import RACE_SCORES
from foundations.storage.runs import StoredRun

DATA = ("data", "test_data")
TASK = ("target", "text", "column", "direction", "mask_share")  # what is predicted
TOKENS = ("tokenizer", "normalize", "merges", "min_count")
SHARES = ("test_share", "validation_share")
SCORED = ("rows", "validation_rows", "test_rows", "test_tokens", "test_words", "test_sentences")  # metrics
SCORED_BY_TEXT = ("classify",)  # experiments whose scores mean the same with any tokens
SPLIT_AT_RANDOM = ("advice", "masked", "transfer", "translate")  # beside those that have a test_share


def differing_settings(runs: Collection[StoredRun]) -> list[str]:
    """The fields with several values. A field of one experiment is no difference from a run of another."""
    names = dict.fromkeys(name for run in runs for name in run.settings)
    differing = []
    for name in names:
        experiments = {run.experiment for run in runs if name in run.settings}
        if vary(run.settings.get(name) for run in runs if run.experiment in experiments):
            differing.append(name)
    return differing


def vary(values: Iterable[Any]) -> bool:
    return any(one != other for one, other in itertools.pairwise(values))


def require_something_in_common(runs: Mapping[str, StoredRun]) -> None:
    """Refuses runs that fall into groups with nothing between them to compare."""
    apart = list(runs)
    joined = [apart.pop(0)] if apart else []
    for label in joined:  # the list grows as it is read
        near = {other for other in apart if _are_related(runs[label], runs[other])}
        joined += near
        apart = [other for other in apart if other not in near]
    if apart:
        one, other = (f"{label} ({runs[label].experiment})" for label in (joined[0], apart[0]))
        lacking = "they share no score, and no curve on the same data"
        raise InputError(f"{one} and {other} have nothing in common: {lacking}; compare runs of one kind")


def _are_related(one: StoredRun, other: StoredRun) -> bool:
    if one.experiment == other.experiment or _scores(one) & _scores(other):
        return True
    on_other_data = _varying([one, other], "data")
    return bool(_curves(one) & _curves(other)) and not on_other_data


def _scores(run: StoredRun) -> set[str]:
    """Whole numbers, such as the parameters, are sizes and not scores."""
    return {name for name, value in run.metrics.items() if isinstance(value, float)}


def _curves(run: StoredRun) -> set[str]:
    return {name for history in run.curves.values() for name in history.scores}


def _is_race(run: StoredRun) -> bool:
    return not _curves(run).isdisjoint(RACE_SCORES)


def doubts(runs: Collection[StoredRun]) -> list[str]:
    """A sentence for each reason why a lower score may not mean a better run."""
    found = []
    data = [name for name in DATA if _is_other_data(runs, name)] + _varying(runs, *TASK)
    if data:
        found.append(f"The runs differ in {in_words(data)}, so their scores are not comparable.")

    by_token = [run for run in runs if run.experiment not in SCORED_BY_TEXT]
    has_merges = any(run.settings.get("tokenizer") == "bpe" for run in by_token)
    tokens = [name for name in _varying(by_token, *TOKENS) if name != "merges" or has_merges]
    if tokens:
        found.append(f"The runs differ in {in_words(tokens)}, so their losses per token are not comparable.")

    drawn = [run for run in runs if "test_share" in run.settings or run.experiment in SPLIT_AT_RANDOM]
    split = _varying(runs, *SHARES) + _varying(drawn, "root_seed")
    if split:
        cause = f"The runs differ in {in_words(split)}, and so in how the data are split"
        found.append(f"{cause}. Scores on different examples are not strictly comparable.")

    if _varying([run for run in runs if _is_race(run)], "l2"):
        found.append("The races differ in l2, so they minimise different objectives, and are not comparable.")

    sizes = [name for name in SCORED if vary(run.metrics[name] for run in runs if name in run.metrics)]
    if sizes and not found:
        found.append(f"The runs differ in their numbers of {in_words(sizes)}, so their scores are not comparable.")
    return found or _of_validation(runs)


def _of_validation(runs: Collection[StoredRun]) -> list[str]:
    """Doubts about what the trainings validated on. Another context cuts the same text into other examples."""
    recorded = [(run, history.validated) for run in runs for history in run.curves.values() if history.validated]
    single = [(run.settings.get("context"), validated) for run, validated in recorded if len(run.curves) == 1]
    counts = {(context, validated["examples"]) for context, validated in single}
    if len(counts) > len({context for context, _ in counts}):
        return ["The runs were validated on different numbers of examples, so those losses are not comparable."]
    if vary(validated.get("batch") for _, validated in single):
        return ["The loss sets each example against the rest of its batch, so it is not comparable across batch sizes."]
    return []


def edits(runs: Mapping[str, StoredRun]) -> list[str]:
    """A sentence for each script, optimizer or start that has one name in several runs, and other contents."""
    versions: dict[str, dict[str, str]] = {}  # under each name, the first run with each digest
    for label, run in runs.items():
        optimizer = str(run.settings.get("optimizer", run.settings.get("optimizers")))
        names = {
            "script": f"the script {run.experiment}",
            "optimizer": f"the optimizer {optimizer.partition('(')[0]}",
            "start": f"the start {run.settings.get('start_from')}",
        }
        for kind in sorted(names.keys() & run.digests.keys()):
            versions.setdefault(names[kind], {}).setdefault(run.digests[kind], label)
    edited = {name: list(first.values()) for name, first in versions.items() if len(first) > 1}
    return [f"{in_words(labels)} ran different versions of {name}." for name, labels in edited.items()]


def spelt(value: Any) -> str:
    """A setting as one would type it, such as 1e+10."""
    is_short = isinstance(value, float) and float(f"{value:g}") == value
    return f"{value:g}" if is_short else str(value)


def _varying(runs: Collection[StoredRun], *names: str) -> list[str]:
    return [name for name in names if vary(run.settings[name] for run in runs if name in run.settings)]


def _is_other_data(runs: Collection[StoredRun], field: str) -> bool:
    """Checksums decide where there are some, since a file can be moved or edited. Other runs go by the file's name."""
    if vary(run.checksums[field] for run in runs if field in run.checksums):
        return True
    known = [run.settings.get(field) for run in runs if field in run.checksums]
    unknown = [run.settings[field] for run in runs if field in run.settings and field not in run.checksums]
    return any(name not in known for name in unknown) if known else vary(unknown)


def least_validation_loss(runs: Mapping[str, StoredRun]) -> list[str]:
    """The labels of the finished runs whose validation loss is the least. It is empty unless two runs have one."""
    losses = {label: run.validation_loss for label, run in runs.items() if run.finished}
    known = {label: loss for label, loss in losses.items() if loss is not None and math.isfinite(loss)}
    if len(known) < 2:
        return []
    least = min(known.values())
    return [label for label, loss in known.items() if loss == least]


def in_words(names: Sequence[str], most: int = 6) -> str:
    """Names as in "a, b and c"."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
