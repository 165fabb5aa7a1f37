import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from foundations import InputError, data, models, nn


class Shifted(linen.Module):
    """Adds to each token's vector that of the token `by` places before it."""

    by: int

    @linen.compact
    def __call__(self, x, valid, memory=None):
        padded = jnp.pad(x, ((1, 1), (0, 0)))
        return linen.tanh(linen.Dense(16)(jnp.hstack([x, padded[1 - self.by : 1 - self.by + len(x)]]))), None


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "text.txt").write_text("abac" * 100)
    return data.read_corpus(str(tmp_path / "text.txt"), tokenizer="character")


def test_a_body_of_ones_own_learns_generates_and_trains_further_after_loading(corpus, tmp_path):
    model = models.LanguageModel.create(corpus, Shifted(1), context=7, dimensions=8)
    model.fit(corpus, optax.adam(0.05), steps=60).save(tmp_path)
    loaded = models.LanguageModel.load(tmp_path, classes=[Shifted])
    assert loaded.generate("aba", length=3, temperature=0) == "cab"
    assert loaded.predict(["aba", "aca"])["prediction"] == ["c", "b"]
    still = loaded.fit(corpus, optax.sgd(0.0), steps=1)
    assert_allclose(still.log_probabilities("abacab"), loaded.log_probabilities("abacab"))


@pytest.mark.parametrize("body", [Shifted(-1), nn.Transformer(4, 1, 1, 8), nn.Recurrent("rnn", 4, bidirectional=True)])
def test_a_body_that_sees_the_answer_is_refused(corpus, body):
    with pytest.raises(InputError, match="must not see the tokens after it"):
        models.LanguageModel.create(corpus, body, context=8)


def test_ngrams_predict_the_relative_frequency_and_refuse_another_vocabulary(corpus):
    model = models.LanguageModel.estimate(corpus, order=2, smoothing="none")
    found = model.predict(["ab", "ba"])
    assert found["prediction"][0] == "a"
    assert_allclose(found["probability"], [1, 0.5], rtol=1e-6)
    with pytest.raises(InputError, match="another vocabulary"):
        model.score(data.read_corpus("addresses"))


def test_a_token_past_a_transformers_context_gives_nan_and_padding_there_does_not():
    body = nn.Transformer(4, 1, 1, context=2)
    x = np.ones((3, 4), np.float32)
    outputs = jax.jit(lambda valid: body.init_with_output(jax.random.key(0), x, valid)[0][0])
    assert np.isnan(outputs(np.array([True, True, True]))).any()
    assert np.isfinite(outputs(np.array([True, True, False]))).all()
