"""Measures in decimals. Each is a function of an objective and a run's state."""

from decimal import Decimal


def gap(f, run):
    return f.value(run.x) - f.minimum


def average_gap(f, run):
    return f.value(run.total / len(run.draws)) - f.minimum


def iterate_gap(f, run):
    return f.value(run.memory["iterate"]) - f.minimum


def squared_distance(f, run):
    offset = run.x - f.minimizer
    return offset @ offset


def squared_gradient(f, run):
    gradient = f.gradient(run.x)
    return gradient @ gradient


def objective(f, run):
    return f.value(run.x)


def distance(f, run):
    return squared_distance(f, run).sqrt()


def largest_error(f, run):
    return max(abs(run.x - f.minimizer))


def expanded_distance(f, run):
    return run.x @ run.x - 2 * (run.x @ f.minimizer) + f.minimizer @ f.minimizer


def weighted_gap(f, run):
    return len(run.draws) * gap(f, run)


def energy(weight):
    return lambda f, run: gap(f, run) + Decimal(weight) * squared_distance(f, run)


def outside(threshold):
    return lambda f, run: Decimal(squared_distance(f, run) > Decimal(threshold))
