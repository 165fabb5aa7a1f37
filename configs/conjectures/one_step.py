"""Holds: the bound of inconclusive.py, stated for one step. That expectation is a sum of two terms."""

import optax

from foundations import StepClaim, measures, problems

problem = problems.finite_sum(lambda x, h: h * x**2 / 2, [0.9, 2.3], start=1.0, minimizer=0.0, name="h·x²/2")

claim = StepClaim(
    name="contraction-in-one-step",
    method=lambda c, steps: optax.sgd(1.0),
    quantity=measures.squared_distance,
    contraction=0.85,
)
