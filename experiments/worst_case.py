"""Finds an optimizer's exact worst case over all smooth convex functions, with the function that attains it."""

import functools
import inspect

from foundations import InputError, measures, optim, report, run, save_counterexample, worst_case


def main(job: run.Job) -> report.Report:
    config = job.config
    if config.optimizer in ("svrg", "saga"):
        raise InputError(f"{config.optimizer} samples terms, and worst cases are for full-gradient methods")
    make = optim.named("heavy_ball" if config.optimizer == "sgd" and config.momentum else config.optimizer)
    title = f"{config.optimizer} with learning rate {config.learning_rate:g}"
    if config.momentum:
        if "momentum" not in inspect.signature(make).parameters:
            raise InputError(f"{config.optimizer} has no momentum to set; leave out --config.momentum")
        make = functools.partial(make, momentum=config.momentum)
        title += f" and momentum {config.momentum:g}"
    quantity = getattr(measures, config.quantity)
    if config.optimizer == "nesterov" and quantity is not measures.average_gap:
        quantity = measures.at_iterate(quantity)  # its parameters are the point ahead, where it takes the gradient

    sizes = job.fields("steps", "smoothness", "strong_convexity", "radius")
    study = worst_case.study(make, config.learning_rate, quantity=quantity, progress=job.resumable, **sizes)
    save_counterexample(study.found.problem, job.folder / "worst_function.npz")
    if study.found.certificate:
        job.write("multipliers.csv", [("i", "j", "weight"), *study.found.certificate.inequalities(least=0)])
    return report.show(f"The worst case of {title}", study)


if __name__ == "__main__":
    run.script(main)
