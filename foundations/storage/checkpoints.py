"""Keeps the last states of a training run, and finds the newest whole one again."""

import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import jax
import numpy as np

from foundations.errors import InputError
from foundations.storage.arrays import Damaged, checksum, load_arrays, save_arrays
from foundations.trees import Tree

KEPT = 2
RESERVED = ("fingerprint",)  # what a checkpoint holds beside the state
State: TypeAlias = Any  # a NamedTuple of arrays with a `step`, such as `learning.State`


class Checkpoints:
    """`restore` and `offer` are the `resume` and `observe` of `train`.

    A state is saved every `seconds`, and the last one offered when the `with` block ends, however it ends.
    `depends_on` holds the run's data and settings, as arrays, numbers and strings. A checkpoint from others is refused.
    """

    def __init__(
        self, folder: Path | str, depends_on: Tree, *, seconds: float = 30.0, say: Callable[[str], None] = print
    ) -> None:
        self.folder, self._seconds, self._say = Path(folder), seconds, say
        self._fingerprint = np.frombuffer(b"\0" + fingerprint_of(depends_on), np.uint8)
        self._latest: State = None
        self._saved_step, self._saved_at = -1, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._save()

    def steps(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())

    def restore(self, first: State) -> State:
        """The newest whole checkpoint, or `first`. A damaged one is set aside, and not deleted."""
        damaged = []
        for step in reversed(self.steps()):
            try:
                first = self._load(step, first)
            except Damaged as error:
                damaged.append((step, error))
            else:
                self._saved_step = step
                break
        for step, cause in damaged:
            aside = (self.folder / str(step)).rename(self.folder / f"damaged-{step}-{time.time_ns()}")
            self._say(f"The checkpoint at step {step:,} is damaged: {cause}. It is now {aside.name}.")
        if self._saved_step >= 0:
            self._say(f"Resumed from the checkpoint at step {first.step:,}.")
        elif damaged:
            self._say("No checkpoint is whole, so training starts again.")
        return first

    def offer(self, state: State) -> None:
        self._latest = state
        if time.monotonic() - self._saved_at >= self._seconds:
            self._save()

    def _save(self) -> None:
        state, self._latest = self._latest, None
        if state is None or state.step == self._saved_step:
            return
        save_arrays(self.folder / str(state.step), flatten(state, taken=RESERVED) | {"fingerprint": self._fingerprint})
        self._saved_step, self._saved_at = state.step, time.monotonic()
        unfinished = self.folder.glob("*.partial*")
        for path in (*(self.folder / str(step) for step in self.steps()[:-KEPT]), *unfinished):
            shutil.rmtree(path, ignore_errors=True)

    def _load(self, step: int, like: State) -> State:
        arrays, advice = load_arrays(self.folder / str(step)), "use another work directory"
        if not np.array_equal(arrays.get("fingerprint", []), self._fingerprint):
            raise InputError(
                f"the settings or the data have changed since {self.folder} was saved; restore them, or {advice}"
            )
        try:
            if others := arrays.keys() - {"fingerprint", *_names(like, taken=RESERVED)}:
                raise KeyError(min(others))
            return unflatten(arrays, like, taken=RESERVED)._replace(step=step)
        except KeyError as error:
            other = "another model, optimizer or number of steps"
            raise InputError(f"{self.folder} holds {other}: {error} differs; {advice}") from None


@dataclass(frozen=True)
class Resumable:
    """A `progress` for `simulate` and `check`, with which each long ensemble keeps checkpoints under `folder`."""

    folder: Path | str
    progress: Callable[[float], None] | None = None
    seconds: float = 30.0
    say: Callable[[str], None] = print

    def __call__(self, fraction: float) -> None:
        if self.progress:
            self.progress(fraction)

    def checkpoints(self, program: str, inputs: Tree) -> Checkpoints:
        """Their folder is named for all that the results depend on."""
        fingerprint = checksum(flatten((np.frombuffer(program.encode(), np.uint8), inputs)))
        return Checkpoints(
            Path(self.folder, fingerprint.hex()[:16]), fingerprint, seconds=self.seconds, say=self._resumed
        )

    def _resumed(self, message: str) -> None:
        self.say("Resumed an ensemble from its checkpoint." if message.startswith("Resumed") else message)


def fingerprint_of(data: Tree) -> bytes:
    """Floats count as float32, since another CPU or NumPy may compute a feature's last bit differently."""
    arrays = flatten(data)
    if any(a.dtype.kind == "O" for a in arrays.values()):
        raise InputError("data and settings must be arrays, numbers and strings; give an optimizer by its settings")
    with np.errstate(over="ignore"):
        return checksum({name: a.astype("f4") if a.dtype.kind == "f" else a for name, a in arrays.items()})


def flatten(tree: Tree, taken: Collection[str] = ()) -> dict[str, np.ndarray]:
    """Each leaf under a name of its own, such as "params:params:bias_0", that is not among those `taken`."""
    return {
        name: np.asarray(jax.random.key_data(leaf) if _is_typed_key(leaf) else leaf)
        for name, leaf in zip(_names(tree, taken), jax.tree.leaves(tree), strict=True)
    }


def unflatten(arrays: dict[str, np.ndarray], like: Tree, taken: Collection[str] = ()) -> Tree:
    """The inverse of `flatten`. Raises KeyError for a leaf that is absent or has another shape."""

    def restored(name: str, leaf: Any) -> Any:
        if not np.prod(np.shape(leaf)):
            return leaf
        array: Any = arrays[name]
        array = jax.random.wrap_key_data(array, impl=jax.random.key_impl(leaf)) if _is_typed_key(leaf) else array
        if array.shape != np.shape(leaf):
            raise KeyError(name)
        return array

    leaves, structure = jax.tree.flatten(like)
    return jax.tree.unflatten(structure, map(restored, _names(like, taken), leaves))


def _names(tree: Tree, taken: Collection[str]) -> list[str]:
    """The path of each leaf, joined by colons. A name that is already in use gets a "#" added, until it is not."""
    names = []
    used = set(taken)
    for path, _ in jax.tree.leaves_with_path(tree):
        name = jax.tree_util.keystr(path, simple=True, separator=":")
        while name.rstrip("/") in used:  # orbax ignores a slash at the end
            name += "#"
        used.add(name.rstrip("/"))
        names.append(name)
    return names


def _is_typed_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
