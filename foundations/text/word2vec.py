"""word2vec with negative sampling (Mikolov and others, 2013), arranged as small matrix products.

Each word has an input vector u, its embedding, and an output vector v. A true pair costs −log σ(⟨u, v⟩), and a pair
with a noise word −log σ(−⟨u, v⟩). Skip-gram takes u of one word and v of each neighbour; CBOW takes the neighbours'
mean u and the word's v. A block of consecutive words shares its noise words, so its scores are two matrix products.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foundations.errors import InputError, require_count, unknown
from foundations.text.vocabulary import MARKERS, START, Vocabulary, marked

BLOCK = 32  # words that share their noise
NOISE = 32  # noise words of a block
BATCH = 16 * BLOCK  # words at each step
CHUNK = 256 * BATCH  # words at each call of the compiled loop, at most
CROWD = 2.0  # a word expected more often than this in a batch takes smaller steps, since its updates add up
BURST = 4.0  # so does a word that a batch really holds more often than this, as in a chorus
LONGEST = 1000.0  # a vector longer than this has diverged; sound ones are shorter than about 20


@dataclass(frozen=True)
class Word2Vec:
    """The settings of word2vec with negative sampling.

    Attributes:
        method: "skipgram", in which a word predicts each neighbour, or "cbow", in which their mean predicts the word.
        dimensions: the length of each word's vector.
        window: the greatest distance to a neighbour. Each word draws its own reach, from 1 to this.
        negatives: the weight of the noise, as if each true pair had this many false ones.
        subsample: the threshold t for thinning common words. A word with a share f of the corpus is kept with
            probability √(t/f) + t/f, or 1 if that is less. 0 keeps all.
        epochs: the passes over the corpus.
        learning_rate: the first step size, which falls linearly to 0.
    """

    method: str = "skipgram"
    dimensions: int = 100
    window: int = 5
    negatives: int = 5
    subsample: float = 1e-3
    epochs: int = 5
    learning_rate: float = 0.033

    def __post_init__(self) -> None:
        if self.method not in ("skipgram", "cbow"):
            raise unknown("method", self.method, ("skipgram", "cbow"))
        for name in ("dimensions", "window", "negatives", "epochs"):
            require_count(name, getattr(self, name))


class State(NamedTuple):
    step: int  # chunks done
    inputs: Any
    outputs: Any


class Stretch(NamedTuple):
    """Consecutive words, with a window's width of margin on each side."""

    words: Any
    sentences: Any  # a number for each sentence, and −1 for padding
    reach: Any


def pair_weights(model: Word2Vec, stretch: Stretch) -> jax.Array:
    """Marks neighbours with 1, as [block, word of the block, place in the block's surroundings]."""
    sentences = _centres(model, stretch.sentences)[..., None]
    reach = _centres(model, stretch.reach)[..., None]
    places = np.arange(BLOCK + 2 * model.window) - model.window
    distance = np.abs(places - np.arange(BLOCK)[:, None])[None]
    same = sentences == _surroundings(model, stretch.sentences)[:, None]
    return (same & (sentences >= 0) & (distance > 0) & (distance <= reach)).astype(jnp.float32)


def _centres(model: Word2Vec, values: jax.Array) -> jax.Array:
    return values[model.window : -model.window].reshape(-1, BLOCK, *values.shape[1:])


def _surroundings(model: Word2Vec, values: jax.Array) -> jax.Array:
    starts = np.arange(0, len(values) - 2 * model.window, BLOCK)
    return values[starts[:, None] + np.arange(BLOCK + 2 * model.window)]


@jax.custom_jvp
def _cost(score: jax.Array) -> jax.Array:
    return -jax.nn.log_sigmoid(score)


_cost.defjvps(lambda tangent, value, score: -jax.nn.sigmoid(-score) * tangent)


