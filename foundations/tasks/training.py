"""The training loop under a config, with checkpoints, progress and learning curves."""

import contextlib
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from foundations import devices, learning, trees
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.learning import Epochs, Objective, State
from foundations.problems.regression import MAX_FEATURES
from foundations.storage.checkpoints import Checkpoints
from foundations.tasks import fields
from foundations.tasks.outcome import Desk
from foundations.trees import Tree

MAX_NUMBERS = 250_000_000  # in the parameters and the optimizer's state, over all seeds
MAX_EPOCHS = 100_000
SHORT_RUN = 1_000_000  # padded tokens; with fewer, compiling more shapes costs more than the padding
BAND = "Lines are medians over the seeds, and bands hold them all."


def precision(config: ConfigDict) -> contextlib.AbstractContextManager:
    wide = fields.choice(config, "precision", "float32", "float64") == "float64"
    return devices.precision() if wide else jax.enable_x64(False)


def settled(config: ConfigDict, usual: dict[str, Any], **changes: Any) -> ConfigDict:
    """For `fit`: empty fields take their usual values, and a config that says nothing of seeds has one."""
    filled = {field: value for field, value in usual.items() if not config[field]}
    return ConfigDict({"seeds": 1, "tolerance": 0.0, "precision": "float32"} | config.to_dict() | filled | changes)


def fit(
    objective: Objective,
    examples: Tree,
    validation: Tree,
    config: ConfigDict,
    desk: Desk,
    steps: int = 0,
    every: int | None = None,
    lengths: np.ndarray | None = None,
) -> State:
    """Trains for the config's epochs or for `steps`, or goes on from the work directory's last checkpoint."""
    batches = Epochs(examples, config.batch_size or None)
    steps = steps or (fields.limited(config, "epochs", MAX_EPOCHS) or max(4, -(-400 // batches.steps))) * batches.steps
    if lengths is not None and steps * batches.size * int(lengths.max()) > SHORT_RUN:
        batches = Epochs(examples, batches.size, lengths)
    options = {name: config[name] for name in ("seeds", "root_seed", "patience", "tolerance")}
    may_stop = bool(config.tolerance or (config.patience and validation is not None))
    with precision(config):
        optimizer = optimizer_for(objective, batches, steps, config.seeds, config)
        checkpoints = checkpoints_for((examples, validation), config, desk)

        def observe(state: State) -> None:
            checkpoints.offer(state)
            desk.progress("training", state.step / steps, _status(state, steps, may_stop))

        try:
            with checkpoints:
                options |= {"validation": validation, "resume": checkpoints.restore, "observe": observe}
                state = learning.train(objective, batches, optimizer, steps=steps, every=every, **options)
        except learning.Diverged as error:
            kept = [f". The last good checkpoint is {checkpoints.folder / str(step)}" for step in checkpoints.steps()]
            raise InputError(str(error) + "".join(kept[-1:])) from None
    if config.tolerance and state.step == steps:
        desk.note(
            f"The gradient did not fall to {config.tolerance:g} in {steps:,} steps; more epochs may get it there."
        )
    return state


def checkpoints_for(data: Tree, config: ConfigDict, desk: Desk) -> Checkpoints:
    """The work directory itself refuses other settings."""
    return Checkpoints(desk.open() / "checkpoints", data, seconds=config.checkpoint_seconds, say=desk.say)


def optimizer_for(
    objective: Objective, batches: Epochs, steps: int, seeds: int, config: ConfigDict
) -> optax.GradientTransformation:
    """The config's optimizer, once the run is known to fit in memory."""
    sizes: dict[str, Any] = {"rows": trees.length(batches.examples), "batch_size": batches.size}
    schedule = {name: config[name] for name in ("decay", "clip", "warmup", "weight_decay")}
    optimizer = learning.recipe(config.optimizer, config.learning_rate, steps=steps, **schedule, **sizes)
    require_room(objective, optimizer, seeds, hessian=config.optimizer == "newton")
    _require_room_for_batch(objective, batches, seeds)
    return optimizer


def require_room(
    objective: Objective, optimizer: optax.GradientTransformation, seeds: int, hessian: bool = False
) -> None:
    params = jax.eval_shape(objective.init, jax.random.key(0))
    if hessian and size(params) > MAX_FEATURES:
        raise InputError(f"newton takes at most {MAX_FEATURES:,} parameters, not {size(params):,}; try lbfgs")
    if (numbers := seeds * size((params, jax.eval_shape(optimizer.init, params)))) > MAX_NUMBERS:
        held = f"{seeds:,} seeds of {size(params):,} parameters and their optimizer hold {numbers:,} numbers"
        raise InputError(f"{held}, and the limit is {MAX_NUMBERS:,}; choose fewer seeds or a smaller model")


def _require_room_for_batch(objective: Objective, batches: Epochs, seeds: int) -> None:
    """Adds up what backpropagation keeps of one batch, from shapes alone."""

    def kept(key: jax.Array, examples: Tree) -> Tree:
        rows = jax.numpy.zeros(batches.size, int)
        return jax.vjp(lambda params: objective.totals(params, examples, rows, key)["loss"], objective.init(key))[1]

    leaves = jax.tree.leaves(jax.eval_shape(kept, jax.random.key(0), batches.examples))
    needed = sum(leaf.size * leaf.dtype.itemsize for leaf in leaves) * (seeds if batches.steps > 1 else 1)
    if needed > (room := devices.memory()):
        found = f"a batch of {batches.size:,} needs about {needed / 1e9:,.1f} GB, and there are {room / 1e9:,.1f} GB"
        fitting = batches.size * room // needed
        raise InputError(
            f"{found}; " + (f"a batch_size of {fitting:,} would fit" if fitting else "shorten the sequences")
        )


def size(params: Tree) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def _status(state: State, steps: int, may_stop: bool) -> str:
    best = f", best validation loss {state.best_loss.min():.4g}" if np.isfinite(state.best_loss).any() else ""
    return f"step {state.step:,} of {'at most ' * may_stop}{steps:,}{best}"


def chosen_seed(state: State) -> int:
    """The one with the least validation loss; with no validation, the first."""
    return int(state.best_loss.argmin())


def best_params(state: State, seed: int) -> Tree:
    return jax.tree.map(lambda leaf: leaf[seed], state.best)


def learning_curves(state: State) -> list[Curves]:
    """One figure for each score, with a line for each of the first ten seeds."""
    figures = []
    for score in sorted({name.partition("_")[2] for name in state.history}, key=lambda name: name != "loss"):
        series = [
            Series("" if seed else split, state.evaluated_at, values, style="thin", colour=colour)
            for colour, split in enumerate(("train", "validation"))
            for seed, values in enumerate(state.history.get(f"{split}_{score}", [])[:10])
        ]
        values: Any = np.concatenate([np.asarray(line.y) for line in series])
        wide = score == "loss" and np.nanmax(values) > 10 * np.nanmin(values) > 0
        caption = "A line for each seed. Training scores are means over the batches since the point before."
        figures.append(Curves(f"The {score} during training", "step", score, series, log_y=wide, caption=caption))
    return figures


def over_seeds(label: str, x: np.ndarray, values: np.ndarray, style: Any = "line") -> Series:
    """From values[seed, x]; see BAND."""
    return Series(label, x, np.median(values, axis=0), style=style, band=(values.min(axis=0), values.max(axis=0)))
