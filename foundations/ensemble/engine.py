"""The compiled program: one path, vmapped over a tile of paths, with a tile on each device."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, PartitionSpec

from foundations import devices, optim, trees
from foundations.ensemble import stepping
from foundations.ensemble.sampling import Sampler
from foundations.measures import Quantity, Snapshot
from foundations.problems import Problem
from foundations.trees import Scalar, Tree


@dataclass(frozen=True)
class Plan:
    """What is fixed at compile time. Equal plans on problems of one shape share a program."""

    optimizer: Any  # with a sweep, a function from the settings to an optimizer
    measures: tuple[tuple[str, Quantity], ...]
    weights: Callable[[Scalar], Scalar] | None
    sampler: Sampler | None  # None for the full gradient
    brief: bool = False  # see devices.jit


class Shared(NamedTuple):
    """What every path gets."""

    problem: Problem
    checkpoints: Any
    root_seed: Any
    outcomes: Any  # when paths are enumerated, every possible block of draws


class _Run(NamedTuple):
    params: Tree
    state: Any
    averaging: Any


@jax.jit
def _keys(root_seed: jax.Array, number: jax.Array) -> tuple[jax.Array, ...]:
    return tuple(jax.random.split(jax.random.fold_in(jax.random.key(root_seed), number), 3))


def run_path(plan: Plan, shared: Shared, number: jax.Array, settings: dict[str, Any]) -> tuple[dict[str, Any], Tree]:
    """Path `number`: its measures at each checkpoint, and its last iterate."""
    problem, sampler = shared.problem, plan.sampler
    optimizer = plan.optimizer(**settings) if settings else plan.optimizer
    averager = optim.average(plan.weights or 1.0)
    draw_key, start_key, optimizer_key = _keys(shared.root_seed, number)

    start = problem.start
    if problem.starts is not None:
        count = trees.length(problem.starts)
        pick = jax.random.randint(start_key, (), 0, count) if shared.outcomes is None else number % count
        start, number = trees.take(problem.starts, pick), number // count

    def draw_block(block: jax.Array) -> jax.Array | None:
        if sampler is None:
            return None
        if shared.outcomes is None:
            return sampler.draw(jax.random.fold_in(draw_key, block))
        base = len(shared.outcomes)  # the digits of the path's number choose its blocks
        return shared.outcomes[number // base**block % base]

    def take_step(draws: jax.Array | None, run: _Run) -> _Run:
        params, state = stepping.step(optimizer, stepping.Batch(problem, draws), run.params, run.state)
        return _Run(params, state, averager.update(None, run.averaging, run.params)[1])

    def advance(end: jax.Array, carry: tuple) -> tuple:
        """Steps up to `end` or to the end of the block. The counters are the same on all paths, so vmap keeps loops."""
        t, block, run = carry
        if sampler is None:
            return t + 1, block, take_step(None, run)
        done = t % sampler.period
        block = jax.lax.cond(done == 0, lambda: draw_block(t // sampler.period), lambda: block)
        steps = jnp.minimum(end - t, sampler.period - done)

        def body(i: jax.Array, run: _Run) -> _Run:
            return take_step(jax.lax.dynamic_index_in_dim(block, i, keepdims=False, allow_negative_indices=False), run)

        return t + steps, block, jax.lax.fori_loop(done, done + steps, body, run)

    def reach(carry: tuple, end: jax.Array) -> tuple[tuple, dict[str, Any]]:
        carry = jax.lax.while_loop(lambda carry: carry[0] < end, functools.partial(advance, end), carry)
        run = carry[2]
        snapshot = Snapshot(run.params, run.averaging.average, run.state, end)
        return carry, {name: measure(problem, snapshot) for name, measure in plan.measures}

    zero = jnp.zeros_like(shared.checkpoints[0])
    first = _Run(start, stepping.initial_state(optimizer, start, optimizer_key), averager.init(start))
    no_block = trees.zeros_like(jax.eval_shape(draw_block, zero))
    (_, _, last), recorded = jax.lax.scan(reach, (zero, no_block, first), shared.checkpoints)
    return recorded, last.params


@functools.lru_cache(maxsize=64)
def program(plan: Plan, mesh: Mesh) -> Callable[..., Any]:
    """(shared, numbers, settings) ↦ `run_path` for each number, split evenly over the mesh."""

    def tile(shared: Shared, numbers: jax.Array, settings: dict[str, Any]) -> Any:
        if len(numbers) > 1:
            return jax.vmap(functools.partial(run_path, plan, shared))(numbers, settings)
        one = run_path(plan, shared, *jax.tree.map(lambda a: a[0], (numbers, settings)))  # quicker to trace than vmap
        return jax.tree.map(lambda a: jnp.asarray(a)[None], one)

    if mesh.size == 1:
        return devices.jit(tile, plan.brief)
    split = PartitionSpec("paths")
    specs: dict[str, Any] = {"in_specs": (PartitionSpec(), split, split), "out_specs": split}
    return devices.jit(jax.shard_map(tile, mesh=mesh, check_vma=False, **specs), plan.brief)
