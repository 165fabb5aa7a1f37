"""Estimates a language model from a text, scores it on held-out text, and saves it."""

import time
from pathlib import Path

import flax.linen as linen

from foundations import InputError, data, models, nn, report, run

# What an empty field stands for. On characters, all but the RNN have 0.7 to 0.85 million parameters.
USUAL: dict[str, dict] = {
    "feedforward": {"dimensions": 32, "width": 768, "layers": 2, "batch_size": 12, "learning_rate": 0.002},
    "rnn": {"dimensions": 64, "width": 384, "layers": 1, "batch_size": 16, "learning_rate": 0.003},
    "lstm": {"dimensions": 64, "width": 384, "layers": 1, "batch_size": 16, "learning_rate": 0.01},
    "transformer": {"width": 128, "layers": 4, "batch_size": 12, "learning_rate": 0.01, "optimizer": "muon"},
}


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.arpa:
        return score_arpa(job)
    start = job.start()
    if start:
        corpus = start.read_corpus(config.data, **job.fields("test_data", "encoding"))
    else:
        reading = job.fields("test_data", "encoding", "tokenizer", "normalize", "language", "merges", "min_count")
        corpus = data.read_corpus(config.data, progress=job.progress("learning tokens"), **reading)
    job.note(*corpus.notes)
    first_held = round((1 - config.validation_share) * len(corpus.train))
    job.watch_test(corpus, validation=slice(first_held, None))
    return ladder(job, corpus) if config.model == "ladder" else learn(job, corpus, config.model, start)


def learn(job: run.Job, corpus: data.Corpus, name: str, start: models.LanguageModel | None = None) -> report.Report:
    if name == "ngram":
        job.say("Counting.")
        model = models.LanguageModel.estimate(corpus, **job.fields("order", "smoothing", "k"))
        model.write_arpa(job.folder / "model.arpa")
    else:
        job = job.with_defaults(**USUAL[name]).with_defaults(optimizer="adam")
        sizes = job.fields("steps", "batch_size", "validation_share", "evaluations")
        model = start or untrained(job, corpus, name)
        model = model.fit(corpus, job.optimizer, **sizes, **job.training())
    model.save(job.folder)
    asked = report.Report(precision=job.config.precision) if model.context else None
    return report.show(f"A language model of {corpus.name}: {name}", model.score(corpus), asked)


def untrained(job: run.Job, corpus: data.Corpus, name: str) -> models.LanguageModel:
    config = job.config
    body: linen.Module
    if name == "transformer":
        form = job.fields("positions", "merge", "norm", "activation", "dropout", "attention_dropout", "input_dropout")
        body = nn.Transformer(config.width, config.layers, config.heads, config.context, causal=True, **form)
    elif name == "feedforward":
        body = nn.Window(config.window, config.width, config.layers, config.dropout)
    else:
        body = nn.Recurrent(name, config.width, config.layers, dropout=config.dropout)
    return models.LanguageModel.create(corpus, body, context=config.context, dimensions=config.dimensions)


def ladder(job: run.Job, corpus: data.Corpus) -> report.Report:
    """All five models side by side, each in a folder of its own."""
    for name, usual in USUAL.items():
        untrained(job.with_defaults(**usual), corpus, name)  # refuses a bad size before anything is trained
    first_times = job.ledger(corpus.train)  # a rerun only reloads each model
    table = [["model", "test loss", "perplexity", "parameters", "seconds"]]
    metrics: dict[str, float] = {}
    losses = {}
    samples = []
    for number, name in enumerate(["ngram", *USUAL], 1):
        job.say(f"Rung {number} of 5: {name}")
        start = time.perf_counter()
        rung = learn(job.within(name), corpus, name)
        seconds = first_times.result(name, float, time.perf_counter() - start)
        job.note(*rung.notes)
        losses[name] = rung.metrics["test_loss"]
        size = rung.metrics["parameters"]
        metrics |= {f"test_loss_{name}": losses[name], f"parameters_{name}": size, f"seconds_{name}": seconds}
        table.append(
            [name, f"{losses[name]:.4f}", f"{rung.metrics['test_perplexity']:.4g}", f"{size:,}", f"{seconds:.0f}"]
        )
        outputs = [section.output for section in rung.sections if section.output]
        samples += [report.Section(f"A sample: {name}", output=f"[{name}]\n{output}") for output in outputs]
    text = "All have the same tokens and split. A network sees only its window of the text; n-grams run straight on."
    bars = report.Bars("The test loss of each rung", "nats a token", losses)
    summary = report.Section("Side by side", text=text, table=table, figures=[bars])
    best = min(losses, key=lambda name: losses[name])
    lead = f"The least test loss is that of the {best} model: {losses[best]:.4f} nats a token."
    asked = report.Report(precision=job.config.precision)
    return report.show(f"From n-grams to the Transformer, on {corpus.name}", lead, metrics, summary, *samples, asked)


def score_arpa(job: run.Job) -> report.Report:
    """Nothing is estimated, so all of the text tests."""
    config = job.config
    if config.model != "ngram":
        raise InputError("an ARPA file holds n-grams; leave out --config.arpa, or use language_model:ngram")
    sample = data.read_text(config.test_data or config.data, encoding=config.encoding).text
    model = models.LanguageModel.load(config.arpa, sample=sample, **job.fields("tokenizer", "normalize", "language"))
    corpus = model.read_corpus(config.data, train=False, **job.fields("test_data", "encoding"))
    job.note(*corpus.notes)
    model.save(job.folder)
    return report.show(f"{Path(config.arpa).name} on {corpus.name}", model.score(corpus))


if __name__ == "__main__":
    run.script(main)
