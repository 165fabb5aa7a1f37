"""Sections 5.3.1 and 5.4: attention and the Transformer."""

import itertools

import jax
import numpy as np
from scipy import special

from foundations import nn
from foundations.claims import Result, all_of, at_most, equal
from foundations.devices import precise
from foundations.figures import HeatMap
from foundations.nn.attention import attention, attention_weights, multi_head, positional_encoding
from foundations.nn.transformer import Transformer
from foundations.theorems.entry import Entry, Findings, as_printed, control, corrected
from foundations.theorems.lab import Lab
from foundations.theorems.language.recurrence import with_random_weights

attend = precise(attention, brief=True)


def normal(lab: Lab, *shape: int) -> np.ndarray:
    return np.random.default_rng([lab.root_seed, *shape]).normal(size=shape)


def _tempered(z: jax.Array, tau: jax.Array) -> tuple:
    entropy, slope = jax.value_and_grad(lambda tau: nn.entropy(nn.softmax(z / tau)))(tau)
    return nn.softmax(z / tau), entropy, slope


def temperature_checks(lab: Lab) -> Findings:
    z, tau = np.array([1.0, 3.0, 2.0, -1.0]), np.geomspace(0.2, 50, 40)
    tempered = precise(jax.vmap(_tempered, (None, 0)), brief=True)
    p, entropy, slope = tempered(z, tau)
    labels = "the likeliest token", "that of the largest score"
    yield corrected("four scores, τ from 0.2 to 50", equal(p.argmax(axis=1), z.argmax(), labels))
    formula = equal(slope, (p @ z**2 - (p @ z) ** 2) / tau**3, ("dH/dτ", "Var(z)/τ³"), scale=10 / tau**3)
    yield corrected("their entropy", all_of(at_most(entropy[:-1], entropy[1:], ("H", "H at the next τ")), formula))
    yield control("τ < 0", equal(tempered(z, -tau)[0].argmax(axis=1), z.argmax(), labels))


TEMPERATURE = Entry(
    "temperature",
    "Section 5.3, temperature",
    "Temperature changes the entropy, and never the ranking",
    chapter="5",
    statement=r"The book names it without a formula. For $p = \mathrm{softmax}(z/\tau)$ with $\tau > 0$, the "
    r"likeliest token does not depend on $\tau$, and in nats $$\frac{dH}{d\tau} = \frac{\mathrm{Var}_p(z)}{\tau^3} "
    r"\ge 0.$$",
    checks=temperature_checks,
)


def are_weights(alpha: np.ndarray) -> Result:
    return all_of(equal(alpha.sum(axis=1), 1, ("Σⱼ αᵢⱼ", "that of a law")), at_most(-alpha, 0, ("−αᵢⱼ", "0")))


def weight_checks(lab: Lab) -> Findings:
    weigh, encoder = precise(attention_weights, brief=True), normal(lab, 5, 4)
    dot = normal(lab, 3, 4) @ encoder.T
    yield corrected(
        "dot-product scores",
        all_of(
            are_weights(weigh(dot)),
            equal(weigh(dot), np.exp(dot) / np.exp(dot).sum(axis=1, keepdims=True), ("αᵢⱼ", "equation 60")),
        ),
    )
    yield corrected(
        "bilinear scores, between states of 2 and of 4 entries",
        are_weights(weigh(normal(lab, 3, 2) @ normal(lab, 2, 4) @ encoder.T)),
    )
    contexts = np.array([[[1.0, 0], [1, 1]], [[1, 0], [1, -1]]])  # the first token has the same score with either
    first = [attend(e, e, e)[0][0] for e in contexts]
    yield corrected(
        "one token, in two contexts",
        equal(first, [[1, 0.5], [1, -0.5]], ("its two vectors", "its mean with each neighbour")),
    )
    yield control("normalised over i", are_weights(weigh(dot.T).T))


