"""A planted claim, with what is needed to check it and to score the verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from foundations import Claim, StepClaim, check


@dataclass(frozen=True)
class Case:
    """The claim is false where its `excess`, truth/bound − 1, is positive.

    The excess has an entry for each step that the claim is about. A one-step claim has one, for its worst state.
    """

    claim: Claim | StepClaim
    problem: object
    steps: int
    excess: np.ndarray
    options: dict = field(default_factory=dict)
    judge: Callable = check

    @property
    def true(self):
        return bool(self.excess.max() <= 0)

    def excess_at(self, judged):
        """Returns the largest excess among the judged steps. A verdict on a one-step claim covers every state."""
        if isinstance(self.claim, StepClaim):
            return self.excess.max()
        claimed = np.arange(self.steps - len(self.excess), self.steps) + 1
        return self.excess[np.isin(claimed, judged)].max(initial=-1)

    def check(self):
        return self.judge(self.claim, self.problem, steps=self.steps, **self.options)
