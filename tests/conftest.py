import contextlib
import gc
import json
import os
import signal
import tempfile

import jax
import numpy as np
import pytest
from jax._src import compiler

import foundations
from foundations.learning import layout
from foundations.run.command import dispatch

# Two devices on any machine, so that the sharded path is always tested.
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.config.update("jax_traceback_in_locations_limit", 0)
gc.set_threshold(50_000)
foundations.use_all_cores()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it

# Their tiny programs take far longer to optimise than to run. Verdicts are tested as users compile them.
UNOPTIMISED = ("experiments", "explain", "learning", "models", "nn", "promises", "report", "run", "storage")
UNOPTIMISED_FILES = (
    "test_peers.py",
    "test_line_search.py",
    "test_batched.py",
    "test_modules.py",
    "test_saga_batches.py",
    "test_solving.py",
)


def pytest_configure(config):
    """Many tests compile the same programs, so the workers of a run and their subprocesses share one new cache."""
    if "FOUNDATIONS_TEST_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["FOUNDATIONS_TEST_CACHE"] = folder.name
    os.environ["FOUNDATIONS_CACHE"] = os.environ["FOUNDATIONS_TEST_CACHE"]
    jax.config.update("jax_compilation_cache_dir", f"{os.environ['FOUNDATIONS_CACHE']}/compiled")
    # An entry that another worker is still writing fails its checksum, and the program is compiled instead.
    config.addinivalue_line("filterwarnings", "ignore:Error reading persistent compilation cache entry")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers: each has one core, and idle threads spin


@pytest.fixture(scope="session", autouse=True)
def older_emitters():
    """Unoptimised programs also use XLA's older CPU emitters, which compile in half the time. JAX has no setting."""
    usual, older = compiler.get_compile_options, {"xla_cpu_use_fusion_emitters": False}

    def options(*arguments, env_options_overrides=None, **others):
        if jax.config.values["jax_disable_most_optimizations"]:
            env_options_overrides = older | (env_options_overrides or {})
        return usual(*arguments, env_options_overrides=env_options_overrides, **others)

    with pytest.MonkeyPatch.context() as patch:
        with contextlib.suppress(jax.errors.JaxRuntimeError):  # a later XLA may not know the option
            jax.jit(abs, compiler_options=older)(1)
            patch.setattr(compiler, "get_compile_options", options)
        yield


@pytest.fixture(autouse=True)
def quick_compiling(request, monkeypatch):
    """Returns a function with which a test may choose otherwise."""

    def choose(quick):
        monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(quick))
        jax.config.update("jax_disable_most_optimizations", quick)

    gives_verdicts = request.path.name in ("test_own_work.py", "test_worst_case.py")
    runs_long = request.node.get_closest_marker("slow") and request.path.parent.name != "promises"
    is_tiny = request.path.parent.name in UNOPTIMISED or request.path.name in UNOPTIMISED_FILES
    choose(is_tiny and not (gives_verdicts or runs_long))
    return choose


@pytest.fixture(autouse=True)
def shared_batches(request, monkeypatch):
    """A small model would train on one device. The tests of the training loop itself must use both."""
    if request.path.parent.name == "learning":
        monkeypatch.setattr(layout, "SUM_WORK", 0)


@pytest.fixture
def x64():
    with foundations.precision():
        yield


@pytest.fixture(scope="session")
def examples():
    """Sixty examples with four features and noisy labels, which no plane separates."""
    random = np.random.default_rng(0)
    features = random.normal(size=(60, 4))
    return features, (features @ [1, -1, 0.5, 0] + 1.5 * random.normal(size=60) > 0).astype(int)


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Runs the command line in a scratch folder. Returns the status, the output, and results.json if there is one."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = dispatch(arguments)
        output, results = capsys.readouterr(), tmp_path / "work" / "results.json"
        return status, output, json.loads(results.read_text()) if results.exists() else None

    return run
