"""Opponents as users have them: estimators, deployed models and logged predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

from .comparing import assert_same_game, small

X, Y = linear_rows()
INDEX = pd.Index(np.random.default_rng(0).permutation(60) + 100)
FRAME, SERIES = pd.DataFrame(X, INDEX, list("abc")), pd.Series(Y, INDEX)
DEPLOYED = Ridge().fit(*linear_rows(seed=1))
LOGGED = pd.Series(DEPLOYED.predict(X), INDEX)


def ridges(**options):
    return small(Ridge(), {"alpha": [0.1, 10, 300]}, **options)


@pytest.mark.parametrize(
    "form", ["series", "frame", "flat", "column", "list", "polars"]
)
def test_logged_opponent_is_the_frozen_model_that_made_the_log(form):
    forms = {
        "series": lambda: LOGGED,
        "frame": lambda: LOGGED.to_frame("acme").astype("Float64"),
        "flat": LOGGED.to_numpy,
        "column": lambda: LOGGED.to_numpy()[:, None],
        "list": LOGGED.tolist,
        "polars": lambda: pytest.importorskip("polars").DataFrame(
            {"a": LOGGED.tolist()}
        ),
    }
    search = ridges().fit(FRAME, SERIES, opponent_predictions=forms[form]())
    assert_same_game(search, ridges(opponents=FrozenEstimator(DEPLOYED)).fit(X, Y))


@pytest.mark.parametrize(
    "columns", [slice(None), 1, [1]], ids=["both", "flat", "column"]
)
def test_logged_probabilities_of_two_classes(columns):
    y = np.where(Y > 0, "yes", "no")
    opponent = LogisticRegression().fit(X[::2], y[::2])
    search = small(Classifier(), {"k": [3, 9]}, loss="brier")
    logged = opponent.predict_proba(X)[:, columns]
    assert_same_game(
        clone(search).fit(X, y, opponent_predictions=logged),
        search.set_params(opponents=FrozenEstimator(opponent)).fit(X, y),
    )


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_logged_labels_with_gaps_and_a_class_of_their_own(dtype):
    y = np.where(Y > 0, "yes", "no")
    logged = pd.Series(np.where(X[:, 0] > 0, y, "maybe"), dtype=dtype).mask(X[:, 1] > 0)
    search = small(Classifier(), {"k": [3, 9]}, missing_predictions="no_bid")
    codes = logged.astype(object).map({"no": 0, "yes": 1, "maybe": 2})
    assert_same_game(
        clone(search).fit(X, y, opponent_predictions=logged),
        search.fit(X, 1 * (Y > 0), opponent_predictions=codes),
    )


def test_opponent_who_never_bids_leaves_a_monopoly():
    search = ridges(missing_predictions="no_bid", resampling=None)
    results = search.fit(X, Y, opponent_predictions=np.full(60, np.nan)).cv_results_
    expected = search.reward_ - results["mean_test_ordinary_loss"]
    assert_allclose(results["mean_test_payoff"], expected)


@pytest.mark.parametrize(
    ("logged", "message"),
    [
        (LOGGED.sort_index(), "not aligned with X's: .* another order"),
        (LOGGED[1:], "lacks 1 of X's labels"),
        (LOGGED.reset_index(drop=True), "lacks 60 of X's labels"),
        (LOGGED.mask(Y > 2), "missing value.*missing_predictions='no_bid'"),
        (LOGGED.mask(Y > 2, np.inf), "contains infinity"),
        (Y[1:], r"shape \(59,\)"),
        ([Y, Y], r"shape \(2, 60\)"),
        (np.empty((60, 0)), r"shape \(60, 0\)"),
        (np.ones((60, 2, 2)), "needs 1 column"),
        (["high"] * 60, "cannot be read"),
        ({"acme": Y}, "one column per opponent"),
        (1.5, "shape"),
    ],
)
def test_bad_log_is_refused(logged, message):
    with pytest.raises(ValueError, match=message) as error:
        small(Regressor(), {}).fit(FRAME, SERIES, opponent_predictions=logged)
    assert "opponent_predictions" in str(error.value)
    assert not FITS


@pytest.mark.parametrize(
    ("logged", "loss", "message"),
    [
        (np.linspace(0.1, 0.9, 60), "auto", "0.1 is not one of the target's classes"),
        (["1"] * 60, "auto", "'1' is not one of the target's classes"),
        (Y, "brier", "probabilities, from 0 to 1"),
    ],
)
def test_log_of_the_wrong_kind_is_refused(logged, loss, message):
    with pytest.raises(ValueError, match=f"opponent_predictions.*{message}"):
        small(Classifier(), {}, loss=loss).fit(
            X, 1 * (Y > 0), opponent_predictions=logged
        )


def test_log_is_checked_against_the_target_if_the_features_have_no_index():
    with pytest.raises(ValueError, match="not aligned with y's"):
        ridges().fit(X, SERIES, opponent_predictions=LOGGED.sort_index())


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("features", [X, FRAME], ids=["array", "frame"])
def test_log_through_a_pipeline_in_nested_cross_validation(routing, features, output):
    scaler = StandardScaler().set_output(transform=output)
    search = (
        ridges().set_fit_request(opponent_predictions=True) if routing else ridges()
    )
    pipeline = Pipeline([("scale", scaler), ("search", search)])
    name = "opponent_predictions" if routing else "search__opponent_predictions"
    cv = KFold(2, shuffle=True, random_state=0)
    nested = cross_validate(
        pipeline, features, SERIES, params={name: LOGGED}, cv=cv, return_estimator=True
    )
    for fitted, (train, _) in zip(nested["estimator"], cv.split(X), strict=True):
        alone = ridges().fit(
            StandardScaler().fit_transform(X[train]),
            Y[train],
            opponent_predictions=LOGGED.to_numpy()[train],
        )
        assert_same_game(fitted[-1], alone)


@pytest.mark.parametrize("routing", [True], indirect=True)
def test_log_under_another_name(routing):
    search = ridges().set_fit_request(opponent_predictions="quotes")
    pipeline = clone(make_pipeline(search)).fit(X, Y, quotes=LOGGED)
    assert_same_game(pipeline[-1], ridges().fit(X, Y, opponent_predictions=LOGGED))


def test_log_and_other_metadata_in_nested_cross_validation(routing):
    model = Ridge()
    if routing:
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    params = {
        "opponent_predictions": LOGGED.to_numpy(),
        "sample_weight": np.abs(X[:, 0]),
    }
    search = ridges().set_params(estimator=model)
    if routing:
        search.set_fit_request(opponent_predictions=True)
    nested = cross_validate(search, X, Y, params=params, cv=2, return_estimator=True)
    alone = search.fit(X[30:], Y[30:], **{k: v[30:] for k, v in params.items()})
    assert_same_game(nested["estimator"][0], alone)


def test_frozen_opponent_is_not_refitted_and_a_fitted_one_is():
    rows, y = numbered_rows()
    frozen, fitted = (Regressor(5, name).fit(rows, y) for name in ("frozen", "fitted"))
    FITS.clear()
    small(Regressor(), {}, opponents=[FrozenEstimator(frozen), fitted]).fit(rows, y)
    assert {fit.name for fit in FITS} == {"ours", "fitted"}
    assert not fitted.fit_.answers


def test_weights_reach_an_opponent_with_a_transformed_target():
    rows, y = numbered_rows()
    opponent = TransformedTargetRegressor(Regressor(name="wrapped"))
    small(Regressor(), {}, opponents=opponent).fit(
        rows, y, sample_weight=rows[:, 0] + 1
    )
    theirs = [fit for fit in FITS if fit.name == "wrapped"]
    assert theirs
    assert all(list(fit.weights - 1) == list(fit.rows) for fit in theirs)


def test_frozen_opponent_that_cannot_predict_is_named():
    opponents = {"old": FrozenEstimator(Ridge().fit(X[:, :2], Y))}
    with pytest.raises(ValueError, match=r"(?s)opponent 'old' failed.*3 features"):
        ridges(opponents=opponents).fit(X, Y)


def test_each_opponent_has_its_own_amount_of_data():
    opponents = {name: Regressor(name=name) for name in ("rich", "poor", "equal")}
    options = {"opponent_data": {"rich": 3, "poor": 0.5}, "resampling": "bootstrap"}
    search = small(Regressor(), {}, opponents=opponents, refit=False, **options)
    search.fit(*numbered_rows(n_rows=40))
    sizes = {(fit.name, len(fit.rows)) for fit in FITS}
    assert sizes == {("ours", 20), ("equal", 20), ("rich", 60), ("poor", 10)}


def test_opponent_search_gets_the_weights_and_groups(routing):
    rows, y = numbered_rows(n_rows=60)
    ours, theirs = Regressor(), Regressor(name="opponent")
    if routing:
        for each in (ours, theirs):
            each.set_fit_request(sample_weight=True).set_score_request(
                sample_weight=True
            )
    opponent = GridSearchCV(
        make_pipeline(theirs),
        {"regressor__k": [2]},
        cv=GroupKFold(2),
        scoring=lambda *_, **__: 0,
    )
    search = small(ours, {}, opponents=opponent, cv=GroupKFold(2))
    search.fit(rows, y, sample_weight=rows[:, 0] + 1, groups=np.arange(60) // 3)
    fits = [fit for fit in FITS if fit.name == "opponent"]
    assert len(fits) == 2 * 2 * 3
    for fit in fits:
        assert_array_equal(fit.weights - 1, fit.rows)
        assert set(np.bincount(np.array(fit.rows) // 3)) == {0, 3}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "opponent",
    [
        KNeighborsRegressor(),
        LogisticRegressionCV(Cs=1, cv=2),
        RFECV(Ridge(), min_features_to_select=3, cv=GroupKFold(2)),
    ],
    ids=lambda opponent: type(opponent).__name__,
)
def test_opponent_is_offered_only_what_it_takes(opponent):
    model, y = (Classifier(), Y > 0) if hasattr(opponent, "Cs") else (Regressor(), Y)
    search = small(
        model, {}, opponents=opponent, cv=[(np.arange(50), np.arange(50, 60))]
    )
    search.fit(X, y, sample_weight=np.ones(60), groups=np.arange(60) // 2)
    assert 0 < search.cv_results_["mean_test_market_share"][0] < 1


def test_logged_columns_that_are_named_in_another_order_are_refused():
    both = pd.DataFrame({"u": SERIES, "v": -SERIES})
    with pytest.raises(
        ValueError, match=r"columns of y in the same order, \['u', 'v'\]"
    ):
        ridges().fit(FRAME, both, opponent_predictions=both[["v", "u"]])
    search = small(LogisticRegression(), {"C": [1, 9]}, loss="brier")
    labels, chances = np.where(Y > 0, "yes", "no"), np.tile([0.3, 0.7], (60, 1))
    with pytest.raises(ValueError, match=r"sorted order, \['no', 'yes'\]"):
        search.fit(
            X, labels, opponent_predictions=pd.DataFrame(chances, None, ["yes", "no"])
        )


@pytest.mark.parametrize("form", [np.array, pd.Series, pd.DataFrame])
def test_a_log_in_float32_keeps_its_ties(form):
    y = np.digitize(Y, np.quantile(Y, [0.3, 0.6])) * 0.1 + 0.3
    search, log = small(KNeighborsRegressor(), {"n_neighbors": [1, 2]}), np.roll(y, 1)
    exact = clone(search).fit(X, y, opponent_predictions=log)
    search.fit(X, y, opponent_predictions=form(log.astype(np.float32)))
    assert exact.cv_results_["mean_test_tie_rate"][0] > 0.2
    assert_same_game(search, exact)
