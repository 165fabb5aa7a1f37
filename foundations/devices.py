"""Where computations run, and in what precision."""

import contextlib
import functools
import hashlib
import os
import warnings
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from foundations.errors import InputError

# Makes XLA compile a whole inner loop as one CPU kernel. It changes the speed, not the results.
_FUSE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"


def use_all_cores() -> None:
    """Gives JAX one CPU device per core. Call it before the first JAX operation; settings already made are kept."""
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {_FUSE_LOOPS}".strip()
    if "xla_force_host_platform_device_count" in flags or jax.config.values["jax_num_cpu_devices"] > 0:
        return
    try:
        jax.config.update("jax_num_cpu_devices", cores())
    except RuntimeError:
        warnings.warn("use_all_cores() came after the first JAX operation, so it has no effect", stacklevel=2)


def cores() -> int:
    """How many CPU cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def mesh(size: int) -> jax.sharding.Mesh:
    """Up to `size` devices, along one axis named "paths". Work too small for all processes is repeated by each."""
    chosen = jax.devices() if size >= jax.device_count() else jax.local_devices()[:size]
    return jax.sharding.Mesh(np.array(chosen), ("paths",))


def everywhere(values: Any, mesh: jax.sharding.Mesh) -> Any:
    """A copy on each device. Over several processes, each brings its own values, and these must be the same."""
    whole = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    if not mesh.is_multi_process:
        return jax.device_put(values, whole)
    digest = hashlib.sha256()

    def placed(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable:
            return leaf
        if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            key_data = placed(jax.random.key_data(leaf))
            return jax.random.wrap_key_data(key_data, impl=jax.random.key_impl(leaf))
        array = np.asarray(leaf)
        digest.update(array.tobytes())
        return jax.make_array_from_callback(array.shape, whole, array.__getitem__)

    values = jax.tree.map(placed, values)
    require_agreement(digest.digest(), "other data")
    return values


def require_agreement(content: bytes, what: str) -> None:
    from jax.experimental.multihost_utils import process_allgather

    own = np.frombuffer(hashlib.sha256(content).digest(), np.uint8)[None]
    gathered = process_allgather(own, tiled=True)
    differs = (gathered != own).any(axis=1)
    if differs.any():
        raise InputError(f"process {differs.argmax()} has {what}; all processes of a run must be alike")


def host_memory() -> int:
    """In bytes: the machine's, or its container's limit."""
    limit = Path("/sys/fs/cgroup/memory.max")
    allowed = limit.read_text().strip() if os.access(limit, os.R_OK) else ""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(physical, int(allowed)) if allowed.isdecimal() else physical


def memory(mesh: jax.sharding.Mesh) -> int:
    """In bytes, for each device of the mesh. CPU devices share the host's memory."""
    stats = mesh.local_devices[0].memory_stats() or {}
    return stats.get("bytes_limit") or host_memory() // len(mesh.local_devices)


def own_memory() -> int:
    """The bytes that JAX may use on one accelerator, or 0 for a device that has no memory of its own."""
    stats = jax.local_devices()[0].memory_stats() or {}
    return stats.get("bytes_limit", 0)


def float_type() -> type[np.floating]:
    """float64, except on a TPU, which has none, or if FOUNDATIONS_PRECISION is float32."""
    narrow = os.environ.get("FOUNDATIONS_PRECISION") == "float32" or jax.default_backend() == "tpu"
    return np.float32 if narrow else np.float64


def epsilon() -> float:
    return float(np.finfo(float_type()).eps)


@contextlib.contextmanager
def precision() -> Iterator[None]:
    """Returns the context in which checks run: the widest floats, and matrix products that use all their bits.

    Floats are float64, except on a TPU or if the environment variable FOUNDATIONS_PRECISION is float32.
    """
    _convert_arrays_for_each_precision()
    with jax.enable_x64(float_type() is np.float64), jax.default_matmul_precision("highest"):
        yield


@contextlib.contextmanager
def without_mesh() -> Iterator[None]:
    """A scope outside any mesh that the user has set. Inside a JAX transformation, that one's mesh stays."""
    with contextlib.ExitStack() as scope:
        if not jax.sharding.get_abstract_mesh().empty:
            with contextlib.suppress(ValueError):
                scope.enter_context(jax.set_mesh(None))
        yield


