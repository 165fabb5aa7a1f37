"""Other processes run entries of the catalogue ahead of the first."""

import functools
import json
import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from foundations import devices
from foundations.run import catalogue
from foundations.run.workers import working_ahead
from foundations.theorems import CATALOGUE, Lab


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline, f"{path.name} never appeared"
        time.sleep(0.05)


def sign(folder, task):
    """Leaves the number of this process in the task's file. A worker dies in the middle of the task called fatal."""
    if task == "fatal" and multiprocessing.parent_process():
        (folder / "dying").touch()
        os._exit(1)
    with (folder / task).open("x") as file:
        file.write(str(os.getpid()))


@pytest.mark.slow
def test_a_worker_starts_from_the_end_and_what_it_dies_on_is_left_to_the_parent(tmp_path):
    tasks = ["first", "second", "fatal", "last"]
    with working_ahead(functools.partial(sign, tmp_path), tasks, 1) as take:
        wait_for(tmp_path / "dying")
        for task in tasks:
            take(task)
            if not (tmp_path / task).exists():
                sign(tmp_path, task)
    assert [task for task in tasks if (tmp_path / task).read_text() != str(os.getpid())] == ["last"]


def test_an_interruption_ends_the_workers(tmp_path):
    before = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt), working_ahead(functools.partial(sign, tmp_path), ["a"], 2):
        assert len(set(multiprocessing.active_children()) - before) == 2
        raise KeyboardInterrupt
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.slow
def test_an_entry_from_a_worker_is_used_and_is_what_one_process_finds(command, tmp_path, monkeypatch):
    """The run to compare with is a new process too, since this one may hold programs compiled with other options."""
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "2")
    flags = ["--config.claims=descent-lemma,saga", "--config.steps=50", "--config.root_seed=3", "--config.paper=1"]
    subprocess.run([sys.executable, "-m", "foundations", "theorems", *flags, "--workdir=alone"], check=True)

    run_here = []
    run = catalogue._run

    def late(entry, *others):
        run_here.append(entry.id)
        wait_for(tmp_path / "work" / "parts" / "saga.json")
        return run(entry, *others)

    monkeypatch.setattr(catalogue, "_workers_for", lambda *_: 1)
    monkeypatch.setattr(catalogue, "_run", late)
    status, _, results = command("theorems", *flags, "--workdir=work")
    assert (status, run_here) == (0, ["descent-lemma"])
    expected = json.loads((tmp_path / "alone" / "results.json").read_text())["checks"]
    found = [check for check in results["checks"] if check["claim"] == "saga"]
    assert found and found == [check for check in expected if check["claim"] == "saga"]
    helped, alone = ({path.name for path in tmp_path.glob(f"{run}/figures/*")} for run in ("work", "alone"))
    assert helped == alone > {"saga-1.pdf"}


@pytest.mark.parametrize(
    ("unsaved", "lab", "gigabytes", "workers"),
    [
        (50, {}, 16, 1),
        (15, {}, 16, 0),
        (50, {}, 4, 0),
        (50, {"own_data": True}, 16, 0),
        (50, {"seeds": 16384, "steps": 20000}, 16, 0),
    ],
)
def test_only_many_small_entries_get_a_worker(monkeypatch, unsaved, lab, gigabytes, workers):
    monkeypatch.setattr(catalogue.jax, "default_backend", lambda: "cpu")
    monkeypatch.setattr(catalogue.jax, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "cores", lambda: 2)
    monkeypatch.setattr(devices, "host_memory", lambda: gigabytes * 10**9)
    assert catalogue._workers_for(list(CATALOGUE.values()), unsaved, Lab([], **lab)) == workers
