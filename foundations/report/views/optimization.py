"""A race of optimizers."""

import math

import numpy as np

from foundations.ensemble.laps import Lap, Race
from foundations.figures import Curves, Series
from foundations.report.model import Report, Section
from foundations.report.views.registry import view


@view.register
def _race(found: Race) -> Report:
    section = Section(found.problem.name, text=_legend(found), table=_standings(found), figures=_figures(found))
    return Report(
        sections=[section], lead=_lead(found), metrics=_metrics(found), notes=_warnings(found), precision="widest"
    )


def _lead(found: Race) -> str:
    problem = found.problem
    length = f"{found.laps[0].steps[-1]:,} steps"
    if found.passes:
        length = f"{found.passes:g} passes over {found.terms:,} terms"
    sentences = [f"{found.seeds:,} seeds × {length}."]
    if problem.minimum is None:
        sentences.append("f* is unknown, so this is a race on the training loss.")
    else:
        sentences.append(f"A separate solver gives f* = {problem.minimum:.12g}.")
    if found.shows_smoothness and problem.constants.smoothness:
        sentences.append(f"L = {problem.constants.smoothness:.4g} is the smoothness of f.")
    if found.shows_smoothness and problem.constants.max_smoothness:
        sentences.append(f"Lmax = {problem.constants.max_smoothness:.4g} is the largest of a term.")
    return " ".join(sentences)


def _metrics(found: Race) -> dict[str, float]:
    constants = found.problem.constants
    metrics = {"minimum": found.problem.minimum, "smoothness": constants.smoothness}
    metrics |= {f"final_{found.measure}_{lap.name}": lap.final for lap in found.laps}
    metrics["max_smoothness"] = constants.max_smoothness
    for lap in found.laps:
        work = lap.work(lap.best)
        reaching = lap.reaching(found.gap) if found.gap else None
        metrics[f"best_rate_{lap.name}"] = lap.rates[lap.best] if np.isfinite(lap.final) else None
        metrics[f"margin_{lap.name}"] = lap.interval and lap.interval[1] - lap.final
        metrics[f"gradients_{lap.name}"] = None if work is None else work[-1]
        metrics[f"passes_to_gap_{lap.name}"] = reaching and reaching[1] / found.terms
    return {name: value for name, value in metrics.items() if value is not None}


def _warnings(found: Race) -> list[str]:
    warnings = []
    for lap in found.laps:
        if lap.edge:
            other = "smaller" if lap.edge == "least" else "larger"
            rate = f"The best rate of {lap.name}, {lap.rates[lap.best]:.3g},"
            warnings.append(f"{rate} is at the edge of the grid; a {other} one may do better.")
    return warnings


def _legend(found: Race) -> str:
    text = (
        f"The best rate has the least final {found.measure}, as a mean over the seeds. The interval is Student's, "
        "for that mean. The seeds also chose the rate, which flatters it a little where rates are close."
    )
    if found.gap:
        text += (
            f" The passes to {found.gap:g} are known only to lie between two checkpoints: the first at which the best "
            "rate's mean is that low, and the one before."
        )
    return text


def _standings(found: Race) -> list[list[str]]:
    header = ["optimizer", "best rate", f"final {found.measure}", "95% interval"]
    if found.gap:
        header.append(f"passes to {found.gap:g}")
    if found.passes:
        header.append("steps")
    table = [[*header, "gradients", "remark"]]
    for lap in found.standings:
        row = [lap.name, _best_rate(lap, found), f"{lap.final:.3g}", _interval(lap)]
        if found.gap:
            row.append(_passes_to(lap, found.gap, found.terms))
        if found.passes:
            row.append(f"at most {lap.steps[-1]:,}" if lap.is_tallied else f"{lap.steps[-1]:,}")
        table.append([*row, _gradients(lap), _remarks(lap, found.gap)])
    return table


def _best_rate(lap: Lap, found: Race) -> str:
    if not np.isfinite(lap.final):
        return "none"
    rate = lap.rates[lap.best]
    constants = found.problem.constants
    unit, smoothness = (
        ("Lmax", constants.max_smoothness) if rate in found.rates_over_lmax else ("L", constants.smoothness)
    )
    return f"{rate:.3g} = {rate * smoothness:.3g}/{unit}" if found.shows_smoothness and smoothness else f"{rate:g}"


