"""Feeds paths to the compiled program a tile at a time, and collects the results on the host."""

import collections
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from foundations import devices
from foundations.ensemble import engine
from foundations.errors import InputError
from foundations.trees import Tree


def tile_width(dimension: int, bytes_per_path: int) -> int:
    """The paths that one device runs at once: on a CPU, few enough to stay in cache; elsewhere, as many as fit."""
    if jax.default_backend() == "cpu":
        wanted, budget = min(max(1024 // dimension, 16), 256), 2**27
    else:
        wanted, budget = 2**16, 2**31
    return 2 ** int(math.log2(max(1, min(wanted, budget // bytes_per_path))))


def run_tiles(
    plan: engine.Plan,
    shared: engine.Shared,
    paths: int,
    settings: dict[str, np.ndarray],
    width: int,
    progress: Callable[[float], None] | None,
) -> Tree:
    """Runs paths 0 … paths − 1 under each setting. Leaves of the result have the shape [settings, paths, …]."""
    variants = max((len(values) for values in settings.values()), default=1)
    total = variants * paths
    mesh = devices.mesh(min(jax.device_count(), math.ceil(total / width)))
    wave = mesh.size * min(width, math.ceil(total / mesh.size))
    program = engine.program(plan, mesh)
    shared = jax.device_put(shared, NamedSharding(mesh, PartitionSpec()))
    results: Tree = None
    running: collections.deque = collections.deque()
    for first in range(0, total, wave):
        lanes = np.minimum(np.arange(first, first + wave), total - 1)  # the last wave is padded with repeats
        chosen = {name: values[lanes // paths] for name, values in settings.items()}
        running.append((first, program(shared, (lanes % paths).astype(np.int32), chosen)))
        if results is None:
            results = _allocate(running[0][1], total)
        while running and (len(running) > 4 or first + wave >= total):  # a short queue keeps the devices busy
            place, output = running.popleft()
            for whole, part in zip(jax.tree.leaves(results), jax.tree.leaves(output), strict=True):
                whole[place : place + wave] = np.asarray(part)[: total - place]
            if progress:
                progress(min(1.0, (place + wave) / total))
    return jax.tree.map(lambda a: a.reshape(variants, paths, *a.shape[1:]), results)


def _allocate(sample: Any, total: int) -> Tree:
    per_path = sum(leaf.nbytes // len(leaf) for leaf in jax.tree.leaves(sample))
    room = devices.host_memory() // 8
    if per_path * total > room:
        raise InputError(
            f"the results of {total:,} runs need {per_path * total / 1e9:,.1f} GB, over an eighth of the memory; "
            f"{room // per_path:,} runs would fit"
        )
    return jax.tree.map(lambda leaf: np.empty((total, *leaf.shape[1:]), leaf.dtype), sample)
