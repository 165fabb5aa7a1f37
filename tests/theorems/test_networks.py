"""Chapter 4's entries against values computed without JAX."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations.claims import at_most, mean_at_most, on_estimates
from foundations.theorems import CATALOGUE, Check, Lab, select
from foundations.theorems.beyond import approximation_rate
from foundations.theorems.networks import approximation, landscape

pytestmark = pytest.mark.usefixtures("x64")


def measured(claim):
    return [c.result.comparison.measured for c in CATALOGUE[claim].run(Lab()) if isinstance(c, Check)]


def test_chapter_four_has_all_its_entries():
    assert len(select("4")) == 21


def test_the_risk_along_the_books_segment():
    assert_allclose(landscape.risk_along(landscape.TWINS)[::10], [0, 9 / 32, 1 / 2, 9 / 32, 0], atol=1e-12)


def test_the_errors_of_the_constructed_networks():
    grid, wave = approximation.GRID, approximation.wave
    errors = [np.abs(approximation.staircase(wave, n, grid) - wave(grid)).max() for n in (8, 32, 128)]
    assert_allclose(errors, [0.2385, 0.0595, 0.0149], atol=5e-5)


def test_no_quadratic_comes_closer_to_a_cube_than_chebyshev_allows():
    x = np.linspace(0, 1, 65)
    assert_allclose(approximation.least_sup_error(np.vander(x, 3), x**3), 1 / 32)


def test_the_chance_of_a_definite_matrix_has_its_closed_form():
    exact = np.array([1 / 2, (2 - 2**0.5) / 4, (np.pi - 8**0.5) / (4 * np.pi)])
    assert (np.abs(measured("saddle-prevalence")[0][:3] - exact) < 5 * np.sqrt(exact / 40_000)).all()


def test_the_poor_basin_is_that_far_above_the_best():
    assert_allclose(measured("local-trap")[0][0], 0.48325 + 0.51475, atol=1e-5)


def test_barrons_ridge_function_has_the_reference_spread():
    assert_allclose(approximation_rate.spread(*approximation_rate.step_units(801)), 3.036, atol=5e-4)


@pytest.mark.parametrize(
    ("draws", "bound", "verdict"), [(4096, 1.0, "holds"), (4096, 0.8, "refuted"), (50, 2, "inconclusive")]
)
def test_a_sampled_mean_is_judged_by_the_rule_for_sampled_evidence(draws, bound, verdict):
    assert mean_at_most(np.random.default_rng(0).exponential(size=(draws, 2)), bound).verdict == verdict


def test_estimated_constants_cannot_refute():
    assert [on_estimates(at_most(left, 1), ["L is estimated"]).verdict for left in (0, 2)] == ["holds", "inconclusive"]
