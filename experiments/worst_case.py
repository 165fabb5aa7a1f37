"""Finds an optimizer's exact worst case over all smooth convex functions, with the function that attains it."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations import precision
    from foundations.report import terminal
    from foundations.report.painter import paint_all
    from foundations.report.sections import Report, Section
    from foundations.run import worst_cases
    from foundations.run.finish import finish
    from foundations.worst_case import pictures, probing, solving

    config = job.config
    make, question = worst_cases.asked(config)
    with precision(), terminal.Progress(3) as progress:
        coefficients = probing.probe(question)
        solving.require_answerable(question, coefficients)
        folder = job.open()
        progress.begin(f"{config.steps} steps")
        found = solving.answer(question, coefficients)
        progress.begin("against steps")
        value = found.lower if coefficients is None else found.upper
        figures = [pictures.against_steps(question, coefficients, value, progress.within)]
        progress.begin("against step size")
        figures.append(
            pictures.against_rate(question, make, config.learning_rate, coefficients is not None, progress.within)
        )
        drawn = paint_all(
            [*figures, *pictures.worst_function(found.problem, question.optimizer, config.steps)], folder, "worst"
        )
    worst_cases.save(found, folder)
    title = f"{config.optimizer} with learning rate {config.learning_rate:g}"
    title += f" and momentum {config.momentum:g}" if config.momentum else ""
    sections = [
        Section("worst", title, table=worst_cases.summary(question, found), figures=drawn),
        *worst_cases.proof(found),
    ]
    report = Report("A worst case", sections, lead=worst_cases.lead(question, found))
    finish(job, report, {"upper": found.upper, "lower": found.lower}, status=found.status, reason=found.reason)
    return 0


if __name__ == "__main__":
    run.script(main)
