"""Stored runs to start from, and ways to run a part of a command."""

import shutil
from pathlib import Path

import pytest

from foundations.run import Job, flags, sources
from foundations.run.experiment import Experiment
from foundations.run.launch import Launch
from tests.promises.make_sample import SAMPLES, arguments, write_gpt2

STILL = "optimizer=sgd learning_rate=1e-20"  # so that the weights that come out are those that went in


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shutil.unpack_archive(SAMPLES / "0.1.0.tar.xz", folder, filter="data")
    write_gpt2(folder / "tiny")
    return folder


@pytest.fixture(autouse=True)
def stored_runs(sample, command, quick_compiling):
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


def trained(line, folder="new"):
    """Runs a command but for its figures and its page. Returns the notes."""
    experiment, config, folder = parsed(line, folder)
    with Launch(experiment, config, folder) as launch:
        launch.require_free()
        sources.load(experiment.script).main(Job(launch, config))
    return " ".join(launch.notes)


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
