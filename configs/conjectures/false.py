"""Refuted: SGD with a constant step does not converge linearly, because it stops at a noise floor."""

import optax

from foundations import Claim, measures

claim = Claim(
    name="sgd-has-no-noise-floor",
    method=lambda c, steps: optax.sgd(1 / c.smoothness),
    quantity=measures.squared_distance,
    bound=lambda c, t: (1 - c.strong_convexity / c.smoothness) ** t * c.radius**2,
)
