import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from foundations import InputError, load_model, models, nn
from foundations.models.gpt2 import read_gpt2
from foundations.run import sources
from tests.promises.make_sample import write_gpt2

WORK = "--workdir=work"
TINY = "--config.width=8", "--config.dimensions=8", "--config.layers=1"


def result(folder):
    return json.loads(Path(folder, "results.json").read_text())


@pytest.mark.slow
def test_every_rung_learns_a_cycle_resumes_and_continues_a_long_prompt_with_or_without_its_cache(command):
    Path("t.txt").write_text("añob" * 300)
    run = (
        "language_model:ladder",
        "--config.data=t.txt",
        "--config.context=9",
        "--config.steps=60",
        "--config.learning_rate=0.05",
    )
    status, _, first = command(*run, *TINY, "--config.optimizer=adam", WORK)
    losses = {name: loss for name, loss in first["metrics"].items() if name.startswith("test_loss")}
    assert status == 0 and len(losses) == 5 and max(losses.values()) < np.log(4) / 2
    assert_allclose(-load_model("work/lstm").log_probabilities("añob" * 30).mean(), losses["test_loss_lstm"], rtol=1e-6)
    _, output, again = command(*run, *TINY, "--config.optimizer=adam", WORK)
    assert again["metrics"] == first["metrics"] and output.err.count("Resumed from the checkpoint") == 4
    for cache in ("on", "off"):
        options = (
            "--config.prompt=?añobañobañoba",
            "--config.temperature=0",
            "--config.length=11",
            f"--config.cache={cache}",
        )
        output = command("generate", "--config.model=work/transformer", *options, f"--workdir={cache}")[1]
        assert result(cache)["continuation"] == "ñobañobañob"
        assert "does not know '?'" in output.err and "only its end is read" in output.err


@pytest.mark.slow
def test_a_sequence_classifier_learns_what_only_order_tells_and_reloads(command):
    Path("t.txt").write_text(
        "".join(f"yes the cat saw one dog {i % 4}\nno the dog saw one cat {i % 4}\n" for i in range(40))
    )
    options = (
        "--config.data=t.txt",
        "--config.learning_rate=0.05",
        "--config.dropout=0",
        "--config.epochs=40",
        "--config.patience=0",
    )
    assert command("classify:lstm", *options, *TINY, WORK)[2]["metrics"]["test_accuracy"] == 1
    Path("new.txt").write_text("the dog saw one cat 3\nthe cat saw one dog 3" + " more" * 500)
    assert load_model("work").predict("new.txt")["prediction"] == ["no", "yes"]
    assert load_model("work").inputs.vectors.encode(["cat " * 200]).shape == (1, 128)  # training texts have 6 tokens
    assert "line 2: the text is cut" in command("predict", "--config.model=work", "--config.data=new.txt")[1].err


def test_embeddings_from_a_file_start_a_network_and_must_have_its_size(command):
    Path("v.txt").write_text("libro 3 4\nunseen 0 -1\n")
    options = (
        "--config.data=reviews",
        "--config.embeddings=v.txt",
        "--config.epochs=1",
        "--config.seeds=1",
        "--config.hidden=",
    )
    assert "set --config.dimensions=2" in command("classify", *options, WORK)[1].err
    command("classify", *options, "--config.dimensions=2", "--config.learning_rate=1e-9", WORK)
    model = load_model("work")
    rows = model.params["embedding"][model.inputs.vectors.vocabulary.encode(["libro", "unseen"])]
    assert_allclose(rows / np.linalg.norm(rows, axis=1, keepdims=True), [[0.6, 0.8], [0, -1]], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("language_model:lstm --config.data=addresses --config.context=200", "too few for a context of 200"),
        ("language_model:ladder --config.heads=3", "multiple of heads"),
        ("language_model:transformer --config.positions=learnt", "did you mean 'learned'"),
        ("classify:transformer --config.data=breast-cancer", "no square of 2 × 2 patches"),
        ("classify:lstm --config.vectors=tfidf", "cannot take vectors=tfidf"),
        ("language_model:feedforward --config.layers=100000", "the limit is 100"),
        ("language_model:transformer --config.context=4096 --config.heads=128", "GB on each device"),
        ("recall --config.distances=0,x", "whole numbers"),
    ],
)
def test_bad_input_is_refused_before_a_work_directory_is_made(command, arguments, message):
    status, output, _ = command(*arguments.split(), WORK)
    assert status == 2 and message in output.err.splitlines()[-1]
    assert not Path("work").exists()


