"""Every transformation of optax against a plain loop that follows its docstring."""

import functools
import inspect
import typing

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from optax import contrib

from foundations import InputError, disturbing, problems, simulate
from foundations.ensemble import engine, stepping
from foundations.ensemble.method import freeze_method
from tests.ensemble.optax_loops import (
    ASCENT,
    CLIP,
    DATA,
    SGD,
    START,
    STEPS,
    at_evaluation_point,
    at_evaluation_point_of_the_matrix,
    at_last_outer_step,
    at_slow_weights,
    dpsgd,
    example_loss,
    lookahead,
    plain,
    with_each_example,
    with_gradient_function,
    with_line_search,
    with_objective,
    with_objective_of_the_matrix,
    with_value,
)

pytestmark = pytest.mark.usefixtures("x64")

MATRIX_ONLY = {"bias": False, "matrix": True}
LABELS = {"bias": "bias", "matrix": "matrix"}


@pytest.fixture(scope="module")
def problem():
    return problems.finite_sum(example_loss, DATA, START)


@pytest.fixture(autouse=True)
def unoptimised(quick_compiling):
    """These programs take far longer to optimise than to run."""
    jax.config.update("jax_disable_most_optimizations", True)


def descending(direction):
    return optax.chain(direction, optax.scale(-0.1))


def on_matrix(inner):
    return optax.partition({"matrix": inner, "bias": optax.sgd(0.1)}, LABELS)


def every_other_step(step, **extras):
    return step % 2 == 0


TAKE_A_RATE = """
    adabelief adadelta adafactor adagrad adam adamax adamaxw adamw adan amsgrad fromage lamb lars lion nadam nadamw
    novograd optimistic_adam optimistic_adam_v2 optimistic_gradient_descent radam rmsprop rprop sgd sign_sgd signum
    sm3 yogi acprop ademamix adopt cocob dadapt_adamw dog dowg galore madgrad muon prodigy simplified_ademamix
"""
DIRECTIONS = """
    add_decayed_weights apply_every centralize identity keep_params_nonnegative normalize normalize_by_update_norm
    scale_by_acprop scale_by_adadelta scale_by_adam scale_by_adamax scale_by_adan scale_by_ademamix scale_by_adopt
    scale_by_amsgrad scale_by_belief scale_by_cocob scale_by_distance_over_gradients scale_by_factored_rms
    scale_by_galore scale_by_lbfgs scale_by_learning_rate scale_by_lion scale_by_novograd scale_by_optimistic_gradient
    scale_by_param_block_norm scale_by_param_block_rms scale_by_radam scale_by_rms scale_by_rss scale_by_sign
    scale_by_simplified_ademamix scale_by_sm3 scale_by_stddev scale_by_trust_ratio scale_by_yogi set_to_zero zero_nans
"""
DIRECTIONS_WITH_A_NUMBER = """
    adaptive_grad_clip clip clip_by_block_rms clip_by_global_norm ema scale scale_by_madgrad scale_by_rprop trace
"""
NOT_TRANSFORMATIONS = """
    bias_correction matrix_inverse_pth_root measure_with_ema schedule_free_eval_params update_infinity_moment
    update_moment update_moment_per_elem_norm
"""