WEIGHTS = Entry(
    "attention-weights",
    "Section 5.3.1, equations 58 to 62",
    "Attention takes a weighted mean",
    chapter="5",
    statement=r"With scores $\langle h_i, h_j \rangle$ or $h_i^T W_s h_j$, the weights $\alpha_{ij}$ are their "
    r"softmax over $j$, and the context is $\sum_j \alpha_{ij} h_j$. In self-attention, a token's vector so depends "
    r"on the tokens around it.",
    checks=weight_checks,
)


def matrix_checks(lab: Lab) -> Findings:
    q, k, v = normal(lab, 3, 2, 5)  # tokens are columns
    by_rows, s = attend(q.T, k.T, v.T)
    looped = [
        sum(w * v[:, j] for j, w in enumerate(special.softmax([q[:, i] @ key / 2**0.5 for key in k.T])))
        for i in range(5)
    ]
    labels = "the matrix form", "Σⱼ sᵢⱼvⱼ"
    rows = equal(by_rows, looped, ("the form with rows", labels[1]), scale=10)
    yield corrected("five tokens, with Q ≠ K", all_of(equal((v @ s.T).T, looped, labels, scale=10), rows))
    unchanged = "the output", "the value that all tokens share"
    yield corrected("equal values", equal(attend(q.T, k.T, np.ones((5, 2)))[0], 1, unchanged))
    out, s = attend(np.array([[1.0], [0]]), np.array([[np.log(3)], [0]]), np.array([[4.0], [8]]))
    yield as_printed(
        "V·S, for Q = (1, 0), K = (ln 3, 0), V = (4, 8)", equal(np.array([4, 8]) @ s, out[:, 0], ("V·S", labels[1]))
    )
    yield control("equal values, with no softmax", equal(q.T @ k @ np.ones((5, 2)), 1, unchanged))


MATRIX = Entry(
    "attention-matrix-form",
    "Section 5.4.1, equations 63 to 67",
    "Attention as two matrix products",
    chapter="5",
    statement=r"With tokens as columns and $S$ the row-wise softmax of $Q^T K / \sqrt{d_k}$, column $i$ of $V S^T$ is "
    r"$\sum_j s_{ij} v_j$. Its transpose is the usual form, with tokens as rows.",
    erratum="The last member of equations 66 and 67 is $V S$, which is not a mean of the values; the transpose may "
    "have been lost in extraction. Equation 63 omits the softmax, and $Q$, $K$ and $V$ are projections, not weights.",
    checks=matrix_checks,
)


def scaling_checks(lab: Lab) -> Findings:
    def second_moment(d: int, independent: bool) -> float:
        signs = np.array(list(itertools.product([-1.0, 1.0], repeat=d)))
        scores = signs @ signs.T / d**0.5
        return float(np.mean((scores if independent else np.diag(scores)) ** 2))

    labels = "E(⟨q, k⟩/√dₖ)²", "that of one entry"
    yield corrected(
        "every q and k with entries ±1, for dₖ = 1 to 8",
        equal([second_moment(d, True) for d in range(1, 9)], 1, labels),
    )
    yield control("k = q", equal([second_moment(d, False) for d in range(1, 9)], 1, labels))


SCALING = Entry(
    "attention-scaling",
    "Section 5.4.1, before equation 67",
    "Dividing by √dₖ keeps the scores at variance 1",
    chapter="5",
    statement=r"If the entries of $q$ and $k$ are independent, with mean 0 and variance 1, then "
    r"$\mathrm{Var} \langle q, k \rangle = d_k$.",
    checks=scaling_checks,
)


