"""train(): mini-batch descent for any model and any optax optimizer, for several seeds at once."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations import compiling, devices, trees
from foundations.ensemble import effort, stepping
from foundations.errors import InputError, require_count
from foundations.learning import legs
from foundations.learning import state as states
from foundations.learning.batches import Epochs
from foundations.learning.layout import Layout, as_on_first
from foundations.learning.objective import Objective, Scores, evaluate
from foundations.learning.state import State
from foundations.learning.weights import example_scores, mean_weight
from foundations.trees import Tree


class Diverged(InputError):
    """Training met a number that is not finite. `what` says which, at this `step` of this `seed`."""

    def __init__(self, what: str, step: int, seed: int) -> None:
        advice = "lower the learning rate, or clip the gradient"
        super().__init__(f"{what} NaN or infinite at step {step:,} (seed {seed}); {advice}")
        self.step = step
        self.seed = seed


@devices.without_mesh()
def train(
    objective: Objective,
    batches: Epochs,
    optimizer: optax.GradientTransformation,
    *,
    steps: int,
    seeds: int = 1,
    root_seed: int = 0,
    validation: Tree = None,
    every: int | None = None,
    patience: int | None = None,
    tolerance: float | None = None,
    resume: Callable[[State], State] | None = None,
    observe: Callable[[State], None] | None = None,
    start: Tree = None,
    monitor: Callable[[State], None] | None = None,
    monitor_every: int | None = None,
) -> State:
    """Trains a model by mini-batch descent, for several seeds at once.

    Starts, batches and dropout follow from (root seed, seed, step), so a resumed run repeats an unbroken one's bits.

    Args:
        objective: the model's first parameters and its loss.
        batches: the training examples, and how they are batched.
        optimizer: any optax optimizer.
        steps: the most updates to take.
        seeds: how many runs to train side by side.
        root_seed: another value draws other runs.
        validation: examples that choose the best step.
        every: the steps between evaluations; by default an epoch.
        patience: stop a seed after this many evaluations with no new best.
        tolerance: stop a seed whose batch gradient is this short at an evaluation.
        resume: maps the first state to a saved one, from a run with the same `steps` and `every`.
        observe: sees each state once its loss is known to be finite, and may keep it. The device then waits for the
            host at each step.
        start: parameters with which every seed begins, in place of those from `objective.init`. A dict may leave
            out some of its top-level entries, such as a new output layer.
        monitor: like `observe`, but it sees only some states, so that the device can take many steps at once. They
            include the last, or after a divergence the last whose loss is finite. It suits progress and checkpoints.
        monitor_every: the most steps between two states that `monitor` sees. It is never over 32.

    Returns:
        The last state, whose `best` holds each seed's parameters.
    """
    every = every or batches.steps
    monitor_every = 1 if observe else monitor_every or legs.MOST_STEPS
    counts = {"steps": steps, "seeds": seeds, "every": every, "patience": patience or 1, "monitor_every": monitor_every}
    for name, value in counts.items():
        require_count(name, value)

    params, keys, optimizer_keys = _starts(objective, seeds, jax.random.key(np.uint32(root_seed % 2**32)))
    if start is not None:
        params = _starting_from(start, params)
    _require_floats(params)
    memory = _memories(optimizer, params, optimizer_keys)

    first_seed = jax.tree.map(lambda leaf: np.asarray(leaf)[0], params)
    first_example = jax.tree.map(lambda leaf: leaf[0], batches.examples)
    read = jax.make_jaxpr(functools.partial(example_scores, objective), return_shape=True)
    traced, shapes = read(first_seed, first_example)
    scores = set(shapes)
    layout = _layout(effort.of_batched(traced.jaxpr), params, batches, seeds)
    validation = layout.everywhere(validation)
    weight = mean_weight(objective, first_seed, batches) if "weight" in scores else None
    turns = legs.turns_for(batches, layout, 1 if observe else min(every, steps))
    plan = legs.Plan(objective, optimizer, layout, tuple(sorted(scores | {"weight"})), turns)
    runner = legs.Runner(plan, batches, keys, root_seed, weight)

    splits = ["train"] if validation is None else ["train", "validation"]
    schedule = np.append(np.arange(every, steps, every), steps)
    state = states.start(params, memory, seeds, sorted(scores - {"weight"}), splits, schedule)
    if resume:
        state = resume(state)
        _require_schedule(state, schedule)
    state = _placed(state, layout)
    watchers = [watcher for watcher in (monitor, observe) if watcher]

    def show(state: State) -> None:
        for watcher in watchers:
            watcher(state)

    def advanced(state: State, count: int, is_kept: bool) -> tuple[State, Scores, jax.Array]:
        point = legs.Point(state.params, state.optimizer)
        point, totals, slope = runner.run(runner.spare(point) if is_kept else point, state.step, count)
        return states.advanced(state, point.params, point.memory, totals), totals, slope

    def show_last_good(shown: State | None, step: int) -> None:
        """A leg keeps none of the states inside it, so the one at `step` is computed again."""
        if shown and shown.step < step:
            show(advanced(shown, step - shown.step, is_kept=True)[0])

    shown = None
    is_kept = True  # the caller may hold the arrays of the first state
    while not state.finished:
        to_evaluation = min(every - state.step % every, steps - state.step)
        count = min(runner.length, monitor_every, to_evaluation)
        later, totals, slope = advanced(state, count, is_kept)
        is_kept = bool(watchers)
        is_broken = state.running & ~np.isfinite(totals["loss"])  # as [count, seeds]
        if watchers and not is_broken[0].any():
            show(state)
            shown = state
        if is_broken.any():
            good_steps, seed = np.argwhere(is_broken)[0].tolist()
            show_last_good(shown, state.step + good_steps - 1)
            raise Diverged("the loss is", state.step + good_steps + 1, seed)
        state = later
        if count == to_evaluation:
            try:
                converged = np.asarray(slope) <= (tolerance or -1)
                state = _evaluated(state, plan, validation, patience, converged)
            except Diverged:
                show_last_good(shown, state.step - 1)
                raise
    show(state)
    return state


def _layout(example_work: float, params: Tree, batches: Epochs, seeds: int) -> Layout:
    work = 3 * example_work * batches.size * seeds  # a gradient costs about twice the loss
    turns = seeds if batches.steps == 1 else 1  # on the whole set, the seeds take turns
    return Layout.for_training(batches.size, work, sums=turns * len(jax.tree.leaves(params)))


def _placed(state: State, layout: Layout) -> State:
    params, memory = layout.everywhere((state.params, state.optimizer))
    return state._replace(params=params, optimizer=memory)


def _evaluated(state: State, plan: legs.Plan, validation: Tree, patience: int | None, converged: Any) -> State:
    """Scores the point that the optimizer says to measure, which is not always where it takes its gradients."""
    if plan.layout.is_repeated:  # or rounding could make the processes keep different steps, or stop at different ones
        params, memory, totals, converged = as_on_first((state.params, state.optimizer, state.totals, converged))
        state = _placed(state._replace(params=params, optimizer=memory, totals=totals), plan.layout)
    _require_finite("the parameters are", jax.device_get(state.params), state.step, state)
    measured, _ = jax.vmap(stepping.observed)(state.params, state.optimizer)
    scores = {} if validation is None else evaluate(plan.objective, measured, validation)
    _require_finite("the validation loss is", scores.get("loss"), state.step, state)
    recorded = states.evaluated(state._replace(params=measured), scores, patience, converged)
    return recorded._replace(params=state.params)


def _starting_from(start: Tree, params: Tree) -> Tree:
    """`params`, which have a first axis of seeds, with `start` in each seed's place."""

    def for_each_seed(given: Any, fresh: jax.Array) -> jax.Array:
        if np.shape(given) != fresh.shape[1:]:
            raise ValueError(f"it has an array of shape {np.shape(given)} where the model has {fresh.shape[1:]}")
        return jnp.broadcast_to(jnp.asarray(given, fresh.dtype), fresh.shape)

    try:
        if isinstance(start, dict) and isinstance(params, dict):
            return params | jax.tree.map(for_each_seed, start, {name: params[name] for name in start})
        return jax.tree.map(for_each_seed, start, params)
    except (KeyError, ValueError) as error:
        raise InputError(f"start does not fit the model's parameters: {error!s:.200}") from None


