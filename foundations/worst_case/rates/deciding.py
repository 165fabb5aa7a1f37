"""Decides whether a method converges linearly on every smooth, strongly convex function, and how fast."""

import math
import numbers
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import optax

from foundations.devices import float_type
from foundations.errors import InputError
from foundations.worst_case import shapes
from foundations.worst_case.proofs import NotProved, Proof, decimal
from foundations.worst_case.rates import cycles, lyapunov, parabolas, reading, systems
from foundations.worst_case.rates.conditions import Conditions
from foundations.worst_case.rates.cycles import Cycle
from foundations.worst_case.rates.systems import System

ACCURACY = 1e-6  # of a proved rate, as a share of 1 − lower
LARGEST = 1e30
Status: TypeAlias = Literal["proved", "cycles", "diverges", "inconclusive"]


@dataclass(frozen=True, eq=False)
class Rate:
    """What is known of the least ρ with ‖x_k − x*‖ ≤ constant·ρᵏ·‖x₀ − x*‖, for every k and every function of a class.

    Here x_k is the optimizer's parameters, the point at which it takes a gradient.

    Attributes:
        status: "proved"; "cycles", from some state; "diverges", if it does not converge on a parabola; "inconclusive".
        upper: The proved rate, or infinity if none was proved.
        lower: The rate on quadratics. No smaller rate holds over the class.
        reason: The finding, in words.
        smoothness: The constant L.
        strong_convexity: The constant m.
        curvature: That of the parabola on which the rate is `lower`.
        system: The method's coefficients.
        cycle: The function and the state on which it cycles, or None.
    """

    status: Status
    upper: float
    lower: float
    reason: str
    smoothness: float
    strong_convexity: float
    curvature: float = field(repr=False)
    system: System = field(repr=False)
    cycle: Cycle | None = field(default=None, repr=False)
    _solved: lyapunov.Solved | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"Rate({self.status}, lower={self.lower:.8g}, upper={self.upper:.8g}, reason={self.reason!r})"

    def prove(self, rate: float | None = None) -> Proof:
        """Returns a checked proof that ‖x_k − x*‖² ≤ c·ρ^(2k)·‖x₀ − x*‖², with as small a c as can be checked.

        Raises `NotProved` unless the status is "proved".

        Args:
            rate: The ρ to prove, at least `upper` and below 1. The default is `upper`. A slightly larger one can
                have a far smaller constant.
        """
        if self._solved is None:
            raise NotProved(f"no rate is proved: {self.reason}")
        conditions = Conditions(self.system, self.strong_convexity, self.smoothness)
        if rate is None or rate == self.upper:
            return lyapunov.least_constant(conditions, self._solved)
        if not (isinstance(rate, numbers.Real) and self.upper < rate < 1):
            raise InputError(f"rate must be at least the proved {decimal(self.upper)} and below 1, not {rate!r}")
        solved = lyapunov.solve(conditions, float(rate), None) or lyapunov.solve(conditions, float(rate), self._solved)
        if solved is None:
            raise NotProved(f"no proof of the rate {rate} passed the check; that of {decimal(self.upper)} implies it")
        return lyapunov.least_constant(conditions, solved)


def rate(optimizer: optax.GradientTransformation, *, smoothness: float, strong_convexity: float) -> Rate:
    """Proves a linear rate of the distance to the minimiser, for every step and in every dimension, or finds why not.

    Args:
        optimizer: An optax optimizer that is linear, with constant settings. Any other raises InputError.
        smoothness: The constant L of the class of functions.
        strong_convexity: Its constant m, above 0 and below L.

    Returns:
        A `Rate`, with its `status`, its bounds `upper` and `lower`, and `prove()`. `report.show` takes it.
    """
    require_class(smoothness, strong_convexity)
    return decide(optimizer, float(smoothness), float(strong_convexity), ACCURACY)


def require_class(smoothness: float, strong_convexity: float) -> None:
    for name, value in (("smoothness", smoothness), ("strong_convexity", strong_convexity)):
        if np.ndim(value) or np.asarray(value).dtype.kind not in "iuf":
            raise InputError(f"{name} must be a number, not {value!r}")
    if not 1 / LARGEST <= float(smoothness) <= LARGEST:
        raise InputError(f"smoothness must lie between {1 / LARGEST:g} and {LARGEST:g}, not {smoothness}")
    if not 0 < strong_convexity < smoothness:
        given = f"m = {strong_convexity:g} and L = {smoothness:g}"
        raise InputError(f"a rate needs strong_convexity above 0 and below smoothness, not {given}")
    if float_type() is not np.float64:
        raise InputError("rates need float64, which this device lacks; set JAX_PLATFORMS=cpu")


def decide(optimizer: optax.GradientTransformation, L: float, m: float, accuracy: float) -> Rate:
    """Tries parabolas, then a proof, and then cycles."""
    read = reading.read(optimizer)
    shapes.require_any_shape(optimizer)
    system = systems.smallest(read.system)
    curvature, lower = parabolas.slowest(system, m, L)

    def found(status: Status, reason: str, cycle: Cycle | None = None) -> Rate:
        return Rate(status, math.inf, lower, reason, L, m, curvature, system, cycle)

    on_parabola = f"on the parabola of curvature {curvature:.6g}"
    if lower > 1:
        return found("diverges", f"the distance grows {on_parabola}, by a factor of {_shown(lower)} a step")
    solved = _least_rate(system, L, m, lower, accuracy)
    if solved:
        reason = f"the distance falls at the rate {decimal(solved.rate)}, which is proved in exact arithmetic; "
        reason += f"on quadratics the rate is {_shown(lower)}"
        return Rate("proved", solved.rate, lower, reason, L, m, curvature, system, None, solved)

    margin = -1e-12 if lower == 1 else 1e-9  # a cycle on the edge of the class counts if it is known not to converge
    cycle = cycles.shortest(optimizer, read, m, L, margin)
    if cycle:
        reason = f"from some state it repeats a cycle of {cycle.period} points for ever, on a function of the class; "
        reason += "that state was prepared, and a run from the optimizer's own first state may still converge"
        return found("cycles", reason, cycle)
    if lower == 1:
        return found("diverges", f"it does not converge {on_parabola}, where its rate is 1")
    reason = f"no Lyapunov function passed the check, and no cycle of up to {cycles.MOST_PERIOD} points was found; "
    return found("inconclusive", reason + f"on quadratics the rate is {_shown(lower)}")


def _least_rate(system: System, L: float, m: float, lower: float, accuracy: float) -> lyapunov.Solved | None:
    if lower > 1 - 1e-12:
        return None
    try:
        return lyapunov.least_rate(Conditions(system, m, L), lower, accuracy)
    except np.linalg.LinAlgError:  # the program is too badly scaled to be posed
        return None


def _shown(rate: float) -> str:
    """The rate to seven digits, or to as many as tell it from 1."""
    return f"{rate:.7g}" if abs(1 - rate) > 1e-5 else f"{rate:.16g}"
