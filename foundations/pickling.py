"""Pickles JAX's own description of a computation, for the same version of JAX to read."""

import io
import pickle
import sys
from typing import Any

import jax
import numpy as np
from jax.extend import linear_util

from foundations.errors import InputError


def dumps(value: Any, rules: dict[int, tuple]) -> bytes:
    """`value` as bytes. `rules` holds what each custom derivative's function returns, by the function's id."""
    file = io.BytesIO()
    pickle.dump(jax.__version__, file)
    _Pickler(file, rules).dump(value)
    return file.getvalue()


def loads(content: bytes) -> Any:
    file = io.BytesIO(content)
    version = pickle.load(file)
    if version != jax.__version__:
        raise InputError(f"this problem was pickled with JAX {version}, and this is {jax.__version__}; build it again")
    return pickle.load(file)


def portable(value: Any) -> Any:
    """A JAX array as a NumPy one, since JAX would unpickle float64 as float32. Anything else stays as it is."""
    has_numbers = isinstance(value, jax.Array) and not jax.dtypes.issubdtype(value.dtype, jax.dtypes.extended)
    return np.asarray(value) if has_numbers else value


class _Pickler(pickle.Pickler):
    """It writes JAX's primitives and other singletons by name, and leaves out tracebacks."""

    def __init__(self, file: io.BytesIO, rules: dict[int, tuple]) -> None:
        super().__init__(file)
        # A rule may call itself, and pickle can follow such a cycle only through a list.
        self._rules = {name: [reading] for name, reading in rules.items()}
        modules = [module for name, module in list(sys.modules.items()) if name.startswith("jax._src.")]
        self._homes = {id(value): (module.__name__, name) for module in modules for name, value in vars(module).items()}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            return NotImplemented
        if id(value) in self._homes:
            return _named, self._homes[id(value)]
        if type(value).__name__ == "Traceback":
            return type(None), ()
        if isinstance(value, linear_util.WrappedFun):
            return _rule, (self._rules.get(id(value), []), value.debug_info)
        if isinstance(value, np.ndarray) and hasattr(value, "aval"):  # JAX's own way to pickle it loses its type
            return type(value), (np.asarray(value), value.aval)
        if isinstance(value, jax.Array):
            return portable(value).__reduce__()
        return NotImplemented


def _named(module: str, name: str) -> Any:
    __import__(module)
    return getattr(sys.modules[module], name)


def _rule(readings: list[tuple], debug_info: Any) -> linear_util.WrappedFun:
    def read(*zeros: bool) -> tuple:
        if not readings or any(zeros):
            raise InputError("a pickled problem keeps its custom derivatives only to the third order; build it again")
        return readings[0]

    return linear_util.wrap_init(read, debug_info=debug_info)
