"""The training loop as a command runs it: with limits, progress, checkpoints and curves."""

from collections.abc import Callable
from typing import Any

import numpy as np
import optax

from foundations import learning, trees
from foundations.errors import InputError
from foundations.learning import Epochs, Objective, State
from foundations.run.job import Job
from foundations.run.recording import Recorder


def train(
    job: Job,
    objective: Objective,
    batches: Epochs,
    optimizer: optax.GradientTransformation,
    *,
    steps: int,
    monitor: Callable[[State], None] | None = None,
    **options: Any,
) -> State:
    forms_hessian = job.config.get("optimizer") == "newton"
    learning.require_room(objective, optimizer, seeds=options.get("seeds", 1), batches=batches, hessian=forms_hessian)
    validation = options.get("validation")
    tolerance = options.get("tolerance")
    may_stop = bool(tolerance or (options.get("patience") and validation is not None))
    depends_on = [batches.examples, validation]
    if options.get("start") is not None:
        depends_on.append(options["start"])
    checkpoints = job.checkpoints(tuple(depends_on))
    progress = job.progress("training")
    recorder = Recorder(job.folder, job.note, _validated(objective, validation))

    def resume(first: State) -> State:
        restored = checkpoints.restore(first)
        recorder.record(restored)
        return restored

    def keep_and_show(state: State) -> None:
        checkpoints.offer(state)
        recorder.record(state)
        progress(state.step / steps, _status(state, steps, may_stop))
        if monitor:
            monitor(state)

    if job.config.get("checkpoint_seconds") == 0:
        options["monitor_every"] = 1

    try:
        with recorder, checkpoints:  # at the end, the checkpoint has the first claim on the disk
            state = learning.train(
                objective, batches, optimizer, steps=steps, resume=resume, monitor=keep_and_show, **options
            )
    except learning.Diverged as error:
        kept = checkpoints.steps()
        last_good = f". The last good checkpoint is {checkpoints.folder / str(kept[-1])}" if kept else ""
        raise InputError(f"{error}{last_good}") from None
    if tolerance and state.step == steps:
        job.note(f"The gradient did not fall to {tolerance:g} in {steps:,} steps; more epochs may get it there.")
    return state


def _validated(objective: Objective, validation: Any) -> dict[str, int]:
    """What two runs must share for their validation losses to be comparable."""
    if validation is None:
        return {}
    count = trees.length(validation)
    if objective.separable:
        return {"examples": count}
    return {"examples": count, "batch": min(objective.evaluation_batch, count)}


def _status(state: State, steps: int, may_stop: bool) -> str:
    limit = f"at most {steps:,}" if may_stop else f"{steps:,}"
    status = f"step {state.step:,} of {limit}"
    if np.isfinite(state.best_loss).any():
        status += f", best validation loss {state.best_loss.min():.4g}"
    return status
