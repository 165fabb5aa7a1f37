"""A process that lives long: it compiles once, frees what is dropped, hears Ctrl-C, and shares its work."""

import copy
import gc
import multiprocessing
import pickle
import signal
import threading
import tracemalloc
import warnings
import weakref
from concurrent.futures import ProcessPoolExecutor

import clarabel
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax._src import compiler
from jax._src.interpreters import partial_eval
from jax.extend.backend import get_backend
from numpy.testing import assert_allclose, assert_array_equal

from foundations import (
    Claim,
    StepClaim,
    check,
    check_class,
    compiling,
    enumerate_paths,
    exact_means,
    hypotheses,
    measures,
    optim,
    problems,
    programs,
    race,
    simulate,
    worst_case,
)
from foundations.ensemble import tiling
from foundations.problems.frozen_loss import read_loss

ROWS = np.random.default_rng(3).normal(size=(5, 2))


@pytest.fixture(autouse=True)
def quickly(quick_compiling):
    quick_compiling(True)


@pytest.fixture
def compiled(monkeypatch):
    """The names of the programs that have been compiled, or read from the cache on disk."""
    usual, names = compiler.compile_or_get_cached, []

    def counting(backend, module, *others, **named):
        names.append(str(module.operation.attributes["sym_name"]))
        return usual(backend, module, *others, **named)

    monkeypatch.setattr(compiler, "compile_or_get_cached", counting)
    return names


def softplus(rows, **known):
    return problems.from_function(lambda x: jnp.sum(jnp.logaddexp(0, rows @ x)) + x @ x / 2, np.ones(2), **known)


def squares():
    return problems.least_squares(ROWS, ROWS[:, 0] ** 2)


def claim_under(bound, **options):
    return Claim("", lambda c, n: optax.sgd(0.05), measures.gap, lambda c, t: bound + 0 * t, **options)


def one_step():
    finite = hypotheses.pointwise("finite", lambda problem, x, c: x @ x < np.inf)
    claim = StepClaim("", lambda c, n: optax.sgd(0.05), measures.squared_distance, 1.0, 1.0, assumes=[finite])
    return check(claim, squares(), steps=3, seeds=8, evidence="sampled")


def test_a_new_problem_with_other_data_compiles_nothing(compiled):
    simulate(softplus(ROWS), optax.sgd(0.5), steps=1)
    compiled.clear()
    rows = 2 * ROWS
    slope = rows.T @ (1 / (1 + np.exp(-rows.sum(axis=1)))) + 1
    assert_allclose(simulate(softplus(rows), optax.sgd(0.25), steps=1).final[0], 1 - 0.25 * slope)
    assert compiled == []


def test_no_program_keeps_the_data_of_the_problem_that_it_was_compiled_for():
    problem = problems.finite_sum(lambda x, row: (row @ x) ** 4, ROWS, np.ones(2))
    simulate(problem, optax.sgd(0.01), steps=1)
    data = weakref.ref(problem.data)
    del problem
    gc.collect()
    assert data() is None


