import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from foundations.learning import Epochs
from foundations.learning.batches import stacked
from foundations.learning.decoding import beam_search
from foundations.nn.attention import Source
from foundations.nn.encoder_decoder import EncoderDecoder, RecurrentDecoder
from foundations.nn.recurrent import Recurrent
from foundations.nn.transformer import Transformer
from foundations.text.vocabulary import END, START


def test_batches_by_length_hold_each_example_once_uncut_in_few_shapes():
    lengths = np.random.default_rng(0).geometric(0.1, 203)
    batches = Epochs(stacked([np.ones(n) for n in lengths]), 8, lengths)
    rows = np.array([batches.rows(step, seeds=2) for step in range(batches.steps)])
    widths = [batches.width(own) for own in rows]
    assert len(set(widths)) <= 4 and widths != sorted(widths) and 8 * sum(widths) < 2 * lengths.sum()
    for seed in (0, 1):
        assert sorted(rows[:, seed][rows[:, seed] >= 0]) == list(range(203))
    assert all(lengths[own[own >= 0]].max() <= batches.cut_to(w).shape[1] for own, w in zip(rows, widths, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_one_beam_is_greedy_and_many_find_what_listing_every_sentence_finds(seed):
    logits = 2 * np.random.default_rng(seed).normal(size=(4, 5, 5))  # by place, last token and next token
    log_p = special.log_softmax(logits, axis=-1)
    endings = [(*words, END)[:4] for n in range(5) for words in itertools.product((3, 4), repeat=n)]
    best = max(
        endings, key=lambda s: np.mean([log_p[i, a, b] for i, (a, b) in enumerate(itertools.pairwise((START, *s)))])
    )
    greedy = [START]
    for place in range(4):
        greedy.append(END if greedy[-1] == END else END + logits[place, greedy[-1], END:].argmax())

    def search(beams):
        return beam_search(lambda token, place: (jnp.asarray(logits)[place, token], place + 1), jnp.int32(0), beams, 4)

    assert search(1).tolist() == greedy[1:] and search(40).tolist() == [*best, END, END, END][:4]


def test_a_finished_sentence_is_remembered_after_longer_ones_push_it_out_of_the_beams():
    # END alone scores log 0.4. Two beams on token 3 overtake it at the second place, and then fall far below.
    p = np.full((3, 25), 1e-9)
    p[0, [END, 3]] = 0.4, 0.6
    p[1, [3, 4]] = 0.5
    p[2, 3:] = 1 / 22
    logits = jnp.log(p)
    found = beam_search(lambda token, place: (logits[place], place + 1), jnp.int32(0), 2, 3)
    assert np.log(0.4) < np.log(0.6 * 0.5) / 2 and np.log(0.4) > np.log(0.6 * 0.5 / 22) / 3
    assert found.tolist() == [END] * 3


@pytest.mark.parametrize("score", ["plain", "dot", "bilinear"])
def test_the_recurrent_decoder_follows_equations_57_to_62(score, x64):
    y, states = np.random.default_rng(0).normal(size=(2, 4, 3))
    given = y, np.ones(4, bool), None, Source(states, np.arange(4) < 3, states[2])
    decoder = RecurrentDecoder("rnn", 3, score)
    w = decoder.init(jax.random.key(0), *given)["params"]
    h, expected = states[2], []
    for token in y:
        c = (
            states[2]
            if score == "plain"
            else special.softmax(h @ w.get("score", np.eye(3)) @ states[:3].T) @ states[:3]
        )
        h = np.tanh(w["input_weights"] @ token + w["recurrent"] @ h + w["context"] @ c)
        expected.append(w["output_weights"] @ h)
    assert_allclose(decoder.apply({"params": w}, *given)[0], expected, atol=1e-12)


@pytest.mark.parametrize(
    "parts",
    [
        (Recurrent("lstm", 2, bidirectional=True), RecurrentDecoder("lstm", 4, "dot")),
        (Transformer(4, 1, 2, 6), Transformer(4, 1, 2, 6, causal=True)),
    ],
    ids=["recurrent", "transformer"],
)
def test_a_token_at_a_time_on_a_padded_source_gives_the_logits_of_training(parts, x64):
    network, source, target = EncoderDecoder(7, 6, 4, *parts), np.array([3, 6, 2]), np.array([1, 5, 3])

    @jax.jit
    def both(key):
        params = network.init(key, source, target)
        encoded = network.apply(params, np.array([*source, -1, -1]), method="encode")

        def step(memory, token):
            return network.apply(params, encoded, token[None], memory, method="decode")[::-1]

        return network.apply(params, source, target), jax.lax.scan(step, network.first_memory(encoded), target)[1][:, 0]

    assert_allclose(*both(jax.random.key(0)), atol=1e-12)
