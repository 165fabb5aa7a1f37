"""An optimizer as a flag names it: a function of the learning rate, its other settings, and any schedule."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import optax

from foundations.errors import InputError
from foundations.optim import written
from foundations.optim.decays import require_schedule, share_of_rate
from foundations.optim.guarding import guarded, require_transformation
from foundations.optim.settings import Schedule
from foundations.trees import Scalar

SIZES = ("steps", "rows", "batch_size")  # a function that has one of these, with no default, is told the run's
Scope: TypeAlias = Callable[[], contextlib.AbstractContextManager]


@dataclass(frozen=True, eq=False)
class Choice:
    """An optimizer that still lacks its learning rate. Call it with one, to get an optax transformation.

    Attributes:
        name: What was written before the settings, such as "adam", "optax.lion" or "mine.py".
        text: The name with the settings.
        function: It makes the transformation from a learning rate and keyword arguments.
        settings: Those arguments.
        decay: The decay that the text asks for, or None.
        warmup: The share of the steps over which the text asks the rate to rise, or None.
        sizes: What is known of the run's steps, rows and batch_size.
        scope: For a user's function, the context in which its code runs, and which words its errors.
    """

    name: str
    text: str
    function: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    decay: str | None = None
    warmup: float | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    scope: Scope | None = None

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Choice({self.text!r})"

    @property
    def __signature__(self) -> inspect.Signature:
        """The function's, with the settings as defaults, so that callers can ask whether it has a momentum."""
        rate = inspect.Parameter("learning_rate", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        others = []
        for name, parameter in _after_rate(self.function).items():
            if written.is_named(parameter):
                default = self.settings.get(name, parameter.default)
                others.append(parameter.replace(kind=parameter.KEYWORD_ONLY, default=default))
        return inspect.Signature([rate, *others])

    @property
    def is_named(self) -> bool:
        """Whether it is one of ours or optax's, and not a user's."""
        return self.scope is None

    @property
    def is_scheduled(self) -> bool:
        return self.decay not in (None, "none") or bool(self.warmup)

    @property
    def needs_steps(self) -> bool:
        """Whether the method depends on the length of the run."""
        return self.is_scheduled or "steps" in self._lacking()

    def sized(self, **sizes: int) -> "Choice":
        """Returns this optimizer for a run with these `sizes`: any of steps, rows and batch_size."""
        return dataclasses.replace(self, sizes=self.sizes | sizes)

    def schedule(self, learning_rate: Scalar) -> Schedule:
        """Returns the `learning_rate` at each step, after warm-up and decay. With neither, it stays a number."""
        if not self.is_scheduled:
            return learning_rate
        share = self._share()
        return lambda step: learning_rate * share(step)

    def __call__(self, learning_rate: Schedule, **more: Any) -> optax.GradientTransformation:
        if not self.is_scheduled:
            return self.unscheduled(learning_rate, **more)
        if callable(learning_rate):
            raise InputError(f"{self.text} has a schedule already, so its learning rate must be one number")
        if self.name == "nesterov":  # the iterate in its state must follow the schedule too
            return self.unscheduled(self.schedule(learning_rate), **more)
        return optax.chain(self.unscheduled(learning_rate, **more), optax.scale_by_schedule(self._share()))

    def unscheduled(self, learning_rate: Schedule, **more: Any) -> optax.GradientTransformation:
        """Returns the transformation at this `learning_rate`, with `more` settings and without the schedule."""
        for name in more:
            if name in self.settings:
                raise InputError(f"{self.text} sets {name}, which is also set or tuned elsewhere; leave one out")
        sizes = {name: self._size(name) for name in self._lacking() if name not in more}
        if self.is_named and not self.settings:
            return self.function(learning_rate, **sizes, **more)
        scope = functools.partial(self._running, callable(learning_rate))
        with scope():
            made = self.function(learning_rate, **sizes, **self.settings, **more)
            require_transformation(made)
        return guarded(made, scope, self.is_scheduled)

    @contextlib.contextmanager
    def _running(self, has_schedule_as_rate: bool) -> Iterator[None]:
        try:
            with self.scope() if self.scope else errors_of(self.text):
                yield
        except InputError as error:
            if not has_schedule_as_rate:
                raise
            raise InputError(f"{error}; here the learning rate is a schedule, a function of the step") from None

    def _lacking(self) -> list[str]:
        return [name for name in _required(self.function) if name not in self.settings and name in SIZES]

    def _size(self, name: str) -> int:
        if name not in self.sizes:
            raise InputError(f"{self.text} needs the run's number of {name}, and here there is none")
        return self.sizes[name]

    def _share(self) -> Callable[[Scalar], Scalar]:
        return share_of_rate(self.decay or "none", self.warmup or 0.0, self._size("steps"))


def choose(name: str, brackets: str, function: Callable[..., Any], scope: Scope | None = None) -> Choice:
    """The `function` called `name`, with the settings in `brackets`, which are checked against its signature."""
    text = name + brackets
    with errors_of(text):
        settings = written.read_settings(brackets)
        parameters = _after_rate(function)
        if "learning_rate" in settings:
            raise InputError("the learning rate has a field of its own, such as --config.learning_rate")
        schedule = _take_schedule(settings, parameters)
        require_schedule(schedule.get("decay", "none"), schedule.get("warmup", 0))
        written.require_known(settings, parameters, "decay", "warmup")
        for needed in _required(function):
            if needed not in (*settings, *SIZES):
                raise InputError(f"{needed} has no default; give it, as in {name}({needed}=…)")
    return Choice(name, text, function, settings, scope=scope, **schedule)


@contextlib.contextmanager
def errors_of(text: str) -> Iterator[None]:
    """Makes an error one line, which starts with the optimizer's `text`."""
    try:
        yield
    except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
        cause, _, _ = str(error).strip().partition("\n")
        raise InputError(f"{text}: {cause}") from None


def _take_schedule(settings: dict[str, Any], parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    """Removes decay and warmup from `settings`, unless they are the function's own, as in rmsprop(decay=0.9)."""
    schedule: dict[str, Any] = {}
    for name in ("decay", "warmup"):
        if name not in settings:
            continue
        is_own = name in parameters
        if is_own and name == "decay" and isinstance(parameters[name].default, int | float):
            is_own = not isinstance(settings[name], str)
        if not is_own:
            schedule[name] = settings.pop(name)
    return schedule


def _after_rate(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters that follow the first, which is the learning rate."""
    parameters = list(inspect.signature(function).parameters.items())
    if not parameters:
        raise InputError("the function must take the learning rate as its first argument")
    return dict(parameters[1:])


def _required(function: Callable[..., Any]) -> list[str]:
    parameters = _after_rate(function).values()
    return [one.name for one in parameters if written.is_named(one) and one.default is one.empty]
