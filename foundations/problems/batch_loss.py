"""A user's loss(params, batch, key), which JAX must read anew for each size of batch."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from foundations import compiling, programs, trees
from foundations.devices import epsilon, own_settings
from foundations.errors import InputError
from foundations.problems import layers
from foundations.problems.frozen_loss import Readings, read_loss_at
from foundations.programs import Frozen
from foundations.trees import Scalar, Tree

KEYS = 16  # over which f is averaged
DISTANCES = (0, 0.1, 1, 10)  # of the points at which a loss is compared with its terms, in units of ‖x₀‖

KeyedLoss: TypeAlias = Callable[[Tree, Tree, jax.Array], Scalar]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class BatchLoss:
    """The coefficients of a batched problem. Each reading is a function (x, (batch, a key's data)) ↦ the loss.

    Attributes:
        whole: The loss of all the data.
        one: The loss of a batch of one example. It is None unless `whole` is the mean of these.
        keys: The data of the keys over which f is averaged, along a first axis. It is None if the loss reads no key.
    """

    whole: Readings
    one: Readings | None
    keys: np.ndarray | jax.Array | None

    def mean(self, x: Tree, data: Tree) -> Scalar:
        """Returns f(x), which is the loss of all the `data`, averaged over the keys."""
        if self.keys is None:
            return self.whole(x, (data, blank_key()))
        return jnp.mean(jax.lax.map(lambda key: self.whole(x, (data, key)), self.keys))

    def with_other_keys(self, salt: Scalar) -> "BatchLoss":
        """Returns the loss with the keys that the whole number `salt` chooses. Salt 0 keeps them."""
        return dataclasses.replace(self, keys=jnp.bitwise_xor(jnp.asarray(self.keys), jnp.uint32(salt)))

    @property
    def why_no_terms(self) -> str | None:
        """Why f is no mean of fixed terms, or None if it is one."""
        if self.keys is not None:
            return "its loss reads its key, so an example has no fixed loss"
        if self.one is None:
            return "the loss of a batch is not the mean of its examples' own losses"
        return None


def example_loss(loss: BatchLoss, x: Tree, row: Tree) -> Scalar:
    """The `loss` of a problem whose coefficients are a `BatchLoss`."""
    if loss.one is None:
        raise InputError(f"this problem has no terms: {loss.why_no_terms}")
    batch = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], row)
    return loss.one(x, (batch, blank_key()))


def blank_key() -> np.ndarray:
    """The data of a key, for a loss that does not read it or is only being traced."""
    return np.zeros(jax.eval_shape(lambda: jax.random.key_data(jax.random.key(0))).shape, np.uint32)


class BatchReader:
    """Reads a loss once for each size of batch, and only while it is the function that it was at first.

    Attributes:
        coefficients: The readings that define f and its terms.
    """

    def __init__(self, loss: KeyedLoss, start: Tree, data: Tree) -> None:
        """Reads `loss` for points like `start`, on all the `data` and on one example of it."""
        self._loss = loss
        self._start = start
        self._data = data
        whole = self._read(trees.length(data))
        self._readings = {trees.length(data): whole}
        self._original = self._fingerprint()
        if self._has_changed():
            raise InputError("the loss differs from one call to the next; draw any random numbers from its key")
        _, (_, reads_key) = self._original.reads()
        if reads_key:
            keys = np.random.default_rng(0).integers(2**32, size=(KEYS, *blank_key().shape), dtype=np.uint32)
            self.coefficients = BatchLoss(whole, None, keys)
        else:
            self.coefficients = BatchLoss(whole, self._read_terms(whole), None)
        if self.coefficients.one is not None:
            self._readings[1] = self.coefficients.one

    def at(self, size: int) -> Readings:
        """Returns the loss of a batch of `size` examples."""
        if size in self._readings:
            return self._readings[size]
        if self._has_changed():
            raise InputError(
                f"a batched loss is read again for batch_size={size}, and something that it uses has changed since "
                "the problem was built; build the problem again"
            )
        reading = self._read(size)
        one = self.coefficients.one
        if one is not None and not is_mean_of_terms(reading, one, self._batch(size), self._start):
            raise InputError(
                f"the loss of all the data is the mean of its examples' losses, but that of a batch of {size} is not"
            )
        self._readings[size] = reading
        return reading

    def _of_key_data(self, x: Tree, given: tuple) -> Scalar:
        batch, key_data = given
        return self._loss(x, batch, jax.random.wrap_key_data(key_data))

    def _batch(self, size: int) -> Tree:
        rows = np.arange(size) % trees.length(self._data)
        return jax.tree.map(lambda leaf: leaf[rows], self._data)

    def _read(self, size: int) -> Readings:
        with layers.refusing_unfit_layers(batched=True):
            return read_loss_at(self._of_key_data, self._start, (self._batch(size), blank_key()))

    def _read_terms(self, whole: Readings) -> Readings | None:
        try:
            one = self._read(1)
        except Exception:  # A loss may need several examples, and say so in any way.
            return None
        return one if is_mean_of_terms(whole, one, self._data, self._start) else None

    def _fingerprint(self) -> Frozen:
        """The value and the gradient on all the data, as a program with no derivative rules left to compare."""
        both = jax.value_and_grad(lambda x, given: self._of_key_data(x, given) * 1.0)
        with own_settings():
            return programs.freeze(both, self._start, (self._data, blank_key()))[0]

    def _has_changed(self) -> bool:
        before = self._original
        now = self._fingerprint()
        if len(now.numbers) != len(before.numbers) or not now.same_as(before):
            return True
        if not all(map(_are_equal, now.numbers, before.numbers)):
            return True
        if now.program == before.program:
            return False
        can_be_compared = now.program == self._fingerprint().program  # one with a callback equals only itself
        return can_be_compared or _operations(now) != _operations(before)


def _are_equal(first: Tree, second: Tree) -> bool:
    arrays = [jax.random.key_data(array) if trees.is_typed_key(array) else array for array in (first, second)]
    return np.asarray(arrays[0]).tobytes() == np.asarray(arrays[1]).tobytes()


def _operations(frozen: Frozen) -> list[str]:
    return [name for operation in frozen.program.operations for name in operation.names()]


def is_mean_of_terms(loss: Readings, one: Readings, batch: Tree, start: Tree, points: np.ndarray | None = None) -> bool:
    """Whether the `loss` of `batch` has the value and the slope of the mean of `one` over its examples.

    They are compared at the flattened `points`, or with None at points around `start`.
    """
    random = np.random.default_rng(0)
    origin = trees.flatten(start)
    if points is None:
        reach = float(np.linalg.norm(origin)) or 1.0
        offsets = random.normal(size=(len(DISTANCES), len(origin))) / len(origin) ** 0.5
        points = origin + reach * np.array(DISTANCES)[:, None] * offsets
    together, apart = _values_and_slopes(loss, one, batch, start, points, random.normal(size=points.shape))
    is_narrow = loss.float64 is None or loss.float64.program.is_narrow
    rounding = float(np.finfo(np.float32).eps) if is_narrow else epsilon()
    with np.errstate(all="ignore"):
        differences = np.abs(together - apart.mean(axis=-1, dtype=float))
        sizes = np.abs(apart).mean(axis=-1)
        at_first = np.nan_to_num(sizes[:1], posinf=0)  # terms cancel near a minimiser
        agree = differences <= rounding ** (2 / 3) * (sizes + at_first)
    is_defined = np.isfinite(together) | np.isfinite(sizes)
    return bool(is_defined.any() and (agree & np.isfinite(sizes))[is_defined].all())


@compiling.precise
def _values_and_slopes(
    loss: Readings, one: Readings, batch: Tree, like: Tree, points: jax.Array, directions: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Of the batch's loss, as [points, 2], and of each example's, as [points, 2, examples]."""

    def together(flat: jax.Array) -> Scalar:
        return 1.0 * loss(trees.unflatten(flat, like), (batch, blank_key()))

    def apart(flat: jax.Array) -> jax.Array:
        x = trees.unflatten(flat, like)
        return 1.0 * jax.vmap(lambda row: example_loss(BatchLoss(loss, one, None), x, row))(batch)

    def both(given: tuple) -> tuple[jax.Array, jax.Array]:
        point, direction = given
        return jnp.stack(jax.jvp(together, (point,), (direction,))), jnp.stack(jax.jvp(apart, (point,), (direction,)))

    return jax.lax.map(both, (points, directions))
