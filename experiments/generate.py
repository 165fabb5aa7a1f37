"""Continues a prompt with a saved language model."""

import unicodedata

from foundations import data, models, report, run


def main(job: run.Job) -> report.Report:
    config = job.config
    model: models.LanguageModel
    if not config.model:
        job.note("No model was named, so this is a trigram model of sentences from the grammar of Example 2.1.4.")
        corpus = data.read_corpus("borges", test_data="borges")
        model = models.LanguageModel.estimate(corpus, order=3, smoothing="none")
    else:
        model = models.LanguageModel.load(config.model)
    prompt = unicodedata.normalize("NFC", config.prompt)
    job.note(*model.doubts(prompt))

    sampling = job.fields("length", "temperature", "top_k", "root_seed")
    continuation = model.generate(prompt, cache=config.cache == "on", progress=job.progress("generating"), **sampling)
    return report.Report(
        "Generated text",
        [report.Section("The text", output=prompt + continuation)],
        lead=f"{config.length:,} tokens at temperature {config.temperature:g}.",
        metrics={"tokens": config.length},
        more={"text": prompt + continuation, "continuation": continuation},
        precision="float32" if model.context else "widest",
    )


if __name__ == "__main__":
    run.script(main)
