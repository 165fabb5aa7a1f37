"""Trains an encoder to restore masked tokens, as BERT does, and fills in a blank."""

import dataclasses
import re
from typing import Any

import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np

from foundations import InputError, data, learning, models, nn, report, run, text

BLANK = re.compile(r"_{3,}|\[MASK\]")


class Encoder(linen.Module):
    """From ids to the logits of the token at each place. The id after the vocabulary's last is the mask."""

    vocabulary: int
    body: nn.Transformer

    @linen.compact
    def __call__(self, ids: jax.Array) -> jax.Array:
        table = jnp.asarray(
            self.param("embedding", linen.initializers.normal(0.1), (self.vocabulary + 1, self.body.width))
        )
        states, _ = self.body(table[jnp.maximum(ids, 0)], ids != nn.PADDING)
        return states @ table[:-1].T + self.param("bias", linen.initializers.zeros, (1, self.vocabulary))


@dataclasses.dataclass
class MaskedModel(models.Model):
    tokenizer: text.Tokenizer
    vocabulary: text.Vocabulary
    network: Encoder
    params: Any
    context: int = 0  # the tokens that it was trained to see at once; 0 is as many as the body has positions


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.model and config.start_from:
        raise InputError("--config.model fills in a blank with no training, and start_from trains; leave one out")
    if config.model:
        model = MaskedModel.load(config.model, classes=[Encoder])
        return report.show("Filling in a blank", fill_in(model, config.prompt))

    model, corpus = model_and_corpus(job)
    network = model.network
    job.note(*corpus.notes)
    held = len(corpus.train) // 20
    job.watch_test(corpus, validation=slice(held))
    if config.prompt:
        encode_prompt(model, config.prompt)  # refuses a bad one before any training
    random = np.random.default_rng(config.root_seed)
    streams = corpus.train[held:], corpus.train[:held], corpus.test
    train, validation, test = (with_blanks(ids, config.context, config.mask_share, random) for ids in streams)

    def loss(params: Any, example: tuple, key: jax.Array | None) -> dict[str, jax.Array]:
        ids, chosen = example
        shown = jnp.where(chosen, network.vocabulary, ids)
        if key is not None:  # training draws new blanks, and leaves a tenth of them random and a tenth as they were
            for_blanks, for_kinds, for_tokens, key = jax.random.split(key, 4)
            chosen = can_be_blank(ids) & jax.random.bernoulli(for_blanks, config.mask_share, ids.shape)
            kind = jax.random.uniform(for_kinds, ids.shape)
            other = jax.random.randint(for_tokens, ids.shape, 0, network.vocabulary)
            shown = jnp.select([~chosen | (kind < 0.1), kind < 0.2], [ids, other], network.vocabulary)
        logits: Any = network.apply(params, shown, rngs=None if key is None else {"dropout": key})
        right = (logits.argmax(axis=1) == ids) & (ids != text.UNKNOWN)
        return learning.token_scores(chosen, loss=nn.softmax_cross_entropy(logits, jnp.maximum(ids, 0)), accuracy=right)

    objective = learning.Objective(lambda key: network.init(key, train[0][0]), loss, evaluation_batch=32)
    options = job.fields("steps", "batch_size") | job.training() | {"start": model.params}
    state = learning.fit(objective, train, job.optimizer, validation=validation, evaluations=10, **options)
    model.params = state.best_params()
    model.save(job.folder)

    scores = learning.evaluate(objective, state.best, test)
    hidden = test[0][test[1]]
    commonest = np.bincount(corpus.train[corpus.train > text.END]).argmax()
    metrics = {f"test_{name}": values[state.best_seed] for name, values in scores.items()}
    metrics |= {"baseline_accuracy": np.mean(hidden == commonest), "masked_tokens": len(hidden), "steps": state.step}
    lead = (
        f"It restores {metrics['test_accuracy']:.1%} of {len(hidden):,} masked test tokens, against "
        f"{metrics['baseline_accuracy']:.1%} for the commonest token. An unknown token counts as an error."
    )
    most_varied = max(test[0], key=lambda row: len(set(row)))
    tokens = corpus.vocabulary.decode(token for token in most_varied[: config.context // 2] if token > text.END)
    tokens[len(tokens) // 2 : len(tokens) // 2 + 1] = ["___"]
    prompt = config.prompt or corpus.tokenizer.join(tokens)
    asked = report.Report(precision=config.precision)
    return report.show(f"A masked language model of {corpus.name}", lead, metrics, fill_in(model, prompt), state, asked)


def model_and_corpus(job: run.Job) -> tuple[MaskedModel, data.Corpus]:
    """The start, with the text in its tokens; or an untrained model, with the text's own."""
    config = job.config
    files = job.fields("test_data", "encoding")
    start = job.start(classes=[MaskedModel, Encoder])
    if start:
        return start, models.read_in_tokens(config.data, start.tokenizer, start.vocabulary, **files)
    tokens = job.fields("tokenizer", "normalize", "merges", "min_count")
    corpus = data.read_corpus(config.data, progress=job.progress("learning tokens"), **files, **tokens)
    body = nn.Transformer(**job.fields("width", "layers", "heads", "context", "positions", "dropout"))
    network = Encoder(len(corpus.vocabulary), body)
    return MaskedModel(corpus.tokenizer, corpus.vocabulary, network, None, config.context), corpus


def can_be_blank(ids: Any) -> Any:
    return (ids != nn.PADDING) & (ids != text.START) & (ids != text.END)


def with_blanks(
    ids: np.ndarray, context: int, share: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `context` tokens, and the blanks on which they are scored."""
    rows = np.pad(ids, (0, -len(ids) % context), constant_values=nn.PADDING).reshape(-1, context)
    chosen = can_be_blank(rows) & (random.random(rows.shape) < share)
    if not chosen.any():
        raise InputError("no training, validation or test token is masked; give a longer text, or raise mask_share")
    return rows, chosen


def encode_prompt(model: MaskedModel, prompt: str) -> np.ndarray:
    pieces = BLANK.split(prompt)
    if len(pieces) == 1:
        raise InputError("the prompt has no blank; write ___ or [MASK] for each token to fill in")
    if model.tokenizer.kind == "bpe":  # its tokens hold the space before them
        pieces = [piece.rstrip(" ") for piece in pieces]
    after_masks = [[model.network.vocabulary, *model.vocabulary.encode(model.tokenizer.split(own))] for own in pieces]
    ids = np.concatenate(after_masks)[1:]
    if model.tokenizer.by_words:
        ids = np.array([text.START, *ids, text.END])
    context = model.context or model.network.body.context
    if len(ids) > context:
        raise InputError(f"the prompt has {len(ids)} tokens, and the context holds {context}")
    return ids


def fill_in(model: MaskedModel, prompt: str) -> report.Report:
    ids = encode_prompt(model, prompt)
    logits: Any = jax.jit(model.network.apply)(model.params, ids)
    table = [["blank", "likeliest tokens"]]
    answers = []
    for number, chances in enumerate(np.asarray(nn.softmax(logits))[ids == model.network.vocabulary], 1):
        best = [token for token in np.argsort(-chances)[:8] if token > text.END][:5]
        table.append([str(number), ",  ".join(f"{model.vocabulary.tokens[i]!r} {chances[i]:.3f}" for i in best)])
        answers.append(model.vocabulary.tokens[best[0]])
    notes = (
        ["The model does not know some tokens of the prompt, and reads them as <unk>."] if text.UNKNOWN in ids else []
    )
    return report.Report(
        "", [report.Section("The blank", output=prompt, table=table)], more={"filled": answers}, notes=notes
    )


if __name__ == "__main__":
    run.script(main)
