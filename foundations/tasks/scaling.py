"""scaling: train a grid of model and data sizes, fit a power law, and try it on the largest run (section 5.4.5.2)."""

import itertools

import jax
import numpy as np
from ml_collections import ConfigDict

from foundations import learning
from foundations.errors import InputError
from foundations.figures import Curves, Series
from foundations.learning.power_laws import MAX_EXPONENT, NAMES, PowerLaw, fit_power_law, law
from foundations.models.next_token import NeuralModel, windows
from foundations.storage.ledger import Ledger
from foundations.tasks import corpora, fields, neural_language, training
from foundations.tasks.outcome import Desk, Outcome, Part

MAX_RUNS, LEAST_STEPS, TEST_TOKENS, USUAL_TOKENS = 100, 10, 32_768, 400_000


def scaling(config: ConfigDict, desk: Desk) -> Outcome:
    fields.choice(config, "model", "transformer", "lstm", "rnn")
    fields.limited(config, "context", neural_language.MAX_CONTEXT)
    widths, corpus = fields.counts(config, "widths"), corpora.read_corpus(config, desk)
    rows = np.random.default_rng(config.root_seed).permutation(windows(corpus.train, config.context))
    test = np.random.default_rng(config.root_seed).permutation(windows(corpus.test, config.context))
    test, each = test[: -(-TEST_TOKENS // config.context)], config.batch_size * config.context
    steps = _steps(config, len(rows) // config.batch_size, each)
    if min(len(widths), len(steps)) < 3 or len(widths) * len(steps) > MAX_RUNS:
        found = f"{len(widths)} widths and {len(steps)} sizes of data"
        raise InputError(f"the grid needs at least 3 of each and at most {MAX_RUNS} runs, not {found}")
    configs = [training.settled(config, {}, width=w, dimensions=w, patience=0) for w in widths]
    models = [neural_language.untrained(own, corpus) for own in configs]
    sizes = [_parameters(model) for model in models]
    ledger = Ledger(desk.open(), (rows, test), desk.say)

    def run(i: int, count: int, name: str) -> float:
        objective = models[i].objective()
        state = training.fit(objective, rows[: count * config.batch_size], None, configs[i], desk.within(name), count)
        return learning.evaluate(objective, state.best, test)["loss"][0]

    losses = np.zeros((len(widths), len(steps)))
    for done, (i, j) in enumerate(np.ndindex(*losses.shape), 1):
        name = f"width-{widths[i]}-tokens-{steps[j] * each}"
        losses[i, j] = ledger.result(name, run, i, steps[j], name)
        desk.say(f"Run {done} of {losses.size}, {name}: test loss {losses[i, j]:.4f}")
    return _fitted(
        f"How a {config.model} scales on {corpus.name}", np.array(sizes), np.array(steps) * each, losses, desk
    )


def _steps(config: ConfigDict, most: int, each: int) -> list[int]:
    """No token is seen twice, so the data set the steps."""
    usual = [min(most, USUAL_TOKENS // each) // 2**k for k in (3, 2, 1, 0)]
    steps = sorted({tokens // each for tokens in fields.counts(config, "tokens")}) if config.tokens else usual
    if steps[-1] > most:
        raise InputError(f"the text has {most * each:,} tokens to train on, and none is used twice; lower tokens")
    if steps[0] < LEAST_STEPS:
        advice = "give more text, raise tokens, or lower batch_size"
        raise InputError(f"the smallest run needs {LEAST_STEPS * each:,} tokens, and has {steps[0] * each:,}; {advice}")
    return steps


def _parameters(model: NeuralModel) -> int:
    return training.size(jax.eval_shape(model.objective().init, jax.random.key(0)))


def _fitted(title: str, sizes: np.ndarray, tokens: np.ndarray, losses: np.ndarray, desk: Desk) -> Outcome:
    n, d = np.array(list(itertools.product(sizes, tokens))).T
    fit = fit_power_law(n[:-1], d[:-1], losses.ravel()[:-1])
    (predicted, low, high), measured = fit.forecast(n[-1], d[-1]), losses[-1, -1]
    metrics = {"runs": losses.size, "parameters": sizes[-1], "test_loss": measured, "predicted_loss": predicted}
    metrics |= {"predicted_loss_low": low, "predicted_loss_high": high}
    table = [["constant", "estimate", "95% interval"]]
    for name, symbol, value in zip(NAMES, "EAαBβ", fit.constants, strict=True):
        least, most = fit.interval(name)
        metrics |= {name: value, f"{name}_low": least, f"{name}_high": most}
        table.append(
            [
                f"{symbol}, the {name.replace('_', ' ')}",
                f"{round(value, 4):.3g}",
                f"{round(least, 4):.3g} to {most:.3g}",
            ]
        )
        if ("exponent" in name and not 1e-3 < least <= most < MAX_EXPONENT - 1e-3) or (
            name == "floor" and least < 1e-3
        ):
            desk.note(f"The interval for {symbol} reaches a limit of the search, so this grid does not settle it.")
    lead = f"From the other {losses.size - 1} runs, the law predicts a loss of {predicted:.3f} for the largest "
    lead += f"(95% interval {low:.3f} to {high:.3f}). It reached {measured:.3f}, which is "
    lead += f"{'inside' if low <= measured <= high else 'outside'} that. This is a finding, and carries no verdict."
    text = "The loss is taken to be E + A/Nᵅ + B/Dᵝ, for N parameters and D tokens. The intervals come from resampling "
    text += "the residuals, and hold only if that form is right. The largest run has no part in the fit."
    grid = [["parameters", *(f"{count:,} tokens" for count in tokens)]]
    grid += [[f"{size:,}", *(f"{loss:.3f}" for loss in row)] for size, row in zip(sizes, losses, strict=True)]
    parts = [Part("The law", text=text, table=table, figures=_figures(fit, sizes, tokens, losses))]
    runs = [{"parameters": a, "tokens": b, "test_loss": c} for a, b, c in zip(n, d, losses.ravel(), strict=True)]
    return Outcome(title, lead, [*parts, Part("The test loss of each run", table=grid)], metrics, {"runs": runs})


def _figures(fit: PowerLaw, sizes: np.ndarray, tokens: np.ndarray, losses: np.ndarray) -> list[Curves]:
    fitted, figures = law(fit.constants, sizes[:, None], tokens[None]), []
    for label, x, unit, others, measured, lines in (
        ("parameters", sizes, "tokens", tokens, losses.T, fitted.T),
        ("training tokens", tokens, "parameters", sizes, losses, fitted),
    ):
        series = [Series("", x, line, style="bound", colour=i) for i, line in enumerate(lines)]
        series += [Series(f"{k:,} {unit}", x, measured[i], style="marked", colour=i) for i, k in enumerate(others)]
        caption = "Dots are runs, and dashed lines are the law."
        figures.append(
            Curves(f"The loss against {label}", label, "test loss", series, log_x=True, log_y=True, caption=caption)
        )
    return figures
