"""Which terms the engine hands to SGD, read off a real run."""

import numpy as np

from foundations import optim, problems
from foundations.ensemble import simulate
from foundations.theorems.lab import Lab

TERMS = 4


def times_drawn(lab: Lab, sampling: str, steps: int, batch_size: int = 1) -> np.ndarray:
    """Returns how often each of TERMS terms is in each step's batch, as [steps, TERMS].

    Term i has the gradient −eᵢ, so with a step as large as the batch, coordinate i of x counts the draws of term i.
    """
    counter = problems.finite_sum(lambda x, unit: -unit @ x, np.eye(TERMS), np.zeros(TERMS))
    trace = simulate(
        counter,
        optim.sgd(float(batch_size)),
        steps=steps,
        root_seed=lab.root_seed,
        batch_size=batch_size,
        sampling=sampling,
        measure=lambda problem, snapshot: snapshot.params,
        checkpoints=np.arange(steps + 1),
    )
    return np.diff(trace["value"][0], axis=0)
