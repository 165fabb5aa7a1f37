"""explain, with no model: train two layers to copy, find the induction heads, and ablate them."""

import dataclasses
import string

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations.explain import heads
from foundations.figures import Bars, Figure
from foundations.learning import Objective
from foundations.models.next_token import NeuralModel
from foundations.nn.sequences import NextToken
from foundations.nn.transformer import Transformer
from foundations.tasks import inspection, training
from foundations.tasks.language_models import LanguageModel
from foundations.tasks.outcome import Desk, Outcome, Part
from foundations.tasks.saved import save_model
from foundations.text.tokenizers import Tokenizer
from foundations.text.vocabulary import MARKERS, START, Vocabulary

LETTERS, CONTEXT, WIDTH, HEADS = string.ascii_letters + string.digits, 24, 64, 8
WORDS, LONGEST = 4, 4
TRAIN, HELD_OUT, THRESHOLD = 64_000, 256, 0.3
RECIPE = {"batch_size": 32, "optimizer": "adam", "learning_rate": 0.005, "decay": "linear", "clip": 1.0, "patience": 0}
RECIPE |= {"warmup": 0.05, "weight_decay": 0.1}


def repeated(count: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Rows of a few random words, repeated in a random order; and which targets can be copied.

    The words are short and come at no fixed distance. On one long run that repeats, a model copies by other means.
    """
    random = np.random.default_rng(seed)
    letters = len(MARKERS) + random.integers(len(LETTERS), size=(count, WORDS * LONGEST))
    lengths, order = random.integers(2, LONGEST + 1, (count, WORDS)), random.integers(WORDS, size=(count, CONTEXT // 2))
    places = (order[..., None] * LONGEST + np.arange(LONGEST)).reshape(count, -1)
    unused = (np.arange(LONGEST) >= np.take_along_axis(lengths, order, axis=1)[..., None]).reshape(count, -1)
    places = np.take_along_axis(places, np.argsort(unused, axis=1, kind="stable")[:, :CONTEXT], axis=1)
    seen = np.tril(places[:, :, None] == places[:, None], -1).any(axis=2)
    rows = np.column_stack([np.full(count, START), np.take_along_axis(letters, places, axis=1)])
    return rows.astype(np.int32), seen & (places % LONGEST > 0)


def _started(objective: Objective) -> Objective:
    """With embeddings and positions five times their usual size, the heads form sooner."""

    def init(key: jax.Array) -> dict:
        params = objective.init(key)
        body = params["body"] | {"positions": 5 * params["body"]["positions"]}
        return params | {"embedding": 5 * params["embedding"], "body": body}

    return dataclasses.replace(objective, init=init)


def induction(config: ConfigDict, desk: Desk) -> Outcome:
    vocabulary = Vocabulary((*MARKERS, *LETTERS))
    body = Transformer(WIDTH, 2, HEADS, CONTEXT, causal=True)
    law = NeuralModel(NextToken(len(vocabulary), WIDTH, body), CONTEXT)
    desk.note("No model was named, so a Transformer of two layers learns generated words that repeat.")
    train, validation, test = (repeated(n, [config.root_seed, i]) for i, n in enumerate((TRAIN, HELD_OUT, HELD_OUT)))
    recipe = training.settled(config, {}, **RECIPE)
    state = training.fit(
        _started(law.objective()), train[0], validation[0], recipe, desk, config.steps, -(-config.steps // 20)
    )
    law = dataclasses.replace(law, params=training.best_params(state, 0))
    save_model(model := LanguageModel(Tokenizer("character"), vocabulary, law), desk.open())

    scores, previous = head_scores(law, validation[0][:, :-1])
    found, feeding = scores > THRESHOLD, previous > THRESHOLD
    groups = {"none": np.zeros_like(found), "induction": found, "previous_token": feeding, "other": ~(found | feeding)}
    accuracy = {name: copying(law, *test, silenced) for name, silenced in groups.items()}
    shown = {f"{name.replace('_', '-')} ({groups[name].sum()})": value for name, value in accuracy.items()}
    text = "An induction head attends from a token to the one that followed it before. It learns which that is from a "
    text += f"previous-token head in the layer below. A head counts as either if its score is over {THRESHOLD}. "
    text += "The heads are found on some sequences, and ablated on others."
    figures: list[Figure] = [
        inspection.by_head("Induction scores", scores, "The attention paid to what followed the same token before."),
        inspection.by_head("Previous-token scores", previous, "The attention paid to the token just before."),
        Bars("Copying, with each kind of head ablated", "share of repeated letters predicted", shown),
        *training.learning_curves(state),
    ]
    lead = f"The model copies {accuracy['none']:.1%} of repeated letters. It copies {accuracy['induction']:.1%} "
    lead += f"without its {found.sum()} induction heads, {accuracy['previous_token']:.1%} without the {feeding.sum()} "
    lead += f"that feed them, and {accuracy['other']:.1%} without the other {groups['other'].sum()}. "
    lead += "These findings carry no verdict."
    metrics = {f"copying_without_{name}": value for name, value in accuracy.items()}
    metrics |= {"induction_heads": int(found.sum()), "parameters": training.size(law.params)}
    example = inspection.inspect(model, law, config.prompt or "catDOG42catpigDOGpig42D", desk)
    parts = [Part("Finding the heads, and ablating them", text=text, figures=figures), *example.parts]
    return Outcome(
        "Induction heads", lead, parts, metrics, {"induction_scores": scores, "previous_token_scores": previous}
    )


def head_scores(law: NeuralModel, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    maps = [heads.inside(law, row).attention for row in rows]
    scores = [heads.induction_scores(own, row) for own, row in zip(maps, rows, strict=True)]
    return np.mean(scores, axis=0), heads.previous_token_scores(np.mean(maps, axis=0))


def copying(law: NeuralModel, rows: np.ndarray, copies: np.ndarray, silenced: np.ndarray) -> float:
    log_p = jax.vmap(lambda row: heads.ablated(law.network, law.params, row, silenced))(rows[:, :-1])
    return float(np.mean(np.argmax(log_p, axis=-1) == rows[:, 1:], where=copies))
