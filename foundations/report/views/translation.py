"""What a translator wrote, and how well it did."""

import numpy as np

from foundations import nn
from foundations.figures import Curves, HeatMap, Series
from foundations.models.translator import Translations, Translator, TranslatorScores
from foundations.report.model import Report, Section
from foundations.report.views.registry import view
from foundations.report.views.training import learning_curves


@view.register
def _scores(found: TranslatorScores) -> Report:
    words = [group["words"] for group in found.by_length]
    curve = Series("", words, [group["bleu"] for group in found.by_length], style="marked")
    sizes = ", ".join(f"{group['sentences']:,}" for group in found.by_length)
    caption = f"The groups hold {sizes} test sentences."
    figure = Curves("BLEU by the length of the sentence", "mean words in the source", "BLEU", [curve], caption=caption)
    sections = [Section("Scores", text=f"sacrebleu's signature is {found.signature}.", figures=[figure])]
    sections.append(_some_sentences(found))
    lead = f"Test BLEU {found.metrics['bleu']:.2f} and chrF {found.metrics['chrf']:.2f}."
    if found.model.training:
        state = found.model.training
        sections.append(learning_curves(state))
        lead += f" It trained for {state.step:,} steps."
    more = {"by_length": found.by_length}
    return Report(sections=sections, lead=lead, metrics=found.metrics, more=more, notes=found.predictions.notes)


def _some_sentences(found: TranslatorScores) -> Section:
    """Those at the quartiles of length."""
    sources = found.predictions.sources
    translations = found.predictions.translations
    order = np.argsort([len(source) for source in sources], kind="stable")
    shown = list(dict.fromkeys(order[int(share * len(order))] for share in (0.25, 0.5, 0.75)))
    table = [["source", "translation", "reference"]]
    table += [[sources[row], translations[row], found.trials[row].references[0]] for row in shown]
    maps = [_attention(found.model, sources[row], translations[row]) for row in shown[:2]]
    return Section("Some test sentences", table=table, figures=[figure for figure in maps if figure])


def _attention(model: Translator, source: str, translation: str) -> HeatMap | None:
    decoder = model.network.decoder
    attends = decoder.score != "plain" if isinstance(decoder, nn.RecurrentDecoder) else True
    read, written = model.example(source, translation)
    if not attends or max(len(read), len(written)) > model.length + 1:
        return None
    return HeatMap(
        "Attention to the source",
        "source",
        "translation",
        model.alignment(source, translation),
        columns=model.source.vocabulary.decode(read),
        rows=model.target.vocabulary.decode(written),
        caption="Each row sums to 1. For a Transformer, this is the mean of the heads in its last layer.",
    )


@view.register
def _translations(found: Translations) -> Report:
    lead = f"{len(found.sources):,} lines are translated."
    if "bleu" in found.metrics:
        lead += f" BLEU {found.metrics['bleu']:.2f}, chrF {found.metrics['chrf']:.2f}."
    table = [("source", "translation"), *zip(found.sources[:8], found.translations, strict=False)]
    section = Section("The first lines", table=table)
    more = {"predictions": found.translations}
    return Report(sections=[section], lead=lead, metrics=found.metrics, more=more, notes=found.notes)
