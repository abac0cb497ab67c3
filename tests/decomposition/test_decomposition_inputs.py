"""Data as users hold it gives the clean result, or an error that names the cause."""

from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, RepeatedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from competitive_sklearn import (
    CompetitionWarning,
    bias_variance_curve,
    bias_variance_decomposition,
)

decompose = partial(bias_variance_decomposition, n_resamples=6)
curve = partial(bias_variance_curve, n_resamples=6)

X, y = make_regression(60, 3, noise=10, random_state=0)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
CLASSES = (y > 0).astype(int)
ROWS = np.arange(60)
TERMS = ["bias2", "variance", "loss"]
BOTH = pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor()])


def assert_same(result, expected, scale=1, rtol=1e-7):
    wanted = expected.points[TERMS] * scale
    assert_allclose(result.points[TERMS], wanted, rtol=rtol, atol=rtol * scale)


class Spy(RegressorMixin, BaseEstimator):
    """Logs each fit, and fails as `trouble` says unless its sample has row 0."""

    log: ClassVar[list] = []

    def __init__(self, trouble=None):
        self.trouble = trouble

    def fit(self, X, y, sample_weight=None, tags=None):
        Spy.log.append((X, y, sample_weight, tags))
        self.sound_, self.mean_ = (X[:, 0] == 0).any(), np.mean(y)
        if self.trouble == "always" or (self.trouble == "raise" and not self.sound_):
            raise RuntimeError("no luck")
        return self

    def predict(self, X):
        unsound = self.trouble == "nan" and not self.sound_
        return np.full((len(X), 1), np.nan if unsound else self.mean_)


@pytest.fixture
def log():
    Spy.log.clear()
    return Spy.log


def draw(n_samples, rng):
    X = rng.normal(size=(n_samples, 2))
    return X, X[:, 0] + rng.normal(size=n_samples)


@BOTH
def test_a_column_target_is_a_flat_one(model):
    column = y[:, None]
    flat = decompose(model, X, y, X, y, truth=y + 1)
    assert_same(decompose(model, X, column, X, y, truth=column + 1), flat)
    assert_same(decompose(model, X, y, X, pd.DataFrame(y), truth=list(y + 1)), flat)


def test_a_huge_bias_does_not_swamp_the_variance():
    near, far = (decompose(Ridge(), X, y, X, y + offset) for offset in (0, 1e12))
    assert_allclose(far.points.variance, near.points.variance)
    assert far.variance_se == pytest.approx(near.variance_se)


@pytest.mark.parametrize(
    "index",
    [ROWS[::-1], ROWS % 7, [f"r{i}" for i in ROWS], pd.date_range("2020", periods=60)],
    ids=["shuffled", "duplicated", "words", "dates"],
)
def test_points_keep_the_index(index):
    frame, target = FRAME.set_axis(index), pd.Series(y, index)
    for result, clean in [
        (decompose(Ridge(), frame, target), decompose(Ridge(), X, y)),
        (decompose(Ridge(), X, target), decompose(Ridge(), X, y)),
        (decompose(Ridge(), FRAME, y, frame, y), decompose(Ridge(), X, y, X, y)),
    ]:
        assert_same(result, clean)
        assert result.points.index.equals(frame.index)


def test_a_kernel_is_cut_on_both_axes():
    kernel, model = X @ X.T, KernelRidge(kernel="precomputed")
    assert_same(decompose(model, kernel, y, cv=2), decompose(KernelRidge(), X, y, cv=2))
    assert_same(
        decompose(model, kernel[:40, :40], y[:40], kernel[40:, :40], y[40:]),
        decompose(KernelRidge(), X[:40], y[:40], X[40:], y[40:]),
    )


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
@pytest.mark.parametrize("names", [["yes", "no"], ["1", "2"], [-1, 1], [False, True]])
def test_the_names_of_labels_do_not_matter(names, loss):
    labels = pd.Series(np.array(names)[CLASSES])
    run = partial(decompose, GaussianNB(), loss=loss, keep_predictions=True)
    result, clean = run(X, labels, X, list(labels)), run(X, CLASSES, X, CLASSES)
    assert_same(result, clean)
    if loss == "zero_one":
        assert_array_equal(result.predictions, np.array(names)[clean.predictions])


