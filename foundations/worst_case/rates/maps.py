"""Where a family of methods with two settings is proved to converge, cycles or diverges."""

import collections
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import optax
from numpy.typing import ArrayLike

from foundations import programs
from foundations.errors import InputError, require_at_most, require_function
from foundations.worst_case.rates import deciding
from foundations.worst_case.rates.deciding import Rate

ACCURACY = 1e-3
MOST_SETTINGS = 2_500

Factory = Callable[[float, float], optax.GradientTransformation]


@dataclass(frozen=True, eq=False)
class RateMap:
    """The rates of a family of optimizers, over a grid of two settings.

    Attributes:
        names: Those of the two settings.
        first: The values of the first setting.
        second: The values of the second.
        rates: The `Rate` for first[i] and second[j] is rates[i][j], with its proof or its cycle.
    """

    names: tuple[str, str]
    first: np.ndarray
    second: np.ndarray
    rates: list[list[Rate]] = field(repr=False)

    def __repr__(self) -> str:
        counts = collections.Counter(rate.status for row in self.rates for rate in row)
        found = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        return f"RateMap({len(self.first)} {self.names[0]} × {len(self.second)} {self.names[1]}: {found})"

    @property
    def status(self) -> np.ndarray:
        """Each setting's status, as [first, second]."""
        return np.array([[rate.status for rate in row] for row in self.rates])

    @property
    def upper(self) -> np.ndarray:
        """Each setting's proved rate, or infinity, as [first, second]."""
        return np.array([[rate.upper for rate in row] for row in self.rates])

    @property
    def lower(self) -> np.ndarray:
        """Each setting's rate on quadratics, as [first, second]."""
        return np.array([[rate.lower for rate in row] for row in self.rates])


def rate_map(
    factory: Factory,
    first: ArrayLike,
    second: ArrayLike,
    *,
    smoothness: float,
    strong_convexity: float,
    progress: Callable[[float], None] | None = None,
) -> RateMap:
    """Does what `rate` does for every pair of two settings, with each rate to about three digits of 1 − ρ.

    Args:
        factory: A function from two numbers to an optimizer, such as `optax.sgd`. Its parameters name the axes.
        first: The values of its first argument.
        second: The values of its second argument.
        smoothness: The constant L of the class of functions.
        strong_convexity: Its constant m, above 0 and below L.
        progress: A function that is given the share of the settings that are done.

    Returns:
        A `RateMap`, which `report.show` draws.
    """
    require_function("factory", factory, "first, second")
    deciding.require_class(smoothness, strong_convexity)
    first = _values("first", first)
    second = _values("second", second)
    count = len(first) * len(second)
    require_at_most("the number of settings", count, MOST_SETTINGS)
    names = _names(factory)
    factory = programs.up_to_date(factory)
    rates = []
    for a, b in itertools.product(first.tolist(), second.tolist()):
        try:
            rates.append(deciding.decide(factory(a, b), float(smoothness), float(strong_convexity), ACCURACY))
        except InputError as error:
            raise InputError(f"at {names[0]} = {a:g} and {names[1]} = {b:g}, {error}") from None
        if progress:
            progress(len(rates) / count)
    rows = [rates[start : start + len(second)] for start in range(0, count, len(second))]
    return RateMap(names, first, second, rows)


def _values(name: str, given: ArrayLike) -> np.ndarray:
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.array([])
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise InputError(f"{name} must be a list of one or more finite numbers, such as np.linspace(0.1, 1, 10)")
    return values


def _names(factory: Factory) -> tuple[str, str]:
    parameters = list(inspect.signature(factory).parameters.values())[:2]
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return "first", "second"
    return parameters[0].name, parameters[1].name
