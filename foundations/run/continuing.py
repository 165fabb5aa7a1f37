"""A run that goes on from a start: loading that model, and telling the user what came of it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from foundations import learning
from foundations.data import Corpus
from foundations.models import Gpt2, load_model
from foundations.models.adjusting import ADJUSTABLE, LENGTHS, adjusted
from foundations.run import inheriting, leaks
from foundations.run.experiment import Experiment
from foundations.run.starts import Start
from foundations.trees import Tree


def load(start: Start, experiment: Experiment, fields: Mapping[str, Any], classes: Sequence[type]) -> Any:
    """The start's model, with any dropout, threshold or shorter context that the fields ask for."""
    model = Gpt2.load(start.source) if start.is_published else load_model(start.folder or start.source, classes)
    for name in ADJUSTABLE:
        if name not in fields or (name in LENGTHS and name not in experiment.config_module.FROM_START):
            continue
        if name in inheriting.unrelated(experiment):
            continue
        own = getattr(model, "context", None) if name == "context" else start.fields.get(name)
        was_given = name == "length" and fields[name] == start.recorded.get(name)  # the texts may all be shorter
        if fields[name] != own and not was_given:
            model = adjusted(model, name, fields[name])
    return model


def describe(start: Start, experiment: Experiment, fields: Mapping[str, Any]) -> list[str]:
    shown = [f"{name}={fields[name]}" for name in experiment.config_module.FROM_START if name in start.shown]
    sizes = f", with {', '.join(shown)}" if shown else ""
    notes = [f"Starting from the {start.kind} in {start.source}{sizes}."]
    longest = start.shown.get("context")
    if longest and fields.get("context", longest) < longest:
        notes.append(f"The new model reads {fields['context']:,} tokens at once; context may be up to {longest:,}.")
    return notes


class Watch(NamedTuple):
    record: leaks.Record  # of what this run's model will have learnt from
    notes: list[str]  # on held-out data that its start saw, or may have seen
    is_validation_seen: bool = False


def watch_test(
    start: Start | None, experiment: Experiment, fields: Mapping[str, Any], data: Any, validation: slice
) -> Watch:
    found = leaks.hashes_of(data, validation)
    if not start or start.is_published:
        return Watch(leaks.Record().extended(found), [])
    stored = leaks.read_record(start.folder)
    earlier = stored or leaks.Record(is_complete=False)
    on_validation = leaks.in_validation(found, earlier, start.source)
    notes = leaks.in_test(found, earlier, start.source)
    if not (notes or earlier.is_complete):
        unknown = f"Nothing records all that {start.source} was trained on"
        if not stored and inheriting.has_same_split(start, experiment, fields, is_drawn=not isinstance(data, Corpus)):
            notes = [f"{unknown}. The split has its settings, but a leak is possible if the data have changed since."]
        else:
            notes = [f"{unknown}, so a leak is possible: scores on test or validation data that it saw are too good."]
    return Watch(earlier.extended(found), notes + on_validation, bool(on_validation))


def compare(
    source: str, objective: learning.Objective, params: Tree, validation: Tree, state: learning.State, is_seen: bool
) -> list[str]:
    """A note on which step was kept, and on whether it validates better than the start's `params`.

    `is_seen` says that the start trained on some of the `validation` data, on which no comparison is fair.
    """
    if validation is None:
        return ["With no validation data, the last step was kept, and it was not compared with the start."]
    if len(jax.tree.leaves(params)) < len(jax.tree.leaves(state.best)):  # some layers are new, so it is another model
        return []
    step = state.best_step[state.best_seed]
    if is_seen:
        return [f"Step {step:,} was kept. It was not compared with the start, which trained on validation data."]
    one_seed = jax.tree.map(lambda leaf, kept: np.asarray(leaf, kept.dtype)[None], params, state.best)
    before = learning.evaluate(objective, one_seed, validation)["loss"][0]
    after = state.best_loss[state.best_seed]
    if after < before:
        return [
            f"The validation loss fell from the start's {before:.5g} to {after:.5g} at step {step:,}, which was kept."
        ]
    found = f"Warning: no step improved on the start's validation loss of {before:.5g}"
    kept = f"The model saved and scored here is that of step {step:,}, with {after:.5g}"
    return [f"{found}. {kept}; {source} is unchanged. A lower learning rate may do better."]
