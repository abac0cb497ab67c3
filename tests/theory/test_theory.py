"""The closed forms, against scikit-learn, simulation and high-precision sums."""

import runpy
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

from competitive_sklearn import theory


def assert_within_noise(draws, expected):
    error = draws.std(axis=0) / np.sqrt(len(draws))
    assert np.all(abs(draws.mean(axis=0) - expected) <= 4.5 * error + 1e-12)


def ridge_problem(kind, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (26, 35 if kind == "wide" else 4))
    if kind == "collinear":
        X[:, 2], X[:, 3] = X[:, 0] - X[:, 1], 0.1
    signal = 2 + X @ rng.normal(size=X.shape[1]) + np.sin(2 * X[:, 0])
    return X[:20], signal[:20], {"X_test": X[20:], "signal_test": signal[20:]}


def assert_matches_fits(exact, model, X, signal, X_test, signal_test):
    """A fit is linear in y, so fits to the unit vectors give its exact moments."""
    weights = model.fit(X, np.eye(len(X))).predict(X_test)
    assert_allclose(exact.bias, weights @ signal - signal_test, atol=1e-8)
    assert_allclose(exact.variance, np.sum(weights**2, axis=1), atol=1e-8)


@pytest.mark.parametrize("kind", ["tall", "wide", "collinear"])
@pytest.mark.parametrize("fit_intercept", [True, False])
class TestRidge:
    @pytest.mark.parametrize("alpha", [0, 0.01, 30])
    def test_equals_scikit_learn(self, kind, fit_intercept, alpha):
        X, signal, test = ridge_problem(kind)
        model = Ridge(alpha) if alpha else LinearRegression()
        model.set_params(fit_intercept=fit_intercept)
        exact = partial(
            theory.ridge_bias_variance, noise_variance=1, fit_intercept=fit_intercept
        )
        assert_matches_fits(exact(X, signal, alpha, **test), model, X, signal, **test)
        assert_matches_fits(exact(X, signal, alpha), model, X, signal, X, signal)

    def test_simulation_converges(self, kind, fit_intercept):
        X, signal, test = ridge_problem(kind)
        exact = theory.ridge_bias_variance(
            X, signal, [0.1, 9], noise_variance=3, fit_intercept=fit_intercept, **test
        )
        Y = signal[:, None] + np.random.default_rng(1).uniform(-3, 3, (20, 10_000))
        for i, alpha in enumerate([0.1, 9]):
            model = Ridge(alpha, fit_intercept=fit_intercept).fit(X, Y)
            errors = model.predict(test["X_test"]).T - test["signal_test"]
            assert_within_noise(errors, exact.bias[i])
            assert_within_noise((errors - errors.mean(axis=0)) ** 2, exact.variance[i])
            assert_within_noise(errors**2, exact.risk[i])

    def test_no_alpha_beats_the_optimal_one(self, kind, fit_intercept):
        for seed in range(5):
            X, signal, options = ridge_problem(kind, seed)
            options |= {"noise_variance": 9.0**seed, "fit_intercept": fit_intercept}
            if seed % 2:
                signal = np.c_[signal, X[:, 0]]
                test = options["signal_test"], options["X_test"][:, 0]
                options["signal_test"] = np.column_stack(test)
            best = theory.optimal_ridge_alpha(X, signal, **options)
            alphas = np.r_[best, 0, np.logspace(-4, 8, 1000), np.inf]
            exact = theory.ridge_bias_variance(X, signal, alphas, **options)
            risk = exact.risk.mean(axis=1)
            assert risk[0] <= risk.min() * (1 + 1e-12)
            assert np.all(np.diff(exact.variance[1:], axis=0) <= 0)


def test_signed_bias_crosses_zero():
    X, coef, point = np.diag([1.0, 3.0]), np.array([1, -5]), np.ones((1, 2))
    alphas = [0.3, 1, 5]  # the bias is 5α/(9 + α) − α/(1 + α)
    options = {"X_test": point, "signal_test": point @ coef, "fit_intercept": False}
    exact = theory.ridge_bias_variance(X, X @ coef, alphas, noise_variance=1, **options)
    assert_allclose(exact.bias[:, 0], [5 / 31 - 3 / 13, 0, 25 / 14 - 5 / 6], atol=1e-14)
    assert exact.bias[0, 0] < 0 < exact.bias[2, 0]


