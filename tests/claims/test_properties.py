"""What must be true of the verdict rule on any sample."""

import numpy as np
import pytest

from foundations.claims import at_most, betting, equal, mean_at_most

RANK = {"holds": 0, "inconclusive": 1, "refuted": 2}


def sample(seed):
    """Up to four columns of a random skewed law, whose means are near 1."""
    random = np.random.default_rng(seed)
    shape = int(random.choice([1, 50, 300, 2000])), int(random.integers(1, 5))
    spread = random.uniform(0.05, 2)
    return random, random.lognormal(-(spread**2) / 2, spread, shape) * (random.random(shape) < random.uniform(0.7, 1))


@pytest.mark.parametrize("seed", range(25))
def test_a_verdict_ignores_units_and_order_and_never_worsens_as_the_bound_grows(seed):
    random, x = sample(seed)
    bounds = np.geomspace(0.05, 20, 15)
    verdicts = [mean_at_most(x, bound).verdict for bound in bounds]
    shuffled, units = random.permuted(x, axis=0)[:, ::-1], 2.0 ** random.integers(-300, 300, x.shape[1])
    assert [mean_at_most(shuffled * units, bound * units).verdict for bound in bounds] == verdicts
    assert verdicts == sorted(verdicts, key=RANK.get, reverse=True)


@pytest.mark.parametrize("seed", range(25))
def test_a_verdict_never_contradicts_the_sample_mean_and_a_lost_run_never_holds(seed):
    random, x = sample(seed)
    top = x.mean(axis=0).max()
    assert mean_at_most(x, top).verdict != "refuted"
    assert mean_at_most(x, top / 1.11).verdict != "holds" or top == 0
    x[random.integers(len(x)), 0] = random.choice([np.nan, np.inf])
    assert mean_at_most(x, 100.0).verdict != "holds"


@pytest.mark.parametrize("seed", range(10))
def test_the_wealth_of_a_fair_game_has_mean_one_over_all_its_outcomes(seed):
    """So Markov's inequality bounds the chance of refuting a tight bound."""
    random = np.random.default_rng(seed)
    p, low, seeds = random.uniform(0.05, 0.95), random.uniform(), int(random.integers(1, 11))
    high = np.arange(2**seeds) >> np.arange(seeds)[:, None] & 1
    wealth = np.exp(betting.log_wealth(np.where(high, (1 - (1 - p) * low) / p, low)))
    assert np.where(high, p, 1 - p).prod(axis=0) @ wealth == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_exact_evidence_agrees_with_comparing_the_numbers_at_any_scale(seed):
    random = np.random.default_rng(seed)
    right = random.normal(size=3) * 10.0 ** random.integers(-200, 200)
    moves = random.choice([-1e-8, 0, 0, 1e-8], 3)
    left = right + (moves + 1e-13 * random.normal(size=3)) * np.abs(right)
    assert at_most(left, right).verdict == ("holds" if (moves <= 0).all() else "refuted")
    assert equal(left, right).verdict == ("refuted" if moves.any() else "holds")
