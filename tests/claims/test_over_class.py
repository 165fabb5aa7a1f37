import dataclasses
import math

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import (
    Claim,
    InputError,
    check,
    check_class,
    checker,
    load_counterexample,
    measures,
    optim,
    problems,
    save_counterexample,
    simulate,
)
from foundations.theorems.beyond import acceleration, descent_rates
from foundations.worst_case import solving

RATE = descent_rates.convex_descent(1)
BOWL = problems.quadratic([7.0, 0.7], [3.0, 4.0])


@pytest.mark.parametrize("claim", [RATE, descent_rates.contracting_descent(1)])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (0.9999, "refuted")])
@pytest.mark.slow
def test_a_tight_bound_holds_over_its_class_and_one_a_hair_smaller_does_not(claim, factor, verdict):
    scaled = dataclasses.replace(claim, bound=lambda c, t: factor * claim.bound(c, t))
    result = check_class(scaled, BOWL, steps=1000, horizon=6)
    assert (result.verdict, result.evidence, result.counterexample is None) == (verdict, "worst-case", factor == 1)
    assert_allclose(result.ratio, 1 / factor, rtol=1e-6)
    assert f"L = 7, m = {0 if claim is RATE else 0.7}, R = 5, horizon 6" in result.conditions[0].text


def test_nesterovs_bound_is_about_the_theorems_sequence():
    result = check_class(acceleration.accelerated(), steps=10)
    assert result.verdict == "holds"
    assert_allclose(result.comparison.measured[[0, 4, 9]], [0.166667, 0.034894, 0.012335], atol=1e-6)


@pytest.mark.slow
def test_adam_does_not_meet_the_rate_and_its_counterexample_replays(tmp_path):
    adam = optax.adam(0.3)
    claim = Claim(
        "adam",
        lambda c, steps: adam,
        measures.gap,
        lambda c, t: c.smoothness * c.radius**2 / 22,
        batch_size=None,
        at="last",
    )
    result = check_class(claim, steps=5)
    assert (result.verdict, result.step) == ("refuted", 5)
    save_counterexample(result.counterexample, tmp_path / "bad.npz")
    problem = load_counterexample(tmp_path / "bad.npz")
    assert_allclose([problem.constants.smoothness, problem.constants.radius, problem.minimum], [1, 1, 0])
    assert simulate(problem, adam, steps=5)["gap"][0, -1] == pytest.approx(result.ratio / 22)
    assert result.ratio > 2


@pytest.mark.slow
def test_a_search_that_finds_nothing_is_inconclusive_even_at_a_tight_bound():
    clipped = optax.chain(optax.clip_by_global_norm(100.0), optax.sgd(1.0))
    result = check_class(dataclasses.replace(RATE, method=lambda c, steps: clipped, at="last"), steps=2)
    assert result.verdict == "inconclusive" and result.ratio == pytest.approx(1, rel=1e-4)


def test_a_constant_that_only_a_schedule_or_one_step_reads_counts():
    late = dataclasses.replace(
        RATE, method=lambda c, steps: optax.sgd(lambda k: 1 / (c.smoothness + c.strong_convexity))
    )
    assert "m = 0.7" in check_class(late, BOWL, steps=1).conditions[0].text
    once = dataclasses.replace(RATE, bound=lambda c, t: c.initial_gap / 9 if t == 3 else 100.0)
    assert "reads initial_gap" in check_class(once, steps=5).reason


@pytest.mark.parametrize(("factor", "evidence"), [(1, "worst-case"), (1.0001, "proved")])
def test_a_claim_is_proved_only_if_every_exact_bound_is_below_its_own(factor, evidence):
    claim = dataclasses.replace(RATE, bound=lambda c, t: factor * RATE.bound(c, t))
    result = check_class(claim, BOWL, steps=3, prove=True)
    assert (result.verdict, result.evidence) == ("holds", evidence)
    assert_allclose([float(proof.bound) for proof in result.proofs.values()], 7 * 25 / np.array([6, 10, 14]))
    assert ("proofs exceed it" in result.reason) == (factor == 1)


def test_one_step_without_a_proof_leaves_the_claim_unproved(monkeypatch):
    check_exactly = checker.check
    monkeypatch.setattr(
        checker, "check", lambda proof: check_exactly(proof | {"bound": "0"} if proof["steps"] == 2 else proof)
    )
    result = check_class(dataclasses.replace(RATE, bound=lambda c, t: 1.0), steps=3, prove=True)
    assert (result.verdict, result.evidence, list(result.proofs)) == ("holds", "worst-case", [1])


