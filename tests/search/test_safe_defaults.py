"""The default choice ruins no model, and no game is invented."""

import numpy as np
import pytest
from lightgbm import LGBMRanker
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import log_loss, make_scorer, mean_squared_error
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from competitive_sklearn import (
    CompetitionWarning,
    ProbabilityLoss,
    SelectionRule,
    bias_variance_decomposition,
    compare_tuning,
    empirical_game,
)
from examples import real_data
from tests.players import FITS, Classifier, linear_rows, numbered_rows

from .comparing import assert_keeps_results, small

X, Y = linear_rows(200)
LABELS = (Y > 0).astype(int)
LEAVES = {"min_samples_leaf": [1, 40]}


@pytest.mark.filterwarnings("error")
def test_the_default_caps_the_rise_in_loss_and_says_what_lifting_it_earns():
    zeros = Y * (np.random.default_rng(1).random(200) < 0.2)
    search = small(DecisionTreeRegressor(random_state=0), LEAVES).fit(X, zeros)
    assert search.best_index_ == search.monopoly_index_ == 1
    results, note = search.cv_results_, search.summary().note
    gain = results["mean_test_payoff"][0] / search.best_payoff_ - 1
    rise = np.divide(*results["mean_test_ordinary_loss"]) - 1
    assert f"payoff by {gain:+.1%}, for {rise:.0%} more loss" in note
    assert note.startswith("Within the cap")
    assert "ruled out min_samples_leaf=1," in compare_tuning(search, X, zeros).verdict
    search.set_params(refit=SelectionRule()).fit(X, zeros)
    assert search.best_index_ == 0
    assert search.best_score_ == results["mean_test_score"][0]
    assert "cap" not in search.summary().note
    with pytest.warns(CompetitionWarning, match="above the monopoly"):
        search.set_params(refit=True, opponents="equilibrium").fit(X, zeros)
    assert search.best_index_ == 0


def test_neighbours_on_red_wine_keep_their_score(data_folder):
    model = make_pipeline(StandardScaler(), KNeighborsRegressor())
    grid = {"kneighborsregressor__n_neighbors": [1, 5, 30]}
    search = small(model, grid, cv=5).fit(*real_data.wine("red", data_folder))
    assert search.cv_results_["rank_test_payoff"][0] == 1
    assert search.best_score_ > 0.1


def test_the_cap_holds_on_each_output():
    noise = np.random.default_rng(1).normal(0, 1e5, 200)
    y = np.column_stack([X[:, 0], X[:, 1], noise])
    search = small(Ridge(), {"alpha": [1, 1e5]}).fit(X, y)
    errors = [
        mean_squared_error(
            y, cross_val_predict(Ridge(a), X, y, cv=2), multioutput="raw_values"
        )
        for a in (1, 1e5)
    ]
    assert search.cv_results_["loss_increase"][1] == pytest.approx(
        max(errors[1] / errors[0]) - 1
    )
    assert np.divide(*search.cv_results_["mean_test_ordinary_loss"]) > 0.99
    assert search.best_index_ == 0


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
def test_a_score_of_probabilities_plays_its_own_loss(scoring):
    grid = {"n_neighbors": [25, 30, 90]}
    search = small(KNeighborsClassifier(), grid, scoring=scoring, cv=4).fit(X, LABELS)
    results = search.cv_results_
    assert_allclose(results["mean_test_ordinary_loss"], -results["mean_test_score"])
    best = search.monopoly_index_
    floor = results["mean_test_score"][best] - results["std_test_score"][best] / 2
    assert (
        results["eligible"].tolist() == (results["mean_test_score"] >= floor).tolist()
    )
    assert not results["eligible"].all()


def test_a_loss_of_ones_own_can_read_probabilities():
    def by_row(y, proba):
        return -np.log(np.where(y == "yes", proba[:, 1], proba[:, 0]))

    words = np.where(LABELS, "yes", "no")
    own, named = (
        small(KNeighborsClassifier(), {"n_neighbors": [30, 40]}, loss=loss, reward=3)
        .fit(X, words)
        .cv_results_
        for loss in (ProbabilityLoss(by_row), "log_loss")
    )
    assert_allclose(own["mean_test_payoff"], named["mean_test_payoff"])
    proba = cross_val_predict(
        KNeighborsClassifier(30), X, words, cv=2, method="predict_proba"
    )
    assert own["mean_test_ordinary_loss"][0] == pytest.approx(log_loss(words, proba))


