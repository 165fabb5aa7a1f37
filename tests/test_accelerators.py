"""Programs lower for a GPU and a TPU without either. That shows that they translate, and not that they run."""

import jax
import numpy as np
import optax
import pytest

from foundations import Claim, check, devices, learning, measures, nn, optim, problems, simulate
from foundations.ensemble import engine, sampling
from foundations.ensemble.method import freeze_method
from foundations.learning import legs, loop
from foundations.learning.layout import Layout
from foundations.learning.objective import Population
from foundations.models import translator
from foundations.models.next_token import NeuralModel
from foundations.models.predictor import Predictor
from foundations.models.tagger import Tagger
from foundations.models.targets import Classes, Field
from foundations.nn.encoder_decoder import EncoderDecoder, RecurrentDecoder
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import NextToken, SequenceClassifier, TokenClassifier, Window
from foundations.nn.transformer import Transformer
from foundations.text import word2vec
from foundations.text.vocabulary import Vocabulary
from foundations.theorems import CATALOGUE, Check, Lab

IDS, LABELS = np.full((8, 5), 3, np.int32), np.arange(8) % 2
LSTM, DECODER = Recurrent("lstm", 2, bidirectional=True), Transformer(4, 1, 2, 8, causal=True, dropout=0.1)
ATTENDING = EncoderDecoder(6, 6, 4, LSTM, RecurrentDecoder("lstm", 4, "bilinear"))
TRANSFORMING = EncoderDecoder(6, 6, 4, Transformer(4, 1, 2, 8), DECODER)


def lowers(function, *arguments):
    exported = jax.export.export(function, platforms=["cuda", "tpu"])(*arguments)
    return exported.platforms == ("cuda", "tpu") and "f64" not in exported.mlir_module()


def classifier(network, inputs):
    return Predictor(None, network, Classes(Field("y", 0, levels=(0, 1)))).objective((inputs, LABELS), 0.1), (
        inputs,
        LABELS,
    )


def language_model(body):
    return NeuralModel(NextToken(6, 4, body), 4).objective(), IDS


TAGGER = Tagger(None, Vocabulary.of("abc"), ("A", "B"), "upos", 5, TokenClassifier(6, 4, LSTM, 2, 0.1))
STEPS = {
    "logistic": (*classifier(nn.Logistic(1), IDS / 2), "lbfgs"),
    "feedforward": (*classifier(nn.FeedForward((4,), dropout=0.1), IDS / 2), "adam"),
    "texts": (*classifier(SequenceClassifier(6, 4, LSTM, nn.FeedForward(())), IDS), "adam"),
    "window": (*language_model(Window(2, 4)), "adam"),
    "rnn": (*language_model(Recurrent("rnn", 4)), "adam"),
    "transformer": (*language_model(DECODER), "muon"),
    "tagger": (TAGGER.objective(), (np.full((8, 5, 10), 3), IDS - 2), "adam"),
    "attention": (translator.Translator(None, None, 5, ATTENDING).objective(), (IDS, IDS), "adam"),
    "translator": (translator.Translator(None, None, 5, TRANSFORMING).objective(), (IDS, IDS), "adam"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STEPS)
def test_each_training_step_lowers(name):
    objective, examples, method = STEPS[name]
    optimizer = learning.recipe(method, 0.1, steps=10, clip=1.0)
    params, keys, _ = jax.eval_shape(lambda: loop._starts(objective, 2, jax.random.key(0)))
    memory = jax.eval_shape(jax.vmap(optimizer.init), params)
    scores = ("loss", "weight")
    plan = legs.Plan(objective, optimizer, Layout.for_batch(1), scores, turns=3)
    given = legs.Given(examples, np.zeros((3, 2, 4), np.int32), keys, Population(examples, 1.0), np.ones(2, np.uint32))
    assert lowers(legs.program(plan), legs.Point(params, memory), given)


def test_beam_search_and_word2vec_lower():
    params = jax.eval_shape(TRANSFORMING.init, jax.random.key(0), IDS[0], IDS[0])["params"]
    assert lowers(jax.jit(translator._Search(TRANSFORMING, 2, 5).__call__), params, IDS[0])
    stretch, table = word2vec.Stretch(*np.ones((3, word2vec.BATCH + 10), np.int32)), np.ones((9, 4))
    noise = np.ones((1, word2vec.BATCH // word2vec.BLOCK, word2vec.NOISE), np.int32)
    assert lowers(word2vec._descend, word2vec.Word2Vec(), (table, table), stretch, noise, np.ones(1), np.ones(9), 1)


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setenv("FOUNDATIONS_PRECISION", "float32")


@pytest.mark.parametrize("scheme", sampling.SCHEMES)
def test_the_engine_lowers_with_no_float64(examples, float32, scheme):
    problem, sampler = problems.logistic(*examples), sampling.Sampler(scheme, 60, 2)
    with devices.precision():
        method = freeze_method(optim.adam(0.1), {"gap": measures.average_gap}, None, problem, sampler, {})
        shared = engine.Shared(problem, method, np.array([10]), np.uint32(0), None)
        program = engine.program(engine.Plan(sampler, unroll=2), devices.mesh(2))
        assert lowers(program, shared, engine.Lane(np.arange(4), {}), None)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (0.9, "refuted")])
def test_in_float32_an_exactly_tight_rate_holds_and_a_faster_one_is_refuted(float32, factor, verdict):
    problem = problems.quadratic([1.0], [3.0])
    assert simulate(problem, optax.sgd(0.1), steps=1).final.dtype == np.float32

    def bound(c, t):
        return c.radius**2 * (factor * 0.81) ** t

    claim = Claim("rate", lambda c, steps: optax.sgd(0.1), measures.squared_distance, bound, batch_size=None)
    assert check(claim, problem, steps=2000).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("name", ["armijo-stationarity", "line-search-stationarity", "gd-tight-convex"])
def test_entries_that_run_close_to_rounding_keep_their_verdicts_in_float32(float32, name):
    with devices.precision():
        checks = [found for found in CATALOGUE[name].checks(Lab()) if isinstance(found, Check)]
    assert checks and all(found.result.verdict == found.expected for found in checks)
