"""Each size that the manual limits is refused with its limit, before anything is trained or written."""

import re
from pathlib import Path

import pytest

from foundations.errors import InputError
from foundations.learning import legs, recipe
from foundations.run import sources


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("theorems seeds=1e10", "limit is 2,147,483,647"),
        ("classify epochs=100001", "limit is 100,000"),
        ("advice epochs=100001", "limit is 100,000"),
        ("classify:logistic data=reviews order=9", "limit is 8"),
        ("classify:lstm length=100001", "limit is 100,000"),
        ("classify:lstm min_count=100000", "lower min_count"),
        ("language_model data=borges min_count=100000", "lower min_count"),
        ("language_model:lstm context=4097", "limit is 4,096"),
        ("language_model data=long.txt tokenizer=character order=20", "limit of 60,000,000"),
        ("scaling context=4097", "limit is 4,096"),
        ("scaling widths=" + ",".join(map(str, range(4, 108, 4))), "at most 100 runs"),
        ("embed data=borges window=101", "at most 100"),
        ("embed data=borges dimensions=10000000", "limit of 200,000,000"),
        ("parse trees=10001", "limit is 10,000"),
        ("rules data=long.txt pattern=.", "limit of 200,000"),
        ("recall distances=1025", "limit is 1,024"),
        ("tag length=1025", "limit is 1,024"),
        ("translate length=513", "limit is 512"),
        ("translate data=wide.tsv tokenizer=whitespace", "limit is 50,000"),
        ("conjecture horizon=81", "limit is 80"),
        ("regress hidden=4,3000000000", "limit is 2,147,483,647"),
        ("regress warmup=1.5", "limit is 1"),
        ("regress dropout=1", "must be below 1"),
        ("embed data=absent subsample=3", "limit is 1"),
        ("embed data=absent epochs=100001", "limit is 100,000"),
        ("optimizers batch_size=2e9", "limit is 100,000,000"),
        ("worst_case smoothness=1e-200", "between 1e-30 and 1e+30"),
    ],
)
def test_a_size_past_its_limit_is_refused_first(command, monkeypatch, line, message):
    monkeypatch.setattr(legs, "program", pytest.fail)
    if "long.txt" in line:
        Path("long.txt").write_text("ab" * 1_700_000)
    if "wide.tsv" in line:
        Path("wide.tsv").write_text("".join(f"a{i} b{i} c{i}\tx{i}\n" for i in range(20_000)))
    name, *fields = line.split()
    status, output, _ = command(name, *(f"--config.{field}" for field in fields), "--workdir=work")
    assert status == 2 and message in output.err.splitlines()[-1] and not Path("work").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("conjecture --config.steps=10000001", "limit is 10,000,000 steps"),
        ("conjecture --config.file=false --config.seeds=2e9", r"[\d,]+ runs would fit"),
        ("optimizers --config.optimizers=sgd --config.batch_size=1e7", "limit is 100,000,000"),
    ],
)
def test_an_ensemble_that_would_not_fit_is_refused_before_it_runs(command, line, message):
    status, output, results = command(*line.split(), "--workdir=work")
    assert (status, results) == (2, None) and re.search(message, output.err.splitlines()[-1])


@pytest.mark.parametrize("experiment", sources.experiments())
def test_a_huge_value_of_any_number_gets_one_line_that_names_the_field(command, experiment):
    fields = sources.load(sources.default_config(experiment)).get_config()
    numbers = [name for name, value in fields.items() if type(value) in (int, float) and name != "checkpoint_seconds"]
    for name in numbers:
        status, output, _ = command(experiment, f"--config.{name}=1e200")
        assert status == 2 and output.err.startswith(f"error: {name} ") and output.err.count("\n") == 1
        assert len(output.err) < 120


def test_a_recipe_takes_its_warmup_as_a_share_and_not_as_steps():
    with pytest.raises(InputError, match="share of the steps"):
        recipe("sgd", 0.1, steps=1000, warmup=100)
