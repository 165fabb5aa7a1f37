"""Shows the curves and scores of several runs, or of a sweep, with the settings that differ."""

from foundations import read_runs, report, run


def main(job: run.Job) -> report.Report:
    runs, failures = read_runs(job.entries("runs"), progress=job.progress("reading"))
    return report.show("A comparison of runs", report.comparison(runs, failures))


if __name__ == "__main__":
    run.script(main)
