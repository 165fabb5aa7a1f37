import os
import shutil
import signal
from typing import NamedTuple

import jax
import numpy as np
import optax
import pytest

from foundations import InputError, nn, optim
from foundations.learning import Epochs, Objective, train
from foundations.storage import arrays
from foundations.storage.checkpoints import Checkpoints, fingerprint_of, flatten

X = np.random.default_rng(0).normal(size=(21, 3))
MODEL = nn.FeedForward((5,), dropout=0.3)
NETWORK = Objective(
    lambda key: MODEL.init(key, X[0]),
    lambda p, x, key: (MODEL.apply(p, x, rngs=None if key is None else {"dropout": key})[0] - x[0]) ** 2,
)
NOISY_ADAM = optax.chain(optax.add_noise(0.01, 0.5, key=0), optim.adam(0.05))


def run(folder, stop=None, fingerprint=b"a", seconds=1e9, optimizer=NOISY_ADAM):
    """Ten steps with dropout, shuffling and a random optimizer. Returns the bits of the state, and what was said."""
    said = []
    with Checkpoints(folder, fingerprint, seconds=seconds, say=said.append) as checkpoints:

        def observe(state):
            checkpoints.offer(state)
            if state.step == stop:
                raise KeyboardInterrupt

        options = {"steps": 10, "seeds": 2, "validation": X[:4], "resume": checkpoints.restore, "observe": observe}
        state = train(NETWORK, Epochs(X, 8), optimizer, **options)
    return {name: array.tobytes() for name, array in flatten(state).items()}, " ".join(said)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run(tmp_path_factory.mktemp("unbroken"))[0]


@pytest.fixture(scope="module")
def at_step_four(tmp_path_factory):
    with pytest.raises(KeyboardInterrupt):
        run(folder := tmp_path_factory.mktemp("stopped"), stop=4, seconds=0)
    return folder


@pytest.fixture
def stopped(at_step_four, tmp_path):
    return shutil.copytree(at_step_four, tmp_path / "copy")


def test_four_steps_and_six_give_the_bits_of_ten_and_a_finished_run_stays_as_it_is(unbroken, stopped):
    assert sorted(path.name for path in stopped.iterdir()) == ["3", "4"]
    assert run(stopped) == (unbroken, "Resumed from the checkpoint at step 4.")
    assert run(stopped) == (unbroken, "Resumed from the checkpoint at step 10.")


def test_an_interruption_saves_the_step_that_it_came_at(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, stop=5)
    assert Checkpoints(tmp_path, ()).steps() == [5]


def flip_bytes(folder):
    for path in folder.rglob("d/*"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)


DAMAGE = {
    "flipped": flip_bytes,
    "truncated": lambda folder: [os.truncate(path, 10) for path in folder.rglob("d/*")],
    "emptied": lambda folder: [shutil.rmtree(folder), folder.mkdir()],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_falls_back_to_the_one_before_and_is_kept(unbroken, stopped, damage):
    DAMAGE[damage](stopped / "4")
    bits, said = run(stopped)
    assert bits == unbroken
    assert "step 4 is damaged" in said and "Resumed from the checkpoint at step 3" in said
    assert len(list(stopped.glob("damaged-4-*"))) == 1


def test_with_no_whole_checkpoint_training_starts_again(unbroken, stopped):
    for step in "34":
        DAMAGE["truncated"](stopped / step)
    bits, said = run(stopped)
    assert bits == unbroken and "starts again" in said


def test_a_checkpoint_from_other_data_is_refused_and_left_alone(stopped):
    before = sorted(stopped.rglob("*"))
    with pytest.raises(InputError, match="data have changed"):
        run(stopped, fingerprint=b"b")
    assert sorted(stopped.rglob("*")) == before


def test_arrays_keep_their_type_outside_the_scope_that_made_them(tmp_path):
    saved = {"third": np.array([1 / 3]), "count": np.array(2**40), "flag": np.array([True])}
    arrays.save_arrays(tmp_path / "a", saved)
    assert not jax.config.jax_enable_x64
    assert {name: (a.dtype, a.tolist()) for name, a in arrays.load_arrays(tmp_path / "a").items()} == {
        name: (a.dtype, a.tolist()) for name, a in saved.items()
    }


def test_ctrl_c_waits_for_a_save_to_end():
    done = []
    with pytest.raises(KeyboardInterrupt), arrays._uninterrupted():
        signal.raise_signal(signal.SIGINT)
        done.append(True)
    assert done


def test_a_checkpoint_of_another_optimizer_or_other_settings_is_refused(stopped, tmp_path):
    with pytest.raises(InputError, match="another model, optimizer"):
        run(stopped, optimizer=optax.sgd(0.1))
    with pytest.raises(InputError, match="settings or the data"):
        run(stopped, fingerprint=(X, {"optimizer": "adam", "rate": 0.1}))
    with pytest.raises(InputError, match="by its settings"):
        Checkpoints(tmp_path, (X, NOISY_ADAM))


class Kept(NamedTuple):
    step: int
    fingerprint: np.ndarray
    params: dict


def kept(step, values):
    """A state whose leaves have paths that join to the same names, or to the checkpoint's own."""
    a, b, c, d, e, f = map(np.array, values)
    return Kept(step, a, {"x": {"y": b}, "x:y": c, "x:y#": d, "z": e, "z/": f})


def test_leaves_whose_paths_read_alike_are_each_restored(tmp_path):
    with Checkpoints(tmp_path, (), say=len) as checkpoints:
        checkpoints.offer(kept(7, range(1, 7)))
    restored = Checkpoints(tmp_path, (), say=len).restore(kept(0, [0] * 6))
    assert jax.tree.leaves(restored) == [7, 1, 2, 3, 4, 5, 6]


def test_a_fingerprint_covers_leaves_whose_paths_read_alike():
    assert fingerprint_of({"a": [1], "a:0": 5}) != fingerprint_of({"a": [2], "a:0": 5})
