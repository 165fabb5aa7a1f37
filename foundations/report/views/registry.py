"""Chooses a finding's view by its type."""

import dataclasses
import functools
from collections.abc import Mapping

from foundations.report.model import Report, Section


@functools.singledispatch
def view(finding: object) -> Report:
    raise TypeError(f"a {type(finding).__name__} cannot be shown; describe it in a report.Section")


@view.register
def _report(finding: Report) -> Report:
    return dataclasses.replace(finding, title="")


@view.register
def _section(finding: Section) -> Report:
    return Report(sections=[finding])


@view.register
def _lead(finding: str) -> Report:
    return Report(lead=finding)


@view.register
def _metrics(finding: Mapping) -> Report:
    return Report(metrics=finding)
