"""Finds the files of a published model, in a folder or on the Hugging Face hub. None of this waits for JAX."""

import json
import re
from pathlib import Path
from typing import Any

from foundations.errors import InputError
from foundations.storage.downloads import cause_of
from foundations.storage.paths import expanded

FILES = ("config.json", "vocab.json", "merges.txt", "model.safetensors")
# The commits on the hub that are read. Any other model is read from its main branch.
REVISIONS = {
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}
# The hub's first models had no owner, and still answer to those names.
SHORT_NAMES = {"distilgpt2": "distilbert/distilgpt2"}
SHORT_NAMES |= {name: f"openai-community/{name}" for name in ("gpt2", "gpt2-medium", "gpt2-large", "gpt2-xl")}
# The settings that our Transformer shares with GPT-2, and cannot vary.
ARCHITECTURE = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}
SIZES = {"width": "n_embd", "layers": "n_layer", "heads": "n_head", "context": "n_positions"}  # our names, and theirs


def is_published(source: str) -> bool:
    """Whether `source` is a folder of someone else's model, or has the form of a name on the hub. Nothing is fetched.

    OWNER/NAME is taken for a mistyped path if OWNER is a folder here, or the usual folder of runs.
    """
    path = expanded(source)
    if not source or (path / "model" / "model.json").is_file():
        return False
    if path.exists():
        return (path / "model.safetensors").is_file() or (path / "merges.txt").is_file() or _names_a_type(path)
    if source in SHORT_NAMES:
        return True
    owner, _, _ = source.partition("/")
    return bool(re.fullmatch(r"[\w-]+/[\w.-]+", source)) and owner != "runs" and not Path(owner).is_dir()


def _names_a_type(folder: Path) -> bool:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        return "model_type" in config and "experiment" not in config
    except (OSError, TypeError, ValueError):
        return False


def gpt2_sizes(source: str) -> dict[str, Any]:
    """The width, layers, heads and context in a published model's config.json. Any model but a GPT-2 is refused."""
    file = published_file(source, "config.json")
    try:
        config = dict(json.loads(file.read_bytes()))
        for name, value in ARCHITECTURE.items():
            if config.get(name, value) != value:
                raise InputError(f"{source} is not a GPT-2: its {name} is {config[name]!r}")
        return {ours: config[theirs] for ours, theirs in SIZES.items()}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise not_whole(source, error) from None


def not_whole(source: str, error: Exception) -> InputError:
    return InputError(f"{source} does not hold a whole GPT-2 ({type(error).__name__}: {error!s:.120})")


def published_file(source: str, name: str) -> Path:
    """A file of the model, from its folder or the hub. The hub's client caches it, and retries when the hub is busy."""
    folder = expanded(source)
    if folder.is_dir():
        return folder / name
    import huggingface_hub

    on_hub = SHORT_NAMES.get(source, source)
    try:
        return Path(huggingface_hub.hf_hub_download(on_hub, name, revision=REVISIONS.get(on_hub)))
    except Exception as error:  # the client's errors share no base
        cause = cause_of(error)
        raise InputError(f"{source} is no folder here, and the hub did not give its {name} ({cause})") from None