# For each name: how to build an optimizer from optax's function, and how its docstring says to call that.
LISTED = {
    **dict.fromkeys(TAKE_A_RATE.split(), (lambda make: make(0.1), plain)),
    **dict.fromkeys(DIRECTIONS.split(), (lambda make: descending(make()), plain)),
    **dict.fromkeys(DIRECTIONS_WITH_A_NUMBER.split(), (lambda make: descending(make(0.5)), plain)),
    "add_noise": (lambda make: descending(make(0.1, 0.5, key=0)), plain),
    "noisy_sgd": (lambda make: make(0.1, key=0), plain),
    "scale_by_muon": (lambda make: on_matrix(descending(make(weight_dimension_numbers=muon_axes))), plain),
    "scale_by_schedule": (lambda make: make(lambda step: -0.125 * 0.5**step), plain),
    "stateless": (lambda make: make(lambda gradient, _: optax.tree.scale(-0.1, gradient)), plain),
    "stateless_with_tree_map": (lambda make: make(lambda gradient, _: -0.1 * gradient), plain),
    "freeze": (lambda make: descending(make(MATRIX_ONLY)), plain),
    "snapshot": (lambda make: descending(make("norm", optax.tree.norm)), plain),
    "chain": (lambda make: make(optax.clip(0.5), SGD), plain),
    "named_chain": (lambda make: make(("clip", optax.clip(0.5)), ("a_step", SGD)), plain),
    "apply_if_finite": (lambda make: make(optax.adam(0.1), 2), plain),
    "conditionally_mask": (lambda make: make(optax.adam(0.1), every_other_step), plain),
    "conditionally_transform": (lambda make: descending(make(optax.scale_by_adam(), every_other_step)), plain),
    "flatten": (lambda make: make(SGD), plain),
    "inject_hyperparams": (lambda make: make(optax.adam)(0.1), plain),
    "inject_stateful_hyperparams": (lambda make: make(optax.adam)(0.1), plain),
    "masked": (lambda make: descending(make(optax.scale_by_adam(), MATRIX_ONLY)), plain),
    "mechanize": (lambda make: make(optax.adam(0.1)), plain),
    "MultiSteps": (lambda make: make(optax.adam(0.1), 2), plain),
    "multi_transform": (lambda make: make({"matrix": optax.adam(0.1), "bias": SGD}, LABELS), plain),
    "partition": (lambda make: make({"matrix": optax.adam(0.1), "bias": SGD}, LABELS), plain),
    "selective_transform": (lambda make: make(SGD, freeze_mask=MATRIX_ONLY), plain),
    "split_real_and_imaginary": (lambda make: make(SGD), plain),
    "with_extra_args_support": (lambda make: make(SGD), plain),
    "momo": (lambda make: make(), with_value),
    "momo_adam": (lambda make: make(), with_value),
    "polyak_sgd": (lambda make: make(), with_value),
    "scale_by_polyak": (lambda make: descending(make()), with_value),
    "reduce_on_plateau": (lambda make: optax.chain(SGD, make(patience=1, rtol=0.5)), with_value),
    "lbfgs": (lambda make: make(), with_line_search),
    "scale_by_backtracking_linesearch": (lambda make: optax.chain(optax.sgd(4.0), make(9)), with_line_search),
    "scale_by_zoom_linesearch": (lambda make: optax.chain(optax.sgd(4.0), make(9)), with_line_search),
    "sophia": (lambda make: make(0.1, gamma=5.0, b2=0.5, update_interval=2), with_objective),
    "hutchinson_estimator_diag_hessian": (lambda make: contrib.sophia(0.1, hessian_diagonal_fn=make()), with_objective),
    "dpsgd": (lambda make: make(0.1, 2.0, 0.3, key=0), with_each_example),
    "differentially_private_aggregate": (lambda make: descending(make(2.0, 0.3, key=0)), with_each_example),
    "lookahead": (lambda make: make(optax.adam(0.1), 3, 0.5, reset_state=True), at_slow_weights),
    "sam": (lambda make: make(SGD, ASCENT), at_last_outer_step),
    "schedule_free": (lambda make: make(optax.sgd(0.1), 0.1), at_evaluation_point()),
    "schedule_free_adamw": (lambda make: make(0.1), at_evaluation_point()),
    "schedule_free_sgd": (lambda make: make(0.1), at_evaluation_point()),
}
REFUSED = {"monitor": (optax.monitor({"norm": optax.tree.norm}), "adds entries to its state")}
QUICK = ("dpsgd", "lookahead", "sam", "schedule_free_sgd")


def muon_axes(params):
    return jax.tree.map(lambda _: contrib.MuonDimensionNumbers(), params)


@functools.cache
def discovered():
    """These are optax's functions that may return a transformation, and its classes that act as one."""
    found = {}
    for module in (optax, contrib):
        for name, value in vars(module).items():
            is_type_alias = typing.get_origin(value) is not None
            if name.startswith("_") or not callable(value) or is_type_alias:
                continue
            if inspect.isclass(value):
                if inspect.isfunction(getattr(value, "init", None)) and name != "WrappedSchedule":
                    found[name] = value
                continue
            returned = inspect.signature(value).return_annotation
            if returned is inspect.Signature.empty or "GradientTransformation" in str(returned):
                found[name] = value
    return found


def random_keys(problem, snapshot):
    leaves = jax.tree.leaves(snapshot.state)
    return [jax.random.key_data(leaf) for leaf in leaves if holds_a_key(leaf)]


def holds_a_key(leaf):
    dtype = jnp.asarray(leaf).dtype
    return jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key) or dtype == jnp.uint32


def assert_runs_as_a_plain_loop(problem, optimizer, convention, tolerance=1e-10):
    measure = {"point": lambda problem, snapshot: snapshot.params, "keys": random_keys}
    trace = simulate(problem, optimizer, steps=STEPS, batch_size=None, measure=measure, checkpoints=range(STEPS + 1))

    # Each seed has keys of its own, so the loop starts from those that the run started from.
    keys = (jax.random.wrap_key_data(data[0, 0]) for data in trace["keys"])
    params = jax.tree.map(jnp.asarray, START)
    state = jax.tree.map(lambda leaf: next(keys) if holds_a_key(leaf) else jnp.asarray(leaf), optimizer.init(params))
    for step in range(1, STEPS + 1):
        params, state, point = convention(optimizer, params, state)
        for name in START:
            assert_allclose(trace["point"][name][0, step], point[name], rtol=tolerance, equal_nan=False)
    for name in START:
        assert_allclose(trace.final[name][0], point[name], rtol=tolerance)


