"""Each file of a user's imports the modules in its own folder."""

import pickle
import sys

import pytest

from foundations import InputError, run

MINE = """\
import optax
import near


def optimizer(learning_rate):
    from tools.late import SHARE

    return optax.sgd(learning_rate * near.scale() * SHARE)
"""


@pytest.fixture
def write(tmp_path):
    def write(folder, scale, share):
        (tmp_path / folder / "tools").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "near.py").write_text(f"def scale():\n    return {scale}\n")
        (tmp_path / folder / "tools" / "late.py").write_text(f"SHARE = {share}\n")
        (tmp_path / folder / "mine.py").write_text(MINE)
        return str(tmp_path / folder / "mine.py")

    yield write
    for name in "near", "tools", "tools.late", "installed":
        sys.modules.pop(name, None)


def step_size(choice):
    optimizer = choice(1.0)
    return -optimizer.update(1.0, optimizer.init(1.0))[0]


def test_two_folders_keep_their_own_modules_and_an_edit_takes_effect(write):
    first, second = run.named_optimizers(f"{write('a', 2, 3)},{write('b', 5, 7)}").values()
    assert [step_size(choice) for choice in (first, second, first)] == [6, 35, 6]
    assert step_size(run.named_optimizer(write("a", 4, 8))) == 32
    assert step_size(first) == 6


def test_a_file_that_another_loads_has_its_own_modules_or_none(write, tmp_path):
    outer = run.UserCode(write("a", 2, 3))
    (tmp_path / "alone.py").write_text("import near\n")
    with outer.running():
        import near

        assert step_size(run.named_optimizer(write("b", 5, 7))) == 35
        with pytest.raises(InputError, match="No module named 'near'"):
            run.UserCode(str(tmp_path / "alone.py")).load()
        assert sys.modules["near"] is near


def test_a_siblings_function_pickles_and_a_package_installed_under_the_folder_stays(write, tmp_path, monkeypatch):
    path = write("a", 2, 3)
    packages = tmp_path / "a" / ".venv" / "site-packages"
    packages.mkdir(parents=True)
    (packages / "installed.py").touch()
    monkeypatch.syspath_prepend(packages)
    (tmp_path / "a" / "mine.py").write_text("import installed, near\n")
    first, second = run.UserCode(path).load(), run.UserCode(path).load()
    assert first.installed is second.installed and first.near is not second.near
    assert pickle.loads(pickle.dumps(second.near.scale)) is second.near.scale
