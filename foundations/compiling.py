"""Compiled functions for a process that lives long.

JAX keeps a program for every shape that a function has seen, for as long as the function exists. Here each kind of
argument gets a function of its own, and only those used last are kept, so that the others take their code with them.
"""

import collections
import contextlib
import functools
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import jax

from foundations import devices
from foundations.trees import Tree

Value = TypeVar("Value")

PATIENCE = 10  # seconds for which Ctrl-C waits for a call that is running
TRIM_EVERY = 1000  # traces
MOST_TRACES = 32  # of one function
MOST_NETWORKS = 16  # or optimizers, whose training programs are kept


class Recent:
    """The values that were used last, by key."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._values: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], tuple[Hashable, Value]]) -> Value:
        """The value for `key`. If there is none, make() gives an equal key to keep it under, and the value."""
        with self._lock:
            entry = self._values.get(key)
            if entry:
                self._values.move_to_end(entry[0])
                return entry[1]
        entry = make()
        with self._lock:
            self._values[entry[0]] = entry
            while len(self._values) > self.limit:
                self._values.popitem(last=False)
        return entry[1]


COMPILED = Recent(256)  # a program takes 1 to 10 MB
TRACED = Recent(512)  # functions that were called inside others
READING = jax.make_user_context()  # JAX keeps its traces apart by this value


@contextlib.contextmanager
def reading(number: int) -> Iterator[None]:
    """A scope in which JAX remembers only the traces made under the same `number`, and those of `kept` functions."""
    try:
        with READING(number):
            yield
    finally:
        _trim_traces()


def _trim_traces() -> None:
    """Bounds JAX's cache of traces, to which each new shape, and each reading, adds some of `jax.numpy`'s functions.

    Compiled code stays. JAX has no public way to do this, so nothing is done in a version that lacks these names.
    """
    with contextlib.suppress(ImportError, AttributeError, TypeError):
        from jax._src.interpreters.partial_eval import trace_to_jaxpr

        cache: Any = trace_to_jaxpr
        _evict_crowded(cache, cache.cache_info().misses // TRIM_EVERY)


@functools.lru_cache(maxsize=1)
def _evict_crowded(cache: Any, occasion: int) -> None:
    """Drops the traces of each function that has many, once for each `occasion`."""
    for function, count in collections.Counter(key[0]() for key in cache.cache_keys()).items():
        if function is not None and count > MOST_TRACES:
            cache.evict_weakref(function)


def bare(tree: Tree) -> Tree:
    """The tree as a compiled function sees it. A node's `_bare` method drops what no program may keep alive."""

    def has_more(node: Any) -> bool:
        return hasattr(type(node), "_bare")

    return jax.tree.map(lambda node: node._bare() if has_more(node) else node, tree, is_leaf=has_more)


def kind_of(tree: Tree) -> tuple[Any, tuple]:
    """The structure of a tree and the shapes of its leaves. Trees of one kind share a program."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, _shapes(leaves)


def _shapes(leaves: list[Any]) -> tuple:
    return tuple(getattr(leaf, "shape", ()) for leaf in leaves)


def remembered(store: Recent, name: Hashable, arguments: Tree, make: Callable[[], Value]) -> Value:
    """make(), which is called once for a `name` and a kind of `arguments` while the `store` has room."""
    return store.get((name, *kind_of(arguments)), lambda: ((name, *kind_of(bare(arguments))), make()))


def kept(function: Callable[..., Any], static: tuple[int, ...] = (), brief: bool = False) -> Callable[..., Any]:
    """`jax.jit` for a function that exists as long as the process. The arguments at the places `static` are fixed.

    The function runs outside any mesh of the user's, and has finished when its call returns. See `devices.jit` for
    `brief`, which is only for a function that no other calls. Every `reading` shares its traces, so it may call a
    user's code only as that was frozen.
    """

    @functools.wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        fixed = tuple((place, arguments[place]) for place in static)
        others = [None if place in static else value for place, value in enumerate(arguments)]
        leaves, structure = jax.tree.flatten((others, named))
        shapes = _shapes(leaves)

        def make() -> tuple[Hashable, Callable[..., Any]]:
            lasting = jax.tree.structure(bare((others, named)))
            return (function, fixed, lasting, shapes), devices.jit(_of_leaves(function, fixed, lasting), brief)

        is_inside = any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)
        store = TRACED if is_inside else COMPILED
        compiled = store.get((function, fixed, structure, shapes), make)
        with READING(None):
            if is_inside:
                return compiled(*leaves)
            with devices.without_mesh():
                return finished(compiled(*leaves))

    return run


def for_recent(count: int = 1, jit: Callable[..., Any] = jax.jit) -> Callable[..., Callable[..., Any]]:
    """A decorator like `jax.jit` with the first `count` arguments static. Only their latest values keep programs."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.lru_cache(maxsize=MOST_NETWORKS)
        def compiled(*fixed: Hashable) -> Callable[..., Any]:
            return jit(functools.partial(function, *fixed))

        @functools.wraps(function)
        def run(*arguments: Any) -> Any:
            return compiled(*arguments[:count])(*arguments[count:])

        return run

    return decorate


def precise(function: Callable[..., Any], static: tuple[int, ...] = ()) -> Callable[..., Any]:
    """`devices.precise` for a function that exists as long as the process. `static` is as in `kept`."""
    return devices.in_precision(kept(function, static))


def _of_leaves(function: Callable[..., Any], fixed: tuple, structure: Any) -> Callable[..., Any]:
    def of_leaves(*leaves: Any) -> Any:
        arguments, named = jax.tree.unflatten(structure, leaves)
        for place, value in fixed:
            arguments[place] = value
        return function(*arguments, **named)

    of_leaves.__name__ = function.__name__
    return of_leaves


def finished(results: Value) -> Value:
    """The `results` of a call, once it has ended. On Ctrl-C it first lets the call end."""
    try:
        for array in _arrays(results):
            array.block_until_ready()
    except KeyboardInterrupt:
        drain(results)
        raise
    return results


def drain(results: Tree) -> None:
    """Waits a while for the calls that make `results`. XLA cannot stop one, and the next would have to wait for it."""
    deadline = time.monotonic() + PATIENCE
    for array in _arrays(results):
        while not array.is_ready() and time.monotonic() < deadline:
            time.sleep(0.01)


def _arrays(results: Tree) -> list[Any]:
    leaves = jax.tree.leaves(results)
    return [leaf for leaf in leaves if not isinstance(leaf, jax.core.Tracer) and hasattr(leaf, "is_ready")]
