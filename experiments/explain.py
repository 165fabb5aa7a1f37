"""Shows what decided a prediction: Shapley values, or a Transformer's heads and layers."""

import dataclasses

import jax

from foundations import InputError, explain, learning, load_model, models, nn, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    if not config.model:
        if config.data:
            raise InputError("explaining a file needs --config.model, the work directory of a classifier or regressor")
        return induction_heads(job)
    if config.start_from:
        raise InputError("explaining --config.model trains nothing, so it has no start; leave out --config.start_from")
    model = load_model(config.model, kinds=[models.Predictor, models.LanguageModel])
    if isinstance(model, models.Predictor):
        return shapley_values(job, model)
    if config.data or not config.prompt:
        raise InputError(f"{config.model} is a language model; give it --config.prompt, a text, and no data")
    return report.show("Inside a Transformer", explain.inspect(model, config.prompt, job.progress("ablating")))


def shapley_values(job: run.Job, model: models.Predictor) -> report.Report:
    config = job.config
    reads = f"the model in {config.model} reads"
    if isinstance(model.inputs, models.Columns) and (config.prompt or not config.data):
        raise InputError(f"{reads} a table; give it no prompt, and --config.data, a file")
    if bool(config.prompt) == bool(config.data):
        raise InputError(f"{reads} texts; give it either --config.prompt, a text, or --config.data, a file")
    options = job.fields("encoding", "separator", "sheet", "header", "decimal", "samples", "root_seed")
    options["progress"] = job.progress("explaining")
    if config.prompt:
        found = explain.attribute(model, [config.prompt], names=["the prompt"], **options)
    else:
        found = explain.attribute(model, config.data, rows=job.entries("rows", int), **options)
    path = job.write("shapley.csv", found.content)
    return report.show("What decided each prediction", found, f"All are in {path}.")


def induction_heads(job: run.Job) -> report.Report:
    """Trains two layers to copy, finds the heads that do it, and ablates them."""
    config = job.config
    task = explain.CopyingTask(config.root_seed)
    start = job.start()
    body = nn.Transformer(width=64, layers=2, heads=8, context=task.context, causal=True)
    model = models.LanguageModel.create(task.corpus, body, tied=False)
    if start and (start.vocabulary != model.vocabulary or start.law.network.body != body):
        advice = "to look inside it, name it with --config.model"
        raise InputError(f"{config.start_from} is not the Transformer that explain trains to copy; {advice}")
    job.note("No model was named, so a Transformer of two layers learns generated words that repeat.")
    usual = model.objective()

    def init(key: jax.Array) -> dict:
        """With embeddings and positions five times their usual size, the heads form sooner."""
        params = usual.init(key)
        params["embedding"] *= 5
        params["body"]["positions"] *= 5
        return params

    objective = dataclasses.replace(usual, init=init)
    adam = learning.recipe("adam", 0.005, steps=config.steps, decay="linear", clip=1.0, warmup=0.05, weight_decay=0.1)
    options = {"validation": task.validation, "steps": config.steps, "batch_size": 32, "evaluations": 20}
    options["start"] = start.law.params if start else None
    state = learning.fit(objective, task.train, adam, **options, **job.training())
    model = model.trained(state)
    model.save(job.folder)
    example = report.show("", explain.inspect(model, config.prompt or "catDOG42catpigDOGpig42D"))
    rest = report.Report("", example.sections, notes=example.notes, precision=config.precision)
    return report.show("Induction heads", task.find_heads(model), state, rest)


if __name__ == "__main__":
    run.script(main)
