"""Applies a saved model to a new file."""

from foundations import InputError, load_model, models, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    if not (config.model and config.data):
        needed = "--config.model, the work directory of a finished run, and --config.data, a file"
        raise InputError(f"predict needs {needed}")
    model = load_model(config.model, kinds=[models.Predictor, models.Tagger, models.Translator])
    if config.threshold:
        model = with_threshold(model, config.threshold)

    form = job.fields("encoding", "separator", "sheet", "header", "ignore")
    if isinstance(model, models.Predictor):
        options = form | job.fields("decimal")
    elif isinstance(model, models.Tagger):
        options = {"encoding": config.encoding, "progress": job.progress("tagging")}
    else:
        options = form | {"beams": config.beams, "progress": job.progress("translating")}
    predictions = model.predict_file(config.data, **options)
    path = job.write(predictions.file_name, predictions.content)
    return report.show("Predictions", predictions, f"All are in {path}.")


def with_threshold(model: models.Model, threshold: str) -> models.Predictor:
    if not isinstance(model, models.Predictor):
        raise InputError(f"a threshold needs a classifier, and this model is a {type(model).__name__.lower()}")
    try:
        number = float(threshold)
    except ValueError:
        raise InputError(f"threshold must be a number, such as 0.5, not {threshold!r}") from None
    return model.with_threshold(number)


if __name__ == "__main__":
    run.script(main)
