import dataclasses

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from foundations.explain import heads
from foundations.models.next_token import NeuralModel
from foundations.models.prompting import label_log_probabilities
from foundations.nn.sequences import NextToken
from foundations.nn.transformer import Transformer

TOKENS = np.array([3, 4, 5, 3, 4], np.int32)


def transformer(layers, tied):
    return NextToken(7, 4, Transformer(4, layers, 2, 64, causal=True), tied)


@pytest.fixture(params=[True, False], ids=["tied", "untied"])
def model(x64, request):
    model, random = NeuralModel(transformer(2, request.param), 64), np.random.default_rng(0)
    shapes = jax.eval_shape(model.objective().init, jax.random.key(0))
    return dataclasses.replace(model, params=jax.tree.map(lambda leaf: random.normal(size=leaf.shape), shapes))


def test_a_layers_prediction_is_that_of_the_model_cut_after_it(model):
    cut = dataclasses.replace(model, network=transformer(1, model.network.tied))
    expected = [special.log_softmax(own.following(TOKENS)) for own in (cut, model)]
    assert_allclose(heads.inside(model, TOKENS).log_p, expected, atol=1e-10)


def test_ablating_a_head_is_zeroing_its_output_weights(model):
    effects, whole = heads.ablation_effects(model, TOKENS, 5, lambda _: None), model.following(TOKENS)
    model.params["body"]["attention_1_out_weights"][:, :2] = 0
    assert_allclose(effects[1, 0], special.log_softmax(model.following(TOKENS))[5] - special.log_softmax(whole)[5])


def test_ideal_heads_score_one_for_their_own_kind_and_nothing_for_the_other():
    ideal = np.eye(5)[[[0, 0, 0, 1, 2], [0, 0, 1, 2, 3]]]
    assert heads.induction_scores(ideal, TOKENS).tolist() == [1, 0]
    assert heads.previous_token_scores(ideal).tolist() == [0.25, 1]


def test_labels_scored_from_a_cache_have_the_likelihood_of_the_whole_text(model):
    texts, labels = [np.array([6]), np.array([5, 4, 4])], [np.array([3]), np.array([4, 6, 5])]
    expected = [[model.log_probabilities(np.r_[TOKENS, t, own])[-len(own) :].sum() for own in labels] for t in texts]
    assert_allclose(label_log_probabilities(model, TOKENS, texts, labels), expected, atol=1e-10)
