"""A disk that fills at each write in turn, and a process that dies at each."""

import errno
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from foundations import load_model
from foundations.errors import InputError
from foundations.storage.arrays import load_arrays, save_arrays

LINE = "language_model", "--config.data=t.txt", "--config.order=1", "--workdir=work"


class Killed(BaseException):
    """Nothing catches it, so nothing cleans up."""


def visible(folder):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file() and ".partial" not in str(p)}


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), Killed()], ids=["full", "killed"])
def test_every_file_is_the_old_one_or_the_new_one_and_the_same_command_finishes(command, monkeypatch, fault):
    versions, sync = [], os.fsync
    for text in ("b a b\n", "c c d\n"):
        Path("t.txt").write_text(text * 20)
        command(*LINE)
        versions.append(visible("work"))
    for room in range(10):
        Path("t.txt").write_text("b a b\n" * 20)
        writes = iter(range(room))

        def failing(descriptor, writes=writes):
            if next(writes, None) is None:
                os.ftruncate(descriptor, 3)
                raise fault
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", failing)
        try:
            status, output, _ = command(*LINE)
        except Killed:
            status = None
        if status == 0:
            break
        assert status is None or (status == 2 and "No space left" in output.err.splitlines()[-1])
        own = {path: content for path, content in visible("work").items() if "arrays-" not in str(path)}
        assert own.keys() == {path for path in versions[0] if "arrays-" not in str(path)}
        assert all(content in (versions[0][path], versions[1][path]) for path, content in own.items())
        assert set(load_model("work").vocabulary.tokens[3:]) in ({"a", "b"}, {"c", "d"})
    assert room >= 5 and json.loads(Path("work/results.json").read_text())["metrics"]["train_tokens"] == 18 * 4
    assert not list(Path("work").rglob("*.partial*"))


def test_arrays_that_do_not_fit_are_refused_before_the_old_ones_are_touched(tmp_path, monkeypatch):
    save_arrays(tmp_path / "arrays", {"w": np.arange(3.0)})
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=8_000_000))
    with pytest.raises(InputError, match=r"needs 9\.0 MB, and 8\.0 MB are free; is the disk full"):
        save_arrays(tmp_path / "arrays", {"w": np.zeros(1_000_000)})
    assert load_arrays(tmp_path / "arrays")["w"].tolist() == [0, 1, 2] and len(list(tmp_path.iterdir())) == 1
