"""With the game on, everything but the choice is as in `GridSearchCV`."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn import metrics
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import StackingRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import estimator_html_repr, get_tags

from competitive_sklearn import CompetitiveRandomizedSearchCV
from tests.players import linear_rows

from .comparing import assert_keeps_results, assert_same_game, fit_both, small

X, Y = linear_rows()
LABELS = (Y > 0).astype(int)
ALPHAS = {"alpha": [0.1, 10, 300]}
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, len(Y))
TWO = {"fit": "r2", "error": "neg_mean_absolute_error"}
GAME_ATTRIBUTES = {
    *(
        "monopoly_index_",
        "monopoly_params_",
        "reward_",
        "resampling_",
        "n_redrawn_",
        "coverage_",
    )
}


def coefficient_size(model, X, y):
    return -np.abs(model.coef_).sum()


def two_scores(model, X, y):
    return {"fit": model.score(X, y), "error": -np.abs(model.predict(X) - y).mean()}


def clipped_error(y_true, y_pred):
    y_pred[y_pred < 0] = 0
    return np.abs(y_true - y_pred).mean()


def attributes(search):
    return {name for name in vars(search) if name[-1] == "_" and name[0] != "_"}


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (None, True),
        (None, False),
        ("r2", "r2"),
        (None, lambda results: 2),
        ("neg_root_mean_squared_error", True),
        ("neg_median_absolute_error", True),
        (coefficient_size, True),
        (TWO, "error"),
        (TWO, False),
        (TWO, lambda results: 2),
        (["r2", "neg_max_error"], "r2"),
        (("explained_variance", "neg_mean_squared_error"), False),
        (two_scores, "error"),
        (two_scores, False),
    ],
)
def test_scoring_and_refit(scoring, refit):
    search, plain = fit_both(
        Ridge(), ALPHAS, X, Y, scoring=scoring, refit=refit, return_train_score=True
    )
    extra = {"best_payoff_"} if hasattr(plain, "best_index_") else set()
    assert attributes(search) == attributes(plain) | GAME_ATTRIBUTES | extra
    assert search.multimetric_ == plain.multimetric_
    assert repr(search.scorer_) == repr(plain.scorer_)
    if hasattr(plain, "best_score_"):
        key = f"mean_test_{refit if plain.multimetric_ else 'score'}"
        assert search.monopoly_index_ == plain.best_index_
        assert search.best_score_ == search.cv_results_[key][search.best_index_]
    if refit:
        chosen = Ridge(**search.best_params_).fit(X, Y)
        assert_allclose(search.predict(X), chosen.predict(X))
    if refit and not (callable(refit) and plain.multimetric_):
        plain.best_estimator_ = chosen
        assert search.score(X, Y) == pytest.approx(plain.score(X, Y))


@pytest.mark.parametrize(
    ("refit", "monopoly"), [(False, 2), ("small", 2), ("fit", 0), (lambda _: 1, 2)]
)
def test_monopoly_goes_by_the_named_metric_or_the_first(refit, monopoly):
    scoring = {"small": coefficient_size, "fit": "r2"}
    search = small(Ridge(), {"alpha": [1, 100, 1000]}, scoring=scoring, refit=refit)
    assert search.fit(X, Y).monopoly_index_ == monopoly


def test_callable_refit_runs_once_after_the_payoffs():
    seen = []

    def worst(results):
        seen.append(results["mean_test_payoff"])
        return int(seen[-1].argmin())

    search = small(Ridge(), ALPHAS, refit=worst).fit(X, Y)
    assert len(seen) == 1
    assert search.best_payoff_ == seen[0].min() < seen[0].max()


def test_metric_that_works_in_place_leaves_the_losses_alone():
    scoring = metrics.make_scorer(clipped_error, greater_is_better=False)
    search, _ = fit_both(Ridge(), ALPHAS, X, Y, scoring=scoring)
    plain = GridSearchCV(Ridge(), ALPHAS, scoring="neg_mean_squared_error", cv=2)
    assert_allclose(
        search.cv_results_["mean_test_ordinary_loss"],
        -plain.fit(X, Y).cv_results_["mean_test_score"],
    )


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (LogisticRegression(), {"C": [0.01, 1]}),
        (
            make_pipeline(StandardScaler(), KNeighborsClassifier()),
            {"kneighborsclassifier__n_neighbors": [1, 5]},
        ),
    ],
)
def test_classifier_metrics(estimator, grid):
    scoring = ["accuracy", "balanced_accuracy", "roc_auc", "f1", "neg_brier_score"]
    fit_both(estimator, grid, X, LABELS, scoring=scoring, refit="f1")


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_metric_is_given_the_shapes_that_it_would_be_given(shape):
    scoring = metrics.make_scorer(lambda truth, guess: 10 * truth.ndim + guess.ndim)
    fit_both(Ridge(), ALPHAS, X, Y.reshape(shape), scoring=scoring)


@pytest.mark.parametrize("error_score", [np.nan, -1e9, 5])
@pytest.mark.parametrize("scoring", [None, TWO, two_scores])
@pytest.mark.filterwarnings("ignore:One or more of the")
def test_error_score(error_score, scoring):
    grid = {"alpha": [-1, 1, 10]}
    options = {"error_score": error_score, "scoring": scoring, "refit": lambda _: 1}
    with pytest.warns(FitFailedWarning):
        search, _ = fit_both(Ridge(), grid, X, Y, **options)
    with pytest.warns(FitFailedWarning):
        search.set_params(refit="fit" if scoring else True).fit(X, Y)
    assert_array_equal(search.cv_results_["mean_test_payoff"][0], error_score)
    assert search.cv_results_["rank_test_payoff"][0] == 3
    assert 0 not in (search.best_index_, search.monopoly_index_)


def test_error_score_raise():
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        small(Ridge(), {"alpha": [1, -1]}, error_score="raise").fit(X, Y)


def test_delegated_methods_tags_and_feature_names():
    frame = pd.DataFrame(X, columns=list("abc"))
    methods = ["predict", "predict_proba", "predict_log_proba", "decision_function"]
    methods += ["transform", "inverse_transform", "score_samples"]
    for estimator, grid, y in [
        (LinearDiscriminantAnalysis(), {"tol": [1e-4, 1e-3]}, LABELS),
        (PLSRegression(), {"n_components": [3]}, Y),
    ]:
        with pytest.raises(NotFittedError):
            small(estimator, grid).predict(frame)
        search, plain = fit_both(estimator, grid, frame, y)
        assert get_tags(search) == get_tags(plain)
        assert is_classifier(search) != is_regressor(search)
        assert list(search.feature_names_in_) == list("abc")
        assert search.n_features_in_ == 3
        assert hasattr(search, "classes_") == hasattr(plain, "classes_")
        for name in methods:
            assert hasattr(search, name) == hasattr(plain, name)
            if hasattr(plain, name):
                ours, theirs = (getattr(s, name)(frame) for s in (search, plain))
                assert_allclose(ours, theirs)


def test_as_a_pipeline_step():
    pipeline = make_pipeline(StandardScaler(), small(Ridge(), ALPHAS)).fit(X, Y)
    alone = small(Ridge(), ALPHAS).fit(StandardScaler().fit_transform(X), Y)
    assert_same_game(pipeline[-1], alone)


def test_in_nested_cross_validation():
    search = small(Ridge(), ALPHAS)
    nested = cross_validate(search, X, Y, cv=2, return_estimator=True)
    alone = clone(search).fit(X[30:], Y[30:])
    assert_same_game(nested["estimator"][0], alone)
    assert nested["test_score"][0] == alone.score(X[:30], Y[:30])


def test_in_stacking():
    search = small(Ridge(), ALPHAS)
    stack = StackingRegressor([("inner", search)], final_estimator=search, cv=2)
    stack.fit(X, Y)
    assert_same_game(stack.estimators_[0], clone(search).fit(X, Y))
    assert stack.score(X, Y) > 0.3


def test_players_that_have_no_predict_until_they_are_fitted():
    stack = make_pipeline(StackingRegressor([("inner", Ridge())], cv=2))
    filled_in = GridSearchCV(
        Pipeline([("model", None)]), {"model": [Ridge()]}, cv=2, scoring="r2"
    )
    assert not hasattr(stack, "predict")
    assert not hasattr(filled_in, "predict")
    game = {"opponents": [stack, filled_in]}
    search, _ = fit_both(stack, {}, X, Y, game=game, scoring="r2")
    assert 0.2 < search.cv_results_["mean_test_market_share"][0] < 0.5


def test_its_own_parameters_can_be_searched():
    search = small(Ridge(), ALPHAS, opponents=DecisionTreeRegressor())
    outer = GridSearchCV(search, {"opponents__max_depth": [2]}, cv=2).fit(X, Y)
    assert outer.best_estimator_.opponents.max_depth == 2
    assert search.opponents.max_depth is None


def test_pickle_clone_and_html():
    search = small(Ridge(), ALPHAS, opponents={"<b>": DecisionTreeRegressor()}).fit(
        X, Y
    )
    restored = pickle.loads(pickle.dumps(search))
    assert_same_game(restored, search)
    assert_array_equal(restored.predict(X), search.predict(X))
    assert repr(restored.summary()) == repr(search.summary())
    assert_same_game(clone(search).fit(X, Y), search)
    assert "&lt;b&gt;" in estimator_html_repr(search)
    assert "'<b>'" not in estimator_html_repr(search)


def test_second_fit_forgets_the_first():
    search = small(Ridge(), ALPHAS, opponents="equilibrium")
    search.fit(pd.DataFrame(X, columns=list("abc")), Y)
    search.note_ = "set by a subclass"
    search.set_params(opponents=[], scoring=TWO, refit=False).fit(X, Y)
    plain = GridSearchCV(Ridge(), ALPHAS, scoring=TWO, refit=False, cv=2).fit(X, Y)
    assert attributes(search) == attributes(plain) | {"note_"}
    assert search.cv_results_.keys() == plain.cv_results_.keys()


def test_reference_lists_exactly_what_a_game_adds():
    page = Path(__file__).parents[2] / "docs" / "reference" / "cv-results.md"
    tables = page.read_text(encoding="utf-8").partition("## Methods")[0]
    cells = re.findall(r"^\| (`.*?) \|", tables, re.MULTILINE)
    listed = set(re.findall("`(.*?)`", " ".join(cells)))
    plain = GridSearchCV(Ridge(), ALPHAS, cv=2).fit(X, Y)
    added = set()
    for options in ({"n_resamples": "auto"}, {"opponents": "equilibrium"}):
        search = small(Ridge(), ALPHAS, **options).fit(X, Y)
        added |= search.cv_results_.keys() - plain.cv_results_.keys()
        added |= attributes(search) - attributes(plain)
    assert listed == {re.sub(r"split\d", "split<i>", name) for name in added}


def test_randomized_search_is_the_grid_search_on_the_same_draws():
    options = {"n_iter": 4, "cv": 2, "random_state": 3}
    space = {"alpha": loguniform(0.1, 100), "fit_intercept": [True, False]}
    search = CompetitiveRandomizedSearchCV(Ridge(), space, n_resamples=2, **options)
    plain = RandomizedSearchCV(Ridge(), space, **options).fit(X, Y)
    assert_keeps_results(search.fit(X, Y), plain)
    grid = [{k: [v] for k, v in each.items()} for each in plain.cv_results_["params"]]
    assert_same_game(search, small(Ridge(), grid, random_state=3).fit(X, Y))


def boosters():
    lightgbm, xgboost = map(pytest.importorskip, ("lightgbm", "xgboost"))
    common = {"n_estimators": 3, "learning_rate": 0.5, "n_jobs": 1}
    light = {"verbose": -1, "min_child_samples": 2, **common}
    return {
        "regressor": [lightgbm.LGBMRegressor(**light), xgboost.XGBRegressor(**common)],
        "classifier": [
            lightgbm.LGBMClassifier(**light),
            xgboost.XGBClassifier(**common),
        ],
    }


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("which", [0, 1], ids=["lightgbm", "xgboost"])
def test_boosters_keep_their_default_seed_for_the_ordinary_scores(which, piped):
    model = boosters()["regressor"][which]
    grid = {"colsample_bytree": [0.4, 0.7], "n_estimators": [2, 5]}
    if piped:
        model, grid = Pipeline([("m", model)]), {f"m__{k}": v for k, v in grid.items()}
    search, plain = fit_both(model, grid, pd.DataFrame(X, columns=list("abc")), Y)
    assert search.monopoly_index_ == plain.best_index_


@pytest.mark.parametrize("kind", ["regressor", "classifier"])
@pytest.mark.parametrize("order", [1, -1], ids=["lightgbm", "xgboost"])
def test_boosters_as_estimator_and_as_opponent(kind, order):
    ours, theirs = boosters()[kind][::order]
    y = Y if kind == "regressor" else LABELS
    frame = pd.DataFrame(X, columns=list("abc"))
    grid = {"learning_rate": [1e-4, 0.5]}
    params, game = {"sample_weight": WEIGHTS}, {"opponents": theirs}
    search, _ = fit_both(ours, grid, frame, y, params, game)
    assert search.cv_results_["eligible"].all()
    assert search.best_params_ == {"learning_rate": 0.5}
    assert 0.3 < search.cv_results_["mean_test_market_share"][1] < 0.7


def test_booster_stops_early_on_an_evaluation_set():
    model = boosters()["regressor"][1].set_params(early_stopping_rounds=1)
    params = {"eval_set": [linear_rows(20, seed=1)], "verbose": False}
    search, _ = fit_both(model, {"max_depth": [1]}, X, Y, params)
    assert search.cv_results_["mean_test_market_share"] == pytest.approx([0.5])
