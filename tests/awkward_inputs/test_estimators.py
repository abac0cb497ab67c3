"""Whatever model, grid and fit parameters work in scikit-learn work at every entry point."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import ExtraTreeRegressor

from tests.players import Regressor, linear_rows, numbered_rows

from .entry_points import every_entry_point

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)

X, Y = linear_rows()
ROWS = np.arange(len(Y))
SAME_SAMPLES = {"resampling": "subsample"}
NUMBERED = numbered_rows(n_rows=len(Y))


@every_entry_point("resamples")
def test_per_row_parameters_follow_their_rows(run, routing, fits):
    model = Regressor()
    if routing:
        model.set_fit_request(sample_weight=True, extra=True)
        model.set_score_request(sample_weight=True)
    params = {"sample_weight": pd.Series(ROWS + 1.0), "extra": [f"#{n}" for n in ROWS]}
    run(model, {"k": [1, 3]}, *NUMBERED, params)
    assert len({fit.rows for fit in fits}) > 1
    for fit in fits:
        assert_array_equal(fit.weights, np.add(fit.rows, 1))
        assert fit.extra == [f"#{n}" for n in fit.rows]


@every_entry_point("resamples")
def test_other_fit_parameters_reach_every_fit_whole(run, fits):
    """They are like CatBoost's `cat_features`, or a booster's `eval_set`."""
    run(Regressor(), {"k": [1, 3]}, *NUMBERED, {"extra": ["shop", "town"]})
    assert len(fits) > 1
    assert all(fit.extra == ["shop", "town"] for fit in fits)


class Fixed(Regressor):
    """It learns nothing, so only the rows that are played bear on its results."""

    def predict(self, X):
        return self.k * np.asarray(X)[:, 1]


@every_entry_point()
def test_rows_of_no_weight_do_not_count(run):
    rows, y = NUMBERED
    params = {"sample_weight": 1.0 * (ROWS % 3 > 0)}
    found, spoilt = (
        run(Fixed(), {"k": [1]}, rows, target, params)
        for target in (y, np.where(ROWS % 3, y, 3 - y))
    )
    assert_allclose(spoilt, found, atol=1e-12)


@every_entry_point()
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_fit_starts_afresh_and_the_arguments_stay_untouched(run):
    found = []
    for warm_start in (True, False):
        step = SGDRegressor(max_iter=2, warm_start=warm_start, random_state=0)
        arguments = Pipeline([("model", Ridge())]), {"model": [step]}, X, Y
        before = pickle.dumps(arguments)
        found.append(run(*arguments))
        assert pickle.dumps(arguments) == before
    assert_allclose(*found)


@every_entry_point("resamples")
@pytest.mark.usefixtures("full_boosting")  # workers would not see it shortened
def test_the_seed_alone_decides_and_workers_see_the_configuration(run):
    by_name = FunctionTransformer(lambda table: table[["x0", "x1"]])
    model = make_pipeline(StandardScaler(), by_name, ExtraTreeRegressor())
    arguments = model, {"extratreeregressor__max_depth": [3]}, X, Y
    with config_context(transform_output="pandas"):
        alone = run(*arguments)
        assert_allclose(run(*arguments, n_jobs=2), alone, rtol=1e-12)
        assert not np.allclose(run(*arguments, random_state=1), alone)


@every_entry_point("candidates")
def test_awkward_values_in_a_grid(run):
    values = [None, {"a": 1}, (1, 2), (1, 2, 3), np.arange(2), np.arange(3), "<b>$x$"]
    found = run(Regressor(), {"name": values}, *NUMBERED)
    assert set(found.round(9)) == set(run(Regressor(), {"k": [1]}, *NUMBERED).round(9))


@every_entry_point("candidates")
def test_users_text_stays_text(run):
    result, _ = run.adapter(Regressor(), {"name": ["<b>$x$"]}, *NUMBERED, {}, None)
    shown = [result, *([result.summary()] if hasattr(result, "summary") else [])]
    for each in shown:
        assert "&lt;b&gt;$x$" in each._repr_html_()
        assert "<b>$" not in each._repr_html_()


@every_entry_point()
def test_routing_with_nothing_to_route(run):
    expected = run(Ridge(), {"alpha": [1]}, X, Y)
    with config_context(enable_metadata_routing=True):
        assert_array_equal(run(Ridge(), {"alpha": [1]}, X, Y), expected)


class Fragile(Regressor):
    def fit(self, X, y):
        if self.name == "raises":
            raise RuntimeError("cannot fit")
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X) * (np.nan if self.name == "nan" else 1)


FAULTS = pytest.mark.parametrize("fault", ["raises", "nan"])
CAUSE = "cannot fit|NaN"


@every_entry_point("candidates")
@FAULTS
def test_a_failed_candidate_spoils_no_other(run, fault):
    with pytest.warns(Warning) as caught:  # noqa: PT030
        found = run(Fragile(), {"name": [fault, "sound"]}, *NUMBERED)
    assert FitFailedWarning in {each.category for each in caught}
    sound = run(Fragile(), {"name": ["sound"]}, *NUMBERED)
    assert_allclose(found[~np.isnan(found)], sound)


@every_entry_point()
@FAULTS
@pytest.mark.filterwarnings("ignore")
def test_nothing_but_failures_raises_with_the_cause(run, fault):
    with pytest.raises((ValueError, RuntimeError), match=CAUSE):
        run(Fragile(), {"name": [fault]}, *NUMBERED)


@every_entry_point("opponents")
@FAULTS
@pytest.mark.filterwarnings("ignore")
def test_a_failed_opponent_gives_no_free_wins(run, fault):
    with pytest.raises(ValueError, match=f"(?s)opponent.*({CAUSE})"):
        run(Regressor(), {"k": [1]}, *NUMBERED, opponents=Fragile(name=fault))


class PlainRidge(Ridge):
    """No fast path takes a subclass."""


@every_entry_point("resamples")
@pytest.mark.filterwarnings(
    "ignore::scipy.linalg.LinAlgWarning", "ignore:Singular matrix"
)
@pytest.mark.parametrize(
    ("X", "alpha", "options"),
    [
        (np.c_[X, X[:, 0], np.ones(len(X))], 0, {}),
        (np.random.default_rng(1).normal(size=(len(X), 45)), 1, {}),
        (X, 1, {"positive": True}),
        (X, 1, {"solver": "lsqr", "tol": 0.1}),
    ],
    ids=["collinear", "wide", "positive", "another solver"],
)
def test_the_fast_path_agrees_or_steps_aside(run, X, alpha, options):
    grid = {"alpha": [alpha, 30]}
    found = run(Ridge(**options), grid, X, Y)
    assert_allclose(found, run(PlainRidge(**options), grid, X, Y), rtol=1e-6)


@every_entry_point("resamples")
def test_a_subclass_is_fitted_in_its_own_way(run):
    class Blind(Ridge):
        def fit(self, X, y):
            return super().fit(0 * X, y)

    found = run(Blind(), {"alpha": [1]}, X, Y, **SAME_SAMPLES)
    assert_allclose(found, run(Ridge(), {"alpha": [1e30]}, X, Y, **SAME_SAMPLES))


@every_entry_point("classes")
@pytest.mark.filterwarnings("ignore:Outlier label")
@pytest.mark.parametrize(("names", "label"), [([0, 1], -1), (["ab", "cd"], "?")])
def test_a_label_for_outliers_is_a_wrong_answer(run, names, label):
    """Every answer is that label, so the loss is 1 and a win pays nothing."""

    class FarOff(RadiusNeighborsClassifier):
        def predict(self, X):
            return super().predict(X + 100)

    found = run(FarOff(outlier_label=label), {"radius": [1]}, X, np.take(names, Y > 0))
    assert set(found.round(9)) <= {0, 1}


@every_entry_point("classes")
def test_unlabelled_rows_are_not_customers(run):
    """The classes are far apart, so there is no loss and every customer is a tie."""
    classes = ROWS % 2
    y = np.where(ROWS % 5 < 2, -1, classes)
    model = SelfTrainingClassifier(GaussianNB(var_smoothing=0.01))
    found = run(model, {"threshold": [0.75]}, X + 50 * classes[:, None], y)
    assert set(found.round(9)) <= {0, 0.5}


@every_entry_point("classes", "resamples")
@pytest.mark.parametrize("kind", ["count", "ratio"])
def test_a_sampler_that_needs_so_many_rows_of_a_class(run, kind):
    under_sampling = pytest.importorskip("imblearn.under_sampling")
    from imblearn.pipeline import make_pipeline

    rows, y = linear_rows(120)[0], 1 * (np.arange(120) % 3 == 0)
    # A training fold has 40 rows of class 0, and one within another has 20.
    strategy = 0.52 if kind == "ratio" else {0: 19 if run.name == "comparison" else 38}
    sampler = under_sampling.RandomUnderSampler(sampling_strategy=strategy)
    model, grid = make_pipeline(sampler, GaussianNB()), {"gaussiannb__priors": [None]}
    assert np.isfinite(run(model, grid, rows, y)).all()


@every_entry_point()
def test_threads_leave_the_warning_filters_alone(run):
    """scikit-learn's own checks swap the filters, so only ours are looked for."""

    def ours():
        return [
            each for each in warnings.filters if "competitive" in each[2].__module__
        ]

    with warnings.catch_warnings(record=True):
        warnings.resetwarnings()
        with ThreadPoolExecutor(4) as pool:
            found = list(
                pool.map(lambda _: run(Regressor(), {"k": [1, 3]}, *NUMBERED), range(4))
            )
        assert not ours()
    assert_array_equal(found, [found[0]] * 4)
