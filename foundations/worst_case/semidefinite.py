"""Linear programs over Gram matrices and function values, solved by Clarabel in their dual form.

The unknowns are some positive semidefinite Gram matrices and some free values. An expression that is linear in them is
one row of numbers: the upper triangle of each matrix, by columns and with its off-diagonal entries times √2, and then
the values. The solver's own variables are the multipliers of the constraints, which takes half the time.
"""

import contextlib
import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

TOLERANCE = 1e-11


class Program(NamedTuple):
    """Maximise objective·unknowns, where constraints·unknowns ≤ limits."""

    sides: tuple[int, ...]  # of the Gram matrices
    objective: np.ndarray
    constraints: sparse.csr_array
    limits: np.ndarray


class Solution(NamedTuple):
    """What the solver returned. It is not to be trusted before it is checked."""

    value: float
    grams: list[np.ndarray]
    values: np.ndarray
    multipliers: np.ndarray  # one for each constraint, and none negative


def products(a: np.ndarray, b: np.ndarray) -> sparse.csr_array:
    """For each row of a and b, which are vectors in a basis, ⟨a, b⟩ as an expression in that basis's Gram matrix.

    The work grows with the number of entries of `a` that are not zero, so the sparser one goes first.
    """
    count, side = a.shape
    rows, columns = np.nonzero(a)
    places, factors = _places(side)
    entries = a[rows, columns, None] * b[rows] / factors[columns]
    kept = entries != 0
    indices = np.broadcast_to(rows[:, None], kept.shape)[kept], places[columns][kept]
    return sparse.csr_array((entries[kept], indices), shape=(count, triangle(side)))


def triangle(side: int) -> int:
    """How many numbers a symmetric matrix has."""
    return side * (side + 1) // 2


def packed(matrix: np.ndarray) -> np.ndarray:
    """A symmetric matrix as a row, such that packed(A)·packed(B) is the trace of A·B."""
    places, factors = _places(len(matrix))
    row = np.zeros(triangle(len(matrix)))
    row[places] = factors * matrix
    return row


def unpacked(row: np.ndarray, sides: Sequence[int]) -> tuple[list[np.ndarray], np.ndarray]:
    """The symmetric matrices that a row holds, and the values after them."""
    matrices = []
    for side in sides:
        places, factors = _places(side)
        matrices.append(row[places] / factors)
        row = row[triangle(side) :]
    return matrices, row


def _places(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each entry of a symmetric matrix stands in a row, and by what it is multiplied there."""
    i, j = np.indices((side, side))
    column = np.maximum(i, j)
    return column * (column + 1) // 2 + np.minimum(i, j), np.where(i == j, 1, math.sqrt(2))


def maximise(
    program: Program,
    *,
    refine: bool = False,
    scaled: bool = False,
    tolerance: float = TOLERANCE,
    progress: Callable[[float], None] | None = None,
) -> Solution | None:
    """Solves the program, or returns None if the solver finds no finite answer.

    The dual asks for multipliers ≥ 0 such that multipliers·constraints − objective is positive semidefinite on each
    Gram matrix, and zero on the values. The Gram matrices and the values are then the solver's own dual variables.
    """
    count = len(program.limits)
    in_grams = sum(map(triangle, program.sides))
    matrix = sparse.vstack([-program.constraints.T, -sparse.eye_array(count)])
    offsets = np.concatenate([-program.objective, np.zeros(count)])
    cones = [
        *map(clarabel.PSDTriangleConeT, program.sides),
        clarabel.ZeroConeT(len(program.objective) - in_grams),
        clarabel.NonnegativeConeT(count),
    ]
    found = minimise(
        program.limits, matrix, offsets, cones, refine=refine, scaled=scaled, tolerance=tolerance, progress=progress
    )
    if found is None:
        return None
    multipliers = np.maximum(found[0], 0)
    grams, values = unpacked(found[1][:-count], program.sides)
    return Solution(float(program.limits @ multipliers), grams, values, multipliers)


def error(program: Program, solution: Solution) -> float:
    """How much the multipliers' bound could move if their sum were made exact, judged at the solver's solution."""
    left_over = solution.multipliers @ program.constraints - program.objective
    slacks, in_values = unpacked(left_over, program.sides)
    total = np.abs(in_values) @ (1 + np.abs(solution.values))
    for slack, gram in zip(slacks, solution.grams, strict=True):
        eigenvalues, directions = np.linalg.eigh(slack)
        reach = 1 + np.sum(directions * (gram @ directions), axis=0)
        total += np.maximum(-eigenvalues, 0) @ reach
    return float(total)


def minimise(
    cost: np.ndarray,
    matrix: Any,
    offsets: np.ndarray,
    cones: list[Any],
    *,
    refine: bool = False,
    scaled: bool = False,
    tolerance: float = TOLERANCE,
    progress: Callable[[float], None] | None = None,
) -> tuple[np.ndarray, np.ndarray] | None:
    """Minimises cost·x where offsets − matrix·x lies in Clarabel's `cones`. Returns x and the dual variables, or None.

    `refine` has the solver take shorter steps and refine its linear solves. That is slower, and gains digits where
    many inequalities are tight at once, as they are for an optimal method. `scaled` says that the unknowns are
    already of size 1, so that the solver need not scale them, which saves about a quarter of its steps.
    """
    matrix = sparse.csc_matrix(matrix)
    if not all(np.isfinite(part).all() for part in (cost, matrix.data, offsets)):
        return None
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.direct_solve_method = "faer"  # the other one takes twenty times as long at 40 steps
    settings.chordal_decomposition_enable = False
    settings.iterative_refinement_enable = refine
    settings.max_step_fraction = 0.75 if refine else 0.95 if scaled else 0.99
    settings.equilibrate_enable = not scaled
    settings.tol_gap_abs = tolerance / 10
    settings.tol_gap_rel = tolerance
    settings.tol_feas = tolerance
    no_squares = sparse.csc_matrix((len(cost), len(cost)))
    solver = clarabel.DefaultSolver(no_squares, cost, matrix, offsets, cones, settings)
    stopped: list[BaseException] = []
    solver.set_termination_callback(lambda info: _stops(info, tolerance, progress, stopped))
    with _noting_ctrl_c(stopped):
        found = solver.solve()
    if stopped:
        raise stopped[0]
    x = np.array(found.x)
    z = np.array(found.z)
    if "Infeasible" in str(found.status) or not (np.isfinite(x).all() and np.isfinite(z).all()):
        return None
    return x, z


@contextlib.contextmanager
def _noting_ctrl_c(stopped: list[BaseException]) -> Iterator[None]:
    """Adds Ctrl-C to `stopped`. Python would raise it on entering the solver's callback, before any `try` there."""
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(number: int, frame: Any) -> None:
        try:
            usual(number, frame)
        except BaseException as exception:
            stopped.append(exception)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _stops(info: Any, tolerance: float, progress: Callable[[float], None] | None, stopped: list[BaseException]) -> bool:
    """Reports the share of the digits that are known. The solver would swallow an exception from `progress`."""
    try:
        if progress:
            error = max(info.res_primal, info.res_dual, info.gap_rel, tolerance)
            progress(max(0.0, math.log(error) / math.log(tolerance)))
    except BaseException as exception:
        stopped.append(exception)
    return bool(stopped)
