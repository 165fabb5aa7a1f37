"""A training's curves, read back by TensorBoard's own readers and from curves.json."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tensorboard.backend.event_processing import event_accumulator, event_file_loader, plugin_event_accumulator

from foundations import load_model
from foundations.storage.curves import History
from foundations.storage.events import EventFile
from foundations.storage.runs import read_run

LINE = "regress --config.data=t.csv --config.hidden=2 --config.seeds=2 --config.epochs=4 --config.l2=0.5"
ARGUMENTS = [*LINE.split(), "--config.checkpoint_seconds=0", "--workdir=work"]


@pytest.fixture(autouse=True)
def table(command):
    Path("t.csv").write_text("x,y\n" + "".join(f"{i / 7},{i % 11 / 3}\n" for i in range(40)))


def scalars(folder):
    """The steps and values under each tag. Nothing is purged, so a doubled step would show."""
    reader = event_accumulator.EventAccumulator(str(folder), {"scalars": 0}, purge_orphaned_data=False).Reload()
    return {tag: np.array([(e.step, e.value) for e in reader.Scalars(tag)]).T for tag in reader.Tags()["scalars"]}


def assert_events_are(history, folder="work/tensorboard"):
    found = scalars(folder)
    for name in ("train_loss", "validation_loss"):
        assert_allclose(found[name], [history["step"], np.mean(history[name], axis=0)], rtol=1e-6)
        assert_allclose(found[f"{name}/seed_1"], [history["step"], history[name][1]], rtol=1e-6)


def falling(count, height=1.0):
    steps = np.arange(1, count + 1)
    return History(steps, {"loss": height / steps[None]})


def test_a_first_run_a_rerun_and_a_resumed_one_leave_each_step_once(command):
    history = command(*ARGUMENTS)[2]["history"]
    assert history["step"] == [1, 2, 3, 4]
    assert_events_are(history)
    command(*ARGUMENTS)
    assert_events_are(history)
    shutil.rmtree("work/checkpoints/4")  # the events are now ahead of the last checkpoint, as after a kill
    assert "at step 3" in command(*ARGUMENTS)[1].err
    assert_events_are(history)

    saved = json.loads(Path("work/curves.json").read_text())
    assert {"step": saved["steps"], **saved["history"]} == history
    assert_allclose(read_run("work").validation_loss, np.min(history["validation_loss"], axis=1).mean())


@pytest.mark.slow
def test_the_validation_loss_has_no_penalty_and_is_absent_without_validation_rows(command):
    still = [*ARGUMENTS[:-1], "--config.learning_rate=1e-30"]  # the weights stay as they began, whatever l2 is
    command(*still, "--workdir=light")
    command(*still, "--config.l2=1000", "--workdir=heavy")
    assert_allclose(read_run("heavy").validation_loss, read_run("light").validation_loss)
    command(*ARGUMENTS, "--config.validation_share=0")
    assert read_run("work").validation_loss is None and "validation_loss" not in Path("work/curves.json").read_text()


def test_a_run_that_diverges_keeps_its_curves_and_has_no_loss_to_be_chosen_by(command):
    status, output, _ = command(*ARGUMENTS, "--config.optimizer=sgd", "--config.learning_rate=1e4", "--config.epochs=9")
    run = read_run("work")
    history = run.curves[""]
    assert status == 2 and f"at step {history.diverged_at} " in output.err
    assert not run.finished and run.validation_loss is None
    assert len(history.steps) and scalars("work/tensorboard")["train_loss"][0].tolist() == history.steps.tolist()


def test_a_disk_too_full_for_events_costs_no_training(command, monkeypatch):
    def refuse(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("tensorboardX.RecordWriter.write", refuse)
        status, output, results = command(*ARGUMENTS)
    assert status == 0 and output.err.count("No space left") == 1 and load_model("work")
    assert results["history"]["step"] == [1, 2, 3, 4]


def test_the_events_are_whole_again_once_there_is_room(monkeypatch):
    def tear(descriptor):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
        raise OSError(errno.ENOSPC, "No space left on device")

    events = EventFile(Path("gs:log"))
    events.write(falling(2))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", tear)
        events.write(falling(3))
    events.write(falling(4))
    assert_allclose(scalars("gs:log")["loss"], [[1, 2, 3, 4], [1, 1 / 2, 1 / 3, 1 / 4]])
    events.close()


def test_a_seed_that_has_stopped_leaves_the_mean_and_other_writers_files_stay():
    Path("log").mkdir()
    Path("log/events.out.tfevents.1.host").touch()
    events = EventFile(Path("log"))
    events.write(History(np.array([5, 10]), {"loss": np.array([[4.0, 2.0], [8.0, np.nan]])}))
    events.close()
    found = {tag: values.tolist() for tag, values in scalars("log").items()}
    assert found == {"loss": [[5, 10], [6, 2]], "loss/seed_0": [[5, 10], [4, 2]], "loss/seed_1": [[5], [8]]}
    assert Path("log/events.out.tfevents.1.host").exists()


def test_a_tensorboard_that_stays_open_sees_each_write_and_forgets_the_steps_of_a_killed_launch():
    """This is the reader of the server's Python backend."""
    reader = plugin_event_accumulator.EventAccumulator("log")

    def seen():
        return [(event.step, event.tensor_proto.float_val[0]) for event in reader.Reload().Tensors("loss")]

    killed = EventFile(Path("log"))
    killed.write(falling(1))
    assert seen() == [(1, 1)]
    killed.write(falling(4))
    assert len(seen()) == 4
    resumed = EventFile(Path("log"))
    resumed.write(falling(2, height=2))
    assert seen() == [(1, 2), (2, 1)]
    killed.close()
    resumed.close()


