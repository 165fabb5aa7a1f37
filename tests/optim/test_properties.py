"""Symmetries and guarantees of the optimizers, on random problems and settings."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import optim

CASES, DIMENSION, STEPS = 32, 4, 6
# Each from a rate and a fraction; then the changes of coordinates that it must ignore.
METHODS = {
    "sgd": (lambda a, b: optim.sgd(optim.diminishing(a, b)), "rotation"),
    "heavy ball": (optim.heavy_ball, "rotation"),
    "nesterov": (optim.nesterov, "rotation"),
    "adagrad-norm": (optim.adagrad_norm, "rotation"),
    "polyak": (lambda a, b: optim.polyak(a, scale=b), "rotation"),
    "clipping": (lambda a, b: optax.chain(optim.clip(b), optim.sgd(a)), "rotation"),
    "armijo": (lambda a, b: optim.armijo(10 * a, b, 0.1), "rotation"),
    "exact line search": (lambda a, b: optim.exact_line_search(), "rotation"),
    "adagrad": (optim.adagrad, "signed permutation"),
    "adam": (optim.adam, "signed permutation"),
    "amsgrad": (optim.amsgrad, "signed permutation"),
    "newton": (lambda a, b: optim.newton(a), "any"),
}
DESCENDING = ("armijo", "exact line search")


def loss(rows, x):
    return jnp.sum(jnp.logaddexp(rows @ x, -2 * rows @ x)) / 4


def path(make, rate, fraction, rows, change, shift, start):
    """The iterates in the first coordinates, of a run in the second, where x = change·z + shift and z is a pytree."""
    optimizer = optax.with_extra_args_support(make(rate, fraction))

    def point(z):
        return change @ jnp.append(z["a"], z["b"]) + shift

    def f(z):
        return loss(rows, point(z))

    def step(carry, _):
        (z, state), (value, g) = carry, jax.value_and_grad(f)(carry[0])
        updates, state = optimizer.update(g, state, z, value=value, grad=g, value_fn=f)
        return (optax.apply_updates(z, updates), state), (point(z), value)

    z = jnp.linalg.solve(change, start - shift)
    z = {"a": z[:-1], "b": z[-1]}
    return jax.lax.scan(step, (z, optimizer.init(z)), length=STEPS)[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_a_method_takes_the_same_path_in_any_coordinates_of_its_kind(x64, name):
    (make, kind), random = METHODS[name], np.random.default_rng(0)
    rotations = np.linalg.qr(random.normal(size=(CASES, DIMENSION, DIMENSION)))[0]
    changes = {
        "rotation": rotations,
        "signed permutation": np.array([random.permutation(np.diag(s)) for s in np.sign(rotations[:, 0])]),
        "any": rotations * random.uniform(0.3, 3, (CASES, 1, DIMENSION)),
    }
    settings = *random.uniform(0.05, [[0.3], [0.9]], (2, CASES)), random.normal(size=(CASES, 12, DIMENSION))
    shift, start = random.normal(size=(2, CASES, DIMENSION)) / 3
    run = jax.jit(jax.vmap(functools.partial(path, make)))
    plain, values = run(*settings, 0 * rotations + np.eye(DIMENSION), 0 * shift, start)
    assert_allclose(run(*settings, changes[kind], shift, start)[0], plain, atol=1e-7)
    assert (np.abs(plain[:, -1] - start).max(axis=1) > 1e-3).all()
    if name in DESCENDING:
        assert (np.diff(values) <= 1e-14).all()


@pytest.mark.parametrize("projection", [optim.ball(0.7), optim.box(-0.2, 0.5)], ids=["ball", "box"])
def test_a_projection_stays_put_and_makes_an_obtuse_angle_with_every_point_of_its_set(x64, projection):
    x, y = np.random.default_rng(0).normal(size=(2, 200, 3)) * np.geomspace(0.01, 100, 200)[:, None]
    onto = jax.vmap(projection)
    assert_allclose(onto(onto(x)), onto(x), rtol=1e-14)
    assert (np.sum((x - onto(x)) * (onto(y[::-1]) - onto(x)), axis=1) <= 1e-12).all()
