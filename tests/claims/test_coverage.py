"""A result says which steps it covers, to what tolerance, and whether standing still would pass."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

from foundations import Claim, InputError, StepClaim, check, measures, problems
from foundations.claims import at_most, equal, mean_at_most
from foundations.claims.result import coverage, stretches

DISTANCE = measures.squared_distance
NOISY = problems.with_noise(problems.quadratic([1.0]), 1.0)  # one step of size 1 lands on a standard normal
COIN = problems.with_noise(problems.quadratic([1.0]), [[1.0], [-1.0]])


def sgd(rate, bound, quantity=DISTANCE, **options):
    return Claim("", lambda c, steps: optax.sgd(rate), quantity, bound, **options)


def test_steps_lost_in_rounding_are_left_out_and_the_others_decide():
    problem = problems.quadratic([1.0], [np.pi + 1], center=np.pi)
    result = check(sgd(0.3, lambda c, t: 0.49**t * c.radius**2), problem, steps=200)
    ((first, last),) = stretches(result.judged)
    assert result.verdict == "holds" and first == 1
    assert 1e-8 > 0.7**last > 1e-15  # the distance there, against an x* that has 16 digits
    assert f"steps {last + 1} to 200" in result.reason and f"steps 1 to {last}" in coverage(result)

    late = check(sgd(0.3, lambda c, t: 0.49**t * c.radius**2, at="last"), problem, steps=200)
    assert (late.verdict, late.judged.size, late.tolerance) == ("inconclusive", 0, None)


@pytest.mark.parametrize("center", [0.0, 1e9 * np.pi])
@pytest.mark.parametrize("excess", [1e-12, 1e-8, 1e-4])
def test_a_false_claim_passes_only_within_its_tolerance(center, excess):
    problem = problems.quadratic([1.0], [center + 1], center=center)
    result = check(sgd(0.3, lambda c, t: 0.49**t * c.radius**2 / (1 + excess)), problem, steps=5)
    assert result.verdict == ("holds" if excess < max(1e-10, 1e-15 * center) else "refuted")
    assert result.verdict == "refuted" or excess <= result.tolerance < 1e-3


@pytest.mark.parametrize(("size", "vacuous"), [(4.0, True), (3.9, False)])
def test_a_bound_that_the_start_meets_is_vacuous(size, vacuous):
    problem = problems.quadratic([1.0], [2.0])
    assert check(sgd(0.3, lambda c, t: size), problem, steps=5).vacuous is vacuous
    scaled = sgd(0.3, lambda c, t: size * 5, lambda p, s: s.step * DISTANCE(p, s))
    assert check(scaled, problem, steps=5).vacuous is vacuous
    step = StepClaim("", lambda c, steps: optax.sgd(0.3), DISTANCE, size / 4)
    assert check(step, problem, steps=5).vacuous is vacuous


@pytest.mark.parametrize("compare", [at_most, equal])
def test_a_right_side_near_zero_is_compared_to_an_absolute_allowance_that_the_reason_gives(compare):
    result = compare([1.0, 1e-14], [1.0, 1e-200], scale=1.0)
    assert result.verdict == "holds" and result.tolerance < 2e-10
    assert "to within 2e-13 where" in result.reason  # 1000 ε
    assert "within" not in compare([1.0], [1.0], scale=1.0).reason


@pytest.mark.slow
def test_sampling_can_be_forced_and_can_judge_every_step():
    claim = sgd(1.0, lambda c, t: np.where(t == 37, 0.5, 2.0))  # the mean is 1 at every step
    assert (check(claim, COIN, steps=50).verdict, check(claim, COIN, steps=50).evidence) == ("refuted", "exact")
    sparse = check(claim, COIN, steps=50, evidence="sampled", seeds=512)
    assert (sparse.verdict, sparse.evidence, sparse.tolerance) == ("holds", "sampled", 0.1)
    assert 37 not in sparse.judged and "Sampling cannot see" in sparse.reason
    assert check(claim, COIN, steps=50, evidence="sampled", seeds=512, checkpoints="every").step == 37
    with pytest.raises(InputError, match="did you mean 'sampled'"):
        check(claim, COIN, steps=50, evidence="sample")


@pytest.mark.parametrize(
    ("level", "share", "verdict"), [(1.0, 1.2, "holds"), (1.0, 0.8, "refuted"), (4.5, 1e-3, "inconclusive")]
)
def test_a_measure_of_zeros_and_ones_is_a_probability(level, share, verdict):
    chance = 2 * stats.norm.sf(level)
    claim = sgd(1.0, lambda c, t: share * chance, lambda p, s: jnp.abs(s.params[0]) > level)
    assert check(claim, NOISY, steps=1).verdict == verdict


@pytest.mark.parametrize(("curvatures", "verdict"), [([0.8, 2.6], "inconclusive"), ([0.6, 1.5], "holds")])
def test_a_mean_that_grows_while_the_runs_converge_does_not_hold(curvatures, verdict):
    """Each step multiplies the mean square by the mean of (1 − h)², which is 1.3 or 0.205."""
    problem = problems.finite_sum(lambda x, h: h * (x - 3) ** 2 / 2, curvatures, 4.0, minimizer=3.0)
    assert check(sgd(1.0, lambda c, t: 1e-9, at="last"), problem, steps=300).verdict == verdict


def test_a_mean_that_falls_during_a_warm_up_and_then_grows_does_not_hold():
    """At the full rate, each step multiplies the mean square by (0.1² + 1.5²)/2 = 1.13."""
    problem = problems.finite_sum(lambda x, h: h * x**2 / 2, [0.9, 2.5], 1.0, minimizer=0.0)
    claim = sgd(optax.linear_schedule(0.0, 1.0, 100), lambda c, t: 100.0, at="last")
    assert check(claim, problem, steps=1000).verdict == "inconclusive"


def test_a_sample_mean_just_above_its_bound_holds_with_the_tolerance_of_sampling():
    result = mean_at_most(np.random.default_rng(0).normal(1.0, 0.1, size=(4096, 1)), 0.995)
    assert result.comparison.measured > result.comparison.bound
    assert (result.verdict, result.tolerance) == ("holds", 0.1)


def test_a_distance_is_never_negative_though_a_gap_to_a_point_may_be():
    problem = problems.against(NOISY, [0.0])
    assert check(sgd(1.0, lambda c, t: 0.1), problem, steps=1).verdict == "refuted"
    assert check(sgd(1.0, lambda c, t: 0.1, measures.gap), problem, steps=1).verdict == "inconclusive"


def test_the_terminal_the_page_and_the_results_all_say_it(command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import optax\nfrom foundations import Claim, measures, problems\n"
        "problem = problems.with_noise(problems.quadratic([1.0]), [[1.0], [-1.0]])\n"
        "claim = Claim('', lambda c, steps: optax.sgd(1.0), measures.squared_distance, lambda c, t: 2.0)\n"
    )
    flags = ["file=mine.py", "steps=50", "seeds=512", "evidence=sampled", "checkpoints=every"]
    _, output, results = command("conjecture", "--workdir=work", *(f"--config.{flag}" for flag in flags))
    (found,) = results["checks"]
    assert (found["judged"], found["tolerance"], found["vacuous"]) == ([[1, 50]], 0.1, True)
    for text in (output.out, (tmp_path / "work" / "report.html").read_text()):
        assert "steps 1 to 50" in text and "up to 0.1 " in text and "never moves would pass too" in text
