"""Section 4.2.5: what can be checked of batches, epochs and clipping. The rest is the `advice` experiment."""

import itertools
import math

import jax
import numpy as np

from foundations import optim
from foundations.claims import Result, all_of, at_most, equal
from foundations.devices import precise
from foundations.learning.batches import Epochs
from foundations.nn.sequences import PADDING
from foundations.theorems.entry import Entry, Findings, control, corrected
from foundations.theorems.lab import Lab


def standard_error_checks(lab: Lab) -> Findings:
    values, sizes = np.array([0.0, 0.0, 1.0, 2.0, 12.0]), range(1, 7)
    labels = "the standard deviation of the mean", "sd/√b"
    independent = [np.mean(list(itertools.product(values, repeat=b)), axis=1).std() for b in sizes]
    formula = values.std() / np.sqrt(sizes)
    yield corrected("every batch of 1 to 6 from five skewed values", equal(independent, formula, labels))
    copies = [np.tile(values, (b, 1)).mean(axis=0).std() for b in sizes]
    yield control("b copies of one draw", equal(copies, formula, labels))


STANDARD_ERROR = Entry(
    "batch-standard-error",
    "Section 4.2.5.1, batch size",
    "A hundred times the batch buys a tenth of the noise",
    chapter="4",
    statement=r"The mean of $b$ independent draws has the standard error $\mathrm{sd}/\sqrt{b}$.",
    erratum="The book supposes normal data, which this does not need.",
    checks=standard_error_checks,
)


def visits_each_once(rows: np.ndarray, count: int) -> Result:
    return equal(
        np.bincount(rows[rows != PADDING], minlength=count), 1, ("the visits to an example", "those in an epoch")
    )


def epoch_checks(lab: Lab) -> Findings:
    for count, size in ((96, 32), (100, 32), (5, 8)):
        epochs = Epochs(np.arange(count), size)
        rows = [epochs.rows(step, 1, lab.root_seed).ravel() for step in range(epochs.steps, 2 * epochs.steps)]
        steps = equal(len(rows), math.ceil(count / size), ("the steps", "⌈N/b⌉"))
        yield corrected(
            f"the training loop, N = {count}, b = {size}", all_of(steps, visits_each_once(np.hstack(rows), count))
        )
    drawn = np.random.default_rng(lab.root_seed).integers(96, size=96)
    yield control("three batches of 32 drawn with replacement", visits_each_once(drawn, 96))


EPOCH = Entry(
    "epoch-count",
    "Section 4.2.5.1, epochs",
    "An epoch sees each example once",
    chapter="4",
    statement=r"With batches of $b$ from $N$ examples, an epoch takes $\lceil N/b \rceil$ steps.",
    checks=epoch_checks,
)


def clipping_checks(lab: Lab) -> Findings:
    clip = optim.clip(1.0)
    clipped = precise(jax.vmap(lambda g: clip.update(g, clip.init(g))[0]), brief=True)
    g = np.random.default_rng(lab.root_seed).normal(size=(128, 3)) * np.geomspace(0.01, 100, 128)[:, None]
    before, after = (np.linalg.norm(v, axis=1, keepdims=True) for v in (g, clipped(g)))
    result = all_of(
        at_most(after, 1, ("the clipped norm", "M")),
        equal(clipped(g) / after, g / before, ("its direction", "that of g"), scale=1),
        equal(after[before <= 1], before[before <= 1], ("a short gradient's clipped norm", "its own")),
    )
    yield corrected("random gradients, M = 1", result)
    lopsided = np.array([[3.0], [-1.0], [-1.0], [-1.0]])
    unbiased = equal(clipped(lopsided).mean(), lopsided.mean(), ("the clipped mean", "the mean"), scale=1)
    yield control("H1 after clipping 3, −1, −1, −1", unbiased)


CLIPPING = Entry(
    "gradient-clipping",
    "Section 4.2.5.2, clipping",
    "Clipping bounds a gradient and keeps its direction, but not its mean",
    chapter="4",
    statement=r"The map $g \mapsto g \min(1, M/\|g\|)$ keeps the direction, and leaves a norm of at most $M$. "
    "A clipped gradient may be biased, so theorems that need H1 no longer apply.",
    erratum=r"Taking $M$ as a percentage of $\|g\|$, as the book allows, only rescales the step.",
    checks=clipping_checks,
)
