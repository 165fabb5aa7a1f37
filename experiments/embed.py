"""Learns word vectors with word2vec, and shows their neighbours, analogies and scores."""

from foundations import InputError, data, models, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.vectors and config.start_from:
        raise InputError("--config.vectors examines vectors, and start_from trains them further; leave one out")
    start = job.start()
    tests = data.read_word_tests(config.analogies, config.similarities, corpus=config.data)
    tokenizing = job.fields("tokenizer", "normalize", "language")
    if config.vectors:
        model = models.WordVectors.load(config.vectors, **tokenizing)
    else:
        name, text, notes = data.read_text(config.data, encoding=config.encoding)
        job.note(f"Read {name}: {len(text):,} characters.", *notes)
        settings = job.fields("method", "dimensions", "window", "negatives", "subsample", "epochs", "learning_rate")
        settings |= job.fields("min_count", "root_seed") | tokenizing | {"start": start}
        model = models.WordVectors.fit(text, checkpoints=job.checkpoints, progress=job.progress("training"), **settings)
        job.note(*model.notes)
    model.save(job.folder)
    model.write(job.folder / "vectors.txt")

    job.say("Scoring.")
    queries = [query.strip() for query in config.words.split(",") if query.strip()]
    words, dimensions = model.embeddings.vectors.shape
    lead = f"{words:,} words in {dimensions} dimensions, saved as vectors.txt."
    return report.show("Word vectors", lead, model.score(tests), model.neighbours(queries))


if __name__ == "__main__":
    run.script(main)
