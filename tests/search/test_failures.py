"""A failed candidate is never chosen, and a failed opponent gives no free wins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    LowestQuote,
    MarketRule,
    SelectionRule,
    compare_tuning,
)
from tests.players import Regressor, linear_rows, numbered_rows

from .comparing import small


class Fragile(Regressor):
    """Its name says what goes wrong, and with `k=2` only off the 30 rows of a fold."""

    def _breaks(self):
        return self.k == 1 or (self.k == 2 and len(set(self.fit_.rows)) < 30)

    def fit(self, X, y):
        super().fit(X, y)
        if self.name == "raises" and self._breaks():
            raise RuntimeError("cannot fit")
        return self

    def predict(self, X):
        values = super().predict(X)
        if self.name != "raises" and self._breaks():
            values[0] = float(self.name)
        return values


FAULTS = pytest.mark.parametrize("fault", ["raises", "nan", "inf"])
QUIET = pytest.mark.filterwarnings("ignore:One or more of the", "ignore:Scoring failed")


@QUIET
@FAULTS
@pytest.mark.parametrize("k", [1, 2], ids=["always", "on resamples"])
@pytest.mark.parametrize("error_score", [np.nan, 1e6])
def test_failed_candidate_ranks_last_and_is_never_chosen(fault, k, error_score):
    rows, y = numbered_rows(n_rows=60)
    options = {"error_score": error_score, "resampling": "subsample"}
    with pytest.warns(FitFailedWarning):
        search = small(Fragile(name=fault), {"k": [k, 5, 14]}, **options).fit(rows, y)
    results = search.cv_results_
    assert_array_equal(results["mean_test_payoff"][0], error_score)
    assert results["rank_test_payoff"][0] == 3
    sound = small(Regressor(), {"k": [5, 14]}, **options).fit(rows, y)
    assert_allclose(
        results["mean_test_payoff"][1:], sound.cv_results_["mean_test_payoff"]
    )
    assert search.best_params_ == sound.best_params_


@QUIET
@FAULTS
@pytest.mark.parametrize("k", [1, 2], ids=["always", "on resamples"])
@pytest.mark.parametrize("opponents", ["monopoly", "equilibrium", Regressor()], ids=str)
def test_all_candidates_failing_raises(fault, k, opponents):
    search = small(
        Fragile(name=fault), {"k": [k]}, opponents=opponents, resampling="subsample"
    )
    with pytest.raises(ValueError, match=r"cannot fit|predicted NaN or infinity"):
        search.fit(*numbered_rows(n_rows=60))


@FAULTS
def test_failure_on_a_resample_can_raise(fault):
    search = small(Fragile(name=fault), {"k": [2, 5]}, error_score="raise")
    with pytest.raises(
        (RuntimeError, ValueError), match=r"^cannot fit|^Fragile predicted"
    ):
        search.set_params(resampling="subsample").fit(*numbered_rows(n_rows=60))


@FAULTS
def test_failed_opponent_is_named(fault):
    opponents = {"sound": Regressor(), "shaky": Fragile(name=fault)}
    with pytest.raises(ValueError, match="opponent 'shaky' failed"):
        small(Regressor(), {"k": [1]}, opponents=opponents).fit(*numbered_rows())


@pytest.mark.parametrize("model", [Ridge(), Regressor()], ids=["fast", "generic"])
def test_loss_that_is_not_a_number_is_named_as_the_cause(model):
    search = small(model, {}, loss=lambda truth, guess: truth * np.nan, reward=1)
    with pytest.raises(ValueError, match="mean loss is not finite"):
        search.fit(*numbered_rows())


def test_candidates_that_each_fail_on_one_fold_name_the_cause():
    X, y = linear_rows()
    folds = [(np.arange(1), np.arange(3, 9)), (np.arange(9, len(y)), np.arange(9))]
    search = CompetitiveGridSearchCV(
        make_pipeline(PCA(), Ridge()), {"pca__n_components": [2, 3]}, cv=folds
    )
    with (
        pytest.warns((FitFailedWarning, UserWarning)),
        pytest.raises(ValueError, match=r"(?s)All the candidates.*n_components=2"),
    ):
        search.fit(X, y)


class Shifted(RegressorMixin, BaseEstimator):
    """Least squares plus `k`. It fails on the samples that `fails` picks."""

    def __init__(self, k=0.0, fails=None):
        self.k, self.fails = k, fails

    def fit(self, X, y):
        if self.fails and self.fails(self.k, len(X), int(abs(X.sum()) * 1e6)):
            raise ValueError("bad sample")
        self.coef_ = np.linalg.lstsq(X, y, rcond=None)[0]
        return self

    def predict(self, X):
        return X @ self.coef_ + self.k


QUOTES = {"market": LowestQuote(0), "refit": SelectionRule(), "cv": 2}
SHIFTS = {"k": np.arange(10) / 10}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_race_whose_finalist_fails_takes_the_next():
    X, y = linear_rows(150)
    winner = CompetitiveGridSearchCV(Shifted(), SHIFTS, **QUOTES).fit(X, y).best_params_
    seen = []

    def late(k, n_rows, luck):
        seen.append(k)
        return k == winner["k"] and seen.count(k) > 8

    search = CompetitiveGridSearchCV(Shifted(fails=late), SHIFTS, **QUOTES).fit(X, y)
    assert search.best_params_ not in (winner, search.monopoly_params_)
    assert search.cv_results_["n_resamples"][search.best_index_] == 10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_race_whose_monopoly_choice_fails_is_the_full_game():
    X, y = linear_rows(150)
    model = Shifted(fails=lambda k, n_rows, luck: k == 0 and n_rows < 70)
    raced, full = (
        CompetitiveGridSearchCV(
            model, {"k": np.arange(10)}, opponents=Shifted(), n_resamples=n, **QUOTES
        ).fit(X, y)
        for n in ("auto", 10)
    )
    np.testing.assert_array_equal(
        *(s.cv_results_["mean_test_payoff"] for s in (raced, full))
    )


@pytest.mark.filterwarnings("ignore:.*were redrawn")
def test_an_opponents_redraws_in_one_fold_do_not_reach_another_of_that_number():
    X, y = linear_rows(150)

    def verdict(fails):
        options = QUOTES | {
            "opponents": Shifted(fails=fails),
            "cv": 3,
            "n_resamples": 4,
        }
        search = CompetitiveGridSearchCV(Shifted(), {"k": [0, 0.3, 0.6]}, **options)
        return compare_tuning(search, X, y).table.loc["payoff", "monopoly"]

    # Only the inner folds' samples are so small.
    assert verdict(lambda k, n_rows, luck: n_rows < 50 and luck % 3 == 0) == verdict(
        None
    )


class Logarithmic(MarketRule):
    def rank(self, offer, y):
        return abs(np.log(offer / y))

    def pay(self, offer, y):
        return -1


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("opponents", ["monopoly", "equilibrium"])
def test_an_offer_that_a_rule_cannot_rank_is_a_failure(opponents):
    X, y = linear_rows()
    search = small(DummyRegressor(strategy="constant"), {"constant": [2, -1]})
    search.set_params(market=Logarithmic(), opponents=opponents, refit=SelectionRule())
    with pytest.warns(FitFailedWarning, match="not finite"):
        assert search.fit(X, abs(y) + 1).best_index_ == 0
