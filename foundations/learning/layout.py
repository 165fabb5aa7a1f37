"""Data parallelism: every device holds the parameters and the examples, and computes its share of each batch."""

import io
from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from foundations import devices
from foundations.learning.batches import padded
from foundations.storage.checkpoints import flatten, unflatten
from foundations.trees import Tree

LEAST_SHARE = 4  # examples for a device; with fewer, adding up the gradients costs more than sharing saves
SUM_WORK = 10**5  # that CPU devices must share for each array that they add up, since they meet for every one
MOST_QUEUED = 16  # calls between two waits; with over 32, the CPU devices that share a sum can deadlock


@dataclass(frozen=True)
class Layout:
    mesh: jax.sharding.Mesh

    @classmethod
    def for_batch(cls, size: int) -> Self:
        count = min(jax.device_count(), size // LEAST_SHARE)
        return cls(devices.mesh(max(1, count)))

    @classmethod
    def for_training(cls, size: int, work: float, sums: int) -> Self:
        """The layout for batches of this `size`. A step has that much `work`, in the units of `ensemble/effort.py`.

        Devices that share a step add up `sums` arrays of gradients. For a small model, one CPU device is quicker.
        """
        is_one_cpu = jax.default_backend() == "cpu" and jax.process_count() == 1
        if is_one_cpu and work < SUM_WORK * sums:
            return cls(devices.mesh(1))
        return cls.for_batch(size)

    @property
    def device(self) -> Any:
        """One of the devices, which are all alike."""
        return self.mesh.devices.flat[0]

    @property
    def is_accelerated(self) -> bool:
        return self.device.platform != "cpu"

    @property
    def is_repeated(self) -> bool:
        """Whether several processes each do all of the work, since there is too little to share."""
        return jax.process_count() > 1 and not self.mesh.is_multi_process

    @property
    def whole(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    def everywhere(self, values: Tree) -> Tree:
        return devices.everywhere(values, self.mesh)

    def spread(self, rows: np.ndarray) -> jax.Array:
        """Divides the last axis of `rows` among the devices. The compiler splits the work, and adds the gradients."""
        whole_axes = [None] * (rows.ndim - 1)
        spec = PartitionSpec(*whole_axes, *self.mesh.axis_names)
        rows = padded(rows, self.mesh.size)
        return jax.make_array_from_callback(rows.shape, NamedSharding(self.mesh, spec), rows.__getitem__)


def as_on_first(values: Tree) -> Tree:
    """The first process's `values`, bit for bit, on every process."""
    from jax.experimental.multihost_utils import broadcast_one_to_all

    arrays = flatten(values)
    content = b"".join(array.tobytes() for array in arrays.values())
    words = np.frombuffer(content + bytes(-len(content) % 4), np.uint32)  # JAX would narrow a float64
    received = io.BytesIO(broadcast_one_to_all(words).astype(np.uint32).tobytes())
    for name, own in arrays.items():
        arrays[name] = np.frombuffer(received.read(own.nbytes), own.dtype).reshape(own.shape).copy()
    return unflatten(arrays, values)
