"""launch.sh, in a copy of the checkout, with stand-ins for the installer and the GPU driver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def launch(tmp_path):
    checkout, tools = tmp_path / "a checkout", tmp_path / "tools"
    (checkout / "foundations").mkdir(parents=True)
    tools.mkdir()
    for name in ("launch.sh", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, checkout)
    (checkout / "foundations/__init__.py").touch()
    (checkout / "foundations/__main__.py").write_text("import sys; print(*sys.argv[1:])")
    (tools / "python3").symlink_to(Path(sys.executable).resolve())

    def run(installer="true", driver="false", **settings):
        log = tmp_path / "installs"
        log.write_text("")
        for name, body in (("uv", f'echo "$@" >> "{log}"; {installer}'), ("nvidia-smi", driver)):
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        environment = {"PATH": f"{tools}:{os.defpath}", "FOUNDATIONS_ACCELERATOR": ""} | settings
        done = subprocess.run(
            [checkout / "launch.sh", "hi"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done, log.read_text()

    return run


def test_it_installs_once_and_then_only_runs(launch):
    (first, installs), (second, no_installs) = launch(), launch()
    assert first.stdout == second.stdout == "hi\n"
    assert "requirements.lock" in installs and "--compile-bytecode" in installs and no_installs == ""


def test_an_install_that_was_cut_short_starts_afresh(launch, tmp_path):
    assert launch(installer="false")[0].returncode == 2
    (half_a_package := tmp_path / "a checkout/.venv/half").touch()
    assert launch()[0].stdout == "hi\n" and not half_a_package.exists()


@pytest.mark.parametrize(
    ("gpu", "extra"), [("580.65.06, 9.0", "cuda13"), ("550.54, 8.0", "cuda12"), ("580.1, 7.0", "cuda12")]
)
def test_a_gpu_gets_the_build_of_jax_that_its_driver_runs(launch, gpu, extra):
    assert f"jax[{extra}]" in launch(driver=f"echo {gpu}")[1]


def test_a_chosen_python_is_used_without_an_install(launch):
    done, installs = launch(FOUNDATIONS_PYTHON=sys.executable)
    assert (done.stdout, installs) == ("hi\n", "")
    assert launch(FOUNDATIONS_PYTHON="/no/such/python")[0].returncode == 2
