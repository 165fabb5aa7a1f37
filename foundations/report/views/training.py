"""Learning curves, and a scaling law."""

import itertools
from collections.abc import Mapping

import numpy as np

from foundations.figures import OVER_SEEDS, Curves, Series, median_series
from foundations.learning import Diverged, State
from foundations.learning.power_laws import MAX_EXPONENT, NAMES, law
from foundations.learning.scaling import Scaling
from foundations.report.model import Report, Section
from foundations.report.views.registry import view

DRAWN_SEEDS = 10


@view.register
def _state(state: State) -> Report:
    return Report(sections=[learning_curves(state)])


def learning_curves(state: State) -> Section:
    """One figure for each score, with the loss first."""
    scores = {name.partition("_")[2] for name in state.history}
    ordered = ["loss", *sorted(scores - {"loss"})]
    return Section("Learning curves", figures=[_curves_of(state, score) for score in ordered])


def _curves_of(state: State, score: str) -> Curves:
    series = []
    for colour, split in enumerate(("train", "validation")):
        by_seed = state.history.get(f"{split}_{score}", [])
        for seed, values in enumerate(by_seed[:DRAWN_SEEDS]):
            label = split if seed == 0 else ""
            series.append(Series(label, state.evaluated_at, values, style="thin", colour=colour))
    drawn = np.concatenate([np.asarray(line.y) for line in series])
    is_wide = score == "loss" and np.nanmax(drawn) > 10 * np.nanmin(drawn) > 0
    caption = "A line for each seed. Training scores are means over the batches since the point before."
    return Curves(f"The {score} during training", "step", score, series, log_y=is_wide, caption=caption)


def side_by_side(title: str, runs: Mapping[str, State | Diverged], text: str, x_label: str) -> Section:
    states = {label: run for label, run in runs.items() if isinstance(run, State)}
    shared = [
        name for run in states.values() for name in run.history if all(name in s.history for s in states.values())
    ]
    scores = [name for name in dict.fromkeys(["train_loss", "validation_loss", *shared]) if name in shared]
    scores = [name for name in scores if name == "train_loss" or name.startswith("validation")]
    names = {score: score.replace("train_", "training ").replace("_", " ") for score in scores}
    table = [["setting", "steps", *names.values()]]
    for label, run in runs.items():
        if isinstance(run, State):
            table.append([label, f"{run.step:,}", *(f"{_last(run.history[score]):.3g}" for score in scores)])
        else:
            table.append([label, f"diverged at step {run.step:,}", *("" for _ in scores)])
    figures = []
    for score in ("train_loss", "validation_loss"):
        if score in scores:
            series = []
            for label, state in states.items():
                x = state.evaluated_at if x_label == "step" else None
                series.append(median_series(label, x, state.history[score]))
            heading = f"{title}: the {names[score]}"
            figures.append(Curves(heading, x_label, names[score], series, log_y=True, caption=OVER_SEEDS))
    return Section(title, text=text, table=table, figures=figures)


def _last(history: np.ndarray) -> float:
    """The median over seeds of each one's last score. A seed that stopped early has NaN after it."""
    return float(np.median([own[~np.isnan(own)][-1] for own in history]))


@view.register
def _scaling(found: Scaling) -> Report:
    predicted, low, high = found.law.forecast(found.sizes[-1], found.tokens[-1])
    measured = found.losses[-1, -1]
    metrics = {"runs": found.losses.size, "parameters": found.sizes[-1], "test_loss": measured}
    metrics |= {"predicted_loss": predicted, "predicted_loss_low": low, "predicted_loss_high": high}

    constants = [["constant", "estimate", "95% interval"]]
    notes = []
    for name, symbol, value in zip(NAMES, "EAαBβ", found.law.constants, strict=True):
        least, most = found.law.interval(name)
        metrics |= {name: value, f"{name}_low": least, f"{name}_high": most}
        label = f"{symbol}, the {name.replace('_', ' ')}"
        constants.append([label, f"{round(value, 4):.3g}", f"{round(least, 4):.3g} to {most:.3g}"])
        if _reaches_a_limit(name, least, most):
            notes.append(f"The interval for {symbol} reaches a limit of the search, so this grid does not settle it.")

    side = "inside" if low <= measured <= high else "outside"
    lead = (
        f"From the other {found.losses.size - 1} runs, the law predicts a loss of {predicted:.3f} for the largest "
        f"(95% interval {low:.3f} to {high:.3f}). It reached {measured:.3f}, which is {side} that. "
        "This is a finding, and carries no verdict."
    )
    text = (
        "The loss is taken to be E + A/Nᵅ + B/Dᵝ, for N parameters and D tokens. The intervals come from resampling "
        "the residuals, and hold only if that form is right. The largest run has no part in the fit."
    )
    grid = [["parameters", *(f"{count:,} tokens" for count in found.tokens)]]
    for size, losses in zip(found.sizes, found.losses, strict=True):
        grid.append([f"{size:,}", *(f"{loss:.3f}" for loss in losses)])
    sections = [
        Section("The law", text=text, table=constants, figures=_scaling_figures(found)),
        Section("The test loss of each run", table=grid),
    ]
    cells = zip(itertools.product(found.sizes, found.tokens), found.losses.ravel(), strict=True)
    runs = [{"parameters": size, "tokens": tokens, "test_loss": loss} for (size, tokens), loss in cells]
    return Report(sections=sections, lead=lead, metrics=metrics, more={"runs": runs}, notes=notes)


def _reaches_a_limit(name: str, least: float, most: float) -> bool:
    if "exponent" in name:
        return not 1e-3 < least <= most < MAX_EXPONENT - 1e-3
    return name == "floor" and least < 1e-3


def _scaling_figures(found: Scaling) -> list[Curves]:
    fitted = law(found.law.constants, found.sizes[:, None], found.tokens[None])

    def against(label: str, x: np.ndarray, names: list[str], measured: np.ndarray, lines: np.ndarray) -> Curves:
        series = [Series("", x, line, style="bound", colour=i) for i, line in enumerate(lines)]
        series += [Series(name, x, measured[i], style="marked", colour=i) for i, name in enumerate(names)]
        caption = "Dots are runs, and dashed lines are the law."
        return Curves(f"The loss against {label}", label, "test loss", series, log_x=True, log_y=True, caption=caption)

    return [
        against("parameters", found.sizes, [f"{count:,} tokens" for count in found.tokens], found.losses.T, fitted.T),
        against(
            "training tokens", found.tokens, [f"{size:,} parameters" for size in found.sizes], found.losses, fitted
        ),
    ]
