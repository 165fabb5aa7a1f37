"""Trains a recurrent network to tag parts of speech, from CoNLL-U."""

from foundations import data, models, nn, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    model = job.start()
    reading = job.fields("test_data", "encoding", "column", "test_share", "validation_share", "root_seed")
    treebank = data.read_tagged(config.data, **reading)
    job.note(*treebank.notes)
    if model:
        job.note(*model.describe_unknown(treebank))
    else:
        body = nn.Recurrent(config.model, config.width, config.layers, config.directions == "both", config.dropout)
        model = models.Tagger.create(treebank, body, **job.fields("dimensions", "length", "dropout"))
    job.note(*model.doubts([*treebank.known, *treebank.test]))
    job.watch_test(treebank)

    model = model.fit(treebank, job.optimizer, **job.fields("epochs", "batch_size"), **job.training())
    model.save(job.folder)
    scores = model.score(treebank, job.progress("tagging"))
    job.write("predictions.conllu", scores.predictions.content)
    asked = report.Report(precision=config.precision)
    return report.show(f"Parts of speech in {treebank.name}", scores, asked)


if __name__ == "__main__":
    run.script(main)
