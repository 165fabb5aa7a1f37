"""Real processes, stopped by real signals."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ARGUMENTS = "classify --config.data=iris --config.hidden=8 --config.epochs=2 --config.batch_size=16 --config.seeds=2"


def start(folder):
    command = [sys.executable, "-m", "foundations", *ARGUMENTS.split(), "--config.checkpoint_seconds=0"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "JAX_NUM_CPU_DEVICES": "2"}
    return subprocess.Popen([*command, f"--workdir={folder}"], env=environment, text=True, stdout=-1, stderr=-1)


def freeze_in_a_save(process, folder, after):
    """Stops the process while a checkpoint past step `after` is half written."""

    def saving():
        return any(int(path.name.split(".")[0]) > after for path in (folder / "checkpoints").glob("*.partial*"))

    while process.poll() is None:
        if saving():
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if saving():
                return
            process.send_signal(signal.SIGCONT)
        time.sleep(0.002)
    raise AssertionError(f"it ended before a save was seen: {process.communicate()}")


@pytest.mark.slow
def test_after_kill_9_and_ctrl_c_during_saves_the_result_has_the_bits_of_an_unbroken_run(tmp_path, command):
    broken, unbroken = tmp_path / "broken", tmp_path / "unbroken"
    with start(broken) as process:
        try:
            freeze_in_a_save(process, broken, after=2)
            status, output, _ = command(*ARGUMENTS.split(), "--config.checkpoint_seconds=0", f"--workdir={broken}")
        finally:
            process.kill()
    assert status == 2 and "another run is using" in output.err

    with start(broken) as process:
        freeze_in_a_save(process, broken, after=7)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        said = process.communicate()[1]
    assert process.returncode == 130 and "Resumed from" in said and "To resume:" in said

    with start(broken) as resumed, start(unbroken) as whole:
        assert "Resumed from" in resumed.communicate()[1]
        whole.communicate()
    assert (resumed.returncode, whole.returncode) == (0, 0)
    for name in ("results.json", "model/model.json"):  # the second names the weights by their checksum
        assert json.loads((broken / name).read_text()) == json.loads((unbroken / name).read_text())
    assert sorted(path.name for path in (broken / "checkpoints").iterdir()) == ["13", "14"]
