"""What a result draws, and how it and its parts print."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import optax
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from foundations import Claim, InputError, Result, StepClaim, Verdict, check, measures, problems, worst_case
from foundations.claims import Evidence, at_most, not_applicable
from foundations.claims.result import Comparison

STEPS = np.arange(1, 9)


def result_with(measured, bound, steps=STEPS, verdict=Verdict.HOLDS, spread=None, **fields):
    comparison = Comparison(steps, np.asarray(measured), np.asarray(bound), ("cost in $_$", "bound"), spread)
    return Result(verdict, Evidence.SAMPLED, "", comparison=comparison, **fields)


def drawn(result):
    ax = Figure().add_subplot()
    assert result.plot(ax) is ax
    return ax


def test_a_run_is_drawn_with_its_closed_form_and_its_bound():
    claim = Claim("", lambda c, n: optax.sgd(0.5), measures.squared_distance, lambda c, t: 9 / t, batch_size=None)
    ax = drawn(check(claim, problems.quadratic([1.0], start=[2.0]), steps=8))
    measured, bound = ax.lines
    assert_allclose(measured.get_xydata(), np.column_stack([STEPS, 4 * 0.25**STEPS]))
    assert_allclose(bound.get_ydata(), 9 / STEPS)
    assert (ax.get_yscale(), ax.get_title()) == ("log", "holds (exact evidence)")


def test_the_band_and_the_failing_step_are_drawn_and_no_setting_changes():
    before = dict.copy(matplotlib.rcParams)
    ax = drawn(result_with(STEPS, 5 + 0 * STEPS, verdict=Verdict.REFUTED, spread=(STEPS - 1, STEPS + 2), step=6))
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (0, 10)
    assert list(ax.lines[-1].get_xdata()) == [6, 6]
    ax.figure.savefig(io.BytesIO(), format="svg")  # as mathematics, the label would not parse
    assert dict.copy(matplotlib.rcParams) == before


def test_the_failing_case_is_drawn_however_late_it_comes():
    bound = np.linspace(1, 2, 900)
    ax = drawn(at_most(np.where(np.arange(900) == 800, 3.0, bound / 2), bound, ("left", "right")))
    assert len(ax.lines[0].get_xdata()) == 900
    assert_allclose(ax.collections[0].get_offsets(), [[bound[800], 3.0]])


def test_a_long_curve_keeps_its_one_spike():
    values = np.where(np.arange(10**5) == 77_777, 7.0, 1.0)
    line = drawn(result_with(values, 0 * values + 8, np.arange(1, 10**5 + 1))).lines[0]
    assert len(line.get_xdata()) < 6000
    assert [77_778, 7] in line.get_xydata().tolist()


def test_one_value_and_values_out_of_range_are_drawn():
    ax = drawn(result_with([2.0], [3.0], np.array([40]), spread=([1.0], [2.5])))
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[40, 2]], [[40, 3]]]
    ax = drawn(result_with([1, 1e3, 1e308, np.inf, np.nan, 0, 1, 1], 1.0 * STEPS))
    assert_array_equal(np.isfinite(ax.lines[0].get_ydata()), [1, 1, 0, 0, 0, 0, 1, 1])


def test_a_result_without_values_shows_its_reason_and_other_axes_are_refused():
    result = not_applicable("f is not convex")
    assert [text.get_text() for text in drawn(result).texts] == ["f is not convex"]
    with pytest.raises(InputError, match="ax must be one matplotlib Axes"):
        result.plot(Figure().subplots(2))


@pytest.mark.slow
def test_matplotlib_loads_on_first_use_and_a_script_starts_no_backend():
    code = (
        "import sys; from foundations.claims import not_applicable; result = not_applicable('x');"
        "assert 'matplotlib' not in sys.modules; assert result.plot().texts;"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_reprs_are_one_line_without_arrays():
    wide = problems.Problem(max, None, np.zeros((5000, 300)), np.zeros(300), minimum=0.25, name="table")
    assert repr(wide) == "Problem('table', dimension=300, rows=5000, minimum=0.25)"
    assert repr(wide.replace(radius=1 / 3).constants) == "Constants(radius=0.333333, bias=0)"
    claim = Claim("c", lambda c, n: 0, measures.gap, lambda c, t: t, at=range(1, 999), over="path")
    assert repr(claim) == "Claim('c', quantity='f(x) − f*', at=(1, 2, 3, 4, 5, 6, ...), over='path')"
    step = StepClaim("s", lambda c, n: 0, measures.objective, 0.5)
    assert repr(step) == "StepClaim('s', quantity='f(x)', contraction=0.5)"
    result = result_with(STEPS, STEPS, verdict=Verdict.REFUTED, ratio=4 / 3, step=2)
    assert repr(result) == "Result(refuted, evidence=sampled, ratio=1.333, step=2, reason='')"
    found = worst_case.WorstCase("solved", 1 / 6, 1 / 6, "why", wide)
    assert repr(found) == "WorstCase(solved, lower=0.16666667, upper=0.16666667, reason='why')"
