"""Checks every point of a grid before any of them runs, and gives each its folder."""

import itertools
import json
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from foundations.errors import InputError
from foundations.run import flags, unchanged, workdir
from foundations.run.equivalence import are_equivalent
from foundations.run.experiment import Experiment
from foundations.run.grids import Grid
from foundations.storage import sweeps
from foundations.storage.settings import as_stored


class Plan(NamedTuple):
    arguments: list[str]  # of the point, as a command of its own
    settings: dict[str, Any]  # the value of every field that some point sweeps
    fields: dict[str, Any]  # all of them
    label: str


class Point(NamedTuple):
    experiment: Experiment
    config: ConfigDict
    folder: Path
    label: str


def planned(experiment: Experiment, variant: str, grid: Grid) -> list[Plan]:
    """Reads each point's flags as a single run would, so that one bad value stops the sweep before it starts."""
    swept = list(dict.fromkeys(field for point in grid.points for field in point))
    plans: dict[str, Plan] = {}
    for point in grid.points:
        arguments = [*grid.shared, *(f"--config.{field}={value}" for field, value in point.items())]
        config, _ = flags.parse(experiment, variant, arguments)
        fields = as_stored(flags.flattened(config))
        settings = {field: fields[field] for field in swept}
        label = " ".join(f"{field}={shlex.quote(value)}" for field, value in point.items()) or "the defaults"
        key = json.dumps(settings)
        if key in plans:
            raise InputError(f"the sweep has the point {label} twice")
        plans[key] = Plan(arguments, settings, fields, label)
    return list(plans.values())


def enrolled(folder: Path, experiment: Experiment, variant: str, plans: list[Plan]) -> list[Point]:
    """The points, once sweep.json lists them. Those that it listed already stay, and keep what they have done."""
    while True:
        earlier = sweeps.earlier_points(folder, experiment.name)
        places = _places(folder, earlier, plans, experiment)
        points = [_point(experiment, variant, plan, place) for plan, place in zip(plans, places, strict=True)]
        workdir.require_usable(_request(points[0]))  # this also keeps the sweep out of its start's folder
        for point in points[1:]:
            workdir.require_same(point.folder, _request(point))
        unchanged.require_as_they_were(filter(sweeps.is_finished, earlier), experiment)

        new = {place: plan.settings for plan, place in zip(plans, places, strict=True) if place not in earlier}
        if not new:
            return points
        with sweeps.locked(folder):
            if sweeps.earlier_points(folder, experiment.name) == earlier:  # else another task came first
                sweeps.write_points(folder, experiment.name, earlier | new)
                return points


def _point(experiment: Experiment, variant: str, plan: Plan, place: Path) -> Point:
    config, _ = flags.parse(experiment, variant, [*plan.arguments, f"--workdir={place}"])
    return Point(experiment, config, place, plan.label)


def _request(point: Point) -> workdir.Request:
    defaults = flags.defaults_of(point.experiment)
    return workdir.Request(str(point.folder), point.experiment, flags.flattened(point.config), defaults)


def _places(folder: Path, earlier: sweeps.Points, plans: list[Plan], experiment: Experiment) -> list[Path]:
    """The folder of each point. An earlier point keeps its folder, and a new one takes the next number."""
    stored = {place: workdir.deciding_fields(place, experiment) | swept for place, swept in earlier.items()}

    def is_at(plan: Plan, place: Path) -> bool:
        """Whether they agree in each field that this command or the earlier one swept."""
        names = plan.settings.keys() | earlier[place].keys()
        return all(are_equivalent(stored[place].get(name), plan.fields.get(name), Path()) for name in names)

    found = []
    numbers = itertools.count(len(earlier))
    for plan in plans:
        matching = (place for place in earlier if is_at(plan, place))
        found.append(next(matching, None) or folder / f"point-{next(numbers)}")
    return found
