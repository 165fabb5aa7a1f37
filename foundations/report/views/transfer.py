"""What pretraining gave, and what examples in a prompt gave."""

import numpy as np

from foundations.figures import Series, over_seeds
from foundations.models.few_shot import FewShotScores
from foundations.models.transfer import TransferScores
from foundations.report.model import Report, Section
from foundations.report.views.predictors import interval
from foundations.report.views.registry import view


@view.register
def _transfer(found: TransferScores) -> Report:
    task = found.task
    scores = {"pretrained": np.asarray(found.pretrained), "scratch": np.asarray(found.scratch)}
    gain = scores["pretrained"] - scores["scratch"]  # the two starts of a seed have the same examples
    wins = np.sum(gain < 0 if task.measure == "loss" else gain > 0, axis=0)
    medians = {start: np.median(values, axis=0) for start, values in scores.items()}
    table = [[task.unit, *scores, "seeds where pretraining did better"]]
    metrics: dict[str, float] = {}
    for i, size in enumerate(found.sizes):
        table.append([f"{size:,}", *(f"{own[i]:.4f}" for own in medians.values()), f"{wins[i]} of {len(gain)}"])
        metrics |= {f"test_{task.measure}_{start}_{size}": own[i] for start, own in medians.items()}
    metrics["parameters"] = task.parameters
    label = f"test {task.measure}"
    figure = over_seeds("With and without pretraining", task.unit, label, found.sizes, scores, log_x=True)
    text = "Both starts have the same network, tokens, steps and learning rate. Some of the examples choose the step."
    return Report(
        sections=[Section(f"The {label}", text=text, table=table, figures=[figure])],
        lead=f"Pretraining did better in {wins.sum()} of {gain.size} pairs of runs. This carries no verdict.",
        metrics=metrics,
        more={"sizes": found.sizes, "scores": scores},
    )


@view.register
def _few_shot(found: FewShotScores) -> Report:
    rule, baseline = found.baseline
    shots = sorted(found.accuracies)
    medians = {count: float(np.median(found.accuracies[count])) for count in shots}
    table = [["examples in the prompt", "median accuracy", "each choice of examples"]]
    for count, median in medians.items():
        each = ", ".join(f"{accuracy:.3f}" for accuracy in found.accuracies[count])
        table.append([str(count), f"{median:.3f}{interval(median, found.test_rows)}", each])
    seeds = max(map(len, found.accuracies.values()))
    scores = np.transpose([np.resize(found.accuracies[count], seeds) for count in shots])
    figure = over_seeds(
        "Classifying with no training",
        "examples in the prompt",
        "test accuracy",
        shots,
        {"by likelihood": scores},
        beside=[Series(rule, shots, [baseline] * len(shots), style="bound")],
    )
    listed = "; ".join(f"{median:.3f} with {count} examples" for count, median in medians.items())
    lead = f"On {found.test_rows:,} test texts: {listed}; and {baseline:.3f} for {rule}."
    metrics = {f"test_accuracy_{count}": median for count, median in medians.items()}
    metrics |= {"test_rows": found.test_rows, "baseline_accuracy": baseline}
    sections = [Section("Accuracy", table=table, figures=[figure]), Section("A prompt", output=found.prompt)]
    return Report(sections=sections, lead=f"{lead} These findings carry no verdict.", metrics=metrics)
