"""How decompositions read: printed, in a notebook and drawn."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from competitive_sklearn import BiasVarianceCurveDisplay, BiasVariancePointsDisplay

X, y = make_regression(60, 3, noise=30, random_state=0)
draw_points = partial(BiasVariancePointsDisplay.from_estimator, n_resamples=9)
draw_curve = partial(
    BiasVarianceCurveDisplay.from_estimator, param_name="alpha", n_resamples=4, cv=2
)


class Mean(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=None):
        self.alpha = alpha

    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize("known", [{}, {"truth": y + 1}, {"noise_variance": 9}])
def test_every_view_says_when_the_bias_includes_noise(known):
    display = draw_curve(Ridge(), X, y, param_range=[1, 2], **known)
    curve = display.curve
    result = curve.results[0]
    views = [str(curve), curve._repr_html_(), str(result), result._repr_html_()]
    for view in [*views, display.lines_["bias2"].get_label()]:
        assert ("includes noise" in " ".join(view.split())) == (not known)
    assert all(f"{result.variance:.4g}" in view for view in views)
    assert ("noise" in display.lines_) == bool(known)
    label = BiasVariancePointsDisplay(result).plot().ax_.get_xlabel()
    assert ("includes noise" in label) == ("truth" not in known)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([100, 1, 10], "log"),
        ([0, 0.1, 1, 10], "symlog"),
        ([1, 11, 21, 31], "linear"),
        ([5], "linear"),
    ],
)
def test_the_curve_is_drawn_in_order_on_a_fitting_scale(values, scale):
    display = draw_curve(Ridge(), X, y, param_range=values)
    table = display.curve.table.sort_values("param_alpha")
    assert display.ax_.get_xscale() == scale
    for term, line in display.lines_.items():
        assert_allclose(line.get_xydata(), table[["param_alpha", term]])


def test_odd_values_are_shown_as_text():
    values = ["<b>", r"$\nothing$", None, (1, 2), {"a": 1}, np.arange(3), True]
    display = draw_curve(Mean(), X, y, param_range=values)
    display.figure_.canvas.draw()
    ticks = [tick.get_text() for tick in display.ax_.get_xticklabels()]
    assert ticks == ["<b>", r"\$\nothing\$", "None", "(1, 2)", "a=1", "[0 1 2]", "True"]
    html = display.curve._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert display.curve.table.param_alpha[3] == (1, 2)


def test_a_failed_value_leaves_a_gap():
    with pytest.warns(FitFailedWarning):
        display = draw_curve(Ridge(), X, y, param_range=[-1, 1, 2])
    assert np.isnan(display.lines_["loss"].get_ydata()).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="failed"):
        BiasVariancePointsDisplay(display.curve.results[0]).plot()


def test_points_are_drawn_in_the_targets_units():
    display = draw_points(Ridge(), X, y)
    points = display.result.points
    assert_allclose(
        display.scatter_.get_offsets().T, [points.bias, points.variance**0.5]
    )
    assert_allclose(display.plot(color=y).scatter_.get_array(), y)
    with pytest.raises(ValueError, match="color must hold"):
        display.plot(color=y[1:])


def test_probabilities_are_drawn_unsigned():
    display = draw_points(GaussianNB(), X, y > 0, loss="brier")
    roots = display.result.points[["bias2", "variance"]] ** 0.5
    assert_allclose(display.scatter_.get_offsets(), roots)


def test_labels_are_counted_by_bias():
    display = draw_points(GaussianNB(), X, y > 0)
    right, wrong = (bars.datavalues.sum() for bars in display.bars_)
    assert wrong == (display.result.points.prediction != (y > 0)).sum() > 0
    assert right + wrong == 60
