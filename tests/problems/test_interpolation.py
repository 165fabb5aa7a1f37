import jax
import numpy as np
from numpy.testing import assert_allclose

from foundations import problems

RANDOM = np.random.default_rng(0)
POINTS, ELSEWHERE = RANDOM.normal(size=(6, 3)), 2 * RANDOM.normal(size=(200, 3))


def test_it_passes_through_data_from_a_function_of_the_class():
    f, g = problems.quadratic([0.5, 1, 2]).survey(POINTS)
    values, gradients = problems.interpolating(POINTS, g, f, 2.0, 0.25).survey(POINTS)
    assert_allclose(values, f, atol=1e-12)
    assert_allclose(gradients, g, atol=1e-7)


def test_it_lies_in_the_class_even_when_the_data_are_nonsense():
    problem = problems.interpolating(POINTS, POINTS[::-1] ** 2, POINTS[:, 0], 2.0, 0.25)
    x = np.vstack([ELSEWHERE, np.zeros(3)])
    f, g = problem.survey(x)
    dx, dg = x[:, None] - x, g[:, None] - g
    rise = np.sum(g[None] * dx + 0.25 / 2 * dx**2 + (dg - 0.25 * dx) ** 2 / (2 * 1.75), axis=-1)
    assert (f[:, None] - f - rise).min() > -1e-6 and abs(f[-1]) < 1e-13


def test_one_piece_gives_a_huber_function_with_its_curvature(x64):
    problem = problems.interpolating(np.array([[1.0]]), np.array([[0.2]]), np.array([0.18]), 1.0)
    x = np.linspace(0.01, 3, 40)[:, None]
    assert_allclose(problem.survey(x)[0], problems.huber(0.2, slope=0.2).survey(x)[0], atol=1e-13)
    assert_allclose([jax.hessian(problem.objective)(np.array([at])).item() for at in (0.1, 1.0)], [1, 0], atol=0.02)
