"""The states at which a one-step claim is tested. Each function returns them as one snapshot, along a first axis."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, trees
from foundations.ensemble import simulation, tiling
from foundations.ensemble.method import Method
from foundations.ensemble.sampling import Sampler
from foundations.measures import Snapshot
from foundations.problems import Problem


def starts(problem: Problem, reach: float, root_seed: int, count: int) -> np.ndarray:
    """The start, the minimiser, and random points from 100 times the `reach` to a thousandth of the radius."""
    distances = np.geomspace(100 * reach, 1e-3 * radius(problem), count - 2)
    return np.vstack([trees.flatten(problem.start), _center(problem), around(problem, distances, root_seed)])


def around(problem: Problem, distances: np.ndarray, root_seed: int) -> np.ndarray:
    """A flattened point at about each distance from the minimiser, in a random direction."""
    center = _center(problem)
    directions = np.random.default_rng(root_seed).normal(size=(len(distances), len(center))) / len(center) ** 0.5
    return center + distances[:, None] * directions


def radius(problem: Problem) -> float:
    """The start's distance from the minimiser, or 1 if that is 0 or unknown."""
    return problem.constants.radius or 1.0


def _center(problem: Problem) -> np.ndarray:
    return trees.flatten(problem.start if problem.minimizer is None else problem.minimizer)


def visited(
    problem: Problem,
    method: Method,
    sampler: Sampler | None,
    starts: np.ndarray,
    steps: int,
    dense: int,
    root_seed: int,
    progress: simulation.Progress,
) -> Snapshot:
    """A few states of one run from each start. Of the first run, also all of the first `dense` that fit in memory."""
    dense = min(dense, steps, 2**24 // (problem.dimension + method.state_size))
    sparse = np.union1d(0, simulation.checkpoint_steps(steps, 7) - 1)
    x = problem.start
    recording = method.recording(lambda problem, snapshot: _without_keys(snapshot), problem)
    drawn = sampler and dataclasses.replace(sampler, enumerated=False)

    found = []
    for number, start in enumerate(starts):
        begun = problem.replace(start=trees.unflatten(start, x), starts=None)
        ensemble = simulation.Ensemble(begun, recording, drawn, (root_seed + number) % 2**31)
        checkpoints = sparse if number else np.union1d(sparse, np.arange(dense))
        snapshots, _ = ensemble.run(tiling.Paths(1, {}), checkpoints)
        found.append(jax.tree.map(lambda a: a[0, 0], snapshots))
        if progress:
            progress((number + 1) / len(starts))
    return joined(*found)


def fresh(problem: Problem, method: Method, points: np.ndarray) -> Snapshot:
    """The optimizer as it begins at each flattened point."""
    return jax.device_get(_fresh(problem, method, points))


@compiling.kept
def _fresh(problem: Problem, method: Method, points: jax.Array) -> Snapshot:
    def begun(flat: jax.Array) -> Snapshot:
        x = trees.unflatten(flat, problem.start)
        return _without_keys(Snapshot(x, x, method.init(x, {}), jnp.zeros((), int)))

    return jax.vmap(begun)(points)


def joined(*groups: Snapshot) -> Snapshot:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *groups)


def chosen(snapshots: Snapshot, index: Any) -> Snapshot:
    return jax.tree.map(lambda leaf: leaf[index], snapshots)


def with_keys(snapshot: Snapshot, like: Any) -> Snapshot:
    """The snapshot with random keys wherever the state `like` has them."""

    def restored(leaf: Any, model: Any) -> Any:
        return jax.random.wrap_key_data(leaf) if trees.is_typed_key(model) else leaf

    return snapshot._replace(state=jax.tree.map(restored, snapshot.state, like))


def _without_keys(snapshot: Snapshot) -> Snapshot:
    """A key cannot leave JAX, but its data can."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if trees.is_typed_key(leaf) else leaf, snapshot)
