"""A saved model: `model.json` describes it in plain values, and a folder beside that holds its arrays."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from foundations.errors import InputError, require_choice
from foundations.models.adjusting import ADJUSTABLE, adjusted
from foundations.models.describing import KINDS, described, name_of, rebuilt
from foundations.storage.arrays import Damaged, checksum, load_arrays, require_whole, save_arrays
from foundations.storage.files import require_format, write_json
from foundations.storage.paths import expanded
from foundations.storage.published import is_published

FORMAT = 1


class Model:
    """What every model can do: be saved and loaded. A dataclass of your own gains both by deriving from this.

    Its fields may hold numbers, strings, arrays, tuples, dicts, tokenizers, vocabularies and flax modules.
    """

    def save(self, folder: str | Path) -> None:
        """Writes the model to `folder`/model. One that was there is replaced whole, or not at all."""
        arrays: dict[str, np.ndarray] = {}
        description = described(self, "model", arrays, set())
        home = expanded(folder) / "model"
        # The name comes from the contents, so that model.json changes from one whole model to another.
        place = home / f"arrays-{checksum(arrays).hex()[:12]}"
        try:
            require_whole(place)
        except Damaged:
            save_arrays(place, arrays)
        write_json(home / "model.json", {"format": FORMAT, "arrays": place.name, "model": description})
        for stale in set(home.glob("arrays-*")) - {place}:
            shutil.rmtree(stale, ignore_errors=True)

    @classmethod
    def load(cls, source: str | Path, classes: Sequence[type] = ()) -> Self:
        """The model saved in the folder `source`, which must be of this kind. `classes` are as in `load_model`."""
        return load_model(source, classes=[cls, *classes], kinds=[cls])

    def with_settings(self, **settings: float) -> Self:
        """The same weights with other `settings`, for further training.

        They may be `dropout`, `attention_dropout`, `input_dropout` and `threshold`, each of which changes wherever the
        model has it, and a shorter `context` or `length`.
        """
        model = self
        for name, value in settings.items():
            require_choice("setting", name, ADJUSTABLE)
            changed = adjusted(model, name, value)
            if changed is model:
                raise InputError(f"this {type(self).__name__} has no {name} to change")
            model = changed
        return model


def load_model(workdir: str | Path, classes: Sequence[type] = (), kinds: Sequence[type] = ()) -> Any:
    """Loads a saved model.

    Args:
        workdir: the work directory of a finished run, or any folder that was given to `save`.
        classes: the classes of your own that the model uses, such as a changed Transformer. Their code is not
            stored, so they must be as they were when it was saved.
        kinds: if given, a model that is of none of these classes is refused. If they allow a language model,
            `workdir` may also be a published GPT-2, as in `Gpt2.load`.

    Returns:
        The model, such as a `models.Predictor`.
    """
    gpt2: Any = KINDS["gpt2"]
    if issubclass(gpt2, tuple(kinds)) and is_published(str(workdir)):
        return gpt2.load(workdir)
    root = expanded(workdir)
    file = _description_in(root)
    own = {kind.__name__: kind for kind in classes}
    try:
        saved = json.loads(file.read_bytes())
        require_format(file, saved["format"], FORMAT)
        _require_kind(saved["model"], root, own, kinds or [Model])
        arrays = load_arrays(file.parent / Path(saved["arrays"]).name)
        return rebuilt(saved["model"], arrays, own)
    except Damaged as error:
        raise InputError(f"{error}; repeat the command that trained it, with the same --workdir") from None
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} does not describe a model ({type(error).__name__}: {error})") from None


def _description_in(root: Path) -> Path:
    for file in (root / "model" / "model.json", root / "model.json"):
        if file.is_file():
            return file
    if (root / "checkpoints").is_dir():
        raise InputError(f"the run in {root} has not finished; unless an error stopped it, repeat its command")
    raise InputError(f"{root} holds no saved model; name the work directory of a run that trained one")


def _require_kind(description: dict, root: Path, own: dict[str, type], kinds: Sequence[type]) -> None:
    is_own = description["type"] == "own"
    name = description["class"] if is_own else description["type"]
    if is_own and Model in kinds:
        return  # rebuilding it says which class is lacking
    kind = own.get(name) if is_own else KINDS.get(name)
    if kind is None or not issubclass(kind, tuple(kinds)):
        wanted = " or ".join(repr(name_of(kind) or kind.__name__) for kind in kinds)
        raise InputError(f"the model in {root} is of the type {name!r}, and not {wanted}")
