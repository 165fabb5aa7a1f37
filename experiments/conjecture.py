"""Gives a verdict on your own claim about any optax optimizer, from a short Python file."""

from foundations import InputError, run


def main(job: run.Job) -> int:
    from foundations import check
    from foundations.data.tables import read_table
    from foundations.problems import Problem
    from foundations.report import sections, terminal
    from foundations.run import conjectures
    from foundations.run.finish import finish
    from foundations.theorems.entry import corrected

    config = job.config
    path = conjectures.locate(config.file)
    claim, own = conjectures.load(path)
    if isinstance(own, Problem) and config.data:
        raise InputError(f"{path} has its own problem; leave out --config.data, or define problem(features, target)")
    table = None if isinstance(own, Problem) else read_table(config.data or "iris", config.target, config.decimal)
    notes = table.notes if table else ()
    problem = conjectures.problem_for(path, own, table, config.l2)
    job.open()
    terminal.say(*notes)

    with terminal.Progress(1) as progress, conjectures.users_code(path):
        progress.begin(claim.name)
        sizes = {name: config[name] for name in ("steps", "seeds", "root_seed")}
        findings = [corrected(problem.name, check(claim, problem, progress=progress.within, **sizes), draw=True)]
    section = sections.of_conjecture(claim, path.read_text(errors="replace"), findings, job.open())
    report = sections.Report("A conjecture, put to the test", [section], notes=notes, own_data=True)
    finish(job, report, report.counts() | (table.size if table else {}))
    return int(report.failed)


if __name__ == "__main__":
    run.script(main)
