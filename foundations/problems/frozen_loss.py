"""A user's loss, read once when its problem is built."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax

from foundations import programs, trees
from foundations.devices import own_settings
from foundations.errors import InputError
from foundations.programs import Frozen
from foundations.trees import Scalar, Tree


class Readings(NamedTuple):
    """A function in each of JAX's precisions, since a caller may use a problem outside `precision()`."""

    float64: Frozen | None
    float32: Frozen | None

    def __call__(self, *arguments: Tree) -> Tree:
        reading = self.float64 if jax.enable_x64.value else self.float32
        if reading is None:
            raise InputError("this problem's function runs only inside foundations.precision()")
        return reading(*arguments)


def frozen_loss(readings: Readings, x: Tree, row: Tree) -> Scalar:
    """The `loss` of a problem whose coefficients are these readings."""
    return readings(x, row)


def read_loss(loss: Callable[[Tree, Tree], Scalar], start: Tree, data: Tree) -> Readings:
    """Reads loss(x, row), with its derivatives, and copies every number that it uses."""
    return read_loss_at(loss, start, jax.tree.map(lambda rows: rows[0], data))


def read_loss_at(loss: Callable[[Tree, Tree], Scalar], start: Tree, row: Tree) -> Readings:
    """Reads loss(x, row) for arguments with the shapes of `start` and `row`."""
    return in_both_precisions(lambda: _read(loss, start, row))


def in_both_precisions(read: Callable[[], Frozen]) -> Readings:
    """Calls `read` in the precision of checks, and then in the other, in which it may fail."""
    with own_settings():
        is_wide = jax.enable_x64.value
        own = read()
    try:
        # JAX would warn of each float64 that the function asks for.
        with own_settings(), jax.enable_x64(not is_wide), _silence_in_this_thread():
            other = read()
    except (TypeError, ValueError, OverflowError):
        other = None
    return Readings(own, other) if is_wide else Readings(other, own)


class _FromThread:
    """In a warnings filter it stands for the pattern of a message, and matches whatever one thread says."""

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()

    def match(self, message: str) -> bool:
        return threading.get_ident() == self.thread


@contextlib.contextmanager
def _silence_in_this_thread() -> Iterator[None]:
    """`warnings.catch_warnings` would silence all threads, and for good if two of them used it at once."""
    pattern = _FromThread()
    entry = "ignore", pattern, Warning, None, 0
    filters: Any = warnings.filters
    filters.insert(0, entry)
    try:
        yield
    finally:
        pattern.thread = None  # another thread may have copied the filters
        with contextlib.suppress(ValueError):
            filters.remove(entry)


def _read(loss: Callable[[Tree, Tree], Scalar], start: Tree, row: Tree) -> Frozen:
    frozen, value = programs.freeze(loss, start, row, keep_rules=True)
    if getattr(value, "shape", None) != ():
        raise InputError(f"the function must return one number; it returns {value}")
    if "custom_vjp_call" in frozen.program.names():
        return _with_frozen_gradient(frozen, start, row)
    if "custom_jvp_call" in frozen.program.names():  # JAX reads such a rule once, when it is first needed
        with programs.afresh():
            gradient = jax.grad(lambda x: frozen(x, row) * 1.0)
            jax.eval_shape(gradient, start)
            if frozen.program.has_symbolic_zeros:
                _read_higher_rules(gradient, start)
    return frozen


def _read_higher_rules(gradient: Callable[[Tree], Tree], start: Tree) -> None:
    """Asks for the second and third derivatives, so that JAX reads their rules now."""

    def along_itself(function: Callable[[Tree], Tree]) -> Callable[[Tree], Tree]:
        return lambda x: jax.jvp(function, (x,), (x,))[1]

    with contextlib.suppress(Exception):  # a rule may fail in any way, and JAX will say so if it is ever needed
        jax.eval_shape(along_itself(along_itself(gradient)), start)


def _with_frozen_gradient(frozen: Frozen, start: Tree, row: Tree) -> Frozen:
    """JAX would call a backward rule's Python function again in every program that takes a gradient."""
    both, _ = programs.freeze(jax.value_and_grad(lambda x, row: frozen(x, row) * 1.0), start, row)
    value_only = jax.custom_jvp(lambda x, row: both(x, row)[0])

    @value_only.defjvp
    def derivative(point: tuple, move: tuple) -> tuple:
        value, gradient = both(*point)
        return value, trees.dot(gradient, move[0])

    return programs.freeze(value_only, start, row, keep_rules=True)[0]
