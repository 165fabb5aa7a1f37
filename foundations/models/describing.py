"""Turns a model into plain values and named arrays, and back. Nothing in a stored file is ever imported or run."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import flax.linen as linen
import jax
import numpy as np

from foundations import nn
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Layout
from foundations.errors import InputError
from foundations.nn.encoder_decoder import EncoderDecoder
from foundations.nn.sequences import NextToken, TokenClassifier
from foundations.text.byte_pairs import BytePairs
from foundations.text.embeddings import Embeddings
from foundations.text.lexicon import Lexicon
from foundations.text.ngrams import Level, NgramModel
from foundations.text.tagging import Segmenter
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import Vocabulary

Class = TypeVar("Class", bound=type)

# These names, and the fields of these classes, are the format. A new field needs a default.
# The classes of this package add themselves, through `stored`.
KINDS: dict[str, type] = {
    "layout": Layout,
    "field": Field,
    "tokenizer": Tokenizer,
    "byte pairs": BytePairs,
    "vocabulary": Vocabulary,
    "segmenter": Segmenter,
    "lexicon": Lexicon,
    "embeddings": Embeddings,
    "ngrams": NgramModel,
    "level": Level,
    "logistic": nn.Logistic,
    "majority": nn.Majority,
    "feedforward": nn.FeedForward,
    "next token": NextToken,
    "sequence classifier": nn.SequenceClassifier,
    "window": nn.Window,
    "recurrent": nn.Recurrent,
    "transformer": nn.Transformer,
    "token classifier": TokenClassifier,
    "encoder-decoder": EncoderDecoder,
    "recurrent decoder": nn.RecurrentDecoder,
}


def stored(name: str) -> Callable[[Class], Class]:
    """A decorator that gives a dataclass its name in the stored format."""

    def register(kind: Class) -> Class:
        KINDS[name] = kind
        return kind

    return register


def unstored(default: Any = None) -> Any:
    """A dataclass field that is not saved, and has its default in a loaded model."""
    return dataclasses.field(default=default, repr=False, compare=False, kw_only=True, metadata={"stored": False})


def name_of(kind: type) -> str | None:
    return next((name for name, known in KINDS.items() if known is kind), None)


def described(value: Any, path: str, arrays: dict[str, np.ndarray], modules: set[int]) -> Any:
    """`value` in plain values. Each array is put in `arrays` under its `path`, and leaves that name behind.

    `modules` gathers the identities of the flax modules that have been met.
    """
    if isinstance(value, linen.Module):
        if id(value) in modules:  # it would load as two modules, each looking for parameters of its own
            advice = "make it inside the module that uses it twice"
            raise InputError(f"cannot save {path.replace(':', '.')}, which another field holds too; {advice}")
        modules.add(id(value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, np.ndarray | jax.Array) and value.dtype != object:
        if not value.size:
            return {"type": "empty", "dtype": value.dtype.name, "shape": value.shape}
        while path in arrays:
            path += "#"
        arrays[path] = np.asarray(value)
        return {"type": "array", "name": path}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        items = {key: described(item, f"{path}:{key}", arrays, modules) for key, item in value.items()}
        return {"type": "dict", "items": items}
    if type(value) in (list, tuple):
        return [described(entry, f"{path}:{i}", arrays, modules) for i, entry in enumerate(value)]
    if isinstance(value, type) or not (dataclasses.is_dataclass(value) or hasattr(value, "_fields")):
        advice = "a field may hold only numbers, strings, arrays, tuples, dicts and modules, so name it by a string"
        raise InputError(f"cannot save {path.replace(':', '.')}, which is {value!r:.60}; {advice}")
    kind = name_of(type(value))
    own = _stored_fields(value, with_defaults=kind is not None)
    fields = {name: described(entry, f"{path}:{name}", arrays, modules) for name, entry in own.items()}
    if kind is None:
        return {"type": "own", "class": type(value).__name__, "fields": fields}
    return {"type": kind, **fields}


def _stored_fields(value: Any, with_defaults: bool) -> dict[str, Any]:
    """Unless `with_defaults`, a function or a type that is its field's default is left to the class to supply."""
    if not dataclasses.is_dataclass(value):
        return value._asdict()
    added_by_flax = ("parent", "name") if isinstance(value, linen.Module) else ()
    found = {}
    for field in dataclasses.fields(value):
        if field.name in added_by_flax or not field.init or not field.metadata.get("stored", True):
            continue
        entry = getattr(value, field.name)
        if with_defaults or not (callable(entry) and entry is field.default):
            found[field.name] = entry
    return found


def rebuilt(value: Any, arrays: Mapping[str, np.ndarray], classes: Mapping[str, type]) -> Any:
    """The inverse of `described`. `classes` are the user's own, by name."""

    def each(entries: dict) -> dict[str, Any]:
        return {name: rebuilt(entry, arrays, classes) for name, entry in entries.items()}

    match value:
        case {"type": "array", "name": name}:
            return arrays[name]
        case {"type": "empty", "dtype": dtype, "shape": shape}:
            return np.zeros(shape, dtype)
        case {"type": "float", "value": number}:
            return float(number)
        case {"type": "dict", "items": items}:
            return each(items)
        case {"type": "own", "class": name, "fields": own}:
            if name not in classes:
                advice = f"load it from Python, and pass classes=[{name}]"
                raise InputError(f"this model uses {name}, which is not a class of ours; {advice}")
            return classes[name](**each(own))
        case {"type": name, **fields}:
            return KINDS[name](**each(fields))
        case list():
            return tuple(rebuilt(entry, arrays, classes) for entry in value)
    return value
