"""The best factors for one-step claims, from eigenvalues."""

from decimal import Decimal

import numpy as np

from tests.planted.oracles.arithmetic import exact, identity


def eigenvalues(matrix):
    """Returns both eigenvalues of a symmetric 2 × 2 matrix of decimals."""
    middle = matrix.trace() / 2
    spread = ((matrix[0, 0] - middle) ** 2 + matrix[0, 1] ** 2).sqrt()
    return np.array([middle - spread, middle + spread])


def of_descent(spectrum, rate):
    """Gradient descent on a quadratic multiplies the squared distance, gap or squared gradient by at most this."""
    return max((1 - Decimal(rate) * spectrum) ** 2)


def of_sgd(features, rate):
    """SGD on two features with targets of 0 multiplies the mean squared distance by at most this."""
    moves = [identity(2) - Decimal(rate) * np.outer(row, row) for row in exact(features)]
    return max(eigenvalues(sum(move @ move for move in moves) / len(moves)))
