import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from foundations import InputError, Trace, optim, problems, race, report
from foundations.ensemble.laps import Lap, Race


@pytest.fixture(autouse=True)
def unoptimised(quick_compiling):
    quick_compiling(True)


@pytest.fixture(scope="module")
def parabola():
    """f = (x − 1)²/2 as a sum of ten equal terms, so that a step of size α multiplies the gap by (1 − α)²."""
    return problems.least_squares(np.ones((10, 1)), np.ones(10))


def test_an_optimizer_of_ones_own_races_beside_a_named_one(parabola):
    optimizers = {"mine": lambda rate: optax.sgd(rate / 2 if rate > 0.3 else rate), "plain": "sgd"}
    mine, plain = race(parabola, optimizers, [0.1, 0.4], steps=3, seeds=2).laps
    assert (mine.name, plain.name) == ("mine", "plain")
    assert_allclose([*mine.mean[:, -1], *plain.mean[:, -1]], (1 - np.array([0.1, 0.2, 0.1, 0.4])) ** 6 / 2)


def test_a_budget_gives_svrg_fewer_steps_and_a_schedule_over_those(parabola):
    found = race(parabola, {"svrg": "svrg(decay=linear)", "sgd": "sgd"}, ["0.1/L"], passes=4.5, seeds=2, gap=0.1)
    svrg, sgd = found.laps
    assert (svrg.steps[-1], svrg.evaluations[-1]) == (12, 44)  # an epoch of 10 + 2·10, then 10 + 2·2
    assert (sgd.steps[-1], sgd.evaluations[-1]) == (45, 45)
    assert_allclose(svrg.final, np.prod(1 - 0.1 * (1 - np.arange(12) / 12)) ** 2 / 2)
    shown = report.show("", found)
    header, *rows = shown.sections[0].table
    assert [row[header.index("passes to 0.1")] for row in rows] == ["0.7 to 0.8", "not reached"]  # 0.81⁸ < 0.2 < 0.81⁷
    assert shown.metrics["passes_to_gap_sgd"] == 0.8 and "passes_to_gap_svrg" not in shown.metrics
    assert shown.sections[0].figures[0].series[0].x[-1] == 4.4
    assert "4.5 passes" in repr(found) and len(repr(found)) < 250


@pytest.mark.slow
def test_a_run_whose_cost_depends_on_its_path_stops_within_the_budget(parabola):
    def wary(rate):
        def update(g, state, x, value_fn, **_):
            return -rate * jax.lax.cond(x[0] > 0.7, lambda: value_fn.problem.gradient(x), lambda: g), state

        return optax.GradientTransformationExtraArgs(lambda x: (), update)

    (lap,) = race(parabola, {"wary": wary}, [0.25, 0.5], passes=3, seeds=2).laps
    assert lap.evaluations[:, -1].tolist() == [5 + 2 * 11, 2 + 2 * 11]  # cheap steps until x > 0.7
    assert_allclose(lap.mean[:, -1], [0.75**14 / 2, 0.5**8 / 2])


@pytest.mark.slow
def test_each_seed_has_its_own_start_which_all_methods_and_rates_share():
    bowl = problems.finite_sum(lambda x, row: row * (x @ x), np.ones(2), np.ones(1))
    options = {"passes": 1, "seeds": 3, "start": lambda key: jax.random.normal(key, (1,))}
    found = race(bowl, {"sgd": "sgd", "half": lambda rate: optax.sgd(rate / 2)}, [0.1, 0.2], **options)
    sgd, half = found.laps
    starts = np.concatenate([sgd.finals / [[0.8**4], [0.6**4]], half.finals / [[0.9**4], [0.8**4]]])
    assert_allclose(starts, starts[[0, 0, 0, 0]])
    assert len(set(starts[0])) == 3 and found.content[0][4] == "mean_loss"


@pytest.mark.slow
def test_named_methods_reach_the_minimum_of_a_composite_problem_or_are_refused(parabola):
    lasso = problems.composite(parabola, problems.l1(0.25))
    names = ["sgd(decay=inverse)", "svrg", "nesterov"]
    for lap in race(lasso, {name: name for name in names}, [1.0], steps=3, seeds=1).laps:
        assert abs(lap.final) < 1e-12  # without the proximal step it would be 1/32
    with pytest.raises(InputError, match="adam would ignore the problem's regularizer"):
        race(lasso, {"adam": "adam"}, [1.0], steps=3)


def test_rates_are_read_in_units_of_either_smoothness():
    uneven = problems.least_squares([[1.0], [3.0]], [0.0, 0.0], start=1.0)  # L = 5 and Lmax = 9
    (lap,) = race(uneven, {"sgd": "sgd"}, ["1/L", "0.9/Lmax", 0.01], steps=3, seeds=2).laps
    assert_allclose(lap.rates, [0.01, 0.1, 0.2])


@pytest.mark.parametrize(
    ("optimizer", "options", "message"),
    [
        ("sgd", {"steps": 1, "passes": 1}, "not both"),
        ("sgd", {"passes": 0.01}, "make 0 batches"),
        ("saga", {"passes": 1}, "first step of it takes over the 10 gradients"),
        ("sgd", {"steps": 1, "learning_rates": ["1/n"]}, "such as 0.1/L"),
        (optim.newton, {"passes": 1}, "cannot be counted"),
        (optax.sgd(0.1), {"steps": 1}, "a function of the learning rate"),
        (lambda rate: optax.contrib.schedule_free_sgd(rate, b1=0), {"steps": 1}, "divides by b1"),
    ],
)
def test_a_race_that_cannot_be_run_is_refused_before_any_run(parabola, optimizer, options, message):
    with pytest.raises(InputError, match=message):
        race(parabola, {"it": optimizer}, **{"learning_rates": [0.1]} | options, progress=pytest.fail)


