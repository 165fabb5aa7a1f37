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
from foundations.run import Job, flags, leaks, sources, training
from foundations.run.experiment import Experiment
from foundations.run.launch import Launch
from foundations.storage.arrays import load_arrays
from tests.promises.make_sample import SAMPLES, arguments, write_gpt2

ROOT = Path(__file__).parents[2]
STILL = "optimizer=sgd learning_rate=1e-20"  # so that the weights that come out are those that went in


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shutil.unpack_archive(SAMPLES / "0.1.0.tar.xz", folder, filter="data")
    write_gpt2(folder / "tiny")
    return folder


@pytest.fixture(autouse=True)
def old(sample, command, quick_compiling):
    """The stored runs are in old/, and their data are here."""
    quick_compiling(True)
    Path("old").symlink_to(sample)
    for file in sample.glob("*.*"):
        shutil.copy(file, file.name)


def parsed(line, folder="new"):
    first, *rest = arguments(folder, line)
    name, _, variant = first.partition(":")
    experiment = Experiment.of_script(sources.experiments()[name])
    return experiment, *flags.parse(experiment, variant, rest)


def fields_of(line):
    return parsed(line)[1].to_dict()


def trained(line, folder="new"):
    """Runs a command but for its figures and its page. Returns the notes."""
    experiment, config, folder = parsed(line, folder)
    with Launch(experiment, config, folder) as launch:
        launch.require_free()
        sources.load(experiment.script).main(Job(launch, config))
    return " ".join(launch.notes)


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


def watched(line, folder):
    """Runs a command up to its training, and leaves its record beside a stored language model. Returns the notes."""

    def stop(job, *others, **options):
        job._record_data()
        raise StopIteration

    experiment, config, _ = parsed(line)
    with pytest.MonkeyPatch.context() as patch, Launch(experiment, config, folder) as launch:
        patch.setattr(Job, "train", stop)
        patch.setattr(Job, "ledger", stop)
        with pytest.raises(StopIteration):
            sources.load(experiment.script).main(Job(launch, config))
    shutil.copytree("old/ladder/rnn/model", Path(folder, "model"))
    return " ".join(launch.notes)


def rows_of(**split):
    splits = data.read_splits("diabetes", "quantity", **split)
    return set(splits.train.lines), set(splits.validation.lines), set(splits.test.lines)


def watched_rows(line, folder):
    experiment, config, _ = parsed(f"regress {line}")
    with Launch(experiment, config, folder) as launch:
        job = Job(launch, config)
        job.watch_test(data.read_splits(config.data, "quantity", **job.fields("root_seed", "validation_share")))
        job.checkpoints(())
    shutil.copytree("old/regressor/model", Path(folder, "model"))
    return " ".join(launch.notes)


def test_test_rows_that_any_earlier_run_trained_on_are_counted():
    first, second, third = (rows_of(root_seed=seed) for seed in (1, 2, 3))
    watched_rows("root_seed=1", "first")
    assert watched_rows("start_from=first", "same") == ""
    notes = watched_rows("start_from=first root_seed=2", "second")
    test = second[2]
    assert f"{len(test - first[2])} of the {len(test)} test rows were in the training data of first" in notes
    notes = watched_rows("start_from=second root_seed=3", "third")
    test = third[2]
    assert test & second[2] - first[2] and f"{len(test - (first[2] & second[2]))} of the {len(test)} test rows" in notes


def test_validation_rows_that_the_start_trained_on_are_counted():
    watched_rows("", "first")
    train, _, _ = rows_of()
    _, validation, _ = rows_of(validation_share=0.3)
    notes = watched_rows("start_from=first validation_share=0.3", "second")
    assert f"first trained on {len(train & validation)} of the {len(validation)} validation rows" in notes
    assert "test" not in notes


@pytest.mark.slow
def test_a_start_is_not_called_better_on_rows_that_it_trained_on():
    trained(f"regress epochs=1 seeds=1 hidden=2 validation_share=0 {STILL}", "first")
    notes = trained(f"regress start_from=first epochs=1 seeds=1 validation_share=0.2 {STILL}")
    assert "not compared with the start" in notes and "no step improved" not in notes


