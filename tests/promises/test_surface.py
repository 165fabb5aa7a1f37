"""The public names, signatures and flags are those written down beside this file.

Once released, a line there may gain optional arguments, and is never otherwise changed or removed.
"""

import inspect
import types
from pathlib import Path

import pytest
from foundations.tasks.language_models import Sampling
from foundations.tasks.saved import KINDS

import foundations
from foundations.claims.rates import Rate
from foundations.claims.result import Condition, Evidence
from foundations.optim import averaging, line_search, momentum, stopping
from foundations.problems import custom
from foundations.run import sources
from foundations.theorems import CATALOGUE

ROOTS = {name: getattr(foundations, name) for name in foundations.__all__}
# These are public by what they hold, and not by the name of their class.
LOADED = {f"<{name}>": kind for name, kind in KINDS.items()} | {
    "<options of generate>": Sampling,
    "<rate>": Rate,
    "<condition>": Condition,
    "<evidence>": type("Values", (), dict.fromkeys(map(str, Evidence))),
    "<known>": type("Keys", (), dict.fromkeys(custom.DECLARABLE)),
    "<state of nesterov>": momentum.NesterovState,
    "<state of a search>": line_search.SearchState,
    "<state of stop_when>": stopping.StopState,
    "<state of average>": averaging.AverageState,
}


def pinned(name):
    return Path(__file__).with_name(name).read_text("utf-8").splitlines()


def exported(module, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        yield from exported(value, f"{prefix}{name}.") if isinstance(value, types.ModuleType) else [prefix + name]


def signature(function):
    own = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return str(inspect.Signature(own[:-2] if hasattr(function, "apply") else own))  # flax adds two


def flags():
    for experiment in sources.experiments():
        module = sources.load(sources.default_config(experiment))
        yield from (f"{experiment} {field}={value!r}" for field, value in module.get_config().items())
        for variant, changes in getattr(module, "VARIANTS", {}).items():
            yield from (f"{experiment}:{variant} {field}={value!r}" for field, value in changes.items())
    yield from (f"theorems claims={claim!r}" for claim in CATALOGUE)


def test_every_exported_name_is_pinned():
    assert set(exported(foundations)) <= {line.partition("(")[0].partition(":")[0] for line in pinned("names.txt")}


@pytest.mark.parametrize("line", pinned("names.txt"), ids=lambda line: line.partition("(")[0].partition(":")[0])
def test_a_pinned_name_has_its_signature_or_its_attributes(line):
    """A line is `name`, `name(arguments)` or `name: attributes`."""
    name = line.partition("(")[0].partition(":")[0]
    root, *path = name.split(".")
    value, rest = (ROOTS | LOADED)[root], line.removeprefix(name)
    for part in path:
        value = getattr(value, part)
    if rest.startswith("("):
        assert signature(value) == rest
    else:
        assert set(rest.split()[1:]) <= {*dir(value), *inspect.get_annotations(value if rest else object)}


def test_the_experiments_variants_fields_defaults_and_claims_are_the_pinned_ones():
    assert set(flags()) == set(pinned("flags.txt"))


@pytest.mark.parametrize("experiment", sources.experiments())
def test_help_describes_every_field(command, experiment):
    fields = sources.load(sources.default_config(experiment)).get_config()
    text = command(experiment, "--help")[1].out
    assert [field for field in fields if f"--config.{field}=" not in text] == []
