"""Trains a model of a quantity with squared error, scores it on held-out rows, and saves it."""

from foundations import data, models, nn, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    model = job.start()
    reading = job.fields(*data.TABLE_ARGUMENTS, "test_data", "test_share", "validation_share", "root_seed")
    if model:
        splits = model.read_splits(config.data, **reading)
    else:
        splits = data.read_splits(config.data, "quantity", **reading)
        model = untrained(job, splits)
    job.note(*model.describe(splits))
    job.watch_test(model.matched(splits))

    model = model.fit(splits, job.optimizer, **job.fields("epochs", "batch_size", "l2"), **job.training())
    model.save(job.folder)
    weights = model.weights()
    if weights:
        job.write("weights.csv", weights.content)
    asked = report.Report(precision=config.precision)
    return report.show(f"A {config.model} model of {splits.name}", model.score(splits), weights, asked)


def untrained(job: run.Job, splits: data.Splits) -> models.Predictor:
    config = job.config
    inputs = models.Columns.fit(splits.train, config.scaling)
    if config.model == "linear":
        network = nn.FeedForward(hidden=())
    else:
        network = nn.FeedForward(tuple(job.entries("hidden", int)), 1, config.activation, config.dropout)
    return models.Predictor.create(splits, network, inputs)


if __name__ == "__main__":
    run.script(main)