def lap_of(curves, floor=0.0):
    """From [rates, seeds, checkpoints]."""
    curves = np.array(curves, float)
    mean = curves.mean(axis=1)
    steps = np.arange(1, curves.shape[2] + 1)
    return Lap("it", np.arange(1.0, len(curves) + 1), steps, steps, mean, mean, mean, 0 * mean, curves[..., -1], floor)


def test_the_best_rate_has_students_interval_its_rivals_and_a_warning_at_the_edge(parabola):
    finals = np.array([[9, 8, 1e9, 12], [1.2, 1.9, 3.1, 4.1], [1, 2, 3, 4]])
    lap = lap_of(finals[..., None])
    assert_allclose(lap.interval, stats.ttest_1samp(finals[2], 0).confidence_interval())
    assert 2 in lap.rivals and lap_of(finals[:, [0, 1, 3] * 3, None]).rivals.tolist() == [2]
    assert "a larger one may do better" in report.show("", Race(parabola, 4, [lap])).notes[0]
    assert not report.show("", Race(parabola, 4, [lap_of(finals[[0, 2, 1], :, None])])).notes
    assert lap_of(finals[:, :1, None]).interval is None


def test_among_rates_that_end_at_rounding_the_quickest_is_best():
    assert lap_of([[[1, 1e-3, -1e-17]], [[1, 1e-17, 1e-17]], [[1, 1, 1]]], floor=1e-16).best == 1


def axes():
    return Figure().subplots()


def test_a_plot_has_the_mean_and_the_band_of_each_setting_and_entry():
    values = np.random.default_rng(0).normal(size=(2, 21, 3, 2))
    steps = np.array([1, 2, 3])
    trace = Trace(steps, {"x": values}, values[:, :, -1], 4 * steps, {"rate": np.array([0.1, 0.2])})
    ax = axes()
    assert trace.plot(ax, label="mine", x="gradients") is ax and ax.get_yscale() == "linear"
    assert [line.get_label() for line in ax.lines][1:3] == ["mine, x[1], rate=0.1", "mine, x[0], rate=0.2"]
    assert_allclose(ax.lines[2].get_xydata().T, [[4, 8, 12], values[1, :, :, 0].mean(axis=0)])
    edges = np.sort(values[1, :, :, 0], axis=0)[[1, 19]]
    assert set(ax.collections[2].get_paths()[0].vertices[:, 1]) == set(edges.ravel())
    assert repr(trace) == "<Trace: runs=21, steps=3, checkpoints=3, 2 values of rate, measure 'x'>"


@pytest.mark.filterwarnings("error")
def test_a_plot_leaves_out_what_a_logarithmic_scale_cannot_show():
    gaps = np.array([[1, 1e-3, 0, np.inf, 1e308], [1, 0, 0, np.nan, 1e308]])
    trace = Trace(np.array([0, 1, 10, 100, 1000]), {"gap": gaps}, jnp.zeros(2))
    ax = trace.plot(axes())
    ax.figure.draw_without_rendering()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert_array_equal(ax.lines[0].get_ydata(), [1, 5e-4, np.nan, np.nan, np.nan])
    with pytest.raises(InputError, match="cannot be counted"):
        trace.plot(ax, x="gradients")


def test_a_diverging_curve_does_not_flatten_the_others():
    values = {"steady": np.array([[1, 1e-3]]), "diverging": np.array([[1, 1e80]])}
    low, high = Trace(np.array([1, 2]), values, np.zeros(1)).plot(axes()).get_ylim()
    assert low < 1e-3 and 1 < high < 1e3


def test_the_table_keeps_the_unit_of_a_rate_and_remarks_on_a_full_gradient_at_every_step():
    def update(g, state, x, value_fn, **_):
        return -0.1 * jnp.where(state == 0, value_fn.problem.gradient(x), g), state + 1

    always = optax.GradientTransformationExtraArgs(lambda x: 0, update)
    problem = problems.least_squares(np.array([[1.0], [3.0]]), np.ones(2))  # L = 5 and Lmax = 9
    found = race(problem, {"where": lambda rate: always, "sgd": "sgd"}, ["0.9/Lmax"], steps=1, seeds=1)
    rows = {row[0]: row for row in report.show("", found).sections[0].table}
    assert rows["sgd"][1] == "0.1 = 0.9/Lmax"
    assert "jax.lax.cond" in rows["where"][-1] and not rows["sgd"][-1]


@pytest.mark.parametrize(("means", "remark"), [([1, 0.05, 0.5], "does not stay below 0.1"), ([1, 0.5, 0.05], "")])
def test_a_passing_dip_to_the_gap_gets_a_remark(parabola, means, remark):
    mean, steps = np.array([means]), np.arange(3)
    lap = Lap("dip", np.ones(1), steps, steps, mean, mean, mean, 0 * mean, mean[:, -1:])
    assert report.show("", Race(parabola, 1, [lap], gap=0.1)).sections[0].table[1][-1] == remark


def test_the_legend_says_which_curves_have_diverged():
    gaps = np.array([[[1, 0.1, 0.001]], [[1e9, 1e20, 1e40]], [[np.inf, np.nan, np.nan]]])
    trace = Trace(np.arange(1, 4), {"gap": gaps}, np.zeros((3, 1)), sweep={"rate": np.arange(1, 4)})
    legend = trace.plot(Figure().subplots()).get_legend()
    assert [text.get_text() for text in legend.texts] == ["rate=1", "rate=2 (diverged)", "rate=3 (diverged)"]
