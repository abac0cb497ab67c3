"""Predicted payoffs and Theorem 5.1's assumptions, on errors of a known distribution."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import bias_variance_curve, check_theory, interim
from tests.players import linear_rows

ROOT = Path(__file__).parents[2]
VALUES = [0.3, 0.4, 0.5, 0.6, 0.7]
POINTS = np.linspace(0.8, 1.2, 40)[:, None]


class Shrunk(RegressorMixin, BaseEstimator):
    """On a target of 0 its error has the bias t·x and the standard deviation 1 - t."""

    def __init__(self, t=0.5, noise="standard_normal", flip=False, random_state=None):
        self.t = t
        self.noise = noise
        self.flip = flip
        self.random_state = random_state

    def fit(self, X, y):
        return self

    def predict(self, X):
        t = 1 - self.t if self.flip else self.t
        draw = getattr(np.random.default_rng(self.random_state), self.noise)
        return t * X[:, 0] + (1 - t) * draw(size=len(X))


def curve(estimator, values=VALUES, **options):
    y = np.zeros(len(POINTS))
    options = {"n_resamples": 150, "keep_predictions": True} | options
    return bias_variance_curve(
        estimator, POINTS, y, POINTS, y, param_name="t", param_range=values, **options
    )


@pytest.fixture(scope="module")
def normal():
    return curve(Shrunk(), test_weight=POINTS[:, 0])


def test_both_payoffs_match_their_definitions(normal):
    check = check_theory(normal, reward=2)
    weights, fits = normal.results[0].weights, [r.predictions for r in normal.results]
    own, other = fits[0][:, None] ** 2, fits[3][None] ** 2
    meetings = ((2 - own) * (own < other))[~np.eye(150, dtype=bool)]
    assert check.payoffs[0, 3] == pytest.approx(meetings.mean(axis=0) @ weights)
    x, t = POINTS[:, 0], np.array(VALUES)[:, None, None]
    opponent = t[:, 0] * x, 1 - t[:, 0]
    true = interim.expected_payoff(t * x, 1 - t, [opponent], reward=2) @ weights
    assert_allclose(check.predicted_payoffs, true, rtol=0.015)
    assert_allclose(check.predicted_payoffs, check.payoffs, rtol=0.015)


def test_the_assumptions_hold_where_they_are_built_in(normal):
    check = check_theory(normal, reward=1)
    assert (check.monopoly, check.interior) == (2, True)
    assert check.assumptions.holds.drop("A5").all()
    points, weights = check.points, normal.results[0].weights
    moments = np.cov(points.error_slope, points.payoff_by_error, aweights=weights)
    assert check.assumptions.statistic["A5"] == pytest.approx(
        moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1])
    )
    # The chain rule through each point gives the slope of the predicted payoff.
    finite = (check.predicted_payoffs[3, 2] - check.predicted_payoffs[1, 2]) / 0.2
    chain = points.payoff_by_bias2 * points.bias2_slope
    chain += points.payoff_by_error * points.error_slope
    assert chain @ weights == pytest.approx(finite, rel=0.05)
    gains = check.payoffs[:2, 2] - check.payoffs[2, 2]
    slope = (-gains / [0.2, 0.1])[gains.argmax()]
    assert check.assumptions.statistic["conclusion"] == pytest.approx(slope)
    bias2, total = points.bias**2, points.bias**2 + points["std"] ** 2

    def payoff(bias2, total):
        opponent = points.bias, points["std"]
        return interim.expected_payoff(bias2**0.5, (total - bias2) ** 0.5, [opponent])

    for name, step in {
        "payoff_by_bias2": (1e-6, 0),
        "payoff_by_error": (0, 1e-6),
    }.items():
        rise = payoff(bias2 + step[0], total + step[1]) - payoff(bias2, total)
        assert_allclose(points[name], rise / 1e-6, atol=1e-4)


def test_the_direction_and_order_of_the_values_do_not_matter():
    plain = check_theory(curve(Shrunk(), n_resamples=30))
    flipped = curve(Shrunk(flip=True), [0.5, 0.7, 0.3, 0.4, 0.6], n_resamples=30)
    assert_allclose(
        check_theory(flipped).assumptions.statistic, plain.assumptions.statistic
    )


def test_values_that_are_not_numbers_are_ordered_by_their_variance():
    X, y = linear_rows()
    options = {"param_name": "max_depth", "keep_predictions": True, "n_resamples": 20}
    one, other = (
        check_theory(
            bias_variance_curve(
                DecisionTreeRegressor(), X, y, param_range=depths, cv=2, **options
            )
        )
        for depths in ([None, 1, 2, 50, 3], [3, 1, 50, None, 2])
    )
    assert_allclose(one.assumptions.statistic, other.assumptions.statistic)
    assert one.param_range[one.monopoly] == other.param_range[other.monopoly]
    assert one.verdict == other.verdict


@pytest.mark.parametrize(("reward", "verdict"), [(1, "holds"), (-5, "fails")])
def test_the_conclusion_follows_the_payoffs(reward, verdict):
    check = check_theory(curve(Shrunk(), [0.46, 0.5, 0.6]), reward=reward)
    gain = check.payoffs[0, 1] - check.payoffs[1, 1]
    assert (gain > 0, check.verdict) == (verdict == "holds", verdict)


def test_a_gain_within_the_noise_settles_nothing():
    class Reseeded(Shrunk):
        def predict(self, X):
            rng = np.random.default_rng([self.random_state, self.t])
            return rng.normal(size=len(X))

    checks = [
        check_theory(curve(Reseeded(), range(6), n_resamples=20, random_state=seed))
        for seed in range(10)
    ]
    assert {check.verdict for check in checks} == {"cannot tell"}
    assert not checks[0].assumptions.holds["conclusion"]
    assert "cannot tell whether" in repr(checks[0])


def test_the_standard_error_covers_luck_that_all_points_share():
    class Shared(Shrunk):
        def predict(self, X):
            return super().predict(X[:1]).repeat(len(X))

    checks = [
        check_theory(curve(Shared(), [0.1, 0.6, 2], n_resamples=40, random_state=seed))
        for seed in range(12)
    ]
    spread = np.std([c.payoffs[0, 1] - c.payoffs[1, 1] for c in checks], ddof=1)
    assert 0.6 < np.mean([check.gain_se[0] for check in checks]) / spread < 1.7


def test_with_truth_a3_is_about_the_noiseless_bias():
    def generate(n_samples, rng):
        X = rng.normal(size=(n_samples, 1))
        return X, X[:, 0] + rng.normal(size=n_samples)

    options = {"param_name": "alpha", "param_range": [2, 4, 8], "n_test": 100}
    options |= {"generate": generate, "n_samples": 10, "keep_predictions": True}
    noisy, noiseless = (
        check_theory(
            bias_variance_curve(Ridge(fit_intercept=False), truth=t, **options)
        )
        for t in (None, lambda X: X)
    )
    assert noiseless.assumptions.statistic["A3"] == pytest.approx(1)
    assert noisy.assumptions.statistic["A3"] < 0.8


def test_broken_assumptions_are_caught(normal):
    # Where winning costs money, a larger bias pays.
    costly = check_theory(normal, reward=-5).assumptions
    assert not costly.holds[["A2", "conclusion"]].any()
    generous = check_theory(normal, reward=5).assumptions
    assert costly.holds["A5"] != generous.holds["A5"]
    skewed = check_theory(curve(Shrunk(noise="lognormal"), n_resamples=60))
    assert skewed.assumptions.statistic["A1"] < 0.1
    X, y = linear_rows()
    options = {"param_name": "alpha", "keep_predictions": True, "n_resamples": 20}
    saturated = check_theory(
        bias_variance_curve(Ridge(), X, y, param_range=[1e2, 1e3, 1e4], **options)
    )
    assert not saturated.assumptions.holds[["A3", "A4"]].any()
    assert "one-sided" in repr(saturated)


def test_certain_errors_tie_and_leave_the_slopes_undefined():
    X, y = linear_rows()
    check = check_theory(
        bias_variance_curve(
            KNeighborsRegressor(),
            X,
            y,
            param_name="n_neighbors",
            param_range=[1, 2, 3],
            resampling=None,
            n_resamples=20,
            keep_predictions=True,
        )
    )
    assert check.reward == pytest.approx(9 * y.var())
    assert_allclose(check.predicted_payoffs, check.payoffs)
    assert check.assumptions.statistic[["A2", "A5", "conclusion"]].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_predictions": False}, "keep_predictions"),
        ({"n_resamples": 19}, "n_resamples"),
        ({"param_range": [1, 2]}, "3 values"),
        ({"param_range": [1, 2, 2]}, "twice"),
        ({"param_range": [1, 2, -1]}, "failed"),
        ({"noise_variance": 1}, "noise_variance"),
        ({"y": np.ones((60, 2))}, "single output"),
        ({"estimator": RidgeClassifier(), "y": np.arange(60) % 2}, "squared_error"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_curves_that_the_theory_does_not_cover(options, message):
    X, y = linear_rows()
    usual = {"estimator": Ridge(), "X": X, "y": y, "param_name": "alpha", "cv": 2}
    usual |= {"param_range": [1, 2, 3], "n_resamples": 20, "keep_predictions": True}
    found = bias_variance_curve(**usual | options)
    with pytest.raises(ValueError, match=message):
        check_theory(found)


def test_the_papers_script(tmp_path, monkeypatch, data_folder):
    arguments = [tmp_path, "--data", data_folder, "--repeats", 20]
    monkeypatch.setattr("sys.argv", ["paper_empirical.py", *map(str, arguments)])
    monkeypatch.syspath_prepend(ROOT / "examples")
    names = runpy.run_path(str(ROOT / "examples" / "paper_empirical.py"))
    assert len(list(tmp_path.glob("*.png"))) == 4
    housing, red, white = names["outcomes"]
    assert housing[1] > housing[2]
    assert red[1] > red[2] == 0
    # White wine's best response is large, but inside the grid, and customers gain.
    assert 1000 < white[2] < names["ALPHAS"][-1]
    assert white[-1].startswith("-")


def test_a_bias_that_does_not_move_counts_alike_in_any_units():
    rng = np.random.default_rng(0)
    X, scores = rng.normal(size=(300, 2)), rng.integers(3, size=300)
    options = {"param_name": "n_neighbors", "param_range": [1, 2, 4], "cv": 2}
    options |= {"n_resamples": 20, "keep_predictions": True}
    plain, moved = (
        check_theory(bias_variance_curve(KNeighborsRegressor(), X, y, **options))
        for y in (scores, scores / 10 + 1e6)
    )
    assert_allclose(*(each.assumptions.statistic["A3"] for each in (plain, moved)))
