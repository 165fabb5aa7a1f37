"""Trains a classifier over several seeds, scores it on held-out rows, and saves it."""

import math
from typing import Any

import flax.linen as linen

from foundations import InputError, data, models, nn, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    model = job.start()
    reading = job.fields(*data.TABLE_ARGUMENTS, "text", "test_data", "test_share", "validation_share", "root_seed")
    if model:
        splits = model.read_splits(config.data, **reading)
    else:
        splits = data.read_splits(config.data, "class", **reading)
        model = untrained(job, splits)
    job.note(*model.describe(splits))
    job.watch_test(model.matched(splits))

    options = job.fields("epochs", "l2") | job.training()
    if is_large_and_convex(job, splits, len(model.inputs.names)):
        job.note("One seed is solved, which takes less memory; --config.compact_from=0 runs them all.")
        model = models.fit_compactly(model, splits, **options)
    else:
        model = model.fit(splits, job.optimizer, batch_size=config.batch_size, **options)
    model.save(job.folder)
    weights = model.weights()
    if weights:
        job.write("weights.csv", weights.content)
    asked = report.Report(precision=config.precision) if model.training else None
    return report.show(f"A {config.model} model of {splits.name}", model.score(splits), weights, asked)


def untrained(job: run.Job, splits: data.Splits) -> models.Predictor:
    config = job.config
    if splits.are_texts or config.model == "lexicon":
        inputs: Any = documents(job, splits)
    else:
        inputs = models.Columns.fit(splits.train, config.scaling)
    return models.Predictor.create(splits, network(job, inputs, splits.outputs), inputs, config.threshold)


def is_large_and_convex(job: run.Job, splits: data.Splits, features: int) -> bool:
    """Whether a logistic model of at least `compact_from` weights, or of sparse data, is to be solved by L-BFGS."""
    config = job.config
    is_solved = config.model == "logistic" and config.optimizer == "lbfgs" and not config.batch_size
    is_large = config.compact_from <= features * splits.outputs or splits.train.matrix is not None
    return is_solved and not len(splits.validation) and config.compact_from > 0 and is_large


def documents(job: run.Job, splits: data.Splits) -> models.Documents:
    """How a text becomes a vector, or token ids."""
    config = job.config
    usual = {"logistic": "tfidf", "lexicon": "lexicon"}.get(config.model, "tokens")
    vectors = config.vectors or usual
    takes_any_vector = config.model in ("logistic", "feedforward") and vectors != "tokens"
    if vectors != usual and not takes_any_vector:
        raise InputError(f"the {config.model} model cannot take vectors={vectors}; leave that out")
    options = job.fields("tokenizer", "normalize", "language")
    if config.embeddings:
        options["embeddings"] = models.WordVectors.load(config.embeddings, **options)
        size = options["embeddings"].embeddings.vectors.shape[1]
        field = "width" if config.model == "transformer" else "dimensions"
        if vectors == "tokens" and config[field] != size:
            raise InputError(f"those embeddings have {size} dimensions; set --config.{field}={size}")
    options |= job.fields("merges", "min_count", "order", "length", "lexicon")
    options |= {"scaled": config.scaling != "none", "fixed": config.pooling == "concatenate"}
    return models.Documents.fit(splits.train, vectors, progress=job.progress("learning tokens"), **options)


def network(job: run.Job, inputs: models.Columns | models.Documents, outputs: int) -> linen.Module:
    config = job.config
    if config.model == "logistic":
        return nn.Logistic(outputs)
    if config.model == "lexicon":
        return nn.Majority()
    head = nn.FeedForward(tuple(job.entries("hidden", int)), outputs, config.activation, config.dropout)
    tokens = inputs.length if isinstance(inputs, models.Documents) else None
    if config.model == "feedforward" and not tokens:
        return head

    if inputs.layout.format == "sparse":
        raise InputError(f"the {config.model} model reads texts or images, and not sparse data; try classify:logistic")
    length = tokens or count_patches(len(inputs.names), config.patch, config.model)
    body: linen.Module | None = None
    if config.model == "transformer":
        form = job.fields("positions", "merge", "norm", "activation", "dropout")
        body = nn.Transformer(config.width, config.layers, config.heads, length, **form)
    elif config.model != "feedforward":
        body = nn.Recurrent(config.model, config.width, config.layers, config.directions == "both", config.dropout)
    vocabulary = len(inputs.names) if tokens else 0
    dimensions = config.width if config.model == "transformer" else config.dimensions
    return nn.SequenceClassifier(vocabulary, dimensions, body, head, config.pooling, config.patch, config.dropout)


def count_patches(pixels: int, patch: int, model: str) -> int:
    """The tokens of a square image."""
    side = math.isqrt(pixels)
    if side**2 != pixels or side % patch:
        found = f"{pixels:,} features are no square of {patch} × {patch} patches"
        raise InputError(f"the {model} model reads texts or images, and {found}; try classify:feedforward")
    return (side // patch) ** 2


if __name__ == "__main__":
    run.script(main)
