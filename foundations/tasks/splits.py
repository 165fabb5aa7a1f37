"""Reads labelled rows and splits them three ways. Test rows have no say in anything but the test score."""

from typing import NamedTuple

import numpy as np

from foundations import learning
from foundations.data.tables import cleaning, columns
from foundations.data.tables.frames import Frame
from foundations.errors import InputError
from foundations.tasks.goals import Goal

FIT, VALIDATION, TEST = range(3)


class Splits(NamedTuple):
    frame: Frame  # with no missing value
    roles: np.ndarray

    def of(self, *roles: int) -> Frame:
        return self.frame.rows(np.isin(self.roles, roles))


def split_frame(frame: Frame, goal: type[Goal], test_share: float, validation_share: float, seed: int) -> Splits:
    for name, share in (("test_share", test_share), ("validation_share", validation_share)):
        if share >= 1:
            raise InputError(f"{name} must be below 1, such as 0.2, not {share:g}")
    labelled = np.flatnonzero(~frame.target.missing)
    groups = goal.groups(frame.rows(labelled))
    train, test = learning.split(groups, test_share, [seed, TEST])
    _, validation = learning.split(groups[train], validation_share, [seed, VALIDATION])
    roles = np.full(len(frame), FIT)
    roles[labelled[test]], roles[labelled[train[validation]]] = TEST, VALIDATION
    frame = cleaning.usable_columns(frame, (roles == FIT) & ~frame.target.missing)
    splits = Splits(cleaning.complete_rows(frame), roles[cleaning.is_complete(frame)])
    if len(seen := columns.distinct(splits.of(FIT).target.values)) < 2:
        found = f"only the value {columns.shown(seen[0])!r}" if seen else "no value"
        raise InputError(f"{frame.path}: the training rows have {found} of {frame.target.name!r}; it must vary")
    return splits
