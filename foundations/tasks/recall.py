"""recall: how far back each kind of network can remember, and how much gradient gets there."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from foundations import learning, nn
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.nn.recurrent import Recurrent
from foundations.nn.sequences import SequenceClassifier
from foundations.nn.transformer import Transformer
from foundations.tasks import fields, training
from foundations.tasks.outcome import Desk, Outcome, Part

CLASSES, NOISE, EXAMPLES, HELD_OUT, BATCH = 4, 8, 4096, 512, 32
MAX_DISTANCE = 1024


def bodies(width: int, length: int) -> dict[str, Any]:
    return {
        "rnn": Recurrent("rnn", width),
        "lstm": Recurrent("lstm", width, horizon=length),
        "attention": Transformer(width, 1, 1, length, causal=True),
    }


def generated(distance: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The first token is the class, and `distance` random tokens of other kinds follow it."""
    random = np.random.default_rng([seed, distance])
    labels = random.integers(CLASSES, size=EXAMPLES + HELD_OUT)
    return np.column_stack([labels, CLASSES + random.integers(NOISE, size=(len(labels), distance))]), labels


def gradient_norms(body: Any, width: int, length: int, seeds: int, root_seed: int) -> np.ndarray:
    """‖∂(last output)/∂(input)‖ before training, as [seeds, distance back]. The norm is Frobenius's."""

    def one(key: jax.Array) -> jax.Array:
        for_inputs, for_weights = jax.random.split(key)
        x, valid = jax.random.normal(for_inputs, (length, width)), jnp.ones(length, bool)
        params = body.init(for_weights, x, valid)
        return jax.jacrev(lambda x: body.apply(params, x, valid)[0][-1])(x)

    jacobians = np.asarray(jax.jit(jax.vmap(one))(jax.random.split(jax.random.key(root_seed), seeds)), float)
    return np.sqrt(np.sum(jacobians**2, axis=(1, 3)))[:, ::-1]


def accuracies(body: Any, distance: int, config: ConfigDict, observe: Any) -> np.ndarray:
    """For each seed, on sequences that it has not seen. The answer is read off the last position."""
    network = SequenceClassifier(CLASSES + NOISE, config.width, body, nn.FeedForward((), CLASSES), pooling="last")
    tokens, labels = generated(distance, config.root_seed)

    def loss(params: Any, example: tuple, key: Any) -> dict[str, jax.Array]:
        logits: Any = network.apply(params, example[0])
        return {"loss": nn.softmax_cross_entropy(logits, example[1]), "accuracy": nn.decide(logits) == example[1]}

    objective = learning.Objective(lambda key: network.init(key, tokens[0]), loss)
    adam = learning.recipe("adam", config.learning_rate, steps=config.steps, decay="linear", clip=1.0)
    training.require_room(objective, adam, config.seeds)
    options = {"steps": config.steps, "every": config.steps, "seeds": config.seeds, "root_seed": config.root_seed}
    state = learning.train(
        objective, learning.Epochs((tokens[:EXAMPLES], labels[:EXAMPLES]), BATCH), adam, observe=observe, **options
    )
    return learning.evaluate(objective, state.best, (tokens[EXAMPLES:], labels[EXAMPLES:]))["accuracy"]


def recall(config: ConfigDict, desk: Desk) -> Outcome:
    if (distances := fields.counts(config, "distances"))[-1] > MAX_DISTANCE:
        raise InputError(f"the longest distance is {distances[-1]:,}, and the limit is {MAX_DISTANCE:,}")
    networks, scores, slopes = bodies(config.width, distances[-1] + 1), {}, []
    for done, (name, body) in enumerate(networks.items()):
        found = []
        for i, distance in enumerate(distances, done * len(distances)):
            found.append(
                accuracies(
                    body,
                    distance,
                    config,
                    lambda s, i=i: desk.progress("training", (i + s.step / config.steps) / (3 * len(distances))),
                )
            )
        scores[name] = np.transpose(found)
        slopes.append(
            training.over_seeds(
                name,
                np.arange(distances[-1] + 1),
                gradient_norms(body, config.width, distances[-1] + 1, config.seeds, config.root_seed),
            )
        )
    series = [training.over_seeds(name, np.array(distances), values, "marked") for name, values in scores.items()]
    series.append(Series("chance", [distances[0], distances[-1]], [1 / CLASSES] * 2, style="bound"))
    figures = [
        Curves(
            "The gradient that reaches an earlier input, before training",
            "distance",
            "norm of the Jacobian",
            slopes,
            log_y=True,
            caption=training.BAND,
        ),
        Curves("Recalling the first token", "distance", "accuracy", series, log_x=True, caption=training.BAND),
    ]
    medians = {name: np.median(values, axis=0) for name, values in scores.items()}
    table = [["distance", *medians]] + [
        [str(d), *(f"{values[i]:.2f}" for values in medians.values())] for i, d in enumerate(distances)
    ]
    metrics = {f"accuracy_{name}_{d}": values[i] for name, values in medians.items() for i, d in enumerate(distances)}
    text = f"The task is generated: name the first token of a sequence, one of {CLASSES}, after a run of random others."
    text += " The LSTM's forget gates start open enough for the longest distance; at the usual σ(1) it soon forgets."
    lead = f"Medians of {config.seeds} seeds after {config.steps:,} steps. These findings carry no verdict."
    return Outcome(
        "How far back a network remembers", lead, [Part("Recall", text=text, table=table, figures=figures)], metrics
    )