@pytest.mark.parametrize(("loss", "expected"), [("zero_one", 1), ("brier", 2 / 3)])
def test_a_class_that_only_the_test_set_has(loss, expected):
    model = DecisionTreeClassifier()
    result = decompose(model, X, CLASSES, X[:2], [7, 7], loss=loss)
    assert result.loss == pytest.approx(expected)


def test_several_outputs_are_averaged():
    targets = pd.DataFrame({"u": y, "v": X[:, 0] ** 2})
    both = decompose(Ridge(), X, targets, noise_variance=[[1, 3]]).points
    u, v = (decompose(Ridge(), X, targets[n], noise_variance=2).points for n in "uv")
    assert_allclose(both[["bias_u", "bias_v"]].T, [u.bias, v.bias])
    assert_allclose(both[TERMS], (u[TERMS] + v[TERMS]) / 2)


def test_several_outputs_of_labels():
    labels, model = np.column_stack([CLASSES, ROWS % 3]), DecisionTreeClassifier()
    votes = decompose(model, X, labels, cv=2, keep_predictions=True)
    wrong = (votes.predictions != labels).mean(axis=0)
    assert_allclose(votes.points.loss, wrong.mean(axis=1))
    brier = decompose(model, X, labels, cv=2, loss="brier")
    assert_allclose(brier.points.loss, wrong @ [1 / 2, 1 / 3], atol=1e-12)


def test_nan_in_x_is_left_to_the_estimator():
    gappy = np.where(X > 1.5, np.nan, X)
    assert np.isfinite(decompose(DecisionTreeRegressor(), gappy, y).loss)
    with pytest.raises(ValueError, match="contains NaN"):
        decompose(Ridge(), X, y, gappy, y)


@pytest.mark.parametrize("routing", [False, True])
def test_fit_parameters_follow_their_rows(routing, log):
    params = {"sample_weight": pd.Series(ROWS + 1.0, ROWS[::-1]), "tags": list(-ROWS)}
    with config_context(enable_metadata_routing=routing):
        model = (
            Spy().set_fit_request(sample_weight=True, tags=True) if routing else Spy()
        )
        result = decompose(model, ROWS[:, None], y, params=params)
    assert len(log) == 30
    for rows, target, weights, tags in log:
        rows = rows[:, 0]
        assert_array_equal([target, weights, tags], [y[rows], rows + 1, -rows])
    assert result.loss == pytest.approx(
        np.average(result.points.loss, weights=ROWS + 1)
    )


def test_routed_weights_go_only_where_requested():
    weights = {"sample_weight": ROWS + 1.0}
    with config_context(enable_metadata_routing=True):
        declines = Ridge().set_fit_request(sample_weight=False)
        result = decompose(declines, X, y, params=weights)
        unset = Ridge().set_fit_request(sample_weight=None)
        with pytest.raises(ValueError, match="not explicitly set as requested"):
            decompose(unset, X, y, params=weights)
    unweighted_fits = decompose(Ridge(), X, y, test_weight=ROWS + 1)
    assert result.loss == pytest.approx(unweighted_fits.loss)


def test_routing_with_a_test_set():
    options = {"params": {"sample_weight": ROWS + 1.0}, "groups": ROWS // 2}
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True)
        routed = decompose(model, X, y, X[:7], y[:7], **options)
    assert_same(routed, decompose(Ridge(), X, y, X[:7], y[:7], **options))