OTHER_CLASSES = {
    "lipschitz": (
        lambda c, steps: optax.sgd(c.radius / (c.noise_offset * steps**0.5)),
        measures.average_gap,
        lambda c, t: c.radius * c.noise_offset / t**0.5,
    ),
    "nonconvex": (
        lambda c, steps: optax.sgd(1 / c.smoothness),
        measures.least_squared_gradient,
        lambda c, t: 4 * c.smoothness * c.initial_gap / (3 * t + 2),
    ),
    "composite": (
        lambda c, steps: optax.chain(optax.sgd(1 / c.smoothness), optim.proximal(1 / c.smoothness)),
        measures.gap,
        lambda c, t: c.smoothness * c.radius**2 / (4 * t),
    ),
}


@pytest.mark.parametrize("factor", [1.001, pytest.param(0.999, marks=pytest.mark.slow)])
@pytest.mark.parametrize("functions", OTHER_CLASSES)
def test_a_sharp_bound_of_another_class_is_proved_and_a_smaller_one_refuted(functions, factor):
    method, quantity, bound = OTHER_CLASSES[functions]
    options = {"batch_size": None, "at": "last", "functions": functions}
    claim = Claim(functions, method, quantity, lambda c, t: factor * bound(c, t), **options)
    result = check_class(claim, None if functions == "lipschitz" else BOWL, steps=4, prove=True)
    assert (result.verdict, result.evidence) == (("holds", "proved") if factor > 1 else ("refuted", "worst-case"))
    assert_allclose(result.ratio, 1 / factor, rtol=1e-5)
    if factor < 1:
        assert check(claim, result.counterexample, steps=4).verdict == "refuted"


@pytest.mark.slow
def test_a_claim_that_fails_on_its_own_problem_fails_over_its_class():
    """The method misbehaves only in 11 dimensions, where the search never looks."""
    odd = optax.stateless(lambda g, x: -jnp.clip(g, -9, 9) * (3 if g.size == 11 else 1))
    claim = dataclasses.replace(RATE, method=lambda c, steps: odd, at="last")
    own = problems.quadratic(np.ones(11), np.full(11, 0.1))
    assert check_class(claim, own, steps=1).counterexample is own


def test_a_claim_that_fails_only_where_rounding_swamps_the_polynomials_does_not_hold():
    """The worst case is 0.01ᵗ, which passes this bound at step 15."""

    def bound(c, t):
        return 20 * (0.9 * (1 - c.strong_convexity)) ** (2 * t)

    options = {"batch_size": None, "functions": "quadratic"}
    claim = Claim("fast", lambda c, steps: optax.sgd(1.0), measures.squared_distance, bound, **options)
    assert check_class(claim, problems.quadratic([1.0, 0.9], [1.0, 0.0]), steps=20).verdict == "refuted"


def test_a_mask_by_name_cannot_prove_what_the_problem_itself_refutes():
    def named_w(params):
        return {"w": True} if isinstance(params, dict) else False

    masked = optax.chain(optax.masked(optax.scale(3.0), named_w), optax.sgd(1.0))
    known = {"smoothness": 1.0, "convex": True, "minimizer": {"w": np.zeros(2)}}
    own = problems.from_function(lambda x: x["w"] @ x["w"] / 2, {"w": np.ones(2)}, **known)
    result = check_class(dataclasses.replace(RATE, method=lambda c, steps: masked), own, steps=2, prove=True)
    assert result.verdict == "refuted" and result.counterexample is own and not result.proofs


def test_solver_trouble_is_inconclusive(monkeypatch):
    monkeypatch.setattr(solving, "upper_bound", lambda *arguments: solving.Upper(math.inf, 0.0, None))
    result = check_class(RATE, steps=2)
    assert result.verdict == "inconclusive" and "unresolved" in result.reason


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({"bound": lambda c, t: c.initial_gap}, "not-applicable", "reads initial_gap"),
        ({"quantity": lambda p, s: 0.0}, "not-applicable", "cover only"),
        ({"method": lambda c, steps: optax.noisy_sgd(1.0, key=0)}, "not-applicable", "random"),
        ({"batch_size": 1}, "not-applicable", "batch_size=None"),
        ({"at": "last"}, "inconclusive", "reach step 80"),
    ],
)
def test_a_claim_beyond_its_reach_gets_the_reason(changes, verdict, reason):
    result = check_class(dataclasses.replace(RATE, **changes), steps=100)
    assert result.verdict == verdict and reason in result.reason


@pytest.mark.parametrize(
    ("changes", "message"), [({"format": 3}, "upgrade"), ({"start": [1, 2]}, "damaged"), ({}, None)]
)
def test_a_counterexample_file_is_versioned_and_checked(tmp_path, changes, message):
    huber = {"format": 1, "start": [1.0], "slopes": [[0.2]], "offsets": [0.0], "smoothness": 1, "strong_convexity": 0}
    np.savez(path := tmp_path / "f.npz", **huber | changes)
    if message is None:
        assert load_counterexample(path).objective([1.0]) == pytest.approx(0.18)
    else:
        with pytest.raises(InputError, match=message):
            load_counterexample(path)