@pytest.mark.parametrize(("weak", "near"), [(1.5, 0.44), (0.5, 1e6)])
def test_optimal_alpha_takes_the_lower_of_two_minima(weak, near):
    X = np.diag([1, 1e3])
    options = {"signal": [weak, 1], "noise_variance": 1, "fit_intercept": False}
    alphas = np.logspace(-3, 9, 5000)
    risk = theory.ridge_bias_variance(X, alpha=alphas, **options).risk.mean(axis=1)
    assert np.sum((risk[1:-1] < risk[:-2]) & (risk[1:-1] < risk[2:])) == 2
    best = theory.optimal_ridge_alpha(X, **options)
    assert_allclose(best, [alphas[risk.argmin()], near], rtol=0.02)


@pytest.mark.parametrize("coef", [1e-4, 0.3, 1e4])
@pytest.mark.parametrize("point", [-2, 50])
def test_one_feature_has_the_same_optimal_alpha_at_every_point(coef, point):
    x = np.array([1, 2, 4])
    test = {"X_test": [[point]], "signal_test": [coef * point]}
    best = theory.optimal_ridge_alpha(x[:, None], coef * x, noise_variance=2, **test)
    assert_allclose(best, 2 / coef**2, rtol=1e-5)


def test_optimal_alpha_at_the_ends():
    X, signal, _ = ridge_problem("tall")
    assert theory.optimal_ridge_alpha(X, X @ [1, 2, 3, 4], noise_variance=0) == 0
    assert theory.optimal_ridge_alpha(X, np.full(20, 0.1), noise_variance=1) == np.inf
    assert theory.optimal_ridge_alpha(0 * X, signal, noise_variance=1) == 0
    flat = theory.ridge_bias_variance(0 * X, signal, 0, noise_variance=1)
    assert_allclose(flat.risk, (signal - signal.mean()) ** 2 + 1 / 20)


def test_ridge_ignores_large_offsets():
    X, signal, test = ridge_problem("wide")
    exact = partial(theory.ridge_bias_variance, alpha=[0, 1], noise_variance=1)
    moved = exact(X + 1e9, signal + 1e9, **{k: v + 1e9 for k, v in test.items()})
    assert_allclose(moved.risk, exact(X, signal, **test).risk, rtol=1e-4)


@pytest.mark.parametrize("n_features", [4, 40])
def test_least_squares_ignores_the_units_of_features(n_features):
    rng = np.random.default_rng(0)
    X, signal = rng.normal(size=(90, n_features)), rng.normal(size=90)
    units = rng.permutation(np.logspace(-6, 12, n_features))
    exact = theory.ridge_bias_variance(X * units, signal, 0, noise_variance=1)
    assert_matches_fits(exact, LinearRegression(), X, signal, X, signal)


def test_ridge_takes_frames_columns_and_several_outputs():
    X, signal, _ = ridge_problem("tall")
    exact = partial(theory.ridge_bias_variance, alpha=[1, 2, 3], noise_variance=1)
    one, other = exact(X, signal), exact(X, X[:, 0])
    frame = pd.DataFrame(X, index=["row"] * 20, dtype="Float64")
    assert_allclose(exact(frame, signal[:, None]).bias, one.bias)
    both = exact(X, np.c_[signal, X[:, 0]])
    assert_allclose(both.bias, np.stack([one.bias, other.bias], axis=-1))
    assert_allclose(both.risk, (one.risk + other.risk) / 2)
    with pytest.raises(ValueError, match="X_test must have the columns"):
        exact(frame, signal, X_test=frame.iloc[:, ::-1], signal_test=signal)


@pytest.mark.parametrize("norm", [0, 2, 12])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("maximum_likelihood", {}),
        ("scaled", {"factor": 0.6}),
        ("james_stein", {"noise_variance": 4}),
        ("james_stein", {"noise_variance": 4, "positive_part": True}),
    ],
)
def test_single_sample_simulation_converges(name, options, norm):
    mean = norm * np.array([1, -2, 0, 4, 2, 0, 0]) / 5
    samples = np.random.default_rng(0).normal(mean, 2, (30_000, 7))
    errors = getattr(theory, name)(samples, **options) - mean
    bias_variance = getattr(theory, f"{name}_bias_variance")
    exact = bias_variance(mean, **options | {"noise_variance": 4})
    assert_within_noise(errors, exact.bias)
    assert_within_noise(np.sum((errors - exact.bias) ** 2, axis=1), exact.variance)
    assert_within_noise(np.sum(errors**2, axis=1), exact.risk)


def mean_of_size(size, d):
    return np.r_[np.sqrt(size), np.zeros(d - 1)]


