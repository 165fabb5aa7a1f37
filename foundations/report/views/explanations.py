"""Shapley values, the inside of a Transformer, and its induction heads."""

import numpy as np

from foundations.explain.attribution import Attributions, Case
from foundations.explain.induction import THRESHOLD, InductionHeads
from foundations.explain.inspection import Inspection
from foundations.figures import Bars, Figure, HeatMap, HeatMaps
from foundations.report.model import Report, Section
from foundations.report.views.language import visible
from foundations.report.views.registry import view

SHOWN_FEATURES = 12


@view.register
def _attributions(found: Attributions) -> Report:
    absent = "An absent word is deleted." if found.cases[0].text else "An absent column takes its training mean."
    records = [
        {"case": case.place, "explained": case.explained, "features": case.features, **vars(case.shapley)}
        for case in found.cases
    ]
    return Report(
        sections=[_case(case) for case in found.cases],
        lead=f"{absent} The values tell what the model does, and not what causes what.",
        metrics={"cases": len(found.cases)},
        more={"shapley": records},
        notes=found.notes,
        precision="widest",
    )


def _case(case: Case) -> Section:
    found = case.shapley
    text = (
        f"With nothing present, {case.explained} is {found.empty:.4g}; with everything, {found.full:.4g}. "
        f"The values of all {len(case.features):,} features add up to the difference, and are {found.method}."
    )
    largest = np.argsort(-np.abs(found.values), kind="stable")[:SHOWN_FEATURES]
    table = [["feature", "Shapley value", "standard error"]]
    table += [[case.features[i], f"{found.values[i]:+.4g}", f"{found.errors[i]:.2g}"] for i in largest]
    bars = Bars(f"What moved {case.explained}", "Shapley value", {case.features[i]: found.values[i] for i in largest})
    title = f"{case.place.capitalize()}: {case.explained}"
    return Section(title, text=text, output=case.text, table=table, figures=[bars])


@view.register
def _inspection(found: Inspection) -> Report:
    def name(token: int) -> str:
        return visible(found.model.token(token))

    table = [["after layer", "likeliest tokens", f"P({name(found.answer)})"]]
    for layer, p in enumerate(np.exp(found.log_p), 1):
        likeliest = ",  ".join(f"{name(token)} {p[token]:.3f}" for token in np.argsort(-p, kind="stable")[:3])
        table.append([str(layer), likeliest, f"{p[found.answer]:.4f}"])
    names = [name(token) for token in found.tokens]
    maps = []
    for layer, heads in enumerate(found.attention, 1):
        by_head = {f"head {head}": weights for head, weights in enumerate(heads, 1)}
        maps.append(HeatMaps(f"Attention in layer {layer}", by_head, names))
    caption = "The change in nats when one head's output is set to 0. Below 0, the head was helping."
    effects = _by_head(f"The effect on log P({name(found.answer)})", found.effects, caption)
    rows = "A row is a token, and shows what it attends to. It sums to 1."
    sections = [
        Section("The prompt", output=found.prompt),
        Section("Each layer's prediction", text="What the model would say if that layer were its last.", table=table),
        Section("Ablating each head", figures=[effects]),
        Section("Each head's attention", text=rows, figures=maps),
    ]

    token = found.model.token(found.answer)
    layer, head = divmod(int(found.effects.argmin()), found.effects.shape[1])
    chance = float(np.exp(found.log_p[-1, found.answer]))
    lead = (
        f"The likeliest next token is {token!r}, at {chance:.3f}. Without head {head + 1} of layer {layer + 1}, "
        f"which helps it most, that becomes {chance * np.exp(found.effects.min()):.3f}."
    )
    metrics = {"tokens": len(found.tokens), "probability": chance}
    more = {"next_token": token, "ablation": found.effects, "layer_log_probabilities": found.log_p[:, found.answer]}
    return Report(sections=sections, lead=lead, metrics=metrics, more=more, notes=found.notes)


@view.register
def _induction(found: InductionHeads) -> Report:
    heads = {name: int(mask.sum()) for name, mask in found.groups.items()}
    copying = found.copying
    bars = {f"{name.replace('_', '-')} ({heads[name]})": share for name, share in copying.items()}
    figures: list[Figure] = [
        _by_head(
            "Induction scores", found.induction_scores, "The attention paid to what followed the same token before."
        ),
        _by_head("Previous-token scores", found.previous_token_scores, "The attention paid to the token just before."),
        Bars("Copying, with each kind of head ablated", "share of repeated letters predicted", bars),
    ]
    text = (
        "An induction head attends from a token to the one that followed it before. It learns which that is from a "
        f"previous-token head in the layer below. A head counts as either if its score is over {THRESHOLD}. "
        "The heads are found on some sequences, and ablated on others."
    )
    lead = (
        f"The model copies {copying['none']:.1%} of repeated letters. It copies {copying['induction']:.1%} without "
        f"its {heads['induction']} induction heads, {copying['previous_token']:.1%} without the "
        f"{heads['previous_token']} that feed them, and {copying['other']:.1%} without the other {heads['other']}. "
        "These findings carry no verdict."
    )
    metrics = {f"copying_without_{name}": share for name, share in copying.items()}
    metrics |= {"induction_heads": heads["induction"], "parameters": found.parameters}
    more = {"induction_scores": found.induction_scores, "previous_token_scores": found.previous_token_scores}
    section = Section("Finding the heads, and ablating them", text=text, figures=figures)
    return Report(sections=[section], lead=lead, metrics=metrics, more=more)


def _by_head(title: str, values: np.ndarray, caption: str) -> HeatMap:
    layers, heads = ([str(number + 1) for number in range(count)] for count in values.shape)
    return HeatMap(title, "head", "layer", values, columns=heads, rows=layers, caption=caption)