def heads_checks(lab: Lab) -> Findings:
    (q, k, v), w_o = normal(lab, 3, 5, 6), normal(lab, 6, 6)
    stacked = precise(lambda q, k, v: multi_head(q, k, v, 3)[0], brief=True)(q, k, v).reshape(5, 6)
    parts = [slice(i, i + 2) for i in (0, 2, 4)]
    summed = sum(attend(q[:, h], k[:, h], v[:, h])[0] @ w_o[:, h].T for h in parts)
    labels = "W_O·stack", "the sum over the heads"
    yield corrected("three heads on five tokens", equal(stacked @ w_o.T, summed, labels, scale=10))
    yield control("one wide head in place of three", equal(attend(q, k, v)[0] @ w_o.T, summed, labels, scale=10))


HEADS = Entry(
    "multi-head",
    "Section 5.4.2",
    "Concatenating heads is a way of summing them",
    chapter="5",
    statement=r"The book merges heads by concatenation or by a sum. With the usual output matrix, cut into a block "
    r"for each head, $$W_O \, \mathrm{stack}(\mathrm{head}_1, \dots, \mathrm{head}_H) = \sum_h W_O^{(h)} "
    r"\mathrm{head}_h.$$",
    checks=heads_checks,
)


def block_by_formula(p: dict, x: np.ndarray, skip: float) -> np.ndarray:
    def affine(name: str, x: np.ndarray) -> np.ndarray:
        return x @ p[f"{name}_weights"].T + p[f"{name}_bias"]

    def norm(name: str, x: np.ndarray) -> np.ndarray:
        return (
            p[f"{name}_gain"] * (x - x.mean(axis=1)[:, None]) / np.sqrt(x.var(axis=1)[:, None] + 1e-5)
            + p[f"{name}_offset"]
        )

    q, k, v = np.split(affine("attention_0_in", x), 3, axis=1)
    z = norm("attention_0", skip * x + affine("attention_0_out", special.softmax(q @ k.T / 2, axis=1) @ v))
    return norm("feedforward_0", skip * z + affine("feedforward_0_out", np.maximum(affine("feedforward_0_in", z), 0)))


def block_checks(lab: Lab) -> Findings:
    x = normal(lab, 5, 4)
    block, params = with_random_weights(Transformer(4, 1, 1, 5, positions="none", norm="after"), x, lab.root_seed)
    labels = "our block", "the formulas"
    yield corrected("five tokens of width 4", equal(block(x), block_by_formula(params, x, 1), labels, scale=100))
    yield control(
        "the formulas without their skip connections",
        equal(block(x), block_by_formula(params, x, 0), labels, scale=100),
    )


BLOCK = Entry(
    "transformer-block",
    "Section 5.4.3",
    "A Transformer block is attention, then a network on each token",
    chapter="5",
    statement=r"The book describes the block in words. With LN standardising each token, then applying a gain and an "
    r"offset,"
    r"$$Z = \mathrm{LN}(X + \mathrm{MH}(X)), \qquad Y = \mathrm{LN}(Z + W_2 \mathrm{ReLU}(W_1 Z + b_1) + b_2).$$",
    checks=block_checks,
)


def mask_checks(lab: Lab) -> Findings:
    x = normal(lab, 6, 4)

    def ignores_the_future(causal: bool) -> Result:
        f, _ = with_random_weights(Transformer(4, 2, 2, 6, causal), x, lab.root_seed)
        changed = np.concatenate([f(np.vstack([x[:n], -x[n:]]))[:n] - f(x)[:n] for n in range(1, 6)])
        result = equal(changed, 0, ("the change in an earlier output", "none"), scale=10)
        return (
            all_of(result, equal(f(x[:3]), f(x)[:3], ("a prefix alone", "its part of the whole"), scale=10))
            if causal
            else result
        )

    yield corrected("two layers on six tokens", ignores_the_future(True))
    yield control("with no mask", ignores_the_future(False))


MASK = Entry(
    "causal-mask",
    "Section 5.4.1, the mask",
    "A mask keeps the future from the past",
    chapter="5",
    statement=r"If the score of $(i, j)$ is $-\infty$ for $j > i$, output $i$ does not depend on any later input.",
    erratum="The book has no mask. That is valid if only the last position predicts; a decoder trained at every "
    "position would see its targets.",
    checks=mask_checks,
)


