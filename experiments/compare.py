"""Shows the curves and scores of several runs, or of a sweep, with the settings that differ."""

from foundations import read_runs, report, run


def main(job: run.Job) -> report.Report:
    folders = [name.strip() for name in job.config.runs.split(",") if name.strip()]
    runs, failures = read_runs(folders, progress=job.progress("reading"))
    return report.show("A comparison of runs", report.comparison(runs, failures))


if __name__ == "__main__":
    run.script(main)
