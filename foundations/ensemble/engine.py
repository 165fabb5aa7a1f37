"""The compiled program: one path, vmapped over a tile of paths, with a tile on each device."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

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
    in_legs: bool = False  # whether a later call goes on from where this one stops
    unroll: int = 1  # steps in each turn of the inner loop
    digest: bytes = b""  # of what those functions compute


class Shared(NamedTuple):
    """What every path gets."""

    problem: Problem
    checkpoints: Any
    root_seed: Any
    outcomes: Any  # when paths are enumerated, every possible block of draws
    begun: Any = None  # the steps that earlier legs took


class _Run(NamedTuple):
    params: Tree
    state: Any
    averaging: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Carried:
    """A tile's runs between two legs. A leaf that is `alike` on all paths, such as a counter, must go back in as one
    value: under vmap, a branch on a value that varies takes both ways."""

    runs: _Run
    alike: tuple[bool, ...] = field(metadata={"static": True})


@jax.jit
def _keys(root_seed: jax.Array, number: jax.Array) -> tuple[jax.Array, ...]:
    return tuple(jax.random.split(jax.random.fold_in(jax.random.key(root_seed), number), 3))


def run_path(
    plan: Plan, shared: Shared, number: jax.Array, settings: dict[str, Any], resumed: _Run | None = None
) -> tuple[dict[str, Any], _Run]:
    """Path `number`: its measures at each checkpoint, and where it then stands."""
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

        return t + steps, block, _loop(done, done + steps, body, run, plan.unroll)

    def reach(carry: tuple, end: jax.Array) -> tuple[tuple, dict[str, Any]]:
        carry = jax.lax.while_loop(lambda carry: carry[0] < end, functools.partial(advance, end), carry)
        run = carry[2]
        point, state = stepping.observed(run.params, run.state)
        snapshot = Snapshot(point, run.averaging.average, state, end)
        return carry, {name: measure(problem, snapshot) for name, measure in plan.measures}

    if resumed is None:
        zero = jnp.zeros_like(shared.checkpoints[0])
        run = _Run(start, stepping.initial_state(optimizer, start, optimizer_key), averager.init(start))
        first = zero, trees.zeros_like(jax.eval_shape(draw_block, zero)), run
    else:
        first = shared.begun, draw_block(shared.begun // (sampler.period if sampler else 1)), resumed
    (_, _, last), recorded = jax.lax.scan(reach, first, shared.checkpoints)
    return recorded, last


def _loop(first: jax.Array, end: jax.Array, body: Callable[[jax.Array, _Run], _Run], run: _Run, unroll: int) -> _Run:
    """fori_loop, which cannot itself unroll a loop of unknown length."""
    if unroll > 1:
        body = jax.jit(body)  # so that it is traced once

        def several(turn: jax.Array, run: _Run, first: jax.Array = first) -> _Run:
            return jax.lax.fori_loop(0, unroll, lambda i, run: body(first + turn * unroll + i, run), run, unroll=True)

        turns = (end - first) // unroll
        first, run = first + turns * unroll, jax.lax.fori_loop(0, turns, several, run)
    return jax.lax.fori_loop(first, end, body, run)


def _alike(run: _Run) -> tuple[bool, ...]:
    """Asks vmap, while it traces, which leaves it does not map."""
    alike = [True] * len(leaves := jax.tree.leaves(run))

    def rule(size: int, mapped: list, leaves: list) -> tuple:
        alike[:] = [not varies for varies in mapped[0]]
        return leaves, mapped[0]

    asked = jax.custom_batching.custom_vmap(lambda leaves: leaves)
    asked.def_vmap(rule)
    asked(leaves)
    return tuple(alike)


def _tile(plan: Plan, shared: Shared, numbers: jax.Array, settings: dict[str, Any], carried: Carried | None) -> tuple:
    def path(number: jax.Array, own: dict[str, Any], run: _Run | None) -> tuple:
        if carried:
            leaves = zip(carried.alike, jax.tree.leaves(carried.runs), jax.tree.leaves(run), strict=True)
            run = jax.tree.unflatten(
                jax.tree.structure(run), [every[0] if same else one for same, every, one in leaves]
            )
        recorded, last = run_path(plan, shared, number, own, run)
        final, _ = stepping.observed(last.params, last.state)
        return (recorded, final), Carried(last, _alike(last)) if plan.in_legs else None

    given = numbers, settings, carried.runs if carried else None
    if len(numbers) > 1:
        return jax.vmap(path)(*given)
    one = path(*jax.tree.map(lambda a: a[0], given))  # quicker to trace than vmap
    return jax.tree.map(lambda a: jnp.asarray(a)[None], one)


@functools.lru_cache(maxsize=64)
def program(plan: Plan, mesh: Mesh) -> Any:
    """(shared, numbers, settings, carried) ↦ (measures, last iterates), carried. The numbers split over the mesh."""
    tile = functools.partial(_tile, plan)
    if mesh.size == 1:
        return devices.jit(tile, plan.brief)
    whole, split = PartitionSpec(), PartitionSpec("paths")
    specs: dict[str, Any] = {"in_specs": (whole, split, split, split), "out_specs": split}
    to_all = {"out_shardings": NamedSharding(mesh, whole)} if mesh.is_multi_process else {}
    return devices.jit(jax.shard_map(tile, mesh=mesh, check_vma=False, **specs), plan.brief, **to_all)
