import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import sacrebleu

from foundations import InputError, data, models, nn, report, text
from foundations.data.text.bitexts import Trial
from foundations.models import translation_scores


class Placed(nn.Transformer):
    """Its attention depends on each query's place, which a cache would always give as 0."""

    def attend(self, queries, keys, values, allowed):
        outputs, weights = super().attend(queries, keys, values, allowed)
        places = jnp.arange(len(queries))[:, None, None] * jnp.arange(1, outputs.shape[2] + 1)[None, None]
        return outputs + 9 * jnp.sin(places), weights


def test_a_changed_decoder_translates_as_it_was_trained_to():
    bitext = data.read_bitext("generated")
    decoder = Placed(8, 1, 1, 7, causal=True)
    model = models.Translator.create(bitext, nn.Recurrent("rnn", 8), decoder, length=6, tokenizer="word")
    params = jax.jit(model.objective().init)(jax.random.key(0))
    model = models.Translator(model.source, model.target, model.length, model.network, params)
    source, _ = model.example("the cat", "")
    written = np.array([text.START, *[nn.PADDING] * 6])
    for place in range(6):
        logits = np.array(jax.jit(model.network.apply)({"params": params}, source, written)[place])
        logits[[text.UNKNOWN, text.START]] = -np.inf
        written[place + 1] = logits.argmax()
    expected = model.target.decode(written[1:])
    assert len(set(expected.split())) > 2 and model.predict(["the cat"], beams=1) == {"prediction": [expected]}


@pytest.mark.parametrize(
    ("reference", "translation", "name"),
    [
        ("他昨天用GPU训练了模型。", "他今天用GPU训练了模型。", "zh"),
        ("彼は昨日GPUで学習した。", "彼は今日GPUで学習した。", "char"),
        ("He trained it in 北京 on a GPU yesterday.", "He trained it in 北京 on a GPU today.", "13a"),
    ],
)
def test_bleu_takes_the_tokenizer_for_the_script_of_the_references(reference, translation, name):
    trials = [Trial("source", [reference])]
    found, signature = translation_scores.scores([translation], trials)
    assert 0 < found["bleu"] == sacrebleu.corpus_bleu([translation], [[reference]], tokenize=name).score
    assert f"tok:{name}" in signature
    assert any(f"`{name}`" in note for note in translation_scores.notes(trials)) == (name != "13a")


def test_a_tagger_refuses_to_train_on_a_tag_that_it_cannot_give():
    treebank = data.read_tagged("generated")
    model = models.Tagger.create(treebank, nn.Recurrent("rnn", 4))
    renamed = [sentence.tagged("upos", ["NEW"] * len(sentence.words)) for sentence in treebank.train[:2]]
    with pytest.raises(InputError, match="cannot give: NEW"):
        model.fit(treebank._replace(train=renamed), optax.sgd(0.1))


def test_the_metrics_of_two_models_are_both_kept():
    assert report.show("", {"bleu": 1}, {"bleu": 2}).metrics == {"bleu": 1, "bleu_2": 2}
