"""Published GPT-2 weights and vocabularies, read into our own Transformer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from foundations.errors import InputError
from foundations.models.describing import stored
from foundations.models.language_model import LanguageModel
from foundations.models.next_token import NeuralModel
from foundations.models.sampling import Sampling
from foundations.models.saved import load_model
from foundations.nn.sequences import PADDING, NextToken
from foundations.nn.transformer import Transformer
from foundations.storage.paths import expanded
from foundations.storage.published import gpt2_sizes, is_published, not_whole, published_file
from foundations.text.byte_pairs import BytePairs
from foundations.text.vocabulary import Vocabulary


@stored("gpt2")
@dataclass(frozen=True, eq=False)
class Gpt2(LanguageModel):
    """A `LanguageModel` with published weights, whose tokens are their own. `load` it, and `fit` it if you like."""

    tokenizer: BytePairs  # type: ignore[assignment]
    law: NeuralModel

    @classmethod
    def load(cls, source: str | Path, classes: Sequence[type] = ()) -> Self:  # type: ignore[override]
        """Loads a GPT-2. The `source` is a folder of published files, a name on the Hugging Face hub, or a folder
        that `save` wrote. `classes` are as in `load_model`.
        """
        if is_published(str(source)):
            law, tokenizer = read_gpt2(str(source))
            return cls(tokenizer, Vocabulary(tokenizer.tokens), law)
        if not expanded(source).is_dir() or not source:
            raise InputError(f"{str(source)!r} is no GPT-2; name one, such as --config.model=distilbert/distilgpt2")
        return load_model(source, classes, kinds=[cls])

    def generate(self, prompt: str = "", **sampling: Any) -> str:
        """The text that follows the `prompt`. `sampling` is as in `LanguageModel.generate`."""
        spare = list(range(len(self.tokenizer.tokens), self.law.network.vocabulary))  # such as a token for padding
        return self.tokenizer.decode(Sampling(**sampling).tokens(self.law, self.opening(prompt).tolist(), spare))

    def encode(self, text: str) -> np.ndarray:
        """The ids of a `text`, after the token that separates documents."""
        return np.array([self.tokenizer.separator, *self.tokenizer.encode(text)], np.int32)

    def opening(self, prompt: str) -> np.ndarray:
        """The ids of a `prompt`. Only an empty one begins with the separator."""
        return np.array(self.tokenizer.encode(prompt) or [self.tokenizer.separator], np.int32)

    def token(self, number: int) -> str:
        """The text of the token whose id is `number`."""
        return self.tokenizer.decode([number]) if number < len(self.tokenizer.tokens) else f"<{number}>"

    def unknown(self, text: str) -> list[str]:
        """No token of any `text` is unknown, since each is made of bytes."""
        return []

    def _describe_training(self, ids: np.ndarray) -> list[str]:
        return []

    def _count_targets(self, ids: np.ndarray) -> int:
        return len(ids) - 1

    def _count_unknown(self, ids: np.ndarray) -> int:
        return 0

    def _describe_test(self, ids: np.ndarray) -> list[str]:
        return [f"{self._count_targets(ids):,} of GPT-2's own tokens test."]


def is_gpt2(source: str) -> bool:
    """Whether `source` is a published GPT-2: a folder, or a name on the hub, whose config.json describes one.

    It is false if that file cannot be had. `Gpt2.load` then gives the cause.
    """
    if not is_published(source):
        return False
    try:
        gpt2_sizes(source)
    except InputError:
        return False
    return True


def read_gpt2(source: str) -> tuple[NeuralModel, BytePairs]:
    """The network and the tokenizer, from a folder or by name from the Hugging Face hub."""
    import safetensors.numpy

    sizes = gpt2_sizes(source)
    try:
        tokenizer = _read_tokenizer(source)
        published = safetensors.numpy.load_file(published_file(source, "model.safetensors"))
        arrays = {name.removeprefix("transformer."): array for name, array in published.items()}
        body = Transformer(**sizes, causal=True, activation="gelu")
        network = NextToken(len(arrays["wte.weight"]), body.width, body, tied=True)
        law = NeuralModel(network, body.context, _renamed(arrays, body.layers), unpredicted=PADDING)
        expected = jax.eval_shape(law.objective().init, jax.random.key(0))
        same_shapes = jax.tree.map(np.shape, expected) == jax.tree.map(np.shape, law.params)
        if not same_shapes or len(tokenizer.tokens) > network.vocabulary:
            raise InputError(f"the weights of {source} do not have the sizes of a GPT-2 with its config and vocabulary")
        return law, tokenizer
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise not_whole(source, error) from None


def _read_tokenizer(source: str) -> BytePairs:
    ids = json.loads(published_file(source, "vocab.json").read_bytes())
    merges = []
    for line in published_file(source, "merges.txt").read_text(encoding="utf-8").split("\n"):
        if line and not line.startswith("#version"):
            first, second = line.split(" ")
            merges.append((first, second))
    return BytePairs(tuple(sorted(ids, key=ids.get)), tuple(merges))


def _renamed(arrays: dict[str, np.ndarray], layers: int) -> dict[str, Any]:
    """The published arrays as our parameters. GPT-2 keeps each matrix as (inputs, outputs); ours are the transposes."""
    names = {"positions": "wpe.weight", "last_gain": "ln_f.weight", "last_offset": "ln_f.bias"}
    branches = {"attention": ("ln_1", "attn.c_attn", "attn.c_proj"), "feedforward": ("ln_2", "mlp.c_fc", "mlp.c_proj")}
    for i in range(layers):
        for branch, (norm, first, second) in branches.items():
            names |= {f"{branch}_{i}_gain": f"h.{i}.{norm}.weight", f"{branch}_{i}_offset": f"h.{i}.{norm}.bias"}
            for ours, theirs in ((f"{branch}_{i}_in", first), (f"{branch}_{i}_out", second)):
                names |= {f"{ours}_weights": f"h.{i}.{theirs}.weight", f"{ours}_bias": f"h.{i}.{theirs}.bias"}
    body = {}
    for ours, theirs in names.items():
        array = arrays[theirs].T if ours.endswith("_weights") else arrays[theirs]
        body[ours] = np.ascontiguousarray(array, np.float32)
    return {"embedding": arrays["wte.weight"].astype(np.float32), "body": body}
