"""Trains two towers to bring a row or an image near its caption, with CLIP's contrastive loss (section 5.4.5.3)."""

import dataclasses
from typing import Any

import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np

from foundations import InputError, data, learning, models, nn, report, run, text

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TEMPLATES = ["a handwritten {}", "the digit {}", "a small picture of the number {}", "someone wrote {} here"]


class Towers(linen.Module):
    """From a row and a caption's ids to their unit vectors in one space, and the inverse of the temperature."""

    for_rows: linen.Module
    for_captions: linen.Module

    @linen.compact
    def __call__(self, row: jax.Array, ids: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        u = self.for_rows(row)
        v = self.for_captions(ids)
        log_scale = self.param("log_scale", linen.initializers.constant(np.log(1 / 0.07)), ())
        return u * jax.lax.rsqrt(u @ u + 1e-12), v * jax.lax.rsqrt(v @ v + 1e-12), jnp.minimum(jnp.exp(log_scale), 100)


@dataclasses.dataclass
class Alignment(models.Model):
    columns: models.Columns
    tokenizer: text.Tokenizer
    vocabulary: text.Vocabulary
    network: Towers
    params: Any


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.batch_size < 2:
        raise InputError("each pair is told from the others in its batch, so batch_size must be at least 2")
    start = job.start(classes=[Alignment, Towers])
    reading = job.fields(*data.TABLE_ARGUMENTS, "test_data", "test_share", "validation_share", "root_seed")
    splits = data.read_splits(config.data or "digits", "text" if config.data else "class", **reading)
    splits = start.columns.matched(splits) if start else splits
    parts = [splits.train, splits.validation, splits.test]
    meanings = [rows.target.values for rows in parts]  # two captions with one meaning are both right
    captions = meanings
    if not config.data:
        job.note("The captions are generated: each names its image's digit, in one of four phrases.")
        random = np.random.default_rng(config.root_seed)
        meanings = [np.array(DIGITS)[digits.astype(int)] for digits in meanings]
        captions = [np.array([random.choice(TEMPLATES).format(name) for name in names]) for names in meanings]
    tokenizer = text.Tokenizer("word", ("lowercase",))
    tokens = [token for caption in captions[0] for token in tokenizer.split(caption)]
    columns: Any = start.columns if start else models.Columns.fit(splits.train, config.scaling)
    vocabulary = start.vocabulary if start else text.Vocabulary.of(tokens)
    job.note(*splits.notes, *columns.notes, f"A caption is read up to its token {config.length}.")
    if start:
        job.note(models.describe_unknown(sum(token not in vocabulary.ids for token in tokens), len(tokens)))
    job.watch_test(splits)

    def encode(texts: np.ndarray) -> np.ndarray:
        return learning.stacked([vocabulary.encode(tokenizer.split(caption)[: config.length]) for caption in texts])

    for_rows = nn.FeedForward(tuple(job.entries("hidden", int)), config.dimensions, dropout=config.dropout)
    positions = start.network.for_captions.body.context if start else config.length
    body = nn.Transformer(config.width, config.layers, config.heads, positions)
    network = Towers(
        for_rows, nn.SequenceClassifier(len(vocabulary), config.width, body, nn.FeedForward((), config.dimensions))
    )
    train, validation, test = (
        (columns.encode(rows), encode(own)) if len(rows) else None for rows, own in zip(parts, captions, strict=True)
    )

    def embed(params: Any, pair: tuple, key: jax.Array | None = None) -> Any:
        return network.apply(params, *pair, rngs=None if key is None else {"dropout": key})

    def loss(params: Any, batch: tuple, present: jax.Array, key: jax.Array | None) -> dict[str, jax.Array]:
        """Each row must pick its own caption out of the batch, and each caption its own row."""
        keys = None if key is None else jax.random.split(key, len(present))
        u, v, scale = jax.vmap(embed, in_axes=(None, 0, 0))(params, batch, keys)
        logits = scale[0] * u @ v.T
        own = jnp.arange(len(present))
        by_row = nn.softmax_cross_entropy(jnp.where(present[None], logits, -1e9), own)
        by_caption = nn.softmax_cross_entropy(jnp.where(present[None], logits.T, -1e9), own)
        return {"loss": (by_row + by_caption) / 2}

    first_pair = jax.tree.map(lambda leaf: leaf[0], train)
    objective = learning.BatchObjective(
        lambda key: network.init(key, *first_pair), loss, evaluation_batch=config.batch_size
    )
    options = job.fields("epochs", "batch_size") | job.training()
    options["start"] = start.params if start else None
    state = learning.fit(objective, train, job.optimizer, validation=validation, **options)
    model = Alignment(columns, tokenizer, vocabulary, network, state.best_params())
    model.save(job.folder)

    u, v, _ = learning.apply(embed, model.params, test)
    _, distinct = np.unique(captions[2], return_index=True)
    nearest = distinct[np.concatenate([(some @ v[distinct].T).argmax(axis=1) for some in np.array_split(u, 64)])]
    truth = meanings[2]
    accuracy = np.mean(truth[nearest] == truth)
    baseline = np.unique(truth, return_counts=True)[1].max() / len(truth)
    metrics = {"test_accuracy": accuracy, "baseline_accuracy": baseline, "test_rows": len(u), "captions": len(distinct)}
    lead = (
        f"Of {len(distinct):,} different test captions, the nearest is right for {accuracy:.1%} of {len(u):,} "
        f"test rows. The best single answer is right for {baseline:.1%}."
    )
    table = [["own caption", "nearest caption"], *zip(captions[2][:8], captions[2][nearest], strict=False)]
    section = report.Section("The shared space", table=table, figures=[shared_space(u, v, truth)])
    asked = report.Report(precision=config.precision)
    return report.show(f"Rows and captions of {splits.name}, in one space", lead, metrics, section, state, asked)


def shared_space(u: np.ndarray, v: np.ndarray, meanings: np.ndarray) -> report.Curves:
    """The rows `u` and the captions `v` of the commonest meanings, along the rows' two principal directions."""
    _, _, directions = np.linalg.svd(u - u.mean(axis=0), full_matrices=False)
    plane = np.resize(directions, (2, u.shape[1])).T
    names, counts = np.unique(meanings, return_counts=True)
    series = []
    for colour, name in enumerate(names[np.argsort(-counts, kind="stable")][:10]):
        own = meanings == name
        series.append(report.Series("", *(u[own][:200] @ plane).T, style="points", colour=colour))
        series.append(report.Series("", *(v[own][:1] @ plane).T, style="marked", colour=colour, names=[name[:24]]))
    caption = (
        "Dots are test rows, and each name marks a caption of that colour. Two dimensions keep only part of each angle."
    )
    return report.Curves("Rows and captions in one space", "", "", series, caption=caption)


if __name__ == "__main__":
    run.script(main)
