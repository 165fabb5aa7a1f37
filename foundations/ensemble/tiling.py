"""Feeds paths to the compiled program and collects the results: a wave of tiles at a time, and a long path in legs."""

import contextlib
import dataclasses
import functools
import math
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from foundations import compiling, devices, trees
from foundations.ensemble import effort, engine, footprint, lazy, loops
from foundations.ensemble.legs import Leg, counted_legs, open_legs
from foundations.ensemble.method import Method, any_batch
from foundations.ensemble.sampling import Sampler
from foundations.errors import InputError
from foundations.problems import Problem
from foundations.trees import Tree

# Work is steps × terms × dimension. A CPU core does about 5e8 of it in a second.
LEG_WORK, LONG_WORK = 10**9, 10**10  # of one call on one core; and of an ensemble that is worth checkpoints
DISTURBED = 8  # times the work of a plain step
QUEUE = 4  # calls
NARROWEST, FOR_MEASURING = 16, 64  # paths on one CPU core, if they fit
WIDEST = 2**16  # paths on one accelerator
_PEAKS: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()  # by program; asking XLA takes longer than a small run


class State(NamedTuple):
    step: int  # the calls whose results are in
    results: Tree
    carried: engine.Carried | None


class Paths(NamedTuple):
    """Paths 0 … size − 1 under each setting of a sweep, or else the listed paths, each with any salt."""

    size: int
    settings: dict[str, np.ndarray]
    numbers: np.ndarray | None = None
    salts: np.ndarray | None = None
    first_wave: bool = False  # whether to run only as many as the program takes at once

    @property
    def variants(self) -> int:
        return max((len(values) for values in self.settings.values()), default=1)

    @property
    def total(self) -> int:
        return self.variants * self.size

    def lanes(self, places: np.ndarray) -> engine.Lane:
        if self.numbers is not None:
            salts = None if self.salts is None else self.salts[places]
            return engine.Lane(self.numbers[places].astype(np.int32), {}, salts)
        settings = {name: values[places // self.size] for name, values in self.settings.items()}
        return engine.Lane((places % self.size).astype(np.int32), settings)


@dataclasses.dataclass(frozen=True)
class Tiling:
    """The calls that run the paths: for each wave of tiles, one call for each leg."""

    plan: engine.Plan
    shared: engine.Shared  # on the devices, and without the checkpoints
    paths: Paths
    mesh: Mesh
    width: int  # the paths on each device
    legs: list[Leg]
    queue: int  # the calls that are made before an earlier one's results are fetched

    @property
    def wave(self) -> int:
        return self.mesh.size * self.width

    @property
    def total(self) -> int:
        return min(self.paths.total, self.wave) if self.paths.first_wave else self.paths.total

    @property
    def calls(self) -> int:
        return math.ceil(self.total / self.wave) * len(self.legs)

    def leg(self, call: int) -> Leg:
        return self.legs[call % len(self.legs)]

    def first_path(self, call: int) -> int:
        return call // len(self.legs) * self.wave

    @functools.cached_property
    def _programs(self) -> dict[tuple, Any]:
        """A function for each shape of leg and each kind of arguments, so that compiled code is dropped with it."""

        def program(leg: Leg) -> Any:
            plan = dataclasses.replace(self.plan, in_legs=len(self.legs) > 1, steps=leg.steps)
            name = plan, self.mesh, self.wave, leg.shape
            return compiling.remembered(compiling.COMPILED, name, self.shared, lambda: engine.program(plan, self.mesh))

        one_of_each = {leg.shape: leg for leg in self.legs}
        return {shape: program(leg) for shape, leg in one_of_each.items()}

    def program(self, call: int) -> Any:
        return self._programs[self.leg(call).shape]

    def arguments(self, call: int, carried: engine.Carried | None) -> tuple:
        leg = self.leg(call)
        places = self.first_path(call) + np.arange(self.wave)
        lanes = self.paths.lanes(np.minimum(places, self.total - 1))  # the last wave is padded with repeats
        shared = self.shared._replace(checkpoints=leg.stops, begun=leg.begun)
        return shared, lanes, None if leg.begun is None else carried

    @functools.cached_property
    def shapes(self) -> State:
        """The shapes of all the results, and of what a leg carries. Nothing is compiled for them."""
        (recorded, final), carried = self.program(0).eval_shape(*self.arguments(0, None))
        axes = self.total, sum(len(leg.columns) for leg in self.legs)
        recorded = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((*axes, *leaf.shape[2:]), leaf.dtype), recorded)
        final = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((self.total, *leaf.shape[1:]), leaf.dtype), final)
        return State(0, (recorded, final), carried)

    def lowered(self) -> Iterator[jax.stages.Lowered]:
        """The program of each shape of leg. JAX keeps what these compile to, and the calls then use it."""
        first = self.program(0).lower(*self.arguments(0, None))
        yield first
        later = {leg.shape: call for call, leg in enumerate(self.legs) if call}
        for call in later.values():
            _, carried = first.compile().out_info
            yield self.program(call).lower(*self.arguments(call, carried))


