"""Checks every point of a grid before any of them runs, and gives each its folder."""

import functools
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
        plans[key] = Plan(arguments, settings, label)
    return list(plans.values())


def enrolled(folder: Path, experiment: Experiment, variant: str, plans: list[Plan]) -> list[Point]:
    """The points, once sweep.json lists them. Those that it listed already stay, and keep what they have done."""
    while True:
        earlier = sweeps.earlier_points(folder, experiment.name)
        places = sweeps.places(folder, earlier, [plan.settings for plan in plans], _are_same)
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


def _are_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    is_equivalent = functools.partial(are_equivalent, origin=Path())
    return one.keys() == other.keys() and all(is_equivalent(one[field], other[field]) for field in one)