@pytest.mark.parametrize(
    ("d", "size"),
    [(d, size) for d in (3, 4, 50) for size in (0, 1e-9, 1, 30, 80, 500, 1e9, 1e200)]
    + [(10**6, size) for size in (0, 1, 1e3, 1e5, 1e15)],
)
def test_james_stein_equals_the_hypergeometric_form(d, size):
    with mpmath.workdps(40):
        rate = mpmath.mpf(size) / 2
        pull = mpmath.hyp1f1(1, d / 2 + 1, -rate) * (d - 2) / d
        risk = d - (d - 2) * mpmath.hyp1f1(1, d / 2, -rate)
        expected = [float(v) for v in (pull**2 * size, risk - pull**2 * size, risk)]
    exact = theory.james_stein_bias_variance(mean_of_size(size, d))
    assert_allclose([exact.bias2, exact.variance, exact.risk], expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("d", "size"), [(3, 0.01), (3, 4), (4, 30), (10, 9), (200, 40), (100_000, 300)]
)
def test_positive_part_equals_quadrature(d, size):
    def expect(function, freedom):
        law = stats.ncx2(freedom, size)
        s = np.geomspace(d - 2, law.mean() + 25 * law.std(), 4001)
        return integrate.simpson(function(s, 1 - (d - 2) / s) * law.pdf(s), x=s)

    kept = expect(lambda s, factor: factor, d + 2)
    second_moment = expect(lambda s, factor: s * factor**2, d)
    exact = theory.james_stein_bias_variance(mean_of_size(size, d), positive_part=True)
    assert_allclose(exact.bias[0], (kept - 1) * np.sqrt(size), rtol=1e-9)
    assert_allclose(exact.variance, second_moment - kept**2 * size, rtol=1e-8)


@pytest.mark.parametrize("d", [3, 8, 1000])
def test_each_estimator_dominates_the_last(d):
    means = np.array([mean_of_size(size, d) for size in (0, 0.1, 5, 20, 1e200)])
    plain = theory.james_stein_bias_variance(means).risk
    positive = theory.james_stein_bias_variance(means, positive_part=True).risk
    assert np.all(positive[:-1] < plain[:-1])
    assert np.all(plain[:-1] < d)
    assert_allclose([plain[-1], positive[-1]], d)
    assert_allclose(positive[0], 2 * stats.chi2.sf(d - 2, d))


@pytest.mark.parametrize("mean", [[0, 0, 0], [1, 1, 0], [3, 0, 4], [40]])
def test_factors_agree_with_a_scan(mean):
    factors = np.linspace(-1.5, 1.5, 3000)
    risk = theory.scaled_bias_variance(mean, factors, noise_variance=2).risk
    low, high = theory.improving_factors(mean, noise_variance=2)
    assert_array_equal(risk < 2 * len(mean), (low < factors) & (factors < high))
    best = theory.optimal_factor(mean, noise_variance=2)
    assert_allclose(best, factors[risk.argmin()], atol=1e-3)


def test_james_stein_near_zero():
    samples = [[0, 0, 0], [0.5, 0, 0]]
    assert_array_equal(theory.james_stein(samples), [[0, 0, 0], [-1.5, 0, 0]])
    assert not theory.james_stein(samples, positive_part=True).any()


def parabola(X):
    return np.asarray(X)[:, 0] ** 2


def generate(n_samples, rng):
    X = rng.uniform(-1, 1, (n_samples, 1))
    return X, parabola(X) + rng.normal(0, 0.5, n_samples)


def assert_split(split, **expected):
    for part, value in expected.items():
        error = getattr(split, f"{part}_se")
        assert abs(getattr(split, part) - value) < 4 * error < 0.7 * value
    assert_allclose(split.risk, sum(expected.values()), rtol=0.1)


small_split = partial(
    theory.risk_split, truth=parabola, n_resamples=3, n_test=200, n_population=200
)


def test_split_of_a_constant_model():
    split = theory.risk_split(DummyRegressor(), generate, 10, truth=parabola)
    estimation = (4 / 45 + 0.25) / 10
    assert_split(split, estimation=estimation, approximation=4 / 45, irreducible=0.25)


def test_split_of_a_classifier_with_word_labels():
    def truth(X):
        return np.where(X[:, 0] < 0.75, "yes", "no")

    def labelled(n_samples, rng):
        X = rng.random((n_samples, 1))
        yes = (X[:, 0] < 0.75) ^ (rng.random(n_samples) < 0.1)
        return X, np.where(yes, "yes", "no")[:, None]

    options = {"loss": np.not_equal, "n_test": 3000, "n_population": 1000}
    split = theory.risk_split(DummyClassifier(), labelled, 1, truth=truth, **options)
    # 70% are "yes"; a fit to one row errs on 2 × 0.7 × 0.3 of them.
    assert_split(split, estimation=0.12, approximation=0.2, irreducible=0.1)