class Anything(BaseEstimator):
    """Takes any target, and predicts `width` columns."""

    def __init__(self, a=1, width=1):
        self.a, self.width = a, width

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.squeeze(self.a * X[:, : self.width])

    def score(self, X, y):
        return -abs(self.a - 2)


class Scores(RegressorMixin, Anything):
    score = Anything.score


def by_order(model, X, y):
    return np.corrcoef(model.predict(X), y)[0, 1]


A, TREES = {"a": [1, 2]}, {"n_estimators": [2, 3]}
RECORDS = np.array(
    list(zip(LABELS, abs(Y), strict=True)), [("event", "?"), ("time", "f8")]
)
SEQUENCES = [["a"] * (1 + i % 3) for i in range(200)]
COX = XGBRegressor(objective="survival:cox", n_jobs=1)
UNPLAYABLE = {
    "records": (Anything(), A, RECORDS, {}),
    "sequences": (Anything(), A, SEQUENCES, {}),
    "two columns": (Scores(width=2), A, Y, {}),
    "cox": (COX, TREES, abs(Y), {"scoring": by_order}),
    "outliers": (
        IsolationForest(random_state=0),
        TREES,
        2 * LABELS - 1,
        {"scoring": "accuracy"},
    ),
    "clusters": (KMeans(random_state=0), {"n_clusters": [2, 3]}, LABELS, {}),
    "no target": (KernelDensity(), {"bandwidth": [0.5, 1]}, None, {}),
}
NO_LOSS = {
    "another scale": (Scores(), A, Y + 100, {}),
    **{
        name: (
            KNeighborsClassifier(),
            {"n_neighbors": [1, 9]},
            LABELS,
            {"scoring": each},
        )
        for name, each in {
            "roc_auc": "roc_auc",
            "f1": "f1",
            "average_precision": "average_precision",
            "callable": by_order,
        }.items()
    },
}


@pytest.mark.parametrize("name", [*UNPLAYABLE, *NO_LOSS])
def test_without_a_loss_per_customer_the_search_is_the_ordinary_one(name):
    estimator, grid, y, options = (UNPLAYABLE | NO_LOSS)[name]
    plain = GridSearchCV(estimator, grid, cv=2, **options).fit(X, y)
    with pytest.warns(CompetitionWarning, match="ordinary search's") as caught:
        search = small(estimator, grid, **options).fit(X, y)
    assert len(caught) == 1
    assert_keeps_results(search, plain)
    assert search.best_params_ == search.monopoly_params_ == plain.best_params_
    assert np.isnan(search.cv_results_["mean_test_payoff"]).all()
    assert "There was no game" in search.summary().note
    assert SelectionRule()(search.cv_results_) == plain.best_index_


@pytest.mark.filterwarnings("ignore:The predictions have shape")
@pytest.mark.parametrize("name", UNPLAYABLE)
def test_the_other_entry_points_refuse_those(name):
    estimator, grid, y, options = UNPLAYABLE[name]
    for call in (
        lambda: compare_tuning(small(estimator, grid, **options), X, y),
        lambda: empirical_game(estimator, grid, X, y, cv=2, n_resamples=2),
        lambda: bias_variance_decomposition(estimator, X, y, cv=2, n_resamples=2),
    ):
        with pytest.raises(ValueError, match=r"per customer|shape|is None") as error:
            call()
        assert "\n" not in str(error.value)


def test_a_ranker_is_not_played():
    class Ranker(LGBMRanker):
        def fit(self, X, y):
            return super().fit(X, y, group=[len(y)])

    search = small(Ranker(verbose=-1, n_jobs=1), TREES, scoring=by_order)
    with pytest.warns(CompetitionWarning, match="only orders the rows"):
        search.fit(X, LABELS)


def test_no_resample_is_fitted_without_a_game_and_a_named_loss_starts_one():
    search = small(Classifier(), {"k": [1, 5]}, scoring="roc_auc", refit=False)
    with pytest.warns(CompetitionWarning, match="set loss"):
        search.fit(*numbered_rows("binary"))
    assert len(FITS) == 4
    search.set_params(loss="zero_one").fit(*numbered_rows("binary"))
    assert np.isfinite(search.cv_results_["mean_test_payoff"]).all()


