"""Section 5.3: what reaches the decoder."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foundations.claims import Result, equal
from foundations.devices import precise
from foundations.nn.attention import Source
from foundations.nn.encoder_decoder import RecurrentDecoder
from foundations.nn.recurrent import Recurrent
from foundations.theorems.entry import Entry, Findings, control, corrected
from foundations.theorems.lab import Lab

WIDTH, TOKENS = 3, 4


def bottleneck_checks(lab: Lab) -> Findings:
    random = np.random.default_rng(lab.root_seed)
    x, y = random.normal(size=(2, TOKENS, WIDTH))
    encoder, valid = Recurrent("rnn", WIDTH), np.ones(TOKENS, bool)

    def weights(module: Any, *given: Any) -> Any:
        shapes = jax.eval_shape(module.init, jax.random.key(0), *given)["params"]
        return {"params": jax.tree.map(lambda leaf: random.normal(size=leaf.shape) / 2, shapes)}

    reading = weights(encoder, x, valid)

    def encoded(x: jax.Array) -> Source:
        states: Any = encoder.apply(reading, x, valid)[0]
        return Source(states, jnp.asarray(valid), states[-1])

    def only_through_c(score: str) -> Result:
        decoder = RecurrentDecoder("rnn", WIDTH, score)
        writing = weights(decoder, y, valid, None, jax.eval_shape(encoded, x))

        def decoded(source: Source) -> Any:
            return decoder.apply(writing, y, valid, None, source)[0]

        def sides(x: jax.Array) -> tuple:
            whole = jax.jacfwd(lambda x: decoded(encoded(x)))(x)
            return whole, jax.jacfwd(lambda moved: decoded(encoded(x)._replace(context=encoded(moved).context)))(x)

        whole, through_c = precise(sides, brief=True)(x)
        return equal(whole, through_c, ("∂output/∂source", "∂output/∂c · ∂c/∂source"), scale=1)

    yield corrected("four tokens on each side, and three units", only_through_c("plain"))
    yield control("with dot-product attention", only_through_c("dot"))


BOTTLENECK = Entry(
    "encoder-decoder",
    "Section 5.3, equation 57",
    "A plain decoder knows its source only through one vector",
    chapter="5",
    statement=r"With $c = h_n^e = h_0^d$ and $h_i^d = \mathrm{RNN}(y_{i-1}, h_{i-1}^d, c)$, the output depends on the "
    "source through $c$ alone, however long the source is.",
    erratum=r"With $\hat{y}_i = \mathrm{softmax}(h_i^d)$ the state needs an entry for each word, so we put an output "
    "matrix before the softmax.",
    checks=bottleneck_checks,
)