@pytest.mark.slow
def test_the_servers_fast_backend_forgets_the_steps_of_a_killed_launch_too():
    import grpc
    import tensorboard_data_server
    from tensorboard.context import RequestContext
    from tensorboard.data import grpc_provider

    def await_points(expected):
        for _ in range(200):
            found = provider.read_scalars(RequestContext(), experiment_id="", plugin_name="scalars", downsample=100)
            points = [(point.step, point.value) for point in found.get(".", {}).get("loss", [])]
            if points == expected:
                break
            time.sleep(0.1)
        assert points == expected

    if not tensorboard_data_server.server_binary():
        pytest.skip("TensorBoard has no fast backend for this platform")
    killed = EventFile(Path("log"))
    killed.write(falling(4, height=12))
    killed.close()
    flags = ["--logdir=log", "--host=127.0.0.1", "--port=0", "--port-file=port", "--reload=1", "--checksum"]
    line = [tensorboard_data_server.server_binary(), *flags, "--die-after-stdin"]
    with subprocess.Popen(line, stdin=subprocess.PIPE) as server:
        while not (Path("port").exists() and Path("port").read_text().endswith("\n")):
            assert server.poll() is None
            time.sleep(0.05)
        address = f"127.0.0.1:{Path('port').read_text().strip()}"
        with grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
            provider = grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))
            await_points([(1, 12), (2, 6), (3, 4), (4, 3)])
            resumed = EventFile(Path("log"))
            resumed.write(falling(2, height=2))
            resumed.close()
            await_points([(1, 2), (2, 1)])


@pytest.mark.slow
def test_the_curves_can_be_read_during_a_run_and_are_whole_after_kill_9(command):
    def has_events():
        files = Path("work/tensorboard").glob("*")
        return any(e.HasField("summary") for path in files for e in event_file_loader.EventFileLoader(str(path)).Load())

    longer = [*ARGUMENTS, "--config.epochs=25", "--config.patience=0"]
    paths = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": paths, "JAX_NUM_CPU_DEVICES": "2"}
    with subprocess.Popen([sys.executable, "-m", "foundations", *longer], env=environment) as process:
        while process.poll() is None and not (has_events() and Path("work/curves.json").exists()):
            time.sleep(0.02)
        process.kill()
    killed = read_run("work")
    assert process.returncode == -signal.SIGKILL and 0 < len(killed.curves[""].steps) < 25
    assert not killed.finished and killed.validation_loss is None

    _, output, results = command(*longer, "--config.checkpoint_seconds=20")
    assert "Resumed" in output.err and results["history"]["step"] == list(range(1, 26))
    assert_events_are(results["history"])
