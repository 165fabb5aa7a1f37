"""Compares starting from a language model with starting from scratch, or prompts GPT-2."""

import numpy as np

from foundations import InputError, data, learning, models, report, run

STARTS = ("pretrained", "scratch")
MAX_RUNS = 200


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.task == "prompt":
        return prompt(job)
    task = task_of(job)
    job.note(*task.notes)
    sizes = task.sizes(job.entries("sizes", int))
    scores = np.zeros((len(STARTS), config.seeds, len(sizes)))
    if scores.size > MAX_RUNS:
        raise InputError(f"those sizes and seeds make {scores.size:,} runs, and the limit is {MAX_RUNS}")
    batches = learning.Epochs(task.examples, min(config.batch_size, sizes[-1]))
    optimizer = job.optimizer(config.steps, sizes[-1], batches.size)
    learning.require_room(task.objective, optimizer, batches=batches, hessian=config.optimizer == "newton")
    progress = job.progress("training")

    def test_score(start: str, seed: int, size: int, done: int) -> float:
        def monitor(state: learning.State) -> None:
            progress((done + state.step / config.steps) / scores.size, f"{size:,} {task.unit}, {start}")

        options = job.fields("steps", "batch_size", "precision")
        options.update(size=size, largest=sizes[-1], root_seed=config.root_seed + seed)
        state = task.train(optimizer, pretrained=start == "pretrained", monitor=monitor, **options)
        if (start, seed, size) == ("pretrained", 0, sizes[-1]):
            task.model.trained(state).save(job.folder)
        return task.test_score(state)

    ledger = job.ledger((task.examples, task.test, task.pretrained))
    for done, (i, seed, j) in enumerate(np.ndindex(*scores.shape)):
        name = f"{STARTS[i]}-{sizes[j]}-seed-{seed}"
        scores[i, seed, j] = ledger.result(name, test_score, STARTS[i], seed, sizes[j], done)
    asked = report.Report(precision=config.precision)
    return report.show(f"Transfer to {config.data}", task.compare(sizes, *scores), asked)


def task_of(job: run.Job) -> models.Transfer:
    config = job.config
    if not (config.model or config.start_from):
        raise InputError("transfer needs --config.model, the work directory of a neural language_model run")
    if config.model and config.start_from:
        raise InputError("--config.model and --config.start_from both name the model to start from; leave one out")
    source = job.start() or models.LanguageModel.load(config.model)
    if config.model and isinstance(source, models.Gpt2):  # only a start brings a learning rate that suits it
        raise InputError("to train a GPT-2, name it with --config.start_from; to prompt it, see transfer:prompt")
    if config.task == "classify":
        splits = labelled_texts(job)
        job.watch_test(splits, start=config.model)
        return models.Transfer.to_classes(source, splits, config.dropout)
    if isinstance(source, models.Predictor):
        raise InputError(f"{config.start_from} is a classifier, and transfer:language_model needs a language model")
    corpus = source.read_corpus(config.data, **job.fields("test_data", "encoding"))
    job.watch_test(corpus, start=config.model)
    return models.Transfer.to_text(source, corpus)


def prompt(job: run.Job) -> report.Report:
    """GPT-2 classifies the texts with no training, from no examples or a few in its prompt."""
    config = job.config
    if config.start_from:
        raise InputError("transfer:prompt trains nothing, so it has no start; name its GPT-2 with --config.model")
    shots = job.grid("shots", least=0)
    splits = labelled_texts(job)
    labels = [label.strip() for label in config.labels.split(",")] if config.labels else []
    options = job.fields("test_rows", "root_seed") | {"template": config.template.replace("\\n", "\n")}
    task = models.FewShot(models.Gpt2.load(config.model), splits, labels=labels, **options)
    job.note(*splits.notes, *task.notes)

    runs = [(count, seed) for count in reversed(shots) for seed in range(config.seeds if count else 1)]
    ledger = job.ledger(task.depends_on(runs))
    accuracies: dict[int, list[float]] = {count: [] for count in shots}
    for count, seed in runs:
        name = f"{count} shots, seed {seed}"
        accuracies[count].append(ledger.result(name, task.accuracy, count, seed, job.progress(name)))
    return report.show(f"{config.model} on {splits.name}, untrained", task.score(accuracies))


def labelled_texts(job: run.Job) -> data.Splits:
    reading = job.fields("test_data", "target", "text", "encoding", "separator", "sheet", "header", "ignore", "keep")
    return data.read_splits(job.config.data, validation_share=0, root_seed=job.config.root_seed, **reading)


if __name__ == "__main__":
    run.script(main)
