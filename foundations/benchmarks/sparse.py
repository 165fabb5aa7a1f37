"""SGD with a ridge penalty on a generated sparse problem, by our engine and by scikit-learn."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

RCV1 = (20_242, 47_236, 74)  # rows, features, and non-zeros in an average row
RATE = 0.5
L2 = 1e-4


def generated(rows: int, features: int, length: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Rows like tf-idf vectors, and their noisy labels ±1. A row has norm 1, and about `length` non-zeros on average.

    As in real texts, the rows differ much in length, and a few features are far commoner than the rest.
    """
    random = np.random.default_rng(0)
    lengths = np.ceil(1.05 * length * random.lognormal(-0.32, 0.8, rows)).astype(int)  # some draws repeat
    chances = 1 / (np.arange(features) + 20)
    columns = random.choice(random.permutation(features), lengths.sum(), p=chances / chances.sum())
    places = np.repeat(np.arange(rows), lengths).astype(np.int32), columns.astype(np.int32)
    counts = sparse.csr_array((random.exponential(size=len(columns)), places), (rows, features))
    matrix = sparse.csr_array(counts / np.sqrt((counts**2).sum(axis=1))[:, None])
    scores = matrix @ random.normal(size=features)
    return matrix, np.where(scores + 0.3 * random.normal(size=rows) > np.median(scores), 1.0, -1.0)


def by_us(shape: tuple[int, int, int], seeds: int, passes: int) -> Callable[[int], float]:
    """A round gives the mean objective of the seeds' last points."""
    import optax

    from foundations import measures, problems
    from foundations.ensemble import simulate

    problem = problems.logistic(*generated(*shape), l2=L2)

    def run(root_seed: int) -> float:
        options: dict = {"steps": passes * shape[0], "seeds": seeds, "root_seed": root_seed, "checkpoints": 1}
        return float(simulate(problem, optax.sgd(RATE), measure=measures.objective, **options)["objective"].mean())

    return run


def by_scikit_learn(shape: tuple[int, int, int], seeds: int, passes: int) -> Callable[[int], float]:
    """The same, one seed after another. It shuffles the rows for each pass, where we draw them with replacement."""
    from sklearn.linear_model import SGDClassifier

    matrix, signs = generated(*shape)
    steps = {"learning_rate": "constant", "eta0": RATE, "max_iter": passes, "tol": None}

    def objective(seed: int) -> float:
        model = SGDClassifier("log_loss", alpha=L2, fit_intercept=False, random_state=seed, **steps)
        (x,) = model.fit(matrix, signs).coef_
        return np.logaddexp(0, -signs * (matrix @ x)).mean() + L2 / 2 * x @ x

    return lambda root_seed: float(np.mean([objective(root_seed * seeds + seed) for seed in range(seeds)]))