@pytest.mark.slow
def test_attention_recalls_a_first_token_and_an_untrained_rnn_passes_less_gradient_the_farther_back(command):
    recall = sources.load(sources.experiments()["recall"])
    norms = recall.gradient_norms(nn.Recurrent("rnn", 8), length=40, width=8, seeds=2, root_seed=0)
    assert (norms[:, -1] < norms[:, 0] / 1000).all()
    small = "--config.distances=3", "--config.steps=60", "--config.seeds=1", "--config.width=8"
    assert command("recall", *small, "--config.learning_rate=0.05", WORK)[2]["metrics"]["accuracy_attention_3"] > 0.9


def gpt2_by_numpy(w, ids):
    def norm(name, x):
        return w[f"{name}.weight"] * (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5) + w[f"{name}.bias"]

    def dense(name, x):
        return x @ w[f"h.0.{name}.weight"] + w[f"h.0.{name}.bias"]

    x = w["wte.weight"][ids] + w["wpe.weight"][: len(ids)]
    q, k, v = (np.split(part, 2, axis=1) for part in np.split(dense("attn.c_attn", norm("h.0.ln_1", x)), 3, axis=1))
    future = np.triu(np.full((len(ids), len(ids)), -np.inf), 1)
    x = x + dense(
        "attn.c_proj", np.hstack([special.softmax(q[h] @ k[h].T / 2**0.5 + future, axis=1) @ v[h] for h in (0, 1)])
    )
    z = dense("mlp.c_fc", norm("h.0.ln_2", x))
    x = x + dense("mlp.c_proj", z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))))
    return norm("ln_f", x)[-1] @ w["wte.weight"].T


def test_a_folder_of_gpt2_files_gives_the_logits_of_a_plain_forward_pass(tmp_path):
    weights = write_gpt2(tmp_path)
    model, tokenizer = read_gpt2(str(tmp_path))
    ids = tokenizer.encode("el año")
    assert len(ids) == 6 and tokenizer.decode(ids) == "el año"
    assert_allclose(model.following(ids), gpt2_by_numpy(weights, ids), atol=1e-4)
    models.Gpt2.load(tmp_path).save(tmp_path / "saved")
    (token,) = tokenizer.encode('"')
    assert token == 1  # the id that starts a sentence in our own vocabularies, where it is not scored
    expected = special.log_softmax(gpt2_by_numpy(weights, [tokenizer.separator]))[[token]]
    assert_allclose(load_model(tmp_path / "saved").log_probabilities('"'), expected, atol=1e-4)
    (tmp_path / "config.json").write_text(json.dumps({"n_embd": 4, "n_layer": 1, "n_head": 2, "n_positions": 32}))
    with pytest.raises(InputError, match="do not have the sizes"):
        read_gpt2(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="does not hold a whole GPT-2"):
        read_gpt2(str(tmp_path))


@pytest.mark.slow
def test_distilgpt2_gives_the_reference_probabilities():
    try:
        model, tokenizer = read_gpt2("distilbert/distilgpt2")
    except InputError as error:
        if "the hub did not give" not in str(error):
            raise
        pytest.skip("distilbert/distilgpt2 is neither cached nor within reach")
    p = special.softmax(model.following(tokenizer.encode("The capital of France is")))
    likeliest = np.argsort(-p)[:3]
    assert [tokenizer.decode([i]) for i in likeliest] == [" the", " home", " now"]
    assert_allclose(p[likeliest], [0.1177, 0.0823, 0.0499], atol=1e-4)