def _interval(lap: Lap) -> str:
    if lap.interval is None:
        return ""
    if lap.final <= lap.floor:
        return "rounding"
    low, high = lap.interval
    is_gap = np.isfinite(lap.floor)
    return f"{max(low, 0) if is_gap else low:.3g} to {high:.3g}"


def _passes_to(lap: Lap, level: float, terms: int) -> str:
    """The two checkpoints, rounded outwards."""
    if lap.evaluations is None:
        return "unknown"
    reaching = lap.reaching(level)
    if reaching is None:
        return "not reached"
    before, after = (gradients / terms for gradients in reaching)
    if not after:
        return "0"
    unit = 10.0 ** (math.floor(math.log10(after)) - 2)
    return f"{math.floor(round(before / unit, 6)) * unit:.3g} to {math.ceil(round(after / unit, 6)) * unit:.3g}"


def _gradients(lap: Lap) -> str:
    work = lap.work(lap.best)
    if work is None:
        return "unknown"
    return f"{work[-1]:,.0f} on average" if work.dtype.kind == "f" else f"{work[-1]:,}"


def _remarks(lap: Lap, gap: float | None) -> str:
    remarks = ["at the edge of the grid"] if lap.edge else []
    if len(lap.rivals):
        remarks.append(f"{_listed(lap.rivals)} may be as good")
    diverging = lap.rates[lap.diverged[:, -1] > 0]
    if len(diverging):
        remarks.append(f"diverges at {_listed(diverging)}")
    if gap and lap.rises_again(gap):
        remarks.append(f"does not stay below {gap:g}")
    if lap.is_always_full:
        remarks.append("pays for a full gradient at every step (jnp.where computes both sides, jax.lax.cond only one)")
    if lap.reads_values:
        remarks.append("its values of the loss are not counted")
    return "; ".join(remarks)


def _listed(rates: np.ndarray) -> str:
    return ", ".join(f"{rate:.3g}" for rate in rates)


def _figures(found: Race) -> list[Curves]:
    problem = found.problem
    name = found.measure
    first = min(lap.mean[:, 0].min() for lap in found.laps)
    start = problem.constants.initial_gap or abs(first) or 1.0
    is_positive = problem.minimum is not None or all((lap.low > 0).all() for lap in found.laps)
    floor = -np.inf if problem.minimum is None else np.finfo(float).eps * max(abs(problem.minimum), 1e-16 * start)

    def shown(values: np.ndarray) -> np.ndarray:
        return np.where(values < 1e3 * start, np.maximum(values, floor), np.nan)

    def at_best_rate(lap: Lap, x: np.ndarray) -> Series:
        mean, low, high = (shown(values[lap.best]) for values in (lap.mean, lap.low, lap.high))
        label = f"{lap.name}, {lap.rates[lap.best]:.3g}"
        return Series(label, x, mean, band=(low, high), colour=colours[lap.name])

    colours = {lap.name: place for place, lap in enumerate(found.laps)}
    unit = found.terms if found.passes else 1
    works = [(lap, lap.work(lap.best)) for lap in found.laps]
    by_work = [at_best_rate(lap, work / unit) for lap, work in works if work is not None]
    by_steps = [at_best_rate(lap, lap.steps) for lap in found.laps]
    by_rate = [Series(lap.name, lap.rates, shown(lap.mean[:, -1]), style="marked") for lap in found.laps]

    y_label = "E f(x)" if problem.minimum is None else "E f(x) − f*"
    best = "Each at its best learning rate. A band holds the middle 90% of the seeds."
    steps = Curves(f"The {name} against steps", "step", y_label, by_steps, log_x=True, log_y=is_positive, caption=best)
    title, x_label = ("passes", "passes over the data") if found.passes else ("work", "gradients of single terms")
    work = Curves(f"The {name} against {title}", x_label, y_label, by_work, log_y=is_positive, caption=best)
    sensitivity = Curves(
        "Sensitivity to the learning rate",
        "learning rate",
        f"final {y_label}",
        by_rate,
        log_x=True,
        log_y=is_positive,
        caption=f"A point is left out where the {name} has grown a thousandfold.",
    )
    if found.passes:
        return [work, sensitivity]
    return [steps, work, sensitivity] if by_work else [steps, sensitivity]
