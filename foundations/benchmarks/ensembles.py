"""Many runs of logistic regression, one example at a step, in float64. Each gives the mean loss of the averages."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax

from foundations import devices, measures, problems
from foundations.ensemble import simulate

RATES, MOMENTUM = {"sgd": 0.01, "momentum": 0.001, "adam": 0.001}, 0.9
SCORED = 16  # runs whose loss is computed, by every contender in the same way
Round: TypeAlias = Callable[[int], float]


class Work(NamedTuple):
    features: np.ndarray
    signs: np.ndarray
    method: str
    seeds: int
    steps: int

    def optimizer(self) -> optax.GradientTransformation:
        rate = RATES[self.method]
        return (
            optax.adam(rate)
            if self.method == "adam"
            else optax.sgd(rate, MOMENTUM if self.method == "momentum" else None)
        )

    def loss(self, weights: Any) -> float:
        return float(np.mean([np.logaddexp(0, -self.signs * (self.features @ w)).mean() for w in weights]))


def by_us(work: Work) -> Round:
    problem, optimizer = problems.logistic(work.features, work.signs), work.optimizer()
    options: dict[str, Any] = {"steps": work.steps, "seeds": work.seeds, "measure": _average, "checkpoints": 1}
    return lambda seed: work.loss(simulate(problem, optimizer, root_seed=seed, **options)["value"][:SCORED, 0])


def _average(problem: problems.Problem, snapshot: measures.Snapshot) -> Any:
    return snapshot.average


def by_plain_jax(work: Work) -> Round:
    """vmap of a scan, as one would first write it."""
    optimizer = work.optimizer()

    def path(x: jax.Array, signs: jax.Array, key: jax.Array) -> jax.Array:
        def step(carry: tuple, key: jax.Array) -> tuple:
            (w, state, total), i = carry, jax.random.randint(key, (), 0, len(x))
            update, state = optimizer.update(jax.grad(lambda w: jax.nn.softplus(-signs[i] * (x[i] @ w)))(w), state)
            return (w + update, state, total + w), None

        w = jnp.zeros(x.shape[1])
        return jax.lax.scan(step, (w, optimizer.init(w), w), jax.random.split(key, work.steps))[0][2] / work.steps

    def paths(x: jax.Array, signs: jax.Array, seed: int) -> jax.Array:
        return jax.vmap(lambda key: path(x, signs, key))(jax.random.split(jax.random.key(seed), work.seeds))

    compiled = devices.precise(paths)
    return lambda seed: work.loss(compiled(work.features, work.signs, seed)[:SCORED])


def by_numpy(work: Work) -> Round:
    """A loop over steps, with all seeds in one array."""
    rows, rate = work.features * work.signs[:, None], RATES[work.method]

    def run(seed: int) -> float:
        random = np.random.default_rng(seed)
        w, total, m, v = np.zeros((4, work.seeds, rows.shape[1]))
        for t in range(1, work.steps + 1):
            total += w
            g = rows[random.integers(len(rows), size=work.seeds)]
            g *= -1 / (1 + np.exp(np.einsum("ij,ij->i", g, w)))[:, None]
            if work.method == "momentum":
                g = m = MOMENTUM * m + g
            if work.method == "adam":
                m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
                g = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
            w -= rate * g
        return work.loss(total[:SCORED] / work.steps)

    return run


def by_scikit_learn(work: Work) -> Round:
    """One fit for each seed. Only its network has momentum and Adam, and that has an intercept and no average."""
    from sklearn.linear_model import SGDClassifier
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # that one pass has not converged
    rate, once = RATES[work.method], {"max_iter": 1, "shuffle": False}

    def fit(rows: np.ndarray) -> np.ndarray:
        x, y = work.features[rows], work.signs[rows]
        if work.method == "sgd":
            steps = {"learning_rate": "constant", "eta0": rate, "average": True, "fit_intercept": False}
            return SGDClassifier("log_loss", penalty=None, **steps, **once).fit(x, y).coef_[0]
        steps = {
            "solver": work.method.replace("momentum", "sgd"),
            "learning_rate_init": rate,
            "nesterovs_momentum": False,
        }
        return MLPClassifier((), alpha=0, batch_size=1, **steps, **once).fit(x, y).coefs_[0][:, 0]

    def run(seed: int) -> float:
        draws = np.random.default_rng(seed).integers(len(work.signs), size=(work.seeds, work.steps))
        return work.loss([fit(rows) for rows in draws][:SCORED])

    return run


def ensemble(work: Work) -> Round:
    """As a user would run it, with the true gap at the default checkpoints."""
    problem, optimizer = problems.logistic(work.features, work.signs, l2=0.01), work.optimizer()
    return lambda seed: simulate(problem, optimizer, steps=work.steps, seeds=work.seeds, root_seed=seed)["gap"][
        :, -1
    ].mean()