def reordered(lab: Lab, positions: str, order: list[int], shown: slice) -> Result:
    x = normal(lab, 6, 4)
    f, _ = with_random_weights(Transformer(4, 1, 2, 6, positions=positions), x, lab.root_seed)
    return equal(
        f(x[order])[shown], f(x)[order][shown], ("the output for reordered tokens", "the reordered output"), scale=10
    )


def equivariance_checks(lab: Lab) -> Findings:
    yield corrected("a block on six tokens", reordered(lab, "none", [3, 0, 5, 1, 2, 4], slice(None)))
    yield control("with positional encodings", reordered(lab, "sinusoidal", [3, 0, 5, 1, 2, 4], slice(None)))


EQUIVARIANCE = Entry(
    "attention-equivariance",
    "Section 5.4.4",
    "Attention alone cannot tell the order of the tokens",
    chapter="5",
    statement=r"With no mask and no positions, $\mathrm{Att}(X \Pi) = \mathrm{Att}(X) \Pi$ for every permutation "
    r"$\Pi$.",
    checks=equivariance_checks,
)


def range_checks(lab: Lab) -> Findings:
    yield corrected(
        "the farthest token swapped with the nearest", reordered(lab, "none", [4, 1, 2, 3, 0, 5], slice(5, None))
    )
    yield control("with positional encodings", reordered(lab, "sinusoidal", [4, 1, 2, 3, 0, 5], slice(5, None)))


RANGE = Entry(
    "attention-long-range",
    "Section 5.4.5.1",
    "A token's influence does not fade with its distance",
    chapter="5",
    statement="Without positions, the last output is the same wherever each other token stands. The recall experiment "
    "sets this beside recurrent networks.",
    checks=range_checks,
)


def are_distinct(vectors: np.ndarray) -> Result:
    return equal(len(np.unique(vectors.round(6) + 0, axis=0)), len(vectors), ("the different vectors", "the positions"))


def position_checks(lab: Lab) -> Findings:
    pe = precise(lambda p: positional_encoding(p, 32), brief=True)(np.arange(128))
    omega, k = 10_000.0 ** (-np.arange(0, 32, 2) / 32), 5
    lengths = equal(np.sum(pe**2, axis=1), 16, ("‖PE(p)‖²", "d/2"))
    products = equal(np.sum(pe[:-k] * pe[k:], axis=1), np.cos(k * omega).sum(), ("⟨PE(p), PE(p + 5)⟩", "Σ cos 5ωᵢ"))
    turns = pe[:, 1::2] + 1j * pe[:, ::2]
    rotation = equal(
        np.abs(turns[k:] - turns[:-k] * np.exp(1j * k * omega)),
        0,
        ("its distance from PE(p), rotated", "none"),
        scale=128,
    )
    yield corrected("128 positions, d = 32", all_of(lengths, products, rotation, are_distinct(pe)))
    angles = 2 * np.pi / 8 * np.arange(128)
    yield control("one frequency, 2π/8", are_distinct(np.column_stack([np.sin(angles), np.cos(angles)])))
    yield HeatMap("The positional encoding of equation 68", "feature", "position", pe[:64])


POSITIONS = Entry(
    "positional-encoding",
    "Section 5.4.4, equation 68",
    "Sinusoids mark each position, and make a shift a rotation",
    chapter="5",
    statement=r"Let $PE(p, 2i) = \sin p \omega_i$ and $PE(p, 2i + 1) = \cos p \omega_i$, with "
    r"$\omega_i = 10000^{-2i/d}$. Positions get different vectors, a shift by $k$ rotates each pair by $k \omega_i$, "
    r"and"
    r"$$\|PE(p)\|^2 = \frac{d}{2}, \qquad \langle PE(p), PE(p + k) \rangle = \sum_i \cos k \omega_i.$$",
    checks=position_checks,
)
