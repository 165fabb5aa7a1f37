"""explain, on a Transformer that predicts the next token."""

import functools

import numpy as np

from foundations.explain import heads
from foundations.figures import HeatMap, HeatMaps
from foundations.models.next_token import NeuralModel
from foundations.tasks.generating import read_prompt
from foundations.tasks.language_models import Gpt2, LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part

MAX_TOKENS = 64


def inspect(model: LanguageModel | Gpt2, law: NeuralModel, prompt: str, desk: Desk) -> Outcome:
    prompt = read_prompt(model, prompt, desk)
    tokens = model.opening(prompt)
    if len(tokens) > (most := min(MAX_TOKENS, law.context)):
        desk.note(f"The prompt has {len(tokens):,} tokens, and only the last {most} are read.")
    tokens = tokens[-most:]
    found = heads.inside(law, tokens)
    answer = int(found.log_p[-1].argmax())
    effects = heads.ablation_effects(law, tokens, answer, functools.partial(desk.progress, "ablating"))

    def name(token: int) -> str:
        return visible(model.token(token))

    table = [["after layer", "likeliest tokens", f"P({name(answer)})"]]
    for layer, p in enumerate(np.exp(found.log_p), 1):
        likeliest = ",  ".join(f"{name(i)} {p[i]:.3f}" for i in np.argsort(-p, kind="stable")[:3])
        table.append([str(layer), likeliest, f"{p[answer]:.4f}"])
    maps = [
        HeatMaps(f"Attention in layer {i}", {f"head {j}": own for j, own in enumerate(layer, 1)}, [*map(name, tokens)])
        for i, layer in enumerate(found.attention, 1)
    ]
    caption = "The change in nats when one head's output is set to 0. Below 0, the head was helping."
    parts = [
        Part("The prompt", output=prompt),
        Part("Each layer's prediction", text="What the model would say if that layer were its last.", table=table),
        Part("Ablating each head", figures=[by_head(f"The effect on log P({name(answer)})", effects, caption)]),
        Part(
            "Each head's attention", text="A row is a token, and shows what it attends to. It sums to 1.", figures=maps
        ),
    ]
    layer, head = divmod(int(effects.argmin()), effects.shape[1])
    chance = float(np.exp(found.log_p[-1, answer]))
    lead = f"The likeliest next token is {model.token(answer)!r}, at {chance:.3f}. Without head {head + 1} of layer "
    lead += f"{layer + 1}, which helps it most, that becomes {chance * np.exp(effects.min()):.3f}."
    more = {"next_token": model.token(answer), "ablation": effects, "layer_log_probabilities": found.log_p[:, answer]}
    return Outcome("Inside a Transformer", lead, parts, {"tokens": len(tokens), "probability": chance}, more)


def visible(token: str) -> str:
    return token.replace(" ", "␣").replace("\n", "↵")


def by_head(title: str, values: np.ndarray, caption: str) -> HeatMap:
    layers, names = ([str(i + 1) for i in range(count)] for count in values.shape)
    return HeatMap(title, "head", "layer", values, columns=names, rows=layers, caption=caption)
