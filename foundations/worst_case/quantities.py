"""What is bounded, and what is known of the start. Both are weighted sums of gaps, distances and gradients."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np

from foundations import measures
from foundations.devices import own_settings
from foundations.errors import InputError, unknown
from foundations.measures import Measure
from foundations.worst_case.classes import is_number, require_size

NAMES = ("gap", "average_gap", "squared_distance", "squared_gradient", "least_squared_gradient")
POWERS = {"squared_distance": 0, "gap": 1, "squared_gradient": 2}  # each kind grows as this power of L
AT_START = {"squared_distance": "‖x₀ − x*‖²", "gap": "(f(x₀) − f*)", "squared_gradient": "‖∇f(x₀)‖²"}

Asked: TypeAlias = str | measures.Quantity | Mapping[Any, float]


class Part(NamedTuple):
    """A multiple of one measure, which may be a mean or a minimum over the run."""

    measure: Measure
    weight: float

    @property
    def plain(self) -> Any:
        """The measure that is taken at each single step."""
        running = self.measure.mean_of or self.measure.least_of
        return running[0] if running else self.measure

    def alternatives(self, steps: int) -> list[dict[int, float]]:
        """The part is the least of these sums, each of which gives the weight of the plain measure at some steps."""
        if self.measure.least_of:
            return [{k: self.weight} for k in range(steps + self.measure.least_of[1])]
        if self.measure.mean_of:
            shares = _shares(self.measure.mean_of[1], steps)
            if shares.any():  # until it has a weight, a running mean is the current value
                return [{k: self.weight * share for k, share in enumerate(shares.tolist()) if share}]
        return [{steps: self.weight}]


class Sum(NamedTuple):
    """The quantity of a worst case."""

    parts: tuple[Part, ...]

    @property
    def kinds(self) -> set[str]:
        return {part.plain.kind for part in self.parts}

    @property
    def label(self) -> str:
        if len(self.parts) == 1 and self.parts[0].weight == 1:
            return self.parts[0].measure.label
        return " + ".join(f"{part.weight:g}·({part.measure.label})" for part in self.parts)

    def is_just(self, measure: Measure) -> bool:
        return self.parts == (Part(measure, 1.0),)


class Start(NamedTuple):
    """The starting condition Σ weights[kind]·(that kind at x₀) ≤ size."""

    weights: dict[str, float]
    size: float

    def __str__(self) -> str:
        if self.weights == {"squared_distance": 1}:
            return f"‖x₀ − x*‖ ≤ {math.sqrt(self.size):g}"
        if self.weights == {"gap": 1}:
            return f"f(x₀) − f* ≤ {self.size:g}"
        terms = [f"{weight:g}·{AT_START[kind]}" for kind, weight in self.weights.items()]
        return f"{' + '.join(terms)} ≤ {self.size:g}"


def quantity_named(name: str) -> Measure:
    """Returns the measure with this `name`, if worst cases cover it."""
    if name not in NAMES:
        raise unknown("quantity", name, NAMES)
    return getattr(measures, name)


def sum_of(quantity: Asked) -> Sum:
    """The quantity that a name, a measure, or a dictionary from those to weights stands for."""
    weights = _weights("quantity", quantity)
    parts = tuple(Part(_as_measure(each), weight) for each, weight in weights)
    for part in parts:
        if not isinstance(part.plain, Measure) or part.plain.kind is None or part.plain.is_running:
            raise InputError(f"worst cases cover only the measures {', '.join(NAMES)}, and their means and minima")
    if sum(part.measure.least_of is not None for part in parts) > 1:
        raise InputError("a quantity may hold only one minimum over the run")
    return Sum(parts)


def start_of(start: str | Mapping[str, float], radius: float) -> Start:
    require_size("radius", radius)
    if start == "distance":
        require_size("the square of the radius", radius * radius)
        return Start({"squared_distance": 1.0}, radius * radius)
    names = {getattr(measures, kind): kind for kind in POWERS}
    weights: dict[str, float] = {}
    for given, weight in _weights("start", start):
        kind = names.get(given, getattr(given, "label", given))
        weights[kind] = weights.get(kind, 0) + weight
    for kind in weights:
        if kind not in POWERS:
            raise unknown("start", str(kind), POWERS if isinstance(start, Mapping) else ("distance", *POWERS))
    return Start(weights, radius)


def _weights(name: str, given: Asked) -> list[tuple[Any, float]]:
    if not isinstance(given, Mapping):
        return [(given, 1.0)]
    for weight in given.values():
        if not (is_number(weight) and 0 <= weight < math.inf):
            raise InputError(f"the weights of the {name} must be finite numbers of at least 0, not {weight!r}")
    if not any(given.values()):
        raise InputError(f"the {name} needs a term with a positive weight")
    return [(each, float(weight)) for each, weight in given.items() if weight]


def _as_measure(quantity: Any) -> Measure:
    if isinstance(quantity, str):
        return quantity_named(quantity)
    return quantity if isinstance(quantity, Measure) else Measure(quantity, "the quantity")


def _shares(schedule: measures.Weights, steps: int) -> np.ndarray:
    if schedule is None:
        return np.full(steps, 1 / steps)
    with own_settings():
        weights = np.array([schedule(k) for k in jnp.arange(steps)], float)
    if not (weights.min() >= 0 and weights.sum() < math.inf):
        raise InputError("the weights of a running mean must be at least 0, with a finite sum")
    return weights / (weights.sum() or 1)