def _require_schedule(state: State, schedule: np.ndarray) -> None:
    if np.array_equal(state.evaluated_at, schedule):
        return
    planned = f"{state.evaluated_at[-1]:,} steps, evaluated every {state.evaluated_at[0]:,}"
    raise InputError(
        f"the resumed state is of a run of {planned}; steps and every must be the same, since its history and any "
        "decay of its learning rate were laid out for them. To train further, pass its parameters as start"
    )


@compiling.for_recent(2)
def _starts(objective: Objective, seeds: int, root: jax.Array) -> tuple[Tree, jax.Array, jax.Array]:
    """For each seed: its parameters, the key of its steps, and a key for its optimizer."""
    keys = jax.vmap(lambda seed: jax.random.split(jax.random.fold_in(root, seed), 3))(jnp.arange(seeds))
    return _strongly_typed(jax.vmap(objective.init)(keys[:, 0])), keys[:, 1], keys[:, 2]


@compiling.for_recent()
def _memories(optimizer: optax.GradientTransformation, params: Tree, keys: jax.Array) -> Any:
    return _strongly_typed(jax.vmap(functools.partial(stepping.initial_state, optimizer))(params, keys))


def _require_floats(params: Tree) -> None:
    trees.require_real(params, "parameters")
    for leaf in jax.tree.leaves(params):
        if not jnp.issubdtype(leaf.dtype, jnp.floating):
            raise InputError(f"parameters must be floats, but init returned an array of {leaf.dtype}")


def _strongly_typed(values: Tree) -> Tree:
    """A restored array has no weak type, so the first state must have none either."""
    return jax.tree.map(lambda a: a if stepping.is_key(a) else a.astype(a.dtype), values)


def _require_finite(what: str, values: Tree, step: int, state: State) -> None:
    for leaf in jax.tree.leaves(values):
        finite = np.isfinite(leaf).reshape(len(leaf), -1).all(axis=1)
        broken = state.running & ~finite
        if broken.any():
            raise Diverged(what, step, int(broken.argmax()))