def test_generated_frames_and_words():
    def loans(n_samples, rng):
        X = pd.DataFrame({"debt": rng.normal(size=n_samples)})
        flipped = rng.random(n_samples) < 0.2
        return X, np.where((X.debt > 0) != flipped, "bad", "good")

    def truth(X):
        return np.where(X.debt > 0, "bad", "good")

    result = decompose(GaussianNB(), generate=loans, n_samples=500, truth=truth)
    assert_allclose([result.bias2, result.noise], [0, 0.2], atol=0.05)


def test_weights_on_the_fast_path_are_those_of_an_ordinary_fit():
    params = {"sample_weight": ROWS % 4}
    fast = decompose(Ridge(fit_intercept=False), X, y, X, y, params=params)
    assert_same(fast, decompose(KernelRidge(), X, y, X, y, params=params))
    assert fast.paths == ("ridge",)
    assert fast.loss == pytest.approx(fast.points.loss.mean())


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
@pytest.mark.parametrize("in_params", [False, True])
def test_groups_stay_whole_and_unseen(routing, cv, in_params, log):
    groups = {"groups": np.array(list("abcdefghijkl"))[ROWS % 12]}
    options = {"params": groups} if in_params else groups
    with config_context(enable_metadata_routing=routing):
        decompose(Spy(), ROWS[:, None], y, cv=cv, **options)
    counts = np.array([np.bincount(fit[0][:, 0], minlength=60) for fit in log])
    assert_array_equal(counts, np.tile(counts[:, :12], 5))
    for own, (_, test) in zip(
        counts.reshape(3, 6, 60), GroupKFold(3).split(X, **groups), strict=True
    ):
        assert not own[:, test].any()


@pytest.mark.parametrize(
    "data",
    [{"X": X, "y": y, "cv": 2}, {"generate": draw, "n_samples": 20, "n_test": 9}],
)
def test_the_seed_alone_decides(data):
    values = [Ridge(), DecisionTreeRegressor(splitter="random")]
    grid = {"param_name": "ridge", "param_range": values, "n_resamples": 23}
    run = partial(curve, make_pipeline(StandardScaler(), Ridge()), **data, **grid)
    one, two, other = run(), run(n_jobs=2), run(random_state=1)
    assert_allclose(one.by_point("bias"), two.by_point("bias"), rtol=1e-12)
    assert_frame_equal(one.table, two.table, rtol=1e-12)
    assert (one.table.variance != other.table.variance).all()


@pytest.mark.parametrize(
    "data", [{"X": X, "y": y, "cv": 2}, {"generate": draw, "n_samples": 20}]
)
def test_memory_spares_finished_fits(data, tmp_path, monkeypatch):
    run = partial(decompose, LinearRegression(), memory=tmp_path, **data)
    fits, fit = [], LinearRegression.fit
    monkeypatch.setattr(LinearRegression, "fit", lambda *a: fits.append(1) or fit(*a))
    first = run(n_resamples=4)
    fits.clear()
    assert_same(run(n_resamples=4), first, rtol=0)
    assert len(fits) == first.n_splits  # one check for each fold
    run(n_resamples=5)
    assert len(fits) == 3 * first.n_splits


def test_verbose(capsys):
    decompose(Ridge(), X, y)
    assert capsys.readouterr() == ("", "")
    decompose(Ridge(), X, y, verbose=1)
    printed = capsys.readouterr()
    assert "30 fits" in printed.out
    assert "30/30" in printed.err


@pytest.mark.parametrize("trouble", ["raise", "nan"])
def test_a_value_that_fails_on_some_sample_gets_nan(trouble):
    data = (ROWS[:, None], y) * 2
    grid = {"param_name": "trouble", "param_range": [trouble, None], "n_resamples": 20}
    with pytest.warns(FitFailedWarning, match="no luck|NaN or infinity") as caught:
        found = curve(Spy(), *data, **grid)
    assert caught[0].filename == __file__
    assert found.results[0].points.isna().all(axis=None)
    assert found.table.loss.isna().tolist() == [True, False]
    assert found.best_index == 1
    assert_same(found.results[1], decompose(Spy(), *data, n_resamples=20))
    with pytest.raises((RuntimeError, ValueError), match=r"no luck|NaN or infinity"):
        curve(Spy(), *data, error_score="raise", **grid)