def test_split_standard_errors_match_the_spread_over_seeds():
    splits = pd.DataFrame(
        small_split(DummyRegressor(), generate, 5, n_resamples=15, random_state=seed)
        for seed in range(30)
    )
    for part in ["estimation", "approximation", "irreducible"]:
        assert 0.6 < splits[part].std() / splits[f"{part}_se"].mean() < 1.6


def test_split_uses_a_frozen_best_model():
    X, _ = generate(5, np.random.default_rng(0))
    best = FrozenEstimator(DummyRegressor().fit(X, np.zeros(5)))
    split = small_split(Ridge(), generate, 20, best_in_class=best, n_test=5000)
    assert abs(split.approximation - 1 / 5) < 4 * split.approximation_se


def test_split_is_seeded_and_leaves_the_estimator_alone():
    def frames(n_samples, rng):
        X, y = generate(n_samples, rng)
        return pd.DataFrame(X, columns=["x"]), pd.DataFrame({"y": y})

    tree = ExtraTreeRegressor(max_depth=2)
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), tree)
    assert small_split(model, frames, 20) == small_split(model, frames, 20)
    assert tree.random_state is None
    assert not hasattr(tree, "tree_")


def test_split_averages_outputs():
    def two(n_samples, rng):
        X, y = generate(n_samples, rng)
        return X, np.c_[y, 3 * y]

    both = small_split(Ridge(), two, 20, truth=lambda X: X**2 * [1, 3])
    assert_allclose(both.risk, 5 * small_split(Ridge(), generate, 20).risk)


ridge = partial(
    theory.ridge_bias_variance, X=[[1], [2]], signal=[1, 2], alpha=1, noise_variance=1
)
split = partial(small_split, estimator=Ridge(), generate=generate, n_samples=5)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ridge, {"alpha": -1}, "alpha must"),
        (ridge, {"alpha": []}, "alpha is empty"),
        (ridge, {"X": [1, 2]}, "X must have the shape"),
        (ridge, {"X": sparse.eye(2)}, "X must be dense"),
        (ridge, {"X": [[1], [np.inf]]}, "X contains infinity"),
        (ridge, {"signal": [1, np.nan]}, "signal contains NaN"),
        (ridge, {"signal": [1, 2, 3]}, "signal must have the shape"),
        (ridge, {"X_test": [[1]]}, "given together"),
        (ridge, {"X_test": [[1]], "signal_test": [[1, 2]]}, "as many outputs"),
        (ridge, {"noise_variance": [1, 2]}, "noise_variance must"),
        (ridge, {"fit_intercept": "no"}, "fit_intercept must"),
        (theory.james_stein, {"x": [1, 2]}, "x must .* d >= 3"),
        (theory.james_stein_bias_variance, {"mean": 3}, "mean must"),
        (theory.optimal_factor, {"mean": [1], "noise_variance": 0}, "noise_variance"),
        (theory.scaled, {"x": np.eye(2), "factor": [1, 2, 3]}, "factor must"),
        (split, {"n_resamples": 1}, "n_resamples"),
        (split, {"n_resamples": 10**12}, "n_resamples"),
        (
            split,
            {"generate": lambda n, _: generate(n, np.random.default_rng(0))},
            "same rows",
        ),
        (split, {"loss": "hinge"}, "loss must be"),
        (split, {"loss": lambda y, predictions: 0.0}, "one number per row"),
        (split, {"estimator": DummyClassifier()}, "callable loss"),
        (split, {"generate": lambda n, rng: np.ones(n)}, "generate must return"),
        (split, {"generate": lambda n, rng: generate(3, rng)}, "y from generate"),
        (split, {"truth": lambda X: np.c_[X, X]}, r"truth\(X\) must have the shape"),
    ],
)
def test_bad_input_is_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(**options)


def test_a_random_state_seeds_the_split():
    one, same, other = (split(random_state=np.random.RandomState(s)) for s in (1, 1, 2))
    assert one == same != other


def test_james_stein_example(tmp_path, monkeypatch, capsys):
    script = str(Path(__file__).parents[2] / "examples" / "james_stein.py")
    monkeypatch.setattr("sys.argv", [script, str(tmp_path / "pictures")])
    runpy.run_path(script, run_name="__main__")
    assert (tmp_path / "pictures" / "james_stein.png").stat().st_size > 10_000
    assert " 2.00 (" in capsys.readouterr().out
