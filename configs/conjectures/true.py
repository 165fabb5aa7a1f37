"""Holds: gradient descent with step 1/L on a convex function (Drori and Teboulle, 2014)."""

import optax

from foundations import Claim, hypotheses, measures

claim = Claim(
    name="gradient-descent-rate",
    method=lambda c, steps: optax.sgd(1 / c.smoothness),
    quantity=measures.gap,
    bound=lambda c, t: c.smoothness * c.radius**2 / (4 * t + 2),
    batch_size=None,
    assumes=[hypotheses.convex],
)
