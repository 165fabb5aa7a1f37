"""Every transformation of optax against a plain loop that follows its docstring."""

import functools
import inspect
import logging
import typing

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from optax import contrib

from foundations import (
    Claim,
    InputError,
    Verdict,
    check,
    disturbing,
    learning,
    measures,
    problems,
    simulate,
    worst_case,
)
from foundations.ensemble import engine, racing, stepping
from foundations.ensemble.method import freeze_method
from foundations.optim.by_name import by_name, names

pytestmark = pytest.mark.usefixtures("x64")

STEPS = 7  # odd, so that a run ends between two synchronisations
RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(5, 3)), RANDOM.normal(size=(5, 2))
START = {"bias": RANDOM.normal(size=2), "matrix": RANDOM.normal(size=(3, 2))}
MATRIX_ONLY = {"bias": False, "matrix": True}
LABELS = {"bias": "bias", "matrix": "matrix"}
SGD = optax.sgd(0.1, momentum=0.5)
ASCENT = optax.chain(contrib.normalize(), optax.sgd(0.1))


def example_loss(params, example):
    features, targets = example
    return jnp.sum((features @ params["matrix"] + params["bias"] - targets) ** 2) / 2


def loss(params):
    return jnp.mean(jax.vmap(example_loss, (None, 0))(params, DATA))


value_and_gradient = jax.jit(jax.value_and_grad(loss))
example_gradients = jax.jit(jax.vmap(jax.grad(example_loss), (None, 0)))


@pytest.fixture(scope="module")
def problem():
    return problems.finite_sum(example_loss, DATA, START)


@pytest.fixture(scope="module")
def parabola():
    """f(x) = x²/2, from x = 1."""
    return problems.from_function(
        lambda x: x @ x / 2, np.ones(1), minimizer=np.zeros(1), minimum=0.0, smoothness=1.0, strong_convexity=1.0
    )


@pytest.fixture(autouse=True)
def unoptimised(quick_compiling):
    """These programs take far longer to optimise than to run."""
    jax.config.update("jax_disable_most_optimizations", True)


# The calling conventions. Each takes one step, and returns the parameters, the state and the point to evaluate.


def stepped(optimizer, gradient, state, params, **extras):
    with jax.disable_jit():  # or each step would compile the optimizer's loops and branches again
        updates, state = optimizer.update(gradient, state, params, **extras)
    params = optax.apply_updates(params, updates)
    return params, state, params


def plain(optimizer, params, state):
    return stepped(optimizer, value_and_gradient(params)[1], state, params)


def with_value(optimizer, params, state):
    value, gradient = value_and_gradient(params)
    return stepped(optimizer, gradient, state, params, value=value)


def with_line_search(optimizer, params, state):
    value, gradient = value_and_gradient(params)
    return stepped(optimizer, gradient, state, params, value=value, grad=gradient, value_fn=loss)


def with_objective(optimizer, params, state):
    return stepped(optimizer, value_and_gradient(params)[1], state, params, obj_fn=loss)


def with_objective_of_the_matrix(optimizer, params, state):
    def objective(part):
        return loss({"bias": params["bias"], "matrix": part["matrix"]})

    return stepped(optimizer, value_and_gradient(params)[1], state, params, obj_fn=objective)


def with_gradient_function(optimizer, params, state):
    grad_fn = jax.grad(lambda params, _: loss(params))
    return stepped(optimizer, value_and_gradient(params)[1], state, params, grad_fn=grad_fn)


def with_each_example(optimizer, params, state):
    return stepped(optimizer, example_gradients(params, DATA), state, params)


def at_slow_weights(optimizer, params, state):
    if not isinstance(params, optax.LookaheadParams):
        params = optax.LookaheadParams.init_synced(params)
    params, state, _ = stepped(optimizer, value_and_gradient(params.fast)[1], state, params)
    return params, state, params.slow


def at_evaluation_point(find=lambda state: state):
    def convention(optimizer, params, state):
        params, state, _ = plain(optimizer, params, state)
        return params, state, contrib.schedule_free_eval_params(find(state), params)

    return convention


def at_last_outer_step(optimizer, params, state):
    """For a period of 2: an adversarial step leaves the true parameters where they were."""
    after, state, _ = plain(optimizer, params, state)
    adversarial = optax.tree.get(state, "steps_since_sync") == 1
    return after, state, optax.tree.where(adversarial, params, after)


def descending(direction):
    return optax.chain(direction, optax.scale(-0.1))


def lookahead(inner=SGD):
    return optax.lookahead(inner, sync_period=3, slow_step_size=0.5)


def dpsgd(noise=0.3):
    return contrib.dpsgd(0.1, l2_norm_clip=2.0, noise_multiplier=noise, key=0)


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


def at_evaluation_point_of_the_matrix(optimizer, params, state):
    params, state, _ = plain(optimizer, params, state)
    z = optax.tree.get(state, "z")["matrix"]
    return params, state, {"bias": params["bias"], "matrix": (params["matrix"] - 0.1 * z) / 0.9}


def wrapped_by_the_user(sam):
    def update(gradient, state, params, *, value_fn, **extras):
        return sam.update(gradient, state, params, grad_fn=lambda x, _: jax.grad(value_fn)(x))

    return optax.GradientTransformationExtraArgs(sam.init, update)


OPAQUE_SAM = contrib.sam(SGD, ASCENT, opaque_mode=True)
CLIP = optax.clip(0.5)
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