def loss(model: Word2Vec, weights: jax.Array, words: jax.Array, around: jax.Array, noise: jax.Array) -> jax.Array:
    """The loss of one block. For skip-gram `words` are input vectors and `around` output ones; CBOW swaps them."""
    neighbours = weights.sum(axis=1, keepdims=True)
    if model.method == "skipgram":
        u = words
        pairs = neighbours
        true = jnp.sum(weights * _cost(u @ around.T))
    else:
        total = weights @ around
        pairs = jnp.minimum(neighbours, 1)
        mean = total / jnp.maximum(neighbours, 1)
        u = total + jax.lax.stop_gradient(mean - total)  # each neighbour gets the mean's whole gradient
        true = jnp.sum(pairs[:, 0] * _cost(jnp.sum(u * words, axis=1)))
    return true + model.negatives / len(noise) * jnp.sum(pairs * _cost(-u @ noise.T))


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _descend(
    model: Word2Vec, tables: tuple, chunk: Stretch, noise: jax.Array, rates: jax.Array, damping: jax.Array, steps: int
) -> tuple:
    def step(i: jax.Array, carried: tuple) -> tuple:
        tables, repeats = carried
        stretch = jax.tree.map(lambda a: jax.lax.dynamic_slice_in_dim(a, i * BATCH, BATCH + 2 * model.window), chunk)
        words = _centres(model, stretch.words)
        around = _surroundings(model, stretch.words)
        if model.method == "skipgram":
            rows = (words, jnp.hstack([around, noise[i]]))  # of the input table, and of the output table
        else:
            rows = (around, jnp.hstack([words, noise[i]]))

        def block(weights: jax.Array, u: jax.Array, v: jax.Array) -> jax.Array:
            true_outputs = v[:-NOISE]
            noise_outputs = v[-NOISE:]
            if model.method == "skipgram":
                return loss(model, weights, u, true_outputs, noise_outputs)
            return loss(model, weights, true_outputs, u, noise_outputs)

        vectors = [table.at[index].get(mode="promise_in_bounds") for table, index in zip(tables, rows, strict=True)]
        gradients = jax.vmap(jax.grad(block, (1, 2)))(pair_weights(model, stretch), *vectors)
        repeats = repeats.at[stretch.words].add(jnp.where(stretch.sentences >= 0, 1, 0))
        moved = []
        for table, index, gradient in zip(tables, rows, gradients, strict=True):
            share = jnp.minimum(damping[index], BURST / repeats[index])
            moved.append(table.at[index].add(-rates[i] * share[..., None] * gradient, mode="promise_in_bounds"))
        return tuple(moved), repeats.at[stretch.words].set(0)

    tables, _ = jax.lax.fori_loop(0, steps, step, (tables, jnp.zeros_like(damping)))
    return tables


def numbered(sentences: Iterable[Sequence[str]], min_count: int) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The words that appear often enough, commonest first; their ids through the corpus; and the sentence of each."""
    stream = marked(sentences)
    vocabulary = Vocabulary.of(stream, min_count)
    ids = vocabulary.encode(stream)
    kept = ids >= len(MARKERS)
    word_ids = ids[kept] - len(MARKERS)
    sentence_numbers = np.cumsum(ids == START, dtype=np.int32)[kept] - 1
    return vocabulary.tokens[len(MARKERS) :], word_ids, sentence_numbers


def kept_share(counts: np.ndarray, subsample: float) -> np.ndarray:
    ratio = subsample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1) if subsample else np.ones(len(counts))


def chunks(model: Word2Vec, words: int) -> int:
    return model.epochs * -(-words // CHUNK)


def train(
    model: Word2Vec,
    words: np.ndarray,
    sentences: np.ndarray,
    seed: int = 0,
    resume: Callable[[State], State] | None = None,
    observe: Callable[[State], None] | None = None,
) -> np.ndarray:
    """Trains word2vec, and returns the input vectors [words, dimensions].

    `words` and `sentences` are as `numbered` gives them. `resume` may replace the first state, and `observe` receives
    the state after each chunk.
    """
    counts = np.bincount(words)
    total = chunks(model, len(words))
    keep = kept_share(counts, model.subsample)
    damping = np.minimum(1, CROWD / BATCH * (counts @ keep) / (counts * keep)).astype(np.float32)
    noise_shares = counts**0.75 / np.sum(counts**0.75)
    copies = np.ceil(noise_shares * 4e6).astype(int)
    noise_words = np.repeat(np.arange(len(counts), dtype=np.int32), copies)
    shape = (len(counts), model.dimensions)
    start = np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32) / model.dimensions
    state = State(0, start, np.zeros(shape, np.float32))
    state = resume(state) if resume else state

    @functools.lru_cache(maxsize=1)
    def thinned(epoch: int) -> list[np.ndarray]:
        """Positions in the corpus: whole sentences in a new order, cut into chunks."""
        random = np.random.default_rng([seed, 0, epoch])
        places = np.flatnonzero(random.random(len(words)) < keep[words])
        sentence_ranks = random.permutation(sentences[-1] + 1)
        places = places[np.argsort(sentence_ranks[sentences[places]], kind="stable")]
        return np.array_split(places, total // model.epochs)

    tables = jnp.array(state.inputs), jnp.array(state.outputs)
    for number in range(state.step, total):
        epoch, part = divmod(number, total // model.epochs)
        places = thinned(epoch)[part]
        random = np.random.default_rng([seed, 1, number])
        margins = (model.window, CHUNK + model.window - len(places))
        steps = -(-len(places) // BATCH)
        reach = random.integers(1, model.window + 1, CHUNK + 2 * model.window)
        chunk = Stretch(np.pad(words[places], margins), np.pad(sentences[places], margins, constant_values=-1), reach)
        noise = random.choice(noise_words, (CHUNK // BATCH, BATCH // BLOCK, NOISE))
        done = (number + np.arange(CHUNK // BATCH) / max(steps, 1)) / total
        rates = model.learning_rate * (1 - done)
        tables = _descend(model, tables, chunk, noise, rates.astype(np.float32), damping, steps)
        if observe:
            observe(State(number + 1, *map(np.array, tables)))
    vectors = np.asarray(tables[0])
    longest = np.linalg.norm(vectors.astype(float), axis=1).max()
    if not longest <= LONGEST:
        raise InputError(f"training diverged, and a vector has length {longest:.3g}; lower the learning rate")
    return vectors
