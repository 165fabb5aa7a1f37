"""Data parallelism: every device holds the parameters and the examples, and computes its share of each batch."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from foundations import devices
from foundations.learning.batches import padded
from foundations.trees import Tree

LEAST_SHARE = 4  # examples for a device; with fewer, adding up the gradients costs more than sharing saves


@dataclass(frozen=True)
class Layout:
    mesh: jax.sharding.Mesh

    @classmethod
    def for_batch(cls, size: int) -> Self:
        count = min(jax.device_count(), size // LEAST_SHARE)
        return cls(devices.mesh(max(1, count)))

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
