"""Inconclusive: a true bound that sampling cannot confirm. one_step.py settles it.

Each step multiplies x² by 0.01 or by 1.69, so its mean falls as 0.85ᵗ, but ever fewer runs carry that mean.
"""

import optax

from foundations import Claim, measures, problems

problem = problems.finite_sum(lambda x, h: h * x**2 / 2, [0.9, 2.3], start=1.0, minimizer=0.0, name="h·x²/2")

claim = Claim(
    name="heavy-tailed-contraction",
    method=lambda c, steps: optax.sgd(1.0),
    quantity=measures.squared_distance,
    bound=lambda c, t: 0.85**t * c.radius**2,
)
