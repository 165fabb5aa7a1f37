"""Gives a verdict on your own claim about any optax optimizer, from a short Python file."""

from foundations import run


def main(job: run.Job) -> int:
    from foundations import check
    from foundations.report import sections, terminal
    from foundations.run import conjectures
    from foundations.run.finish import finish
    from foundations.theorems.entry import corrected

    config = job.config
    path = conjectures.locate(config.file)
    claim, own = conjectures.load(path)
    problem, table = conjectures.problem_for(path, own, config)
    over_class = conjectures.has_class(claim, config.horizon)
    folder, notes = job.open(), table.notes if table else ()
    terminal.say(*notes)

    with terminal.Progress(1 + over_class) as progress, conjectures.users_code(path):
        progress.begin(problem.name)
        sizes = {name: config[name] for name in ("steps", "seeds", "root_seed")}
        result = check(claim, problem, progress=job.resumable(progress.within), **sizes)
        findings: list = [corrected(problem.name, result, draw=True)]
        if over_class:
            progress.begin("the whole class")
            findings += conjectures.class_findings(claim, problem, config, folder, progress.within)
    section = sections.of_conjecture(claim, path.read_text(errors="replace"), findings, folder)
    report = sections.Report("A conjecture, put to the test", [section], notes=notes, own_data=True)
    finish(job, report, report.counts() | (table.size if table else {}))
    return int(report.failed)


if __name__ == "__main__":
    run.script(main)