PRICES = 1e5 * np.exp(Y / 3)
HONEST = 1e5 * np.exp(X[:, 0] / 3)


@pytest.mark.parametrize(
    ("y", "logs", "cause"),
    [
        (PRICES, PRICES, "exactly right"),
        (PRICES, PRICES.astype(np.float32), "exactly right"),
        (PRICES, np.log(HONEST), "scale"),
        (PRICES, HONEST / 1000, "scale"),
        (PRICES, HONEST * 100, "scale"),
        (PRICES * LABELS, np.log(HONEST), "scale"),
    ],
)
def test_logs_that_cannot_be_real_are_refused(y, logs, cause):
    with pytest.raises(ValueError, match=cause):
        small(Ridge(), {}).fit(X, y, opponent_predictions=logs)


def test_a_frozen_model_that_has_memorised_the_rows_is_refused():
    tree = FrozenEstimator(DecisionTreeRegressor().fit(X[:170], Y[:170]))
    with pytest.raises(ValueError, match="exactly right on 85%"):
        small(Ridge(), {}, opponents=tree).fit(X, Y)


def test_unusual_but_real_opponents_are_played():
    exact = X @ [1, 2, 3]
    frozen = FrozenEstimator(LinearRegression().fit(X, exact))
    search = small(LinearRegression(), {}, opponents=frozen, market="prize")
    assert search.fit(X, exact).best_payoff_ == pytest.approx(0.5)
    rare = PRICES * (Y > 2)
    search = small(Ridge(), {}, market="prize")
    assert search.fit(X, rare, opponent_predictions=0 * rare).best_payoff_ < 0.2


def test_with_routing_the_logs_go_to_whatever_asks_and_to_nothing_else():
    def beats(y, guess, opponent_predictions=np.inf):
        return np.mean(abs(guess - y) < abs(opponent_predictions - y))

    logs, grid = X[:, 0], {"alpha": [1, 100]}
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(beats).set_score_request(opponent_predictions=True)
        plain = GridSearchCV(Ridge(), grid, cv=2, scoring=scorer)
        plain.fit(X, Y, opponent_predictions=logs)
        search = small(Ridge(), grid, scoring=scorer, market="prize", resampling=None)
        assert_keeps_results(search.fit(X, Y, opponent_predictions=logs), plain)
        assert_allclose(
            search.cv_results_["mean_test_payoff"], plain.cv_results_["mean_test_score"]
        )

        search.set_fit_request(opponent_predictions=False)
        make_pipeline(search).fit(X, Y, opponent_predictions=logs)
        assert_keeps_results(search, plain)
        assert search.cv_results_["mean_test_payoff"][search.monopoly_index_] == 0.5

        wrapped = TransformedTargetRegressor(
            small(Ridge(), grid), func=np.log, inverse_func=np.exp
        )
        with pytest.raises(UnsetMetadataPassedError):
            wrapped.fit(X, PRICES, opponent_predictions=HONEST)


def test_without_a_game_a_scorer_may_take_one_of_its_names():
    scoring = {"auc": "roc_auc", "loss": "neg_log_loss"}
    search = small(KNeighborsClassifier(30), {}, scoring=scoring, refit="auc")
    with pytest.warns(CompetitionWarning, match="ordinary search's"):
        assert search.fit(X, LABELS).cv_results_["mean_test_loss"] < 0


def test_a_tree_that_cannot_split_a_resample_is_not_chosen_for_its_constant():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 5)), rng.choice([-1.0, 0, 1], 100, p=[0.15, 0.7, 0.15])
    trees = DecisionTreeRegressor(random_state=0), {"min_samples_leaf": [15, 39, 200]}
    search = small(*trees, cv=5, scoring=lambda tree, X, y: tree.get_n_leaves())
    results = search.set_params(loss="squared_error").fit(X, y).cv_results_
    assert results["mean_test_payoff"][1] == results["mean_test_payoff"][2]
    assert results["payoff_gain"][1] > 0
    # The last is a constant on all the rows too, so its payoff is its own.
    assert results["eligible"].tolist() == [True, False, True]
    assert search.best_index_ == 2