def tile_width(dimension: int, bytes_per_path: int, paths: int, mostly_measures: bool) -> int:
    """How many of the `paths` one device runs at once, if they fit. On a CPU, they are few enough to stay in cache.

    A tile reads all the data at each checkpoint, so it is wider if the work is `mostly_measures`.
    """
    if jax.default_backend() != "cpu":
        return WIDEST
    least = min(FOR_MEASURING, paths // jax.device_count()) if mostly_measures else 0
    wanted = min(max(2048 // dimension, NARROWEST, least), 256)
    return _power_of_two(min(wanted, 2**27 // bytes_per_path))


def _power_of_two(most: float) -> int:
    return 2 ** int(math.log2(max(1, most)))


def unrolling(steps: int, paths: int, state: int, dimension: int) -> int:
    """Steps that compile together save trips to memory. But it takes longer, and a large state would be copied."""
    if steps < 1000 or paths < 256 or state > 4 * dimension:
        return 1
    return 4 if steps >= 4000 and state < dimension else 2


def leg_length(work: int) -> int:
    """The steps of a tile that take a second or two. However small a step is, it takes some time."""
    if jax.default_backend() == "cpu":
        return max(1, LEG_WORK // max(work, 50))
    return max(256, LEG_WORK // max(work // 100, 5000))


def tiled(plan: engine.Plan, shared: engine.Shared, paths: Paths, width: int, most_devices: int) -> Tiling:
    """The paths in tiles of at most `width`. A CPU fills a tile before the next; accelerators take equal shares."""
    is_cpu = jax.default_backend() == "cpu"
    mesh = devices.mesh(min(most_devices, math.ceil(paths.total / width) if is_cpu else paths.total))
    share = math.ceil(paths.total / mesh.size)
    waves = math.ceil(share / width)
    width = min(width, share) if is_cpu else math.ceil(share / waves)
    length = leg_length(_tile_work(plan, shared, paths, width))
    if loops.are_counted():
        kept = 8 * width * shared.method.numbers_read(shared.problem.dimension)
        slots = _power_of_two(footprint.room(mesh) / 4 / kept)
        legs = counted_legs(shared.checkpoints, length, slots)
    else:
        legs = open_legs(shared.checkpoints, length)
    # A few calls in a queue keep the devices busy, but after Ctrl-C they all still run.
    queue = min(QUEUE, length // (2 * max(int(shared.checkpoints[-1]), 1)))
    if not is_cpu:
        queue = max(queue, 1)
    placed = devices.everywhere(compiling.bare(shared._replace(checkpoints=None)), mesh)
    return Tiling(plan, placed, paths, mesh, width, legs, queue)


def _tile_work(plan: engine.Plan, shared: engine.Shared, paths: Paths, width: int) -> int:
    """The work of one step of a tile, with its share of the measures. A loss may do far more than its shapes show."""
    problem, method = shared.problem, shared.method
    settings = {name: values[0] for name, values in paths.settings.items()}
    measuring = effort.of_measures(method, problem, settings, width > 1)
    counted = measuring.at_step
    if not plan.lazy:
        counted += effort.of_step(method, any_batch(problem, plan.sampler), settings, width > 1)
    counted += measuring.at_checkpoint * len(shared.checkpoints) / max(shared.checkpoints[-1], 1)
    if shared.doubt is not None:
        counted *= DISTURBED
    if jax.default_backend() != "cpu":
        counted /= effort.WIDE_DEAR / effort.PLAIN  # there an exponential costs no more than a sum
    return int(width * max(_work(plan, shared), counted))


def fitted(plan: engine.Plan, shared: engine.Shared, paths: Paths, width: int) -> Tiling:
    """The paths in tiles of at most `width`, made narrower until their compiled programs fit in memory."""
    matrix = shared.problem.coefficients.rows if shared.problem.is_sparse else None
    footprint.require_fit(_bytes((shared.problem.data, matrix)))
    most_devices = jax.device_count()
    while True:
        tiling = tiled(plan, shared, paths, width, most_devices)
        mesh = tiling.mesh
        require_room(tiling.total, _bytes(tiling.shapes.results) // tiling.total)
        needed = _bytes_needed(tiling)
        excess = footprint.worst(needed / footprint.room(mesh), mesh)
        if excess <= 1:
            return tiling
        if tiling.width > 1:
            width = _power_of_two(tiling.width / excess)
        elif mesh.size > 1 and not devices.own_memory():  # fewer CPU devices each get more of the host's memory
            width = 1
            most_devices = _power_of_two(min(mesh.size, jax.local_device_count()) / excess)
        else:
            footprint.require_fit(needed)
            return tiling
        del tiling  # its copy of the data must go before the next is made


def _bytes_needed(tiling: Tiling) -> int:
    """The bytes on each device, as the compiler counts them, or a rough figure for a tile that is clearly too wide."""
    if jax.default_backend() != "cpu" and tiling.width > 1:
        # A GPU's compiler tries kernels out on arrays of their real size, so it can itself run out of memory.
        call = max(range(len(tiling.legs)), key=lambda call: len(tiling.legs[call].stops))
        traced = tiling.program(call).trace(*tiling.arguments(call, tiling.shapes.carried))
        roughly = 3 * footprint.largest_array(traced.jaxpr.jaxpr, tiling.width)  # two operands and their result
        if roughly > footprint.room(tiling.mesh):
            return roughly
    waiting = min(tiling.queue + 1, tiling.calls - 1)
    types = tuple(jax.typeof(leaf) for leaf in jax.tree.leaves(tiling.arguments(0, None)))
    case = types, frozenset(leg.shape for leg in tiling.legs), waiting
    known = _PEAKS.setdefault(tiling.program(0), {})
    if case not in known:
        known[case] = max(footprint.peak(lowered.compile(), waiting) for lowered in tiling.lowered())
    return known[case]


def run_tiles(
    plan: engine.Plan,
    shared: engine.Shared,
    paths: Paths,
    width: int,
    progress: Callable[[float], None] | None,
) -> Tree:
    """Runs the paths, in tiles of at most `width`. Leaves of the result have the shape [settings, paths, …]."""
    tiling = fitted(plan, shared, paths, width)
    total, calls = tiling.total, tiling.calls
    state = State(0, *jax.tree.map(_zeros, (tiling.shapes.results, tiling.shapes.carried)))
    is_long = max(total * _work(plan, shared), 50) * int(shared.checkpoints[-1]) > LONG_WORK
    with contextlib.ExitStack() as stack:
        keeper = None
        if hasattr(progress, "checkpoints") and is_long:
            texts = [lowered.as_text() for lowered in tiling.lowered()]
            text = "".join(texts) if loops.are_counted() else texts[0]  # a counted leg may have no measures
            if "callback" not in text:  # a function that runs on the host could change, and the text would not
                keeper = stack.enter_context(progress.checkpoints(text, (shared, paths, len(tiling.legs))))  # type: ignore[union-attr]
                state = keeper.restore(state)
        running: list[tuple] = []
        stack.callback(compiling.drain, running)
        carried = state.carried
        for call in range(state.step, calls):
            output, carried = tiling.program(call)(*tiling.arguments(call, carried))
            running.append((output, carried))
            while running and (len(running) > tiling.queue or call + 1 == calls):
                output, then = running[0]
                _store(state.results, output, tiling, state.step)
                del running[0]
                state = State(state.step + 1, state.results, then)
                if keeper:
                    keeper.offer(state)
                if progress:
                    progress(state.step / calls)
    return jax.tree.map(lambda a: a.reshape(paths.variants, total // paths.variants, *a.shape[1:]), state.results)


def require_room(paths: int, bytes_per_path: int) -> None:
    if bytes_per_path * paths > (room := devices.host_memory() // 8):
        raise InputError(
            f"the results of {paths:,} runs need {bytes_per_path * paths / 1e9:,.1f} GB, over an eighth of the memory; "
            f"{room // bytes_per_path:,} runs would fit"
        )


def work_of_step(sampler: Sampler | None, problem: Problem) -> int:
    """Terms × dimension, for a step of one path. With no sampler that is also the work of measuring f."""
    if sampler is None and problem.is_sparse:
        return problem.coefficients.rows.values.size + problem.dimension
    rows = 1 if problem.data is None else trees.length(problem.data)
    return (sampler.batch_size if sampler else rows) * problem.dimension


def work_of_tally(method: Method, problem: Problem) -> int:
    """What running measures add to each step."""
    return work_of_step(None, problem) if method.tally else 0


def _work(plan: engine.Plan, shared: engine.Shared) -> int:
    if plan.lazy and plan.sampler:
        return plan.sampler.batch_size * lazy.work_of_row(shared.problem)
    return work_of_step(plan.sampler, shared.problem) + work_of_tally(shared.method, shared.problem)


def _bytes(arrays: Tree) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(arrays))


def _zeros(leaf: jax.ShapeDtypeStruct) -> Any:
    """Zeros on the host, since one device may not hold what a whole wave carries. NumPy has no type for a key."""
    make = jnp.zeros if trees.is_typed_key(leaf) else np.zeros
    return make(leaf.shape, leaf.dtype)


def _store(results: Tree, output: Tree, tiling: Tiling, call: int) -> None:
    first, leg = tiling.first_path(call), tiling.leg(call)
    jax.block_until_ready(output)  # even a leg with no checkpoint has to end before it counts as done
    for whole, part in zip(jax.tree.leaves(results[0]), jax.tree.leaves(output[0]), strict=True):
        whole[first : first + len(part), leg.columns] = np.asarray(part)[: len(whole) - first, leg.taken]
    if leg is tiling.legs[-1]:
        for whole, part in zip(jax.tree.leaves(results[1]), jax.tree.leaves(output[1]), strict=True):
            whole[first : first + len(part)] = np.asarray(part)[: len(whole) - first]