@pytest.mark.parametrize(("flag", "doubt"), [("", "if the data have changed"), ("missing=impute", "are too good")])
def test_a_start_with_no_record_may_always_leak(flag, doubt):
    with Path("table.csv").open("a") as file:
        file.write("1,a,no,2\n" * 20)
    notes = watched(f"classify start_from=old/classifier {flag}", "new")
    assert "a leak is possible" in notes and doubt in notes and not leaks.read_record(Path("new")).is_complete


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


def write_lines(name, seed=0, order=slice(None), more=()):
    """Writes 100 lines of 12 words, too few for a passage. Returns them."""
    words = np.random.default_rng(seed).choice(Path("text.txt").read_text("utf-8").split(), (100, 12))
    lines = [" ".join(own) for own in words][order]
    Path(name).write_text("".join("\n".join([line, *more, ""]) for line in lines), "utf-8")
    return lines


def test_a_texts_validation_part_is_watched_too():
    write_lines("lines.txt")
    watched("language_model start_from=old/ladder/rnn data=lines.txt validation_share=0.1", "first")
    assert "Warning" not in watched("language_model start_from=first", "same")
    assert "first trained on" in watched("language_model start_from=first validation_share=0.3", "more")


@pytest.mark.parametrize("field", ["model", "start_from"])
def test_transfer_takes_its_start_alike_from_either_field(field):
    lines = write_lines("lines.txt")
    write_lines("other.txt", seed=1)
    rows = [f"{line},{'ab'[i % 2]}\n" for i, line in enumerate(lines)]
    Path("rows.csv").write_text("".join(["text,label\n", *rows]), "utf-8")
    watched("language_model start_from=old/ladder/rnn data=lines.txt test_data=other.txt validation_share=0", "first")
    line = f"transfer {field}=first data=rows.csv"
    assert "20 of the 20 test rows were in the training data of first" in watched(line, "second")
    first, second = (leaks.read_record(Path(folder)) for folder in ("first", "second"))
    assert np.isin(first.trained, second.trained).all() and not second.is_complete
    experiment, config, _ = parsed(line)
    task = sources.load(experiment.script).task_of(Job(Launch(experiment, config, "third"), config))
    assert (task.model.network.dropout, task.model.network.body.dropout) == (0.1, 0)


@pytest.mark.parametrize("tokenizer", ["word", "character", "bpe", "GPT-2"])
def test_reordered_lines_are_found_and_common_ones_are_not(tokenizer):
    def hashes(name):
        if tokenizer == "GPT-2":
            return leaks.hashes_of(models.Gpt2.load("old/tiny").read_corpus(name))[:1]
        return leaks.hashes_of(data.read_corpus(name, tokenizer=tokenizer, merges=10))[:1]

    common = ["Thank you.", "All rights are reserved by the publisher."]
    write_lines("lines.txt", more=common)
    write_lines("back.txt", order=slice(None, None, -1))
    write_lines("other.txt", seed=1)
    with Path("other.txt").open("a") as file:
        file.write("\n".join(common))
    earlier = leaks.Record().extended(hashes("lines.txt"))
    assert "test lines of 20 letters" in leaks.in_test(hashes("back.txt"), earlier, "first")[0]
    assert not leaks.in_test(hashes("other.txt"), earlier, "first")


def test_a_test_text_that_the_start_trained_on_is_found_wherever_it_lies():
    corpus = data.read_corpus("text.txt")
    ids = np.random.default_rng(0).integers(3, len(corpus.vocabulary), 3000)
    corpus = corpus._replace(train=ids[:2000], test=ids[2000:])
    earlier = leaks.Record().extended(leaks.hashes_of(corpus))
    assert not leaks.in_test(leaks.hashes_of(corpus._replace(train=ids[:500])), earlier, "first")
    moved = leaks.hashes_of(corpus._replace(train=ids[2000:], test=ids[333:999]))
    count = len(moved[1].test)
    assert f"{count} of the {count} test passages" in leaks.in_test(moved, earlier, "first")[0]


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
