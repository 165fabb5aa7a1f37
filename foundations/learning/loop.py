"""train(): mini-batch descent for any model and any optax optimizer, for several seeds at once."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations import devices, trees
from foundations.ensemble import stepping
from foundations.errors import InputError, require_count
from foundations.learning import state as states
from foundations.learning.batches import Epochs
from foundations.learning.layout import Layout
from foundations.learning.objective import BatchRisk, Objective, Population, Scores, evaluate
from foundations.learning.state import State
from foundations.learning.weights import example_scores, mean_weight
from foundations.trees import Tree


class Diverged(InputError):
    """Training met a number that is not finite."""

    def __init__(self, what: str, step: int, seed: int) -> None:
        advice = "lower the learning rate, or clip the gradient"
        super().__init__(f"{what} NaN or infinite at step {step:,} (seed {seed}); {advice}")
        self.step, self.seed = step, seed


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
) -> State:
    """The last state, whose `best` holds each seed's parameters.

    Starts, batches and dropout follow from (root seed, seed, step), so a resumed run repeats an unbroken one's bits.

    Args:
        validation: examples that are scored `every` so many steps, by default each epoch.
        patience: stop a seed after this many evaluations with no new best.
        tolerance: stop a seed whose batch gradient is this short at an evaluation.
        resume: maps the first state to a saved one.
        observe: sees each state once its loss is known to be finite.
    """
    every = every or batches.steps
    for name, value in {"steps": steps, "seeds": seeds, "every": every, "patience": patience or 1}.items():
        require_count(name, value)
    layout = Layout.for_batch(batches.size)
    examples = functools.cache(lambda width: layout.everywhere(batches.cut_to(width)))
    validation, first = layout.everywhere(validation), jax.tree.map(lambda leaf: leaf[0], batches.examples)
    params, keys, own_keys = _starts(objective, seeds, jax.random.key(np.uint32(root_seed % 2**32)))
    _require_floats(params)
    memory = _memories(optimizer, params, own_keys)
    one_seed = jax.tree.map(lambda leaf: np.asarray(leaf)[0], params)
    shapes = example_scores.eval_shape(objective, one_seed, first)
    weight = mean_weight(objective, one_seed, batches) if "weight" in shapes else None
    widest = batches.width(np.arange(trees.length(batches.examples)))
    population = Population(examples(widest), weight)
    splits = ["train"] if validation is None else ["train", "validation"]
    schedule = np.append(np.arange(every, steps, every), steps)
    state = states.start(params, memory, seeds, sorted(set(shapes) - {"weight"}), splits, schedule)
    state = resume(state) if resume else state
    if not np.array_equal(state.evaluated_at, schedule):
        planned = f"{state.evaluated_at[-1]:,} steps, evaluated every {state.evaluated_at[0]:,}"
        raise InputError(f"the resumed state is of a run of {planned}; steps and every must be the same")
    keys, params, memory = layout.everywhere((keys, state.params, state.optimizer))
    update = _compiled(objective, optimizer, layout)

    while not state.finished:
        rows = batches.rows(state.step, seeds, root_seed)
        batch = examples(batches.width(rows)), layout.spread(rows)
        params, memory, (totals, slope) = update(params, memory, *batch, keys, np.uint32(state.step), population)
        totals = jax.device_get(totals)
        _require_finite("the loss is", totals["loss"], state.step + 1, state)
        if observe:
            observe(state)
        totals = {name: values + totals[name] for name, values in state.totals.items()}
        state = state._replace(step=state.step + 1, params=params, optimizer=memory, totals=totals)
        if state.step % every == 0 or state.step == steps:
            _require_finite("the parameters are", jax.device_get(params), state.step, state)
            measured, _ = jax.vmap(stepping.observed)(params, memory)
            scores = {} if validation is None else evaluate(objective, measured, validation)
            _require_finite("the validation loss is", scores.get("loss"), state.step, state)
            converged = np.asarray(slope) <= (tolerance or -1)
            state = states.evaluated(state._replace(params=measured), scores, patience, converged)
            state = state._replace(params=params)
    if observe:
        observe(state)
    return state


@functools.partial(jax.jit, static_argnums=(0, 1))
def _starts(objective: Objective, seeds: int, root: jax.Array) -> tuple[Tree, jax.Array, jax.Array]:
    """For each seed: its parameters, the key of its steps, and a key for its optimizer."""
    keys = jax.vmap(lambda seed: jax.random.split(jax.random.fold_in(root, seed), 3))(jnp.arange(seeds))
    return _strongly_typed(jax.vmap(objective.init)(keys[:, 0])), keys[:, 1], keys[:, 2]


@functools.partial(jax.jit, static_argnums=0)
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


@functools.lru_cache(maxsize=4)
def _compiled(objective: Objective, optimizer: optax.GradientTransformation, layout: Layout) -> Callable:
    return devices.jit_network(functools.partial(_update, objective, optimizer), out_shardings=layout.whole)


def _update(
    objective: Objective,
    optimizer: optax.GradientTransformation,
    params: Tree,
    memory: Any,
    examples: Tree,
    rows: jax.Array,
    keys: jax.Array,
    step: jax.Array,
    population: Population,
) -> tuple[Tree, Any, tuple[Scores, jax.Array]]:
    def one_seed(params: Tree, memory: Any, rows: jax.Array, key: jax.Array) -> tuple:
        risk = BatchRisk(objective, examples, rows, jax.random.fold_in(key, step), population)
        (value, totals), gradient = jax.value_and_grad(risk.with_totals, has_aux=True)(params)
        updates, memory = stepping.update(optimizer, gradient, memory, params, value, risk)
        return optax.apply_updates(params, updates), memory, (totals, trees.norm(gradient))

    if rows.ndim == 1:  # the whole set: under vmap, a line search would copy it for each seed
        return jax.lax.map(lambda own: one_seed(own[0], own[1], rows, own[2]), (params, memory, keys))
    return jax.vmap(one_seed)(params, memory, rows, keys)


def _require_finite(what: str, values: Tree, step: int, state: State) -> None:
    for leaf in jax.tree.leaves(values):
        if (broken := state.running & ~np.isfinite(leaf).reshape(len(leaf), -1).all(axis=1)).any():
            raise Diverged(what, step, int(broken.argmax()))
