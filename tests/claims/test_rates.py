import numpy as np
import pytest

from foundations.claims import fit_rate

T = np.unique(np.geomspace(1, 1000, 40).round())


@pytest.mark.parametrize(("curve", "kind", "value"), [(3 * T**-0.5, "power", -0.5), (5 * 0.99**T, "linear", 0.99)])
def test_a_pure_law_is_recovered(curve, kind, value):
    rate = fit_rate(T, curve)
    assert rate.kind == kind and rate[1:4] == pytest.approx((value,) * 3)


def test_the_interval_covers_the_true_exponent_of_noisy_runs():
    random = np.random.default_rng(0)
    rates = [fit_rate(T, random.exponential(np.tile(1 / T, (256, 1)))) for _ in range(60)]
    assert np.mean([rate.low <= -1 <= rate.high for rate in rates]) >= 0.9
    assert np.median([rate.high - rate.low for rate in rates]) < 0.3


def test_rounding_and_heavy_tails_are_left_out():
    assert fit_rate(T, np.maximum(0.8**T, 1e-16), floor=1e-16).value == pytest.approx(0.8)
    one_run_carries_all = np.vstack([np.tile(0.5**T, (999, 1)), 1e6 * 0.99**T])
    assert fit_rate(T, one_run_carries_all) is None
