"""Published GPT-2 weights and vocabularies, read into our own Transformer."""

import json
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np

from foundations.errors import InputError
from foundations.models.next_token import NeuralModel
from foundations.nn.sequences import NextToken
from foundations.nn.transformer import Transformer
from foundations.text.byte_pairs import BytePairs

FILES = ("config.json", "vocab.json", "merges.txt", "model.safetensors")
_SAME = {"model_type": "gpt2", "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5}
_SAME |= {"scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False, "tie_word_embeddings": True}


def is_gpt2(source: str) -> bool:
    """A folder of such files; or a hub name, unless it looks like a path that was mistyped."""
    if (path := Path(source).expanduser()).exists():
        return (path / "model.safetensors").is_file() or (path / "merges.txt").is_file()
    owner, _, name = source.rpartition("/")
    return (
        bool(re.fullmatch(r"([\w-]+/)?[\w.-]+", source))
        and (not Path(owner).is_dir() if owner else True)
        and "gpt" in name.lower()
    )


def read_gpt2(source: str) -> tuple[NeuralModel, BytePairs]:
    """From a folder, or by name from the Hugging Face hub."""
    import safetensors.numpy

    try:
        config = json.loads(_file(source, FILES[0]).read_bytes())
        if odd := [name for name, value in _SAME.items() if config.get(name, value) != value]:
            raise InputError(f"{source} is not a GPT-2: its {odd[0]} is {config[odd[0]]!r}")
        vocabulary, merges, weights = (_file(source, name) for name in FILES[1:])
        ids, lines = json.loads(vocabulary.read_bytes()), merges.read_text(encoding="utf-8").split("\n")
        pairs = tuple(
            (a, b) for a, b in (line.split(" ") for line in lines if line and not line.startswith("#version"))
        )
        arrays = {name.removeprefix("transformer."): a for name, a in safetensors.numpy.load_file(weights).items()}
        sizes = (config[name] for name in ("n_embd", "n_layer", "n_head", "n_positions"))
        body = Transformer(*sizes, causal=True, activation="gelu")  # type: ignore[misc]
        network = NextToken(len(arrays["wte.weight"]), body.width, body, tied=True)
        model = NeuralModel(network, body.context, _renamed(arrays, body.layers))
        expected = jax.eval_shape(model.objective().init, jax.random.key(0))
        if jax.tree.map(np.shape, expected) != jax.tree.map(np.shape, model.params) or len(ids) > network.vocabulary:
            raise InputError(f"the weights of {source} do not have the sizes of a GPT-2 with its config and vocabulary")
        return model, BytePairs(tuple(sorted(ids, key=ids.get)), pairs)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(f"{source} does not hold a whole GPT-2 ({type(error).__name__}: {error!s:.120})") from None


def _file(source: str, name: str) -> Path:
    if (folder := Path(source).expanduser()).is_dir():
        return folder / name
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(source, name))
    except Exception as error:  # the client's errors share no base
        raise InputError(
            f"{source} is no folder here, and the hub did not give its {name} ({type(error).__name__})"
        ) from None


def _renamed(arrays: dict[str, np.ndarray], layers: int) -> dict[str, Any]:
    """GPT-2 keeps each matrix as (inputs, outputs); ours are the transposes."""
    names = {"positions": "wpe.weight", "last_gain": "ln_f.weight", "last_offset": "ln_f.bias"}
    branches = {"attention": ("ln_1", "attn.c_attn", "attn.c_proj"), "feedforward": ("ln_2", "mlp.c_fc", "mlp.c_proj")}
    for i in range(layers):
        for branch, (norm, first, second) in branches.items():
            names |= {f"{branch}_{i}_gain": f"h.{i}.{norm}.weight", f"{branch}_{i}_offset": f"h.{i}.{norm}.bias"}
            for ours, theirs in ((f"{branch}_{i}_in", first), (f"{branch}_{i}_out", second)):
                names |= {f"{ours}_weights": f"h.{i}.{theirs}.weight", f"{ours}_bias": f"h.{i}.{theirs}.bias"}
    body = {ours: arrays[theirs].T if ours.endswith("_weights") else arrays[theirs] for ours, theirs in names.items()}
    return {
        "embedding": arrays["wte.weight"].astype(np.float32),
        "body": {name: np.ascontiguousarray(a, np.float32) for name, a in body.items()},
    }
