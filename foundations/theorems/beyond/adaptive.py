"""Adaptive steps: a guarantee for AdaGrad-norm, and a counterexample to Adam."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
import optax

from foundations import optim, problems, trees
from foundations.claims import Claim, Result, all_of, at_most, equal, hypotheses
from foundations.figures import Curves, Series
from foundations.measures import Measure, Snapshot
from foundations.problems import Problem
from foundations.theorems import instances
from foundations.theorems.entry import Findings, beyond, control, corrected
from foundations.theorems.lab import Lab
from foundations.theorems.tallies import tally, total
from foundations.theorems.walks import walk
from foundations.trees import Scalar

DIAMETER = 2.0  # of the unit ball


def play(
    cycle: Sequence[float], method: optax.GradientTransformation, start: float, steps: int
) -> tuple[np.ndarray, ...]:
    """Linear losses on [−1, 1] whose slopes repeat `cycle`. Returns x_0 … x_T, and the regret after each step."""
    slopes = optim.precondition(lambda x, k: jnp.asarray(cycle)[k % len(cycle)])
    line = instances.on_line("x", lambda x: x, start)
    x = walk(line, optax.chain(slopes, method, optim.project(optim.box(-1, 1))), steps).x[:, 0]
    g = np.resize(cycle, steps)
    return x, np.cumsum(g * x[:-1]) + np.abs(np.cumsum(g))


def _scaled_regret(problem: Problem, s: Snapshot) -> Scalar:
    """For linear losses on the unit ball, the best fixed point loses −‖Σg‖."""
    loss, direction, squares = total(s)
    return trees.divide(loss + jnp.linalg.norm(direction), jnp.sqrt(squares))


ONLINE_ADAGRAD = Claim(
    "adagrad-norm",
    method=lambda c, steps: optax.chain(
        tally(lambda g, x, batch: (g @ x, g, g @ g), (0.0, np.zeros(3), 0.0)),
        optim.adagrad_norm(DIAMETER / 2**0.5),
        optim.project(optim.ball(1.0)),
    ),
    quantity=Measure(_scaled_regret, "regret/√Σ‖g‖²"),
    bound=lambda c, t: 2**0.5 * DIAMETER,
    over="path",
)


def smooth_adagrad(initial_norm: Scalar) -> Claim:
    """With η = 1."""
    return Claim(
        "adagrad-norm",
        method=lambda c, steps: optax.chain(tally(lambda g, x, batch: g @ g), optim.adagrad_norm(1.0, initial_norm)),
        quantity=Measure(lambda problem, s: total(s), "Σ‖g‖²"),
        bound=lambda c, t: 2 * c.initial_gap * (initial_norm + 2 * c.initial_gap),
        batch_size=None,
        assumes=(lambda c: hypotheses.below("ηL", c.smoothness, "b₀", initial_norm, strictly=False),),
    )


def adagrad_checks(lab: Lab) -> Findings:
    slopes = np.random.default_rng(lab.root_seed).standard_t(3, size=(50, 3))
    linear = problems.finite_sum(lambda x, slope: slope @ x, slopes, np.zeros(3))
    yield corrected(
        "(a) random linear losses on the unit ball", lab.check(ONLINE_ADAGRAD, linear, steps=200), draw=True
    )
    t = np.arange(1, 201)

    def on_alternation(method: optax.GradientTransformation) -> Result:
        return at_most(
            play([1.0, -1.0], method, 0.0, 200)[1], 2**0.5 * DIAMETER * t**0.5, ("regret", "√2·D·√Σg²"), steps=t
        )

    yield corrected("(a) slopes ±1 in turn", on_alternation(optim.adagrad_norm(DIAMETER / 2**0.5)))
    for b, result in zip((8, 800), lab.sweep(smooth_adagrad, (8.0, 800.0), instances.wavy(), steps=5000), strict=True):
        yield corrected(f"(b) {instances.wavy().name}, η = 1, b₀ = {b}", result)
    yield control("(a) slopes ±1 in turn, with the constant step 2", on_alternation(optim.sgd(2.0)), draw=True)


ADAGRAD = beyond(
    "adagrad-norm",
    "B12",
    "Streeter and McMahan (2010)",
    "AdaGrad-norm tunes its own step",
    statement=r"(a) For convex losses on a convex set of diameter $D$, projected steps "
    r"$D/\sqrt{2 \sum_{s \le t} \|g_s\|^2}$ give, on every path, $$\text{regret} \le \sqrt{2} \, D \sqrt{\sum_t "
    r"\|g_t\|^2}.$$"
    r"(b) For $L$-smooth $f$ and exact gradients, let $b_{k+1}^2 = b_k^2 + \|g_k\|^2$ with $b_0 \ge \eta L$, and take "
    r"the step $\eta / b_{k+1}$. Then, after Ward, Wu and Bottou (2019),"
    r"$$\sum_k \|g_k\|^2 \le \frac{2 \Delta}{\eta} \left( b_0 + \frac{2 \Delta}{\eta} \right).$$",
    checks=adagrad_checks,
)


def adam_game(method: optax.GradientTransformation) -> tuple[np.ndarray, np.ndarray]:
    """With C = 4: the point and the mean regret after every third of 3,000 steps."""
    x, regret = play([4.0, -1.0, -1.0], method, 1.0, 3000)
    return x[3::3], regret[2::3] / np.arange(3, 3001, 3)


def adam_checks(lab: Lab) -> Findings:
    t, settings = np.arange(3, 3001, 3), (optim.diminishing(0.5, power=0.5), 0.0, 1 / 17, 0.0)
    runs = {
        "Adam": adam_game(optim.adam(*settings, debias=False)),
        "AMSGrad": adam_game(optim.amsgrad(*settings, debias=False)),
    }

    def fails_to_learn(x: np.ndarray, regret: np.ndarray) -> Result:
        least = at_most((2 * 4 - 4) / 3, regret, ("(2C − 4)/3", "mean regret"), steps=t)
        return all_of(least, equal(x, 1, ("x after every third step", "the worst point"), steps=t))

    yield corrected("Adam, C = 4, α = ½", fails_to_learn(*runs["Adam"]))
    yield control("AMSGrad, which learns", fails_to_learn(*runs["AMSGrad"]))
    series = [Series(name, t, regret) for name, (_, regret) in runs.items()]
    series.append(Series("(2C − 4)/3", t[[0, -1]], [4 / 3] * 2, style="bound"))
    yield Curves("Adam's regret does not vanish", "step", "mean regret", series, log_x=True, log_y=True)


ADAM = beyond(
    "adam-counterexample",
    "B14",
    "Reddi et al. (2018)",
    "Adam can converge to the worst point",
    statement=r"On $[-1, 1]$, let every third loss be $C x$ with $C > 2$, and the others $-x$; the best fixed point is "
    r"$-1$. Adam with $\beta_1 = 0$, $\beta_2 = 1/(1 + C^2)$, steps $\alpha/\sqrt{t}$ and no bias correction forgets "
    r"the large gradient too soon. It is back at $+1$ after every third step, and"
    r"$$\text{mean regret} \ge \frac{2C - 4}{3}.$$",
    checks=adam_checks,
)
