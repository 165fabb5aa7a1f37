"""Trains an encoder-decoder to translate: plain, with attention, or a Transformer."""

import dataclasses

import flax.linen as linen

from foundations import InputError, data, models, nn, report, run

MODELS = ("plain", "dot", "bilinear", "transformer")
# What an empty field stands for: with fewer than 10,000 pairs, for each kind of model, and otherwise.
SMALL = {"dimensions": 32, "width": 64, "batch_size": 32, "steps": 600, "optimizer": "adam", "learning_rate": 0.005}
RECURRENT = {"dimensions": 128, "width": 256, "layers": 1}
TRANSFORMER = {"width": 128, "layers": 2}
USUAL = {"batch_size": 64, "steps": 1000, "optimizer": "muon", "learning_rate": 0.01}


def main(job: run.Job) -> report.Report:
    config = job.config
    start = job.start()
    form = job.fields("encoding", "separator", "sheet", "header", "ignore")
    bitext = data.read_bitext(config.data, **form, **job.fields("test_data", "direction", "root_seed"))
    job.note(*bitext.notes)
    job.watch_test(bitext)
    if len(bitext.train) < 10_000:
        job = job.with_defaults(**SMALL)
    job = job.with_defaults(**USUAL)
    if start:
        job.note(*start.describe_unknown(bitext))
        return learn(job, bitext, start, config.model)
    if config.model != "compare":
        return learn(job, bitext, untrained(job, bitext, config.model), config.model)

    first = untrained(job, bitext, MODELS[0])
    candidates = {name: untrained(job, bitext, name, tokens_of=first) for name in MODELS}
    reports = {name: learn(job.within(name), bitext, model, name) for name, model in candidates.items()}
    return side_by_side(f"Four translators of {bitext.name}", reports)


def untrained(
    job: run.Job, bitext: data.Bitext, name: str, tokens_of: models.Translator | None = None
) -> models.Translator:
    job = job.with_defaults(**(TRANSFORMER if name == "transformer" else RECURRENT))
    config = job.config
    encoder: linen.Module
    decoder: linen.Module
    if name == "transformer":
        form = job.fields("width", "layers", "heads", "positions", "merge", "norm", "activation", "dropout")
        encoder = nn.Transformer(context=config.length + 1, **form)
        decoder = nn.Transformer(context=config.length + 1, causal=True, **form)
    else:
        directions = 2 if config.directions == "both" else 1
        if config.width % directions:
            raise InputError(f"the encoder's two directions share the width, so it must be even, not {config.width}")
        encoder = nn.Recurrent(config.cell, config.width // directions, config.layers, directions == 2, config.dropout)
        decoder = nn.RecurrentDecoder(config.cell, config.width, score=name, dropout=config.dropout)
    options = job.fields("dimensions", "length", "dropout", "tokenizer", "merges")
    options["progress"] = job.progress("learning tokens")
    return models.Translator.create(bitext, encoder, decoder, tokens_of=tokens_of, **options)


def learn(job: run.Job, bitext: data.Bitext, model: models.Translator, name: str) -> report.Report:
    model = model.fit(bitext, job.optimizer, **job.fields("steps", "batch_size"), **job.training())
    model.save(job.folder)
    scores = model.score(bitext, job.config.beams, job.progress("translating"))
    job.write("translations.txt", scores.predictions.content)
    job.write("references.txt", "".join("\t".join([source, *right]) + "\n" for source, right in bitext.test))
    asked = report.Report(precision=job.config.precision)
    return report.show(f"Translating {bitext.name}: {name}", scores, asked)


def side_by_side(title: str, reports: dict[str, report.Report]) -> report.Report:
    forms = {"bleu": ".2f", "chrf": ".2f", "validation_loss": ".3f", "parameters": ",", "steps": ","}
    winner = min(reports, key=lambda name: reports[name].metrics["validation_loss"])
    best = reports[winner]
    metrics = dict(best.metrics)
    table = [["model", "BLEU", "chrF", "validation loss", "parameters", "steps"]]
    curves = []
    examples = []
    for name, own in reports.items():
        metrics |= {f"{key}_{name}": own.metrics[key] for key in forms}
        table.append([name, *(format(own.metrics[key], form) for key, form in forms.items())])
        words, bleu = ([group[key] for group in own.more["by_length"]] for key in ("words", "bleu"))
        curves.append(report.Series(name, words, bleu, style="marked"))
        examples.append(dataclasses.replace(own.sections[1], title=f"Some test sentences: {name}"))
    figure = report.Curves("BLEU by the length of the sentence", "mean words in the source", "BLEU", curves)
    sections = [report.Section("Side by side", table=table, figures=[figure]), *examples]
    lead = f"The {winner} model has the least validation loss. {best.lead}"
    more = {"by_length": {name: own.more["by_length"] for name, own in reports.items()}}
    return report.Report(
        title, sections, lead=lead, metrics=metrics, more=more, notes=best.notes, precision=best.precision
    )


if __name__ == "__main__":
    run.script(main)