def test_the_list_holds_all_that_optax_has():
    assert set(discovered()) - set(NOT_TRANSFORMATIONS.split()) == {*LISTED, *REFUSED}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in LISTED]
)
def test_each_transformation_runs_as_its_docstring_says(problem, name):
    build, convention = LISTED[name]
    tolerance = 1e-6 if "madgrad" in name else 1e-10  # in a plain loop, its int32 counter gives a float32 weight
    with jax.numpy_rank_promotion("allow" if name == "scale_by_distance_over_gradients" else "raise"):
        assert_runs_as_a_plain_loop(problem, build(discovered()[name]), convention, tolerance)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", LISTED)
def test_each_transformation_can_be_repeated_with_its_rounding_disturbed(problem, name):
    """Every refutation needs that. Tracing shows it, and compiling would take minutes."""
    with jax.numpy_rank_promotion("allow"):
        method = freeze_method(LISTED[name][0](discovered()[name]), {}, None, problem, None, {})
        run = engine.Run(problem.start, jax.eval_shape(method.init, problem.start, {}), None)
        step = disturbing.disturbed(engine.next_run, disturbing.salts()[0])
        after = jax.eval_shape(step, method, stepping.Batch(problem, None), run, {})
    assert jax.tree.map(np.shape, after) == jax.tree.map(np.shape, run)


def wrapped_by_the_user(sam):
    def update(gradient, state, params, *, value_fn, **extras):
        return sam.update(gradient, state, params, grad_fn=lambda x, _: jax.grad(value_fn)(x))

    return optax.GradientTransformationExtraArgs(sam.init, update)


OPAQUE_SAM = contrib.sam(SGD, ASCENT, opaque_mode=True)
COMBINED = {
    "opaque sam": (OPAQUE_SAM, with_gradient_function),
    "schedule_free in partition": (on_matrix(contrib.schedule_free_sgd(0.1)), at_evaluation_point_of_the_matrix),
    "opaque sam in chain": (optax.chain(CLIP, OPAQUE_SAM), with_gradient_function),
    "opaque sam, wrapped": (wrapped_by_the_user(OPAQUE_SAM), with_line_search),
    "sam in chain": (optax.chain(CLIP, contrib.sam(SGD, ASCENT)), at_last_outer_step),
    "lookahead in chain": (optax.chain(CLIP, lookahead()), at_slow_weights),
    "schedule_free in chain": (
        optax.chain(CLIP, contrib.schedule_free_sgd(0.1)),
        at_evaluation_point(lambda state: state[1]),
    ),
    "schedule_free, injected": (
        optax.inject_hyperparams(contrib.schedule_free_sgd)(0.1),
        at_evaluation_point(lambda state: state.inner_state),
    ),
    "dpsgd, injected": (
        optax.inject_hyperparams(contrib.dpsgd, static_args="key")(0.1, 2.0, 0.3, key=0),
        with_each_example,
    ),
    "sophia in partition": (on_matrix(contrib.sophia(0.1, gamma=500.0)), with_objective_of_the_matrix),
    "polyak_sgd in MultiSteps": (optax.MultiSteps(optax.polyak_sgd(), 2), with_value),
}


@pytest.mark.parametrize(
    "name", [name if i == 0 else pytest.param(name, marks=pytest.mark.slow) for i, name in enumerate(COMBINED)]
)
def test_a_convention_holds_in_each_mode_and_inside_a_wrapper(problem, name):
    assert_runs_as_a_plain_loop(problem, *COMBINED[name])


@pytest.mark.parametrize(
    ("optimizer", "reason"),
    [
        *REFUSED.values(),
        (optax.chain(CLIP, dpsgd()), "first in a chain"),
        (optax.MultiSteps(dpsgd(), 2), "first in a chain"),
        (on_matrix(dpsgd()), "first in a chain"),
        (optax.chain(lookahead(), CLIP), "lookahead must be outermost"),
        (on_matrix(lookahead()), "lookahead must be outermost"),
        (lookahead(optax.polyak_sgd()), "does not pass the loss"),
        (lookahead(contrib.schedule_free_sgd(0.1)), "no point for two of them"),
        (optax.flatten(contrib.schedule_free_sgd(0.1)), "out of flatten"),
        (optax.flatten(contrib.muon(0.1)), "only matrices"),
        (contrib.sam(contrib.momo(), ASCENT), "sam cannot be combined"),
        (on_matrix(optax.lbfgs()), "line search needs the loss of all"),
        (optax.chain(CLIP, optax.MultiSteps(optax.polyak_sgd(), 2)), "only when it is outermost"),
    ],
)
def test_what_cannot_run_as_documented_is_refused_with_the_reason(problem, optimizer, reason):
    with pytest.raises(InputError, match=reason):
        simulate(problem, optimizer, steps=2)
