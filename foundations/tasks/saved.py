"""A saved model: `model.json` describes it in plain values, and a folder beside that holds its arrays."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from foundations import nn
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Layout
from foundations.errors import InputError
from foundations.models.next_token import NeuralModel
from foundations.nn.encoder_decoder import EncoderDecoder, RecurrentDecoder
from foundations.nn.logistic import Majority
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import NextToken, SequenceClassifier, TokenClassifier, Window
from foundations.nn.transformer import Transformer
from foundations.storage.arrays import Damaged, checksum, load_arrays, require_whole, save_arrays
from foundations.storage.files import require_format, write_json
from foundations.tasks.documents import Documents, Polarity, Terms, Tokens, WordVectors
from foundations.tasks.goals import Classes, Quantity
from foundations.tasks.inputs import Columns
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.predictor import Predictor
from foundations.tasks.tagger import Tagger
from foundations.tasks.translator import Side, Translator
from foundations.text.embeddings import Embeddings
from foundations.text.lexicon import Lexicon
from foundations.text.ngrams import Level, NgramModel
from foundations.text.tagging import Segmenter
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import Vocabulary

FORMAT = 1

# These names, and the fields of these classes, are the format. A new field needs a default.
KINDS: dict[str, type] = {
    "predictor": Predictor,
    "language model": LanguageModel,
    "word vectors": WordVectors,
    "tagger": Tagger,
    "translator": Translator,
    "segmenter": Segmenter,
    "side": Side,
    "columns": Columns,
    "documents": Documents,
    "layout": Layout,
    "field": Field,
    "terms": Terms,
    "tokens": Tokens,
    "polarity": Polarity,
    "classes": Classes,
    "quantity": Quantity,
    "tokenizer": Tokenizer,
    "vocabulary": Vocabulary,
    "lexicon": Lexicon,
    "embeddings": Embeddings,
    "ngrams": NgramModel,
    "level": Level,
    "logistic": nn.Logistic,
    "majority": Majority,
    "feedforward": nn.FeedForward,
    "neural": NeuralModel,
    "next token": NextToken,
    "sequence classifier": SequenceClassifier,
    "window": Window,
    "recurrent": Recurrent,
    "transformer": Transformer,
    "token classifier": TokenClassifier,
    "encoder-decoder": EncoderDecoder,
    "recurrent decoder": RecurrentDecoder,
}
_NAMES = {kind: name for name, kind in KINDS.items()}


def save_model(model: Any, workdir: Path) -> None:
    """The arrays' folder is named by their checksum, so model.json changes from one whole model to another."""
    arrays: dict[str, np.ndarray] = {}
    folder, described = workdir / "model", _described(model, "model", arrays)
    place = folder / f"arrays-{checksum(arrays).hex()[:12]}"
    try:
        require_whole(place)
    except Damaged:
        save_arrays(place, arrays)
    write_json(folder / "model.json", {"format": FORMAT, "arrays": place.name, "model": described})
    for stale in set(folder.glob("arrays-*")) - {place}:
        shutil.rmtree(stale, ignore_errors=True)


def load_model(workdir: str | Path) -> Any:
    """The model that a finished run left in its work directory."""
    return load_as(workdir, Predictor, LanguageModel, WordVectors, Tagger, Translator)


def load_as(workdir: str | Path, *kinds: type) -> Any:
    """The same, refusing a model that is of none of the `kinds`."""
    root = Path(workdir).expanduser()
    file = next((path for path in (root / "model" / "model.json", root / "model.json") if path.is_file()), None)
    if file is None and (root / "checkpoints").is_dir():
        raise InputError(f"the run in {root} has not finished; unless an error stopped it, repeat its command")
    if file is None:
        raise InputError(f"{root} holds no saved model; name the work directory of a run that trained one")
    try:
        saved = json.loads(file.read_bytes())
        require_format(file, saved["format"], FORMAT)
        if KINDS.get(saved["model"]["type"]) not in kinds:
            wanted = " or ".join(repr(_NAMES[kind]) for kind in kinds)
            raise InputError(f"the model in {root} is of the type {saved['model']['type']!r}, and not {wanted}")
        return _rebuilt(saved["model"], load_arrays(file.parent / Path(saved["arrays"]).name))
    except Damaged as error:
        raise InputError(f"{error}; repeat the command that trained it, with the same --workdir") from None
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} does not describe a model ({type(error).__name__}: {error})") from None


def _described(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """Plain values. Each array is put in `arrays`, and leaves its name behind."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return (
            {"type": "array", "name": path}
            if value.size
            else {"type": "empty", "dtype": value.dtype.name, "shape": value.shape}
        )
    if isinstance(value, dict):
        return {
            "type": "dict",
            "items": {key: _described(item, f"{path}:{key}", arrays) for key, item in value.items()},
        }
    if type(value) in _NAMES:
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        own = [name for name in names if not (hasattr(value, "apply") and name in ("parent", "name"))]  # flax adds them
        return {"type": _NAMES[type(value)]} | {
            name: _described(getattr(value, name), f"{path}:{name}", arrays) for name in own
        }
    if isinstance(value, list | tuple):
        return [
            entry if isinstance(entry, str) else _described(entry, f"{path}:{i}", arrays)
            for i, entry in enumerate(value)
        ]
    return value


def _rebuilt(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    match value:
        case {"type": "array", "name": name}:
            return arrays[name]
        case {"type": "empty", "dtype": dtype, "shape": shape}:
            return np.zeros(shape, dtype)
        case {"type": "dict", "items": items}:
            return {key: _rebuilt(item, arrays) for key, item in items.items()}
        case {"type": name, **fields}:
            return KINDS[name](**{str(field): _rebuilt(entry, arrays) for field, entry in fields.items()})
        case list():
            return tuple(_rebuilt(entry, arrays) for entry in value)
    return value
