"""The tables that come inside scikit-learn, so that the main job needs no download."""

import numpy as np

from foundations.data.tables.columns import Column
from foundations.problems import Table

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
    from sklearn import datasets

    load = getattr(datasets, f"load_{name.replace('-', '_')}")
    found = load(scaled=False) if name == "diabetes" else load()
    features = [Column(str(title), found.data[:, i], i) for i, title in enumerate(found.feature_names)]
    named = name in ("iris", "breast-cancer")
    values = found.target_names.astype(object)[found.target] if named else found.target.astype(float)
    return features, Column(_TARGETS[name], values, len(features))


def shipped_tables() -> list[Table]:
    """Three tables with standardised features: one with a minimiser, one separable, and one for least squares."""
    from sklearn import datasets

    iris, species = datasets.load_iris(return_X_y=True)
    cancer, benign = datasets.load_breast_cancer(return_X_y=True)
    diabetes, progression = datasets.load_diabetes(return_X_y=True)
    return [
        Table("iris", _with_intercept(iris[species > 0]), species[species > 0], binary=True),  # versicolor, virginica
        Table("breast cancer", _with_intercept(cancer), benign, binary=True),
        Table("diabetes", _standardised(diabetes), _standardised(progression), binary=False),
    ]


def credit() -> str:
    listed = ", ".join(f"{name} ({CREDITS[name]})" for name in NAMES)
    return f"The tables: {listed}."


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _with_intercept(features: np.ndarray) -> np.ndarray:
    return np.column_stack([_standardised(features), np.ones(len(features))])
