"""Places a bound just above a true curve, or just below it."""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from tests.planted.chance import log_uniform, pick
from tests.planted.oracles.arithmetic import FINE_DIGITS, Curve, digits, exact

TIGHT_SHARE = 0.2  # This share of the true claims has no slack.
BLIND_SHARE = 0.04  # This share of the false claims is placed without asking whether the evidence could show it.
CLEARANCE = 100  # A violation counts as visible if it is this many times the noise of a run in floats.
PATTERNS = ("at every step", "where an envelope touches", "at one step", "at late steps", "through a faster rate")


class Margins(NamedTuple):
    """Slack and violations run from `smallest` to a factor of 2. A blind violation may be as small as `blind`."""

    smallest: float
    blind: float


EXACT = Margins(1e-9, 1e-9)
SAMPLED = Margins(0.2, 0.01)


class Bound(NamedTuple):
    """A bound has a float for each step. Its `excess`, truth/bound − 1, is positive where it is false."""

    values: np.ndarray
    excess: np.ndarray
    story: str

    def function(self):
        """Returns the bound as a claim takes it. A single value stands for every step."""
        if len(self.values) == 1:
            return lambda c, t: self.values[0]
        return lambda c, t: self.values[np.asarray(t, int) - 1]


def plant(random, curve, margins=EXACT, patterns=PATTERNS):
    """Returns a true bound on the curve or a false one, with equal chances."""
    with digits(FINE_DIGITS):
        known = np.flatnonzero(curve.low > curve.high * (1 - Decimal("1e-20")))
        if random.random() < 0.5 or len(known) == 0:
            targets, story = _above(random, curve, margins)
        else:
            targets, story = _below(random, curve, known, margins, patterns)
    return rounded(curve, targets, story)


def rounded(curve, targets, story):
    """Rounds each target away from the curve, so that it stays on its side."""
    with digits(FINE_DIGITS):
        values = [_away(target, high) for target, high in zip(targets, curve.high, strict=True)]
        excess = [_excess(low, value) for low, value in zip(curve.low, values, strict=True)]
    return Bound(np.array(values), np.array(excess), story)


def flat_curve(value, steps, noise):
    """Returns the curve of a constant that is known exactly."""
    values = np.full(steps, Decimal(value))
    return Curve(values, values, np.full(steps, noise))


def _above(random, curve, margins):
    slack = 0.0 if random.random() < TIGHT_SHARE else log_uniform(random, margins.smallest, 1)
    if random.random() < 0.6:
        return curve.high * (1 + Decimal(slack)), f"true, with slack {slack:.2g} at every step"
    envelope = _envelope(random, curve.high, np.arange(len(curve.high)))
    targets = np.maximum(envelope * (1 + Decimal(slack)), curve.high)
    return targets, f"true, with slack {slack:.2g} where an envelope touches"


def _below(random, curve, known, margins, patterns):
    margin, places = _violation(random, curve.noise, known, margins)
    factor = 1 + Decimal(margin)
    pattern = pick(random, patterns)
    if pattern == "at every step":
        targets = curve.high / factor
    elif pattern == "where an envelope touches":
        targets = _envelope(random, curve.high, places) / factor
    elif pattern == "through a faster rate":
        rate = Decimal((1 + margin) ** (-2 / (places[-1] + 1)))
        targets = curve.high * factor * _powers(rate, len(curve.high))
    else:
        late = places[3 * len(places) // 4 :]
        broken = pick(random, places) if pattern == "at one step" else slice(pick(random, late), None)
        targets = curve.high * factor
        targets[broken] = curve.high[broken] / factor
    return targets, f"false by {margin:.2g} {pattern}"


def _violation(random, noise, known, margins):
    """Draws the size of a violation, and lists the places where it may be put."""
    smallest = max(margins.smallest, CLEARANCE * noise[known[0]])
    if random.random() < BLIND_SHARE or smallest >= 1:
        return log_uniform(random, margins.blind, 1), known
    margin = log_uniform(random, smallest, 1)
    return margin, known[CLEARANCE * noise[known] <= margin]


def _envelope(random, values, places):
    """Returns the lowest multiple of 1, 1/t or a linear rate that lies above the values at these places."""
    count = len(values)
    shapes = [exact(np.ones(count)), 1 / exact(np.arange(1, count + 1))]
    if min(values) > 0 and places[-1] > 0:
        with digits(20):
            rate = (values[places[-1]] / values[0]) ** (1 / Decimal(int(places[-1])))
        shapes += 2 * [_powers(rate, count)]
    shape = pick(random, shapes)
    return shape * max(values[places] / shape[places])


def _powers(rate, count):
    return np.cumprod(np.full(count, rate))


def _away(target, high):
    value = float(target)
    if target >= high and Decimal(value) < high:
        return math.nextafter(value, math.inf)
    if target < high and Decimal(value) > target:
        return math.nextafter(value, 0)
    return value


def _excess(truth, bound):
    if bound == 0:
        return math.inf if truth > 0 else 0.0
    return float(truth / Decimal(bound) - 1)
