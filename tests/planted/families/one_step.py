"""One-step claims, E V(x⁺) ≤ ρ·V(x) + c, whose best ρ and c come from eigenvalues."""

from decimal import Decimal

import jax.numpy as jnp
import numpy as np
import optax

from foundations import StepClaim, measures, problems
from tests.planted import instances, planting
from tests.planted.case import Case
from tests.planted.chance import draw_scale, log_uniform, pick
from tests.planted.oracles import contractions
from tests.planted.oracles.arithmetic import FINE_DIGITS, digits, exact

STEPS = 30
FLOAT_NOISE = 1e-15
REACH = 140  # States far beyond the start must still have finite values.


def diagonal(random, dimension=12):
    scale = draw_scale(random, REACH)
    trouble = pick(random, [instances.PLAIN, instances.ILL])
    spectrum = scale.curvature * instances.spectrum(random, dimension, trouble)
    rate = random.uniform(0.2, 1.99) / scale.curvature
    with digits(FINE_DIGITS):
        best = contractions.of_descent(exact(spectrum), rate)
    problem = problems.quadratic(spectrum, scale.length * random.normal(size=dimension))
    return _case(random, f"a diagonal quadratic ({trouble}, {scale})", problem, rate, best)


def rotated(random):
    instance = instances.quadratic(random, dimension=2, troubles=instances.CURVED, reach=REACH)
    rate = random.uniform(0.2, 1.99) / instance.scale.curvature
    with digits(FINE_DIGITS):
        best = contractions.of_descent(contractions.eigenvalues(instance.oracle.matrix), rate)
    return _case(random, instance.story, instance.problem, rate, best, quantity=measures.gap)


def burst(random):
    """The schedule takes three longer steps somewhere in the run, and those set the best factor."""
    scale = draw_scale(random, REACH)
    usual = random.uniform(0.3, 0.9) / scale.curvature
    longer = random.uniform(1.8, 3) / scale.curvature
    first = float(random.integers(1, STEPS - 3))

    def schedule(k):
        return jnp.where((k >= first) & (k < first + 3), longer, usual)

    with digits(FINE_DIGITS):
        best = contractions.of_descent(exact([scale.curvature]), longer)
    problem = problems.quadratic([scale.curvature], [scale.length])
    return _case(random, f"a parabola ({scale}) with a burst at update {first:.0f}", problem, schedule, best)


def fitted_rows(random):
    scale = draw_scale(random, instances.TABLE_REACH)
    features = np.sqrt(scale.curvature) * random.normal(size=(4, 2))
    rate = random.uniform(0.05, 0.6) / scale.curvature
    with digits(FINE_DIGITS):
        best = contractions.of_sgd(features, rate)
    problem = problems.least_squares(features, np.zeros(4), start=scale.length * random.normal(size=2))
    return _case(random, f"least squares with targets of 0 ({scale})", problem, rate, best, batch_size=1)


def noise_floor(random):
    """The contraction is true and tight, and the offset is planted around α²·E‖ξ‖², which x* attains."""
    scale = draw_scale(random, REACH)
    spectrum = scale.curvature * instances.spectrum(random, 2, instances.PLAIN)
    rate = random.uniform(0.2, 1.9) / scale.curvature
    noise = scale.length * scale.curvature * log_uniform(random, 1e-3, 1) * random.normal(size=2)
    with digits(FINE_DIGITS):
        best = planting.flat_curve(contractions.of_descent(exact(spectrum), rate), 1, FLOAT_NOISE)
        floor = Decimal(rate) ** 2 * (exact(noise) @ exact(noise))
    contraction = planting.rounded(best, best.high, "tight")
    offset = planting.plant(random, planting.flat_curve(floor, 1, FLOAT_NOISE))
    claim = StepClaim(
        f"the offset of one step on a noisy quadratic ({scale}): {offset.story}",
        lambda c, n: optax.sgd(rate),
        measures.squared_distance,
        float(contraction.values[0]),
        float(offset.values[0]),
    )
    clean = problems.quadratic(spectrum, scale.length * random.normal(size=2))
    return Case(claim, problems.with_noise(clean, [noise, -noise]), STEPS, offset.excess)


def _case(random, story, problem, rate, best, quantity=measures.squared_distance, batch_size=None):
    contraction = planting.plant(random, planting.flat_curve(best, 1, FLOAT_NOISE), patterns=["at every step"])
    claim = StepClaim(
        f"the contraction of one step on {story}: {contraction.story}",
        lambda c, n: optax.sgd(rate),
        quantity,
        float(contraction.values[0]),
        batch_size=batch_size,
    )
    return Case(claim, problem, STEPS, contraction.excess)