CALLS = {
    "a solver and Newton": lambda: simulate(softplus(ROWS, strong_convexity=1.0), optim.newton(), steps=2),
    "enumeration": lambda: enumerate_paths(squares(), optax.adam(0.1), steps=2),
    "moments": lambda: exact_means(squares(), lambda k: 0.1 / (k + 1), measures.gap, steps=3),
    "a race": lambda: race(squares(), {"sgd": lambda rate: optax.sgd(rate)}, [0.1, 0.2], steps=3, seeds=2),
    "a check": lambda: check(claim_under(9.0), squares(), steps=3),
    "one step": one_step,
    "a class": lambda: check_class(claim_under(9.0, batch_size=None), steps=2),
    "a search": lambda: worst_case.solve(optax.adam(0.1), steps=1, functions="quadratic"),
    "the lasso": lambda: problems.composite(squares(), problems.l1(0.1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_an_equal_call_compiles_nothing(name, compiled):
    CALLS[name]()
    compiled.clear()
    CALLS[name]()
    assert compiled == []


def with_curvature(declared):
    """x²/2, whose second derivative is read from a rule inside the rule for the first."""
    slope = jax.custom_jvp(lambda x: x)
    slope.defjvp(lambda x, move: (slope(*x), declared * move[0]))
    f = jax.custom_jvp(lambda x: x**2 / 2)
    f.defjvp(lambda x, move: (f(*x), slope(*x) * move[0]))
    return read_loss(lambda x, row: f(x), np.ones(()), None)


def test_losses_that_differ_only_in_a_second_derivative_share_no_program(x64):
    declared = np.array(2.0)
    first, same = with_curvature(declared), with_curvature(declared)
    declared += 1
    other = with_curvature(declared)
    assert first.float64.program == same.float64.program != other.float64.program
    copied = pickle.loads(pickle.dumps(other))
    assert [jax.grad(jax.grad(loss))(1.0, None) for loss in (first, other, copied)] == [2, 3, 3]


def test_the_programs_of_old_shapes_are_freed(monkeypatch):
    monkeypatch.setattr(compiling, "COMPILED", compiling.Recent(2))
    total = compiling.precise(lambda x: jax.lax.reduce_sum(x, (0,)))

    def alive_after(sizes):
        assert [total(np.ones(size)) for size in sizes] == list(sizes)
        gc.collect()
        return len(get_backend().live_executables())

    assert alive_after(range(1, 3)) >= alive_after(range(3, 9))


def test_readings_do_not_pile_up_in_jax(monkeypatch):
    monkeypatch.setattr(compiling, "TRIM_EVERY", 100)
    helper = jax.jit(lambda x: x)
    for _ in range(200):
        programs.freeze(helper, 1.0)
    traced = [key[0]() for key in partial_eval.trace_to_jaxpr.cache_keys()]
    assert traced.count(helper.__wrapped__) <= 100


def test_a_loss_that_closes_over_its_data_runs_in_short_calls_and_none_is_left_waiting(monkeypatch):
    monkeypatch.setattr(tiling, "LEG_WORK", 10**6)
    problem = softplus(np.random.default_rng(0).normal(size=(1000, 2)))
    usual, calls = tiling.Tiling.arguments, []
    monkeypatch.setattr(tiling.Tiling, "arguments", lambda self, *given: calls.append(given[0]) or usual(self, *given))

    def stop(done):
        assert done * 10**4 * 1000 <= tiling.LEG_WORK  # a step takes at least one unit for each row
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(problem, optax.sgd(1e-4), steps=10**4, checkpoints=2, progress=stop)
    assert calls[-1] == 0


def test_ctrl_c_waits_for_the_call_that_is_running():
    class Running:
        polls = 0

        def block_until_ready(self):
            raise KeyboardInterrupt

        def is_ready(self):
            self.polls += 1
            return self.polls == 3

    result = Running()
    with pytest.raises(KeyboardInterrupt):
        compiling.finished([result])
    assert result.polls == 3


@pytest.mark.slow
def test_the_recursion_and_the_idle_values_are_the_same_in_legs(monkeypatch):
    def outcome():
        rate, weights = (lambda k: 0.2 / (k + 1)), (lambda k: k + 1.0)
        quantity = measures.running_mean(measures.average_gap)
        claim = Claim("", lambda c, n: optax.sgd(rate), quantity, lambda c, t: 0.01 / t, weights=lambda c, n: weights)
        result = check(claim, squares(), steps=11)
        assert (result.verdict, result.vacuous) == ("refuted", False)
        return result.comparison.measured, exact_means(squares(), rate, quantity, steps=11, weights=weights)[1:]

    whole, _ = outcome()
    monkeypatch.setattr(tiling, "leg_length", lambda work: 4)
    assert_allclose(outcome(), [whole, whole], rtol=1e-12)


def test_ctrl_c_between_two_iterations_stops_the_solver(monkeypatch):
    class Interrupted:
        """As Clarabel does, it swallows what its callback raises. Python raises Ctrl-C on entering that."""

        def __init__(self, *problem):
            pass

        def set_termination_callback(self, callback):
            self.callback = callback

        def solve(self):
            try:
                signal.raise_signal(signal.SIGINT)
                stops = self.callback(None)
            except KeyboardInterrupt:
                stops = False
            assert stops

    monkeypatch.setattr(clarabel, "DefaultSolver", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        worst_case.solve(optax.sgd(1.0), steps=1)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_mesh_of_the_users_changes_nothing_and_stays_set():
    mesh = jax.make_mesh((2,), ("data",))
    with jax.set_mesh(mesh):
        under_mesh = simulate(softplus(ROWS), optax.sgd(0.5), steps=1)
        assert jax.sharding.get_abstract_mesh() == mesh.abstract_mesh
    assert_array_equal(under_mesh.final, simulate(softplus(ROWS), optax.sgd(0.5), steps=1).final)


def test_reading_a_loss_silences_no_other_thread():
    def loss(x, row):
        other = threading.Thread(target=warnings.warn, args=("from another thread",))
        other.start()
        other.join()
        return jnp.asarray(x, jnp.float64)  # in float32, JAX warns of this

    with warnings.catch_warnings(record=True, action="always") as heard:
        filters = list(warnings.filters)
        read_loss(loss, np.ones(()), None)
        assert warnings.filters == filters
    assert [str(warning.message) for warning in heard] == ["from another thread"] * 2


def test_a_claim_pickles_and_a_copied_measure_is_the_same_one():
    quantity = measures.running_min(measures.at_iterate(measures.running_mean(measures.gap)))
    claim = pickle.loads(pickle.dumps(Claim("c", divmod, quantity, pow, assumes=[hypotheses.convex])))
    assert claim.quantity.label == "least mean f(x) − f* so far so far"
    assert pickle.loads(pickle.dumps(measures.gap)) is copy.deepcopy(measures.gap) is measures.gap


def gradient_at_start(problem):
    return problem.gradient(problem.start)


@pytest.mark.slow
def test_a_problem_takes_the_values_that_it_was_built_with_to_another_process():
    with jax.enable_x64(True):
        scale = jnp.array([1 / 3, 1 / 7])

    def f(x):
        return jax.lax.fori_loop(0, 2, lambda i, total: total + jnp.sum(jax.nn.softplus(scale * x)), 0.0)

    problem = problems.with_noise(problems.from_function(f, np.ones(2)), lambda key, x: jax.random.normal(key, (2,)))
    expected = 2 * np.array(scale) / (1 + np.exp(-np.array(scale)))
    scale = None
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_allclose(pool.submit(gradient_at_start, problem).result(), expected, rtol=1e-14)


def test_the_spot_check_holds_few_vectors_at_once():
    start = np.ones(50_000)
    problems.from_function(jnp.sum, start)
    tracemalloc.start()
    problems.from_function(jnp.sum, start)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 24 * start.nbytes


@pytest.mark.slow
def test_building_a_problem_compiles_its_function_three_times(compiled):
    start = {name: np.ones(2) for name in "abcde"}
    minimizer = jax.tree.map(np.zeros_like, start)
    problems.from_function(squared, start, minimizer=minimizer, smoothness=2.0)
    assert len(compiled) <= 3  # the value, the gradient, and the Hessian's products


def squared(x):
    return sum(leaf @ leaf for leaf in x.values())
