"""Times worst cases against PEPit on the same work. Run it on an otherwise idle machine."""

import importlib.util

from foundations import run


def main(job: run.Job) -> int:
    import jax

    from foundations.benchmarks import worst_cases
    from foundations.report import terminal
    from foundations.report.sections import Report, Section
    from foundations.run.finish import finish

    job.open()
    jax.config.update("jax_enable_compilation_cache", False)  # a new optimizer is never in the cache
    installed = importlib.util.find_spec("PEPit") is not None
    cases = {"descent": 0.0, "momentum": 0.5} if installed else {}
    table, metrics = [["20 steps of", "ours (s)", "PEPit (s)", "speed-up", "values differ by"]], {}
    with terminal.Progress(len(cases)) as progress:
        for name, momentum in cases.items():
            progress.begin(name)
            timed = worst_cases.race(20, momentum, job.config.rounds)
            metrics[f"pepit_{name}"] = ratio = timed["pepit"] / timed["ours"]
            table.append(
                [name, f"{timed['ours']:.2f}", f"{timed['pepit']:.2f}", f"{ratio:.1f}", f"{timed['disagreement']:.0e}"]
            )
    notes = [] if installed else ["PEPit is not installed, so worst cases were skipped."]
    terminal.say(*notes)
    finish(job, Report("Benchmarks", [Section("worst-cases", "Worst cases", table=table)], notes=notes), metrics)
    return 0


if __name__ == "__main__":
    run.script(main)
