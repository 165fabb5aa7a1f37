"""The compiled program: one path, vmapped over a tile of paths, with a tile on each device."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from foundations import devices, disturbing, optim, trees
from foundations.ensemble import doubts, lazy, loops, stepping
from foundations.ensemble.method import Method
from foundations.ensemble.sampling import Sampler
from foundations.measures import Snapshot
from foundations.problems import Problem
from foundations.programs import Frozen
from foundations.trees import Tree


@dataclass(frozen=True)
class Plan:
    """What is fixed at compile time, beside the programs of the problem and the method."""

    sampler: Sampler | None  # None for the full gradient
    brief: bool = False  # see devices.jit
    in_legs: bool = False  # whether a later call goes on from where this one stops
    unroll: int = 1  # steps in each turn of an open loop
    steps: int | None = None  # of one call, if its loops are counted; see loops.py
    lazy: bool = False  # whether the steps are those of lazy.py, and a run's params are `lazy.Scaled`


class Shared(NamedTuple):
    """What every path gets."""

    problem: Problem
    method: Method
    checkpoints: Any
    root_seed: Any
    outcomes: Any  # when paths are enumerated, every possible block of draws
    doubt: doubts.Doubt | None = None  # when paths are disturbed
    begun: Any = None  # the steps that earlier legs took


class Lane(NamedTuple):
    """What is a path's own."""

    number: Any
    settings: dict[str, Any]  # of a sweep
    salt: Any = None  # if given, it disturbs the path's rounding


class Run(NamedTuple):
    """Where a path stands. It keeps an average only if a measure reads it."""

    params: Tree
    state: Any
    averaging: Any
    totals: Any = ()  # of its running measures


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Carried:
    """A tile's runs between two legs. A leaf that is `alike` on all paths, such as a counter, must go back in as one
    value: under vmap, a branch on a value that varies takes both ways."""

    runs: Run
    alike: tuple[bool, ...] = field(metadata={"static": True})


@jax.jit
def _keys(root_seed: jax.Array, number: jax.Array) -> tuple[jax.Array, ...]:
    return tuple(jax.random.split(jax.random.fold_in(jax.random.key(root_seed), number), 3))


def _step_key(start_key: jax.Array, step: jax.Array) -> jax.Array:
    """The key of a batched loss. Choosing a start uses only the first two keys that `start_key` splits into."""
    return jax.random.fold_in(jax.random.fold_in(start_key, 2), step)


