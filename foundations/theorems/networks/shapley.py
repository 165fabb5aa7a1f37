"""Section 6.1.3 names Shapley values. These are the properties that define them."""

import jax
import jax.numpy as jnp
import numpy as np

from foundations.claims import Result, equal
from foundations.explain.shapley import of_game, shapley_values
from foundations.theorems.entry import Entry, Findings, control, corrected
from foundations.theorems.lab import Lab

PLAYERS = 6
BITS = 2 ** np.arange(PLAYERS)


def random_game(lab: Lab) -> np.ndarray:
    """A worth for each coalition, whose number has a bit for each member."""
    return np.random.default_rng(lab.root_seed).normal(size=2**PLAYERS)


def efficiency_checks(lab: Lab) -> Findings:
    v, labels = random_game(lab), ("Σ φᵢ", "v(all) − v(none)")
    yield corrected(
        "a random game of six",
        equal(of_game(lambda s: v[s @ BITS], PLAYERS).values.sum(), v[-1] - v[0], labels, scale=10),
    )
    sampled = of_game(lambda s: np.sin(s @ np.resize(v, 20)), 20, samples=8, root_seed=lab.root_seed)
    yield corrected(
        "twenty players, from eight sampled orders", equal(sampled.values.sum(), np.sin(v[:20].sum()), labels, scale=10)
    )
    everyone = np.arange(2**PLAYERS)
    banzhaf = sum(np.mean(v[everyone | bit] - v[everyone & ~bit]) for bit in BITS)
    yield control("not Shapley's weights: the same for every coalition", equal(banzhaf, v[-1] - v[0], labels, scale=10))


EFFICIENCY = Entry(
    "shapley-efficiency",
    "Shapley (1953), named in section 6.1.3",
    "Shapley values add up to the whole",
    chapter="6",
    statement=r"With $v(S)$ the worth of a set $S$ of the $n$ features,"
    r"$$\phi_i = \sum_{S \not\ni i} \frac{|S|! \, (n - |S| - 1)!}{n!} \left( v(S \cup \{i\}) - v(S) \right),$$"
    r"and $\sum_i \phi_i = v(\mathrm{all}) - v(\emptyset)$.",
    checks=efficiency_checks,
)


def symmetry_checks(lab: Lab) -> Findings:
    v, swapped = random_game(lab), BITS[[1, 0, *range(2, PLAYERS)]]

    def worth(s: np.ndarray) -> np.ndarray:
        return v[s @ BITS] + v[s @ swapped]

    values = of_game(worth, PLAYERS).values
    yield corrected("a random game in which two players can swap", equal(values[0], values[1], ("φ₁", "φ₂"), scale=10))
    values = of_game(lambda s: worth(s) + (s @ BITS == 1), PLAYERS).values
    yield control(
        "one S that tells them apart: the first is worth more alone",
        equal(values[0], values[1], ("φ₁", "φ₂"), scale=10),
    )


SYMMETRY = Entry(
    "shapley-symmetry",
    "Shapley (1953), named in section 6.1.3",
    "Features that do the same get the same value",
    chapter="6",
    statement=r"If $v(S \cup \{i\}) = v(S \cup \{j\})$ for every $S$ with neither, then $\phi_i = \phi_j$.",
    checks=symmetry_checks,
)


def null_checks(lab: Lab) -> Findings:
    v = random_game(lab)
    ignored = of_game(lambda s: v[s @ BITS & ~1], PLAYERS).values[0]
    idle_alone = of_game(lambda s: v[np.where(s @ BITS == 1, 0, s @ BITS)], PLAYERS).values[0]
    yield corrected("a random game that ignores its first player", equal(ignored, 0, ("φ₁", "nothing"), scale=10))
    yield control(
        "not idle in every S: a player who adds nothing only when alone",
        equal(idle_alone, 0, ("φ₁", "nothing"), scale=10),
    )


NULL_PLAYER = Entry(
    "shapley-null-player",
    "Shapley (1953), named in section 6.1.3",
    "A feature that changes nothing gets nothing",
    chapter="6",
    statement=r"If $v(S \cup \{i\}) = v(S)$ for every $S$, then $\phi_i = 0$.",
    checks=null_checks,
)


def linear_checks(lab: Lab) -> Findings:
    w, x, *rows = np.random.default_rng(lab.root_seed).normal(size=(10, PLAYERS))

    def has_closed_form(product: float) -> Result:
        def f(z: jax.Array) -> jax.Array:
            return jnp.dot(w, z) + 3 + product * z[0] * z[1]

        closed = w * (x - np.mean(rows, axis=0))
        return equal(shapley_values(f, x, np.array(rows)).values, closed, ("φᵢ", "wᵢ·(xᵢ − E Xᵢ)"), scale=10)

    yield corrected("six features, against eight rows", has_closed_form(0))
    yield control("f not linear: the product of two features added", has_closed_form(1))


LINEAR = Entry(
    "shapley-linear",
    "Štrumbelj and Kononenko (2014), for section 6.1.3",
    "A linear model's Shapley values are its centred terms",
    chapter="6",
    statement=r"If $f(x) = \langle w, x \rangle + b$, and absent features are drawn from data $X$ whatever the others "
    r"are, then $\phi_i = w_i (x_i - \mathbb{E} X_i)$.",
    checks=linear_checks,
)