@pytest.mark.parametrize(
    "optimizer", [contrib.muon(0.1), optax.chain(CLIP, contrib.galore(0.1)), contrib.scale_by_muon()]
)
def test_a_method_for_matrices_is_refused_on_a_vector(parabola, optimizer):
    claim = Claim("any", lambda c, steps: optimizer, measures.gap, lambda c, t: 1.0 + 0 * t)
    with pytest.raises(InputError, match="only matrices"):
        simulate(parabola, optimizer, steps=2)
    with pytest.raises(InputError, match="only matrices"):
        check(claim, parabola, steps=2)
    with pytest.raises(InputError, match="only matrices"):
        worst_case.solve(optimizer, steps=2)


def test_dpsgd_clips_each_drawn_example_before_it_averages():
    """The gradients at 0 are −1 and 9, which clip to −1 and 2."""
    two_terms = problems.finite_sum(lambda x, y: jnp.sum(x - y) ** 2 / 2, np.array([1.0, -9.0]), np.zeros(1))
    trace = simulate(two_terms, dpsgd(noise=0.0), steps=1, batch_size=2, seeds=64)
    assert_allclose(np.unique(trace.final.round(12)), [-0.2, -0.05, 0.1])


def test_a_measure_that_finds_the_schedule_free_point_itself_stays_right(parabola):
    """With a rate of 1/2, z is 1/2 and then 1/4, and x is their mean."""
    measure = {"own": lambda problem, s: contrib.schedule_free_eval_params(s.state, s.params)}
    trace = simulate(parabola, contrib.schedule_free(optax.sgd(0.5), 0.5), steps=2, measure=measure, checkpoints=[2])
    assert_allclose([trace["own"].item(), trace.final.item()], 3 / 8)


def test_lookahead_logs_no_warning(parabola, caplog):
    with caplog.at_level(logging.WARNING):
        simulate(parabola, lookahead(), steps=1)
    assert not caplog.records


@pytest.mark.parametrize(("factor", "verdict"), [(1.001, Verdict.HOLDS), (0.999, Verdict.REFUTED)])
def test_a_claim_about_lookahead_is_judged_at_the_slow_weights(parabola, factor, verdict):
    """Two fast steps multiply x by 1/4, so each synchronisation multiplies the slow weights by 5/8."""
    claim = Claim(
        "lookahead",
        lambda c, steps: optax.lookahead(optax.sgd(0.5), 2, 0.5),
        measures.squared_distance,
        lambda c, t: factor * (5 / 8) ** (2 * (t // 2)),
        batch_size=None,
        at="last",
    )
    assert check(claim, parabola, steps=5).verdict is verdict


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", [contrib.sam(optax.sgd(1.0), optax.sgd(0.5)), lookahead()])
def test_a_worst_case_is_taken_at_the_measured_point(optimizer):
    """After one step the measured point is still the start, whose gap is at most L·R²/2."""
    assert_allclose(worst_case.solve(optimizer, steps=1).lower, 1 / 2, rtol=1e-4)


@pytest.mark.slow
def test_schedule_free_sgd_has_the_worst_case_of_its_three_sequences():
    """x₂ is the mean of z₁ and z₂, so it takes gradient steps of 1 and 1/2, whose worst gap is 1/(4·Σh + 2)."""
    found = worst_case.solve(contrib.schedule_free(optax.sgd(1.0), 1.0, b1=0.5), steps=2)
    assert found.status == "solved"
    assert_allclose([found.lower, found.upper], 1 / (4 * 1.5 + 2), rtol=1e-4)


@pytest.mark.slow
def test_the_worst_case_of_opaque_sam_is_what_it_reaches_on_a_real_function():
    found = worst_case.solve(contrib.sam(optax.sgd(0.5), optax.sgd(0.25), opaque_mode=True), steps=1)
    x, gradient = found.problem.start, found.problem.gradient
    reached = x - 0.5 * gradient(x + 0.25 * gradient(x))
    assert found.status == "lower-bound"
    assert_allclose(found.lower, found.problem.objective(reached) - found.problem.minimum, rtol=1e-8)


def test_the_race_refuses_muon_on_a_vector_before_it_starts(parabola):
    with pytest.raises(InputError, match="NAdam"):
        racing.require_runnable(parabola, [by_name("sgd"), by_name("muon")], 1, "replacement")


@pytest.mark.parametrize("choose", [by_name, lambda name: learning.recipe(name, 0.1, steps=1)])
def test_an_optimizer_that_has_no_name_here_is_not_called_a_misspelling(choose):
    assert {"optax.nadam", "optax.nadamw"} <= set(names())
    with pytest.raises(InputError, match=r"pass optax\.contrib\.prodigy"):
        choose("prodigy")


def trained(optimizer):
    objective = learning.Objective(lambda key: START, lambda params, example, key: example_loss(params, example))
    return learning.train(objective, learning.Epochs(DATA, 5), optimizer, steps=STEPS, every=STEPS, validation=DATA)


@pytest.mark.parametrize(
    "name", ["lookahead", *(pytest.param(name, marks=pytest.mark.slow) for name in ("sam", "schedule_free_adamw"))]
)
def test_training_scores_and_keeps_the_measured_point(name):
    build, convention = LISTED[name]
    optimizer = build(discovered()[name])
    params, state = START, optimizer.init(START)
    for _ in range(STEPS):
        params, state, point = convention(optimizer, params, state)
    result = trained(optimizer)
    assert_allclose(result.best["matrix"][0], point["matrix"], rtol=1e-9)
    assert_allclose(result.best_loss, loss(point), rtol=1e-9)


def test_training_refuses_dpsgd():
    with pytest.raises(InputError, match="a gradient for each example"):
        trained(dpsgd())