def test_a_sample_that_cannot_be_fitted_is_drawn_again(log):
    data = (ROWS[:, None], y) * 2
    with pytest.warns(CompetitionWarning, match="(?s)redrawn.*no luck"):
        result = decompose(Spy("raise"), *data, n_resamples=30, keep_predictions=True)
    fitted = {tuple(np.ravel(rows)): np.mean(target) for rows, target, *_ in log}
    sound = [mean for rows, mean in fitted.items() if 0 in rows]
    assert_allclose(np.sort(result.predictions[:, 0]), np.sort(sound))
    assert result.variance == pytest.approx(np.var(sound))
    assert f"{result.n_redrawn} samples were redrawn" in " ".join(str(result).split())


def test_a_model_that_always_fails_raises_early(log):
    with pytest.raises(ValueError, match=r"(?s)All the fits failed.*no luck"):
        decompose(Spy("always"), X, y, n_resamples=1000)
    assert len(log) <= 60


@pytest.mark.parametrize("test_rows", [None, slice(0, 5), slice(None)])
def test_samples_keep_a_rare_category(test_rows):
    frame = FRAME.assign(kind=np.where(np.isin(ROWS, [0, 59]), "rare", "common"))
    encode = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder="passthrough"
    )
    model = make_pipeline(encode, Ridge())
    test = () if test_rows is None else (frame[test_rows], y[test_rows])
    grid = {
        "param_name": "columntransformer__onehotencoder__handle_unknown",
        "param_range": ["error", "ignore"],
        "n_resamples": 15 if test else 4,
    }
    with pytest.warns(CompetitionWarning, match="rare category"):
        strict, lenient = curve(model, frame, y, *test, **grid).results
    assert_same(strict, lenient)
    assert strict.variance > 1


def test_a_noise_variance_above_the_loss_is_pointed_out():
    assert "too large" in repr(decompose(Ridge(), X, y, noise_variance=1e4))
    assert "too large" not in repr(decompose(Ridge(), X, y, noise_variance=1))


