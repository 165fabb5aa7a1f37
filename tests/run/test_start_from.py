"""--config.start_from. Most starts are runs that release 0.1.0 stored."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foundations import InputError, data, explain, load_model, models, nn, report
from foundations.models.next_token import NeuralModel
from foundations.models.prompting import label_log_probabilities
from foundations.nn.sequences import NextToken
from foundations.run import Job, flags, sources, training
from foundations.run.launch import Launch
from foundations.storage.arrays import load_arrays
from tests.promises.make_sample import arguments, write_gpt2
from tests.run.starting import STILL, parsed, sample, stored_runs, trained, watched  # noqa: F401 (fixtures)

ROOT = Path(__file__).parents[2]


def fields_of(line):
    return parsed(line)[1].to_dict()


def first_params(line):
    """The parameters that a command hands to the training loop, which is not run."""

    def stop(job, objective, batches, optimizer, start, **options):
        wanted = jax.eval_shape(objective.init, jax.random.key(0))
        assert jax.tree.map(np.shape, wanted) == jax.tree.map(np.shape, start)
        raise StopIteration(start)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(StopIteration) as stopped:
        patch.setattr(training, "train", stop)
        trained(line)
    return stopped.value.value


def assert_holds(folder, params):
    stored = sorted(array.tobytes() for array in arrays_of(folder).values())
    assert sorted(leaf.tobytes() for leaf in jax.tree.leaves(params) if np.ndim(leaf)) == stored


def arrays_of(folder):
    (place,) = Path(folder, "model").glob("arrays-*")
    return load_arrays(place)


def assert_same_weights(folder, other):
    ours = arrays_of(folder)
    theirs = arrays_of(other)
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert_allclose(ours[name], theirs[name], atol=1e-6)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("language_model start_from=old/ladder/rnn", {"model": "rnn", "width": 4, "context": 8, "data": "text.txt"}),
        ("language_model:nanogpt start_from=old/ladder/transformer", {"heads": 2, "tokenizer": "bpe", "steps": 5000}),
        ("language_model start_from=old/ladder/lstm/model context=4 width=4", {"model": "lstm", "context": 4}),
        ("language_model start_from=old/tiny", {"context": 16, "optimizer": "adam", "learning_rate": 1e-4}),
        ("language_model:nanogpt start_from=old/tiny optimizer=sgd", {"optimizer": "sgd", "learning_rate": 1e-4}),
        ("classify start_from=old/classifier", {"hidden": "3", "target": "label", "missing": "drop", "epochs": 60}),
        ("classify start_from=old/terms", {"model": "logistic", "optimizer": "lbfgs"}),
        ("regress start_from=old/regressor data=other.csv", {"model": "linear", "data": "other.csv"}),
        ("translate start_from=old/bilinear", {"model": "bilinear", "width": 4, "length": 12}),
    ],
)
def test_a_start_brings_its_sizes_and_its_data_and_not_its_training(line, expected):
    assert expected.items() <= fields_of(line).items()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("language_model start_from=old/ngram", "which is a model of n-grams"),
        ("language_model start_from=old/tagger", "which is a tagger"),
        ("language_model start_from=old/ladder", "name one, such as old/ladder/transformer"),
        ("language_model start_from=old/race", "holds no saved model"),
        ("language_model start_from=runs/absent", "there is no such folder"),
        ("language_model start_from=old/ladder/transformer heads=4", "has heads=2, and you ask for 4"),
        ("language_model start_from=old/ladder/rnn context=64", "has context=8, and you ask for 64"),
        ("language_model start_from=old/ladder/rnn model=ngram", "has model='rnn'"),
        ("language_model:lstm start_from=old/ladder/rnn", "has model='rnn'"),
        ("language_model start_from=old/tiny tokenizer=word", "has tokenizer='bpe'"),
        ("language_model start_from=old/tiny min_count=2", "leave out --config.min_count"),
        ("classify start_from=old/regressor", "which is a regressor"),
        ("classify start_from=old/lexicon", "which is a lexicon's rule"),
        ("classify start_from=old/classifier target=kind", "predicts 'label', and not 'kind'"),
        ("classify start_from=old/classifier ignore=size", "it lacks 'size'"),
        ("classify start_from=old/classifier data=iris target=", "cannot predict 'setosa'"),
        ("regress start_from=old/regressor hidden=3", "decides hidden; leave out"),
        ("align start_from=old/classifier", "it needs an Alignment"),
        ("translate start_from=old/bilinear length=1", "give shorter pairs, or train a new one"),
        ("masked start_from=old/ladder/transformer", "which is a language model"),
        ("tag start_from=old/tiny", "which is a GPT-2"),
        ("transfer:prompt start_from=old/tiny", "trains nothing"),
        ("embed start_from=old/vectors vectors=old/vectors", "leave one out"),
    ],
)
def test_a_start_that_does_not_fit_is_refused_and_leaves_no_folder(command, line, message):
    status, output, _ = command(*arguments("new", line))
    assert status == 2 and message in output.err.splitlines()[-1] and not Path("new").exists()


@pytest.mark.parametrize("folder", ["old/ladder/rnn", "old/ladder/rnn/more", "old/ladder/more"])
def test_a_work_directory_within_the_start_is_refused(command, folder):
    before = contents("old/ladder")
    status, output, _ = command(*arguments(folder, "language_model start_from=old/ladder/rnn"))
    assert status == 2 and "would change the start" in output.err and contents("old/ladder") == before


def test_a_sweep_as_a_start_suggests_its_best_point():
    for point in ("point-0", "point-1"):
        shutil.copytree("old/regressor/model", f"sweep/{point}/model")
    Path("sweep/best").symlink_to("point-0")
    with pytest.raises(InputError, match="such as sweep/best"):
        parsed("regress start_from=sweep")


def test_a_prompt_too_long_for_a_fine_tuned_context_says_how_to_get_a_longer_one():
    law = NeuralModel(NextToken(5, 4, nn.Transformer(4, 1, 2, 1024, causal=True)), context=4)
    one = np.ones(1, np.int32)
    with pytest.raises(InputError, match=r"fine-tuned with.*--config.context=\d+, or up to 1024") as refusal:
        label_log_probabilities(law, one, [np.ones(4, np.int32)], [one])
    assert "shots" not in str(refusal.value)


def test_an_unfinished_run_is_refused():
    shutil.copytree("old/tagger", "killed", ignore=shutil.ignore_patterns("model", "results.json"))
    with pytest.raises(InputError, match="has not finished"):
        parsed("tag start_from=killed")


def test_a_config_file_contradicts_a_start_only_where_it_differs_from_the_defaults():
    usual = sources.default_config("tag").read_text()
    Path("copy.py").write_text(usual.replace("epochs = 15", "epochs = 3"))
    Path("wide.py").write_text(usual.replace("width = 96", "width = 8"))
    experiment, _, _ = parsed("tag")
    config, _ = flags.parse(experiment, "", ["--config=copy.py", "--config.start_from=old/tagger"])
    assert (config.width, config.epochs) == (4, 3)
    with pytest.raises(InputError, match="has width=4"):
        flags.parse(experiment, "", ["--config=wide.py", "--config.start_from=old/tagger"])


def test_the_repeating_command_keeps_a_default_that_overrode_the_start():
    experiment, config, _ = parsed("classify start_from=old/terms data=digits optimizer=adam")
    needed = flags.to_repeat(experiment, config.to_dict())
    again = fields_of(" ".join(["classify", *(f"{name}={value}" for name, value in needed.items())]))
    assert again == config.to_dict() and "heads" not in needed


def test_the_data_of_a_start_are_found_from_another_directory(monkeypatch):
    shutil.copytree("old/classifier", "first")
    Path("first/.origin").write_text("..")
    table = Path("table.csv").resolve()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert fields_of("classify start_from=../first")["data"] == str(table)


def test_a_contradiction_does_not_wait_for_jax():
    line = arguments("new", "language_model start_from=old/tiny width=8")
    code = f"import sys; from foundations.run.command import dispatch; print(dispatch({line}), 'jax' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.stdout == "2 False\n" and len(done.stderr.splitlines()) == 1


def test_a_gpt2_is_known_by_its_config_and_not_by_its_name():
    shutil.copytree("old/tiny", "gpt2")
    Path("gpt2/config.json").write_text(json.dumps({"model_type": "bert"}))
    assert models.is_gpt2("old/tiny") and not models.is_gpt2("gpt2") and not models.is_gpt2("old/ngram")
    for attempt in (lambda: models.LanguageModel.load("gpt2"), lambda: parsed("language_model start_from=gpt2")):
        with pytest.raises(InputError, match="its model_type is 'bert'"):
            attempt()


def test_a_classifier_goes_on_with_columns_in_another_order_and_its_start_is_untouched():
    rows = [line.split(",") for line in Path("table.csv").read_text("utf-8").splitlines()]
    Path("turned.csv").write_text("".join(",".join(row[::-1]) + "\n" for row in rows), encoding="utf-8")
    before = contents("old/classifier")
    notes = trained(f"classify start_from=old/classifier data=turned.csv epochs=1 seeds=1 dropout=0 {STILL}")
    assert_same_weights("new", "old/classifier")
    assert contents("old/classifier") == before and load_model("new").network.dropout == 0
    assert json.loads(Path("new/config.json").read_bytes())["hidden"] == "3"
    assert "no step improved on the start" in notes and "is that of step 1" in notes
    assert "Nothing records all that old/classifier was trained on" in notes


@pytest.mark.parametrize(("line", "start"), [("classify", "classifier"), ("regress", "regressor")])
@pytest.mark.parametrize("recorded", ["", "4"])
def test_a_target_is_found_by_its_name_where_it_has_moved(line, start, recorded):
    rows = [row.split(",") for row in Path("table.csv").read_text("utf-8").splitlines()]
    Path("turned.csv").write_text("".join(",".join(row[::-1]) + "\n" for row in rows), encoding="utf-8")
    shutil.copytree(f"old/{start}", "first")
    config = Path("first/config.json")
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"target": recorded}))
    name = load_model("first").goal.field.name
    assert f"The target is column {name!r}" in watched(f"{line} start_from=first data=turned.csv", "new")


def test_a_new_text_is_read_in_the_old_tokens_and_the_unknown_ones_are_counted():
    Path("new.txt").write_text("el zorro ve sol\n" * 10, encoding="utf-8")
    model = load_model("old/ngram")
    own = models.read_in_tokens("new.txt", model.tokenizer, model.vocabulary, test_data="text.txt")
    for corpus in (own, model.read_corpus("new.txt", test_data="text.txt")):
        assert "10 of 50 training tokens (20.0%) are unknown" in " ".join(corpus.notes)


def test_other_settings_keep_the_weights():
    model = load_model("old/ladder/transformer")
    changed = model.with_settings(context=4, dropout=0.5)
    assert (changed.context, changed.law.network.body.dropout, changed.law.network.body.context) == (4, 0.5, 8)
    assert changed.law.params is model.law.params and model.context == 8
    for settings, message in (({"context": 9}, "at most 8"), ({"length": 4}, "has no length"), ({"width": 2}, "width")):
        with pytest.raises(InputError, match=message):
            model.with_settings(**settings)


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("regressor", "regress"),
        ("tokens", "classify length=3"),
        ("ladder/rnn", "language_model context=4"),
        ("tagger", "tag"),
        ("bilinear", "translate"),
    ],
)
def test_a_stored_run_is_where_training_begins(start, line, capsys):
    assert_holds(f"old/{start}", first_params(f"{line} start_from=old/{start}"))
    assert "too good" not in capsys.readouterr().err


@pytest.mark.slow
def test_word_vectors_go_on_from_a_stored_run():
    Path("new.txt").write_text("zorro sol mar\n" * 20)
    line = "embed start_from=old/vectors data=new.txt epochs=2 subsample=0 analogies=small similarities=small"
    assert "20 of 60 training tokens" in trained(line)
    before = load_model("old/vectors").embeddings
    after = load_model("new").embeddings
    moved = {word for word, old, new in zip(after.words, before.vectors, after.vectors, strict=True) if any(old != new)}
    assert moved == {"sol", "mar"} and after.words == before.words
    assert_allclose(after.vectors, before.vectors, atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "sizes", "changes"),
    [
        ("masked steps=1", "data=text.txt width=4 layers=1 heads=2 context=8", "context=4"),
        ("align epochs=1", "data=table.csv target=label hidden=3 dimensions=4 width=4 heads=2", "length=4"),
    ],
)
def test_a_model_of_a_scripts_own_class_goes_on_too(line, sizes, changes):
    trained(f"{line} {sizes} optimizer=sgd", "first")
    assert_holds("first", first_params(f"{line} start_from=first {changes}"))


def test_a_masked_model_keeps_a_shortened_context():
    experiment, config, folder = parsed("masked data=text.txt context=8")
    masked = sources.load(experiment.script)
    model, _ = masked.model_and_corpus(Job(Launch(experiment, config, folder), config))
    assert len(masked.encode_prompt(model, "sol sol sol ___")) == 6
    with pytest.raises(InputError, match="the context holds 4"):
        masked.encode_prompt(model.with_settings(context=4), "sol sol sol ___")


@pytest.mark.slow
def test_a_report_draws_only_the_positions_in_use():
    model = models.Gpt2.load("old/tiny").with_settings(context=4)
    page = report.show("GPT-2", model.score(model.read_corpus("text.txt")))
    (figure,) = (own for section in page.sections for own in section.figures if "positional" in own.title)
    assert_array_equal(figure.values, model.law.params["body"]["positions"][:4])


@pytest.mark.slow
def test_an_interrupted_run_resumes_unless_its_start_has_other_weights(monkeypatch, capsys):
    shutil.copytree("old/classifier", "first")
    line = "classify start_from=first epochs=4 seeds=1 checkpoint_seconds=0"
    trained(line, "whole")

    def interrupt(state, *others):
        if state.step == 2:
            raise KeyboardInterrupt
        return ""

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_status", interrupt)
        trained(line)
    load_model("whole").save("first")
    with pytest.raises(InputError, match="the weights in first have changed"):
        trained(line)
    shutil.copytree("old/classifier", "first", dirs_exist_ok=True)
    trained(line)
    assert "Resumed from the checkpoint at step 2" in capsys.readouterr().err
    jax.tree.map(assert_array_equal, arrays_of("new"), arrays_of("whole"))


@pytest.mark.slow
def test_a_fine_tuned_gpt2_needs_no_published_files_and_is_a_model_like_any_other():
    write_gpt2(Path("published"), width=16)
    Path("one.txt").write_text("hold my cup\n" * 60)
    line = "language_model data=one.txt steps=150 evaluations=1"
    assert "fell from the start's" in trained(f"{line} start_from=published learning_rate=0.03", "tuned")
    shutil.rmtree("published")
    assert models.LanguageModel.load("tuned").generate("hold m", length=5, temperature=0) == "y cup"
    assert explain.inspect(load_model("tuned"), "hold m").answer == load_model("tuned").tokenizer.encode("y")[0]
    assert fields_of("language_model start_from=tuned")["learning_rate"] == 1e-4
    assert_holds("tuned", first_params("language_model start_from=tuned"))
    task = models.Transfer.to_classes(load_model("tuned"), data.read_splits("reviews.txt"))
    assert task.examples[0][0].tolist() == load_model("tuned").tokenizer.encode("el año ve sol excelente")[:16]


@pytest.mark.slow
def test_a_compact_solver_starts_from_the_models_weights():
    splits = data.read_splits("reviews.txt", validation_share=0)
    solved = models.fit_compactly(load_model("old/terms"), splits, l2=0.1, epochs=50)
    further = models.fit_compactly(solved, splits, l2=0.1, epochs=1)  # a step from the minimiser stays there
    assert_allclose(further.params["weights"], solved.params["weights"], atol=1e-3)