def run_path(plan: Plan, shared: Shared, lane: Lane, resumed: Run | None = None) -> tuple[dict[str, Any], Run]:
    """One path: its measures at each checkpoint, and where it then stands."""
    problem, method, sampler, number = shared.problem, shared.method, plan.sampler, lane.number
    draw_key, start_key, optimizer_key = _keys(shared.root_seed, number)
    step, tally, measure, seen = next_run, Frozen.__call__, measures_of, problem
    if shared.doubt is not None:
        step = disturbing.disturbed(next_run, lane.salt)
        tally = disturbing.disturbed(Frozen.__call__, lane.salt)
        measure = disturbing.disturbed(measures_of, lane.salt)
        seen = doubts.doubted(problem, shared.doubt, lane.salt)
        problem = problem.with_other_keys(lane.salt)  # an optimizer may read the estimate of f, as SVRG does

    start = problem.start
    if problem.starts is not None:
        count = trees.length(problem.starts)
        pick = jax.random.randint(start_key, (), 0, count) if shared.outcomes is None else number % count
        start, number = trees.take(problem.starts, pick), number // count

    def draw_block(block: jax.Array) -> jax.Array | None:
        if sampler is None:
            return None
        if shared.outcomes is None:
            return sampler.draw(jax.random.fold_in(draw_key, block), problem.probabilities)
        base = len(shared.outcomes)  # the digits of the path's number choose its blocks
        return shared.outcomes[number // base**block % base]

    def take_step(t: jax.Array, draws: jax.Array | None, run: Run) -> Run:
        if method.tally:
            run = run._replace(totals=tally(method.tally, seen, snapshot_of(method, run, t), run.totals))
        batch = method.batch(problem, draws, lambda: _step_key(start_key, t))
        if plan.lazy:
            params, state = lazy.step(method, batch, run.params, run.state, lane.settings)
            return run._replace(params=params, state=state)
        return step(method, batch, run, lane.settings)

    period = sampler.period if sampler else None
    walk = loops.Walk(period, draw_block, take_step, functools.partial(measure, method, seen))
    run = resumed
    if run is None:
        averaging = optim.average().init(start) if method.averages else None
        run = Run(start, method.start(start, optimizer_key, lane.settings), averaging, method.first_totals)
        if plan.lazy:
            run = run._replace(params=lazy.Scaled(jnp.ones(()), start))
    if plan.steps is None:
        return loops.open_loops(walk, run, shared.begun, shared.checkpoints, plan.unroll)
    return loops.counted_loops(walk, run, shared.begun, shared.checkpoints, plan.steps)


def next_run(method: Method, batch: stepping.Batch, run: Run, settings: dict[str, Any]) -> Run:
    """Where a run stands after one more step."""
    params, state = method.step(batch, run.params, run.state, settings)
    if not method.averages:
        return Run(params, state, None, run.totals)
    _, averaging = optim.average(method.weights or 1.0).update(None, run.averaging, run.params)
    return Run(params, state, averaging, run.totals)


def snapshot_of(method: Method, run: Run, step: jax.Array) -> Snapshot:
    params = lazy.point(run.params)
    average = run.averaging.average if method.averages else params
    return Snapshot(params, average, run.state, step)


def measures_of(method: Method, problem: Problem, run: Run, step: jax.Array) -> dict[str, Any]:
    return method.measure(problem, snapshot_of(method, run, step), run.totals)


def _alike(run: Run) -> tuple[bool, ...]:
    """Asks vmap, while it traces, which leaves it does not map."""
    alike = [True] * len(leaves := jax.tree.leaves(run))

    def rule(size: int, mapped: list, leaves: list) -> tuple:
        alike[:] = [not varies for varies in mapped[0]]
        return leaves, mapped[0]

    asked = jax.custom_batching.custom_vmap(lambda leaves: leaves)
    asked.def_vmap(rule)
    asked(leaves)
    return tuple(alike)


def _tile(plan: Plan, shared: Shared, lanes: Lane, carried: Carried | None) -> tuple:
    def path(lane: Lane, run: Run | None) -> tuple:
        if carried:
            leaves = zip(carried.alike, jax.tree.leaves(carried.runs), jax.tree.leaves(run), strict=True)
            run = jax.tree.unflatten(
                jax.tree.structure(run), [every[0] if same else one for same, every, one in leaves]
            )
        recorded, last = run_path(plan, shared, lane, run)
        final, _ = stepping.observed(lazy.point(last.params), last.state)
        return (recorded, final), Carried(last, _alike(last)) if plan.in_legs else None

    given = lanes, carried.runs if carried else None
    if len(lanes.number) > 1:
        return jax.vmap(path)(*given)
    one = path(*jax.tree.map(lambda a: a[0], given))  # quicker to trace than vmap
    return jax.tree.map(lambda a: jnp.asarray(a)[None], one)


def program(plan: Plan, mesh: Mesh) -> Any:
    """(shared, lanes, carried) ↦ (measures, last iterates), carried. The lanes split over the mesh."""
    tile = functools.partial(_tile, plan)
    if mesh.size == 1:
        return devices.jit(tile, plan.brief)
    whole, split = PartitionSpec(), PartitionSpec("paths")
    specs: dict[str, Any] = {"in_specs": (whole, split, split), "out_specs": split}
    to_all = {"out_shardings": NamedSharding(mesh, whole)} if mesh.is_multi_process else {}
    return devices.jit(jax.shard_map(tile, mesh=mesh, check_vma=False, **specs), plan.brief, **to_all)
