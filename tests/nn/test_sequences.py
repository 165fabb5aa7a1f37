import flax.linen as linen
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, nn
from foundations.models.next_token import Cached, NeuralModel, windows
from foundations.nn import attention, recurrent
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import NextToken, SequenceClassifier, Window, patches
from foundations.nn.transformer import Transformer
from foundations.theorems.language import recurrence

pytestmark = pytest.mark.usefixtures("x64")


def test_attention_on_three_tokens_with_and_without_the_mask():
    q, k, v = np.array([[[1.0, 0, 2], [0, 1, -1]], [[1, 2, 0], [-1, 0, 1]], [[1, 2, 3], [0, -1, 4]]])
    output, s = attention.attention(q.T, k.T, v.T)
    correct = [
        [1.856033835302118, 2.435946100171984, 1.6952293547265223],
        [-0.015858365041849936, 2.019905971120188, -0.5803575944629068],
    ]
    assert_allclose(output.T, correct, rtol=1e-10)
    assert_allclose((v @ s)[0], [1.5358017157802573, 3.114782468613833, 1.3494158156059097], rtol=1e-10)
    causal = [[1, 1.6697615493266569, 1.6952293547265223], [0, -0.6697615493266569, -0.5803575944629068]]
    assert_allclose(attention.attention(q.T, k.T, v.T, attention.causal_mask(3, 3))[0].T, causal, atol=1e-12)


def test_a_query_that_may_see_no_key_gets_0_and_not_the_future():
    allowed, values = attention.causal_mask(3, 3) & np.array([[False, True, True]]), np.array([[1.0], [2], [9]])
    assert attention.attention(0 * values, 0 * values, values, allowed)[0].ravel().tolist() == [0, 2, 5.5]
    assert np.isfinite(jax.grad(lambda q: attention.attention(q, values, values, allowed)[0].sum())(values)).all()


def test_the_positional_encoding_of_position_3():
    pe = attention.positional_encoding(np.array([3, 8]), 8)
    angles = [3, 0.3, 0.03, 0.003]
    assert_allclose(pe[0], np.column_stack([np.sin(angles), np.cos(angles)]).ravel(), rtol=1e-12)
    assert_allclose(pe[0] @ pe[1], 3.1599825077746067, rtol=1e-12)


def test_the_jacobian_of_a_matrix_that_is_far_from_normal():
    assert_allclose(recurrence.jacobians(recurrence.SKEWED)[5], [[0.531441, 26.9297], [0, 0.262144]], rtol=1e-12)


@pytest.mark.parametrize(("length", "last"), [(2, 2.5), (0, 0)])
def test_padding_leaves_a_recurrence_where_it_was(length, last):
    def cell(u, h, drive):
        return recurrent.rnn_cell(u, h, drive, lambda z: z)

    drives = np.array([[1.0], [2], [7], [7]])
    assert recurrent.unroll(cell, np.array([[0.5]]), np.zeros(1), drives, np.arange(4) < length)[0] == last


def test_the_lstm_cell_is_flaxs():
    random = np.random.default_rng(0)
    w, u, b, x, h, c = (random.normal(size=shape) for shape in ((12, 2), (12, 3), 12, 2, 3, 3))
    rows = {gate: slice(3 * i, 3 * i + 3) for i, gate in enumerate("ifog")}
    params = {f"i{g}": {"kernel": w[r].T} for g, r in rows.items()} | {
        f"h{g}": {"kernel": u[r].T, "bias": b[r]} for g, r in rows.items()
    }
    expected, _ = linen.LSTMCell(3).apply({"params": params}, (c, h), x)
    assert_allclose(recurrent.lstm_cell(u, (h, c), w @ x + b)[0], expected[::-1], rtol=1e-12)


def test_patches_are_squares_in_reading_order():
    assert patches(np.arange(16), 2).tolist() == [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]


def random_params(network, example):
    random, shapes = np.random.default_rng(0), jax.eval_shape(network.init, jax.random.key(0), example)["params"]
    return jax.tree.map(lambda leaf: random.normal(size=leaf.shape) / 2, shapes)


@pytest.mark.parametrize(
    ("body", "pooling"),
    [
        (None, "mean"),
        (Recurrent("rnn", 3, 2, True), "max"),
        (Recurrent("lstm", 3, 1, True), "last"),
        (Transformer(4, 2, 2, 8), "mean"),
    ],
)
def test_padding_on_either_side_never_changes_a_class(body, pooling):
    network = SequenceClassifier(9, 4, body, nn.FeedForward((), 3), pooling)
    params, tokens = {"params": random_params(network, np.zeros(3, int))}, np.array([5, 3, 8])
    padded = np.array([np.pad(tokens, sides, constant_values=-1) for sides in ((0, 4), (3, 1))] + [[-1] * 7])
    found = jax.jit(jax.vmap(network.apply, (None, 0)))(params, padded)
    assert_allclose(found[:2], [jax.jit(network.apply)(params, tokens)] * 2, rtol=1e-11)
    assert_allclose(found[2], params["params"]["head"]["bias_0"])


DECODERS = {
    "window": Window(3, 5, 2),
    "rnn": Recurrent("rnn", 3, 2),
    "lstm": Recurrent("lstm", 3, 2),
    "transformer": Transformer(4, 2, 2, 6, causal=True),
    "its other forms": Transformer(4, 1, 2, 6, causal=True, positions="sinusoidal", merge="sum", norm="after"),
}


@pytest.mark.parametrize("name", DECODERS)
def test_cached_uncached_and_whole_text_predictions_agree_so_the_future_cannot_leak(name):
    network = NextToken(9, 4, DECODERS[name])
    model = NeuralModel(network, 6, random_params(network, np.zeros(1, int)))
    tokens, cached = [1, *np.random.default_rng(0).integers(3, 9, 15).tolist()], Cached(model)
    stepwise = np.array([cached.following(tokens[:n]) for n in range(1, 16)])  # it is never shown a later token
    assert_allclose(stepwise, [model.following(tokens[:n]) for n in range(1, 16)], atol=1e-11)
    assert_allclose(
        model.log_probabilities(np.array(tokens))[:6],
        nn.log_softmax(stepwise)[np.arange(6), np.array(tokens[1:7])],
        atol=1e-11,
    )
    with pytest.raises(InputError, match="id 9 is outside"):
        cached.following([*tokens, 9])


def test_windows_make_every_token_but_the_first_a_target_once():
    assert windows(np.arange(8), 3).tolist() == [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, -1, -1]]