GENERATED = {"X": None, "y": None, "generate": draw, "n_samples": 9}
GAPPY = np.where(ROWS == 3, np.nan, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": GAPPY}, "y contains NaN"),
        ({"y": None}, "y is None"),
        ({"y": y[1:]}, "X and y have inconsistent"),
        ({"y": CLASSES.astype(str).astype(object) + "x"}, "y does not suit"),
        ({"X": X[:0], "y": y[:0]}, "X is empty"),
        ({"X": None}, "Give X and y"),
        ({"X_test": X, "y_test": GAPPY}, "y_test contains NaN"),
        ({"X_test": X, "y_test": y[1:]}, "X_test and y_test have inconsistent"),
        ({"X_test": X, "y_test": X}, "y_test has 3 output"),
        ({"X_test": X[:, :2], "y_test": y}, "X_test has shape"),
        ({"X_test": X}, "X_test needs y_test"),
        ({"y_test": y}, "without X_test"),
        ({"X_test": X, "y_test": y, "cv": 3}, "X_test or cv"),
        ({"cv": RepeatedKFold()}, "more than once"),
        ({"cv": [(ROWS[:40], ROWS[39:])]}, "also trains on"),
        (
            {"y": FRAME, "X_test": X, "y_test": FRAME.iloc[:, ::-1]},
            "y_test .* same order",
        ),
        ({"y": FRAME, "truth": FRAME.iloc[:, ::-1]}, "truth .* same order"),
        ({"cv": []}, "cv must give splits"),
        ({"loss": "absolute_error"}, "splits into bias and variance"),
        ({"loss": np.subtract}, "splits into bias and variance"),
        ({"loss": "zero_one"}, "is a regressor"),
        ({"estimator": LinearSVC(), "y": CLASSES, "loss": "brier"}, "predict_proba"),
        ({"estimator": Ridge}, "estimator must be"),
        ({"estimator": KernelRidge(kernel="precomputed")}, "square"),
        ({"resampling": "jackknife"}, "resampling must be"),
        ({"n_resamples": 1}, "n_resamples must be"),
        ({"n_resamples": 10**12}, "Lower n_resamples"),
        ({"random_state": "0"}, "random_state must be"),
        ({"keep_predictions": "no"}, "keep_predictions must be"),
        ({"params": [1]}, "params must be"),
        ({"params": {"sample_weight": y[1:] ** 2}}, "sample_weight has shape"),
        ({"test_weight": -ROWS}, "test_weight must be"),
        ({"groups": ROWS[1:]}, "X and groups have inconsistent"),
        ({"truth": y[1:]}, "truth has shape"),
        ({"truth": GAPPY}, "truth contains NaN"),
        ({"truth": ["x"] * 60}, "truth must hold numbers"),
        ({"noise_variance": -1}, "noise_variance must be"),
        ({"noise_variance": [1, 2]}, "noise_variance must be"),
        ({"n_samples": 9}, "give both"),
        ({"generate": draw, "n_samples": 9}, "X has no use"),
        (GENERATED | {"n_samples": None}, "n_samples must be"),
        (GENERATED | {"n_samples": 10**14}, "Lower n_samples"),
        (GENERATED | {"generate": lambda n, rng: X}, "the pair"),
        (GENERATED | {"generate": lambda n, rng: draw(8, rng)}, "asked for 9 rows"),
        (GENERATED | {"generate": lambda n, rng: (X[:n], y[:n])}, "same rows"),
        (GENERATED | {"truth": y}, "truth must be a function"),
        (
            GENERATED
            | {"n_test": 10**6, "n_resamples": 10**5, "keep_predictions": True},
            "GiB",
        ),
    ],
)
def test_bad_arguments_are_named_before_any_fit(options, message, log):
    with pytest.raises(ValueError, match=message):
        decompose(**{"estimator": Spy(), "X": X, "y": y} | options)
    assert not log


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X_test": X, "y_test": CLASSES.astype(str)}, "y_test must hold labels"),
        ({"truth": np.full(60, 0.3)}, "truth must hold labels"),
        ({"truth": np.full(60, 1.3), "loss": "brier"}, "probabilities"),
        ({"noise_variance": 0.1}, "is for the squared error"),
    ],
)
def test_bad_arguments_for_a_classifier(options, message):
    with pytest.raises(ValueError, match=message):
        decompose(GaussianNB(), X, CLASSES, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_name": "alhpa"}, "alhpa"),
        ({"param_name": None}, "param_name must be"),
        ({"param_range": []}, "param_range is empty"),
        ({"param_range": 3}, "param_range must be"),
        ({"param_range": range(10**30)}, "shorter param_range"),
        ({"error_score": "ignore"}, "error_score must be"),
        ({"n_resample": 3}, "n_resample"),
    ],
)
def test_bad_arguments_for_a_curve(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        curve(Ridge(), X, y, **{"param_name": "alpha", "param_range": [1]} | options)


@pytest.mark.parametrize("argument", ["truth", "noise_variance"])
def test_values_per_point_under_another_index_are_refused(argument):
    values = pd.Series(np.abs(y), FRAME.index)
    aligned = decompose(Ridge(), FRAME, y, **{argument: values})
    assert_same(aligned, decompose(Ridge(), X, y, **{argument: np.abs(y)}))
    with pytest.raises(ValueError, match=f"index of {argument} is not aligned with X"):
        decompose(Ridge(), FRAME, y, **{argument: values[::-1]})


def test_true_probabilities_in_another_order_of_classes_are_refused():
    chances = pd.DataFrame({1: np.full(60, 0.8), 0: 0.2})
    with pytest.raises(ValueError, match="truth must have its classes in sorted order"):
        decompose(GaussianNB(), X, CLASSES, loss="brier", truth=chances)