@contextlib.contextmanager
def own_settings() -> Iterator[None]:
    """The scope of the library's own computations: `precision()`, and no mesh of the user's."""
    with without_mesh(), precision():
        yield


@functools.cache
def _convert_arrays_for_each_precision() -> None:
    """Mends a cache in JAX that lets a NumPy array keep the precision at which some live program first used it.

    A function that closes over the array would then fail at the other precision, or compute with its float32 digits.
    The cache also keeps the old numbers of an array that it has converted, and that is then changed in place.
    JAX has no public way to key that cache, so nothing is changed in a version that lacks the fault or these names.
    """
    try:
        from jax._src.dtypes import canonicalize_value, register_canonicalize_value_handler
        from jax._src.lib import weakref_lru_cache

        cached = weakref_lru_cache.weak_key_weak_value_cache
    except (ImportError, AttributeError):
        return
    probe = np.zeros(2)
    with jax.enable_x64(False):
        narrow = canonicalize_value(probe)
    with jax.enable_x64(True):
        wide = canonicalize_value(probe)
    if wide.dtype != narrow.dtype:
        return

    typed = type(narrow)
    view_of = cached(lambda array: typed(array))
    copies: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()

    def converted(array: np.ndarray) -> np.ndarray:
        """While its numbers stay, an array gives one object, so that a program holds it once."""
        dtype = jax.dtypes.canonicalize_dtype(array.dtype)
        if dtype == array.dtype:
            return view_of(array)
        new = np.asarray(array, dtype)
        old = copies.get(id(array))
        if old is not None and (old.dtype, old.shape, old.tobytes()) == (new.dtype, new.shape, new.tobytes()):
            return old
        copy = copies[id(array)] = typed(new)
        return copy

    register_canonicalize_value_handler(np.ndarray, converted)


def jit(function: Callable[..., Any], brief: bool = False, **options: Any) -> Callable[..., Any]:
    """`brief` leaves the machine code unoptimised, for a function that runs for less time than it takes to compile."""
    skip = brief and jax.default_backend() == "cpu"
    compiler_options = {"xla_backend_optimization_level": 0} if skip else None
    return jax.jit(function, compiler_options=compiler_options, **options)


def jit_network(function: Callable[..., Any], mesh: jax.sharding.Mesh, **options: Any) -> Any:
    """Compiles a network's function. If the `mesh` is of GPUs, XLA keeps to operations whose bits repeat.

    It also undoes _FUSE_LOOPS, under which a CPU would run the matrix products in a recurrence ten times slower.
    """
    settings: dict[str, Any] = {"xla_disable_hlo_passes": "small-while-loop-hoisting"}
    if mesh.devices.flat[0].platform == "gpu":
        settings["xla_gpu_exclude_nondeterministic_ops"] = True
        # XLA then takes its first choice of kernel, and Triton's can fail to compile. cuBLAS takes every shape.
        settings["xla_gpu_enable_triton_gemm"] = False
    return jax.jit(function, compiler_options=settings, **options)


def precise(function: Callable[..., Any], brief: bool = False) -> Callable[..., Any]:
    """Compiles `function` and runs it `in_precision`. Its programs last as long as it does; see `compiling.precise`."""
    return in_precision(jit(function, brief))


def in_precision(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """Runs a compiled function in `precision()`.

    Results come back as NumPy, because a JAX float64 array silently turns float32 outside that scope.
    Inside another JAX transformation it takes that one's precision.
    """

    @functools.wraps(compiled)
    def run(*arguments: Any, **named: Any) -> Any:
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((arguments, named))):
            return compiled(*arguments, **named)
        with own_settings():
            results = compiled(*arguments, **named)
        return jax.tree.map(_as_numpy, results)

    return run


def _as_numpy(value: Any) -> Any:
    """A NumPy array, or a NumPy scalar if it has no axes. A traced value stays as it is."""
    if isinstance(value, jax.core.Tracer):
        return value
    return np.asarray(value)[()]
