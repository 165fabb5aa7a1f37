"""The tables that come inside scikit-learn, so that the main job needs no download."""

from typing import Any

import numpy as np

from foundations.data.tables.columns import Column
from foundations.problems import Table
from foundations.storage import checksums

NAMES = ("iris", "breast-cancer", "diabetes")
CREDITS = {
    "iris": "Anderson; Fisher",
    "breast-cancer": "Wolberg, Street and Mangasarian",
    "diabetes": "Efron, Hastie, Johnstone and Tibshirani",
    "digits": "Alpaydin and Kaynak, from the UCI repository",
}
_TARGETS = {"iris": "species", "breast-cancer": "diagnosis", "diabetes": "progression", "digits": "digit"}


def shipped_columns(name: str) -> tuple[list[Column], Column]:
    """The features and the target as they were measured."""
    found = _measured(name)
    features = [Column(str(title), found.data[:, i], i) for i, title in enumerate(found.feature_names)]
    named = name in ("iris", "breast-cancer")
    values = found.target_names.astype(object)[found.target] if named else found.target.astype(float)
    return features, Column(_TARGETS[name], values, len(features))


def shipped_tables() -> list[Table]:
    """Three tables with standardised features: one with a minimiser, one separable, and one for least squares."""
    return [shipped_table(name) for name in NAMES]


def shipped_table(name: str) -> Table:
    from sklearn import datasets

    found = _measured(name)
    if name == "iris":
        kept = found.target > 0  # versicolor and virginica
        return Table("iris", _with_intercept(found.data[kept]), found.target[kept], binary=True)
    if name == "breast-cancer":
        return Table("breast cancer", _with_intercept(found.data), found.target, binary=True)
    scaled = datasets.load_diabetes().data
    return Table("diabetes", _standardised(scaled), _standardised(found.target), binary=False)


def _measured(name: str) -> Any:
    from sklearn import datasets

    load = getattr(datasets, f"load_{name.replace('-', '_')}")
    found = load(scaled=False) if name == "diabetes" else load()
    checksums.note_values(name, [found.data, found.target])
    return found


def credit() -> str:
    listed = ", ".join(f"{name} ({CREDITS[name]})" for name in NAMES)
    return f"The tables: {listed}."


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _with_intercept(features: np.ndarray) -> np.ndarray:
    return np.column_stack([_standardised(features), np.ones(len(features))])
