"""What the best response earns on new rows, against opponents with samples of their own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from competitive_sklearn import HighestBid, LowestQuote, MarketRule

from .games import loss_ratio, normal, opposing, quick, share, skewed

X_NEW, Y_NEW = skewed(5000, seed=1)


def test_it_takes_the_customers_below_the_mean_and_says_how_many(full_boosting):
    model = quick().fit(*skewed(600))
    won = share(model.predict(X_NEW), opposing(Ridge(), skewed, 600, X_NEW), Y_NEW)
    assert won > 0.6  # 66% of the noise lies below its mean
    claimed = model.results_.market_share
    assert claimed["none"] == pytest.approx(0.5, abs=0.06)
    assert claimed[model.policy_] == pytest.approx(won, abs=0.05)
    plain = Ridge().fit(*skewed(600)).predict(X_NEW)
    assert_allclose(model.estimator_.predict(X_NEW), plain)
    assert_allclose(model.predict_moves(X_NEW), model.predict(X_NEW) - plain)


def test_against_three_it_leaves_the_crowd():
    X, y = normal(5000, seed=1)
    model = quick(n_opponents=3).fit(*normal(600))
    assert model.results_.market_share["none"] == pytest.approx(0.25, abs=0.08)
    assert share(model.predict(X), opposing(Ridge(), normal, 600, X, 3), y) > 0.38


def test_it_predicts_common_values_exactly():
    def scores(n_rows, seed=0):
        X, y = normal(n_rows, seed)
        return X, np.round(y / 3)

    X, y = scores(2000, seed=1)
    model = quick(max_loss_increase=None, n_opponents=3).fit(*scores(400))
    assert np.mean(model.predict(X) == y) > 0.6


def test_with_nothing_to_gain_it_is_the_wrapped_model():
    X, y = normal(200)
    # Alone, the payoff is the reward less the loss, and least squares is already right.
    model = quick(LinearRegression(), opponents=[]).fit(X, y)
    assert (model.policy_, model.gain_, model.loss_increase_) == ("none", 0, 0)
    assert_array_equal(model.predict(X), LinearRegression().fit(X, y).predict(X))


def test_the_figures_of_no_move_are_those_of_plain_cross_validation():
    X, y = skewed(200)
    log = y + np.random.default_rng(2).normal(size=200, scale=3)
    weights = np.arange(200) % 3
    model = quick().fit(X, y, opponent_predictions=log, sample_weight=weights)
    plain = cross_val_predict(
        Ridge(), X, y, cv=KFold(2), params={"sample_weight": weights}
    )
    wins = abs(plain - y) < abs(log - y)
    payoffs = wins * (model.reward_ - (plain - y) ** 2)
    expected = np.average([wins, payoffs], axis=1, weights=weights)
    assert_allclose(model.results_.loc["none", ["market_share", "payoff"]], expected)


@pytest.mark.parametrize("cap", [0.02, 0.25])
def test_the_cap_holds_on_new_rows(cap):
    def two_peaks(n_rows, seed=0):
        X, y = normal(n_rows, seed)
        return X, y + 12 * (np.random.default_rng(seed + 50).random(n_rows) < 0.35)

    game = {
        "opponents": [Ridge(), DummyRegressor(strategy="median")],
        "market": "prize",
    }
    X, y = two_peaks(20_000, seed=1)
    free = quick(max_loss_increase=None, **game).fit(*two_peaks(500))
    capped = quick(max_loss_increase=cap, **game).fit(*two_peaks(500))
    assert loss_ratio(capped, X, y) <= 1 + cap < loss_ratio(free, X, y)
    assert capped.loss_increase_ <= cap


def test_a_frozen_opponent_is_nudged():
    opponent = Ridge().fit(*skewed(50, seed=7))
    model = quick(opponents=FrozenEstimator(opponent)).fit(*skewed(600))
    theirs = opponent.predict(X_NEW)
    # No prediction beats one that is just on the side of the true median.
    median = 10 + X_NEW @ [2, -1] + 2 * np.log(2) ** 1.3
    best = share(theirs + 1e-6 * np.sign(median - theirs), theirs, Y_NEW)
    assert share(model.predict(X_NEW), theirs, Y_NEW) > best - 0.03


@pytest.mark.parametrize("logged", [True, False])
def test_it_learns_where_another_kind_of_opponent_will_be(logged):
    X, y = normal(2000)
    X_new, y_new = normal(5000, seed=1)
    timid = TransformedTargetRegressor(  # it goes only 70% of the way from the mean
        func=lambda y: 10 + 0.7 * (y - 10),
        inverse_func=lambda y: y,
        check_inverse=False,
    )
    opponent = timid.fit(*normal(2000, seed=100))
    if logged:
        model = quick().fit(X, y, opponent_predictions=opponent.predict(X))
    else:
        model = quick(opponents=timid).fit(X, y)
    theirs = opponent.predict(X_new)
    plain = share(model.estimator_.predict(X_new), theirs, y_new)
    assert share(model.predict(X_new), theirs, y_new) > plain + 0.04


def test_an_equilibrium_policy_beats_the_first_answer_to_the_plain_model():
    first = quick().fit(*skewed(400, seed=100)).predict(X_NEW)
    model = quick(opponents="equilibrium", n_resamples=3).fit(*skewed(400))
    # Against opponents that move too, the plain model has far less than half.
    assert model.results_.market_share["none"] < 0.44
    assert share(model.predict(X_NEW), first, Y_NEW) > 0.48


@pytest.mark.parametrize(
    ("rule", "sign"), [(LowestQuote(0.05), 1), (HighestBid(0.05), -1)]
)
def test_it_stays_out_where_the_opponent_underprices(rule, sign):
    def costs(n_rows, seed=0):
        X, y = normal(n_rows, seed)
        return X, y + 20 + 4 * np.abs(X[:, 1])

    X, y = costs(4000, seed=1)
    model = quick(market=rule).fit(*costs(400))
    theirs = rule.offer(opposing(Ridge(), costs, 400, X)[0])

    def profits(predictions):
        ours = rule.offer(predictions)
        return (sign * ours < sign * theirs) * sign * (ours - y)

    plain = model.estimator_.predict(X)
    margins = [profits(plain * scale).mean() for scale in np.linspace(0.8, 1.2, 41)]
    assert profits(model.predict(X)).mean() > max(margins)
    losing = sign * (theirs - y) < -2
    assert losing.sum() > 100
    assert np.mean(profits(model.predict(X))[losing] == 0) > 0.8
    assert np.isnan(model.reward_)


def test_a_rule_of_your_own_need_not_be_defined_everywhere():
    class Commission(MarketRule):
        def rank(self, offer, y):
            return abs(offer - y)

        def pay(self, offer, y):
            return np.where(offer < 25, 0.02 * y, np.nan)

    model = quick(market=Commission()).fit(*skewed(2000))
    theirs = opposing(Ridge(), skewed, 2000, X_NEW)[0]
    wins = abs(model.predict(X_NEW) - Y_NEW) < abs(theirs - Y_NEW)
    # The most to be had is the commission on all the targets below their mean.
    assert Y_NEW @ wins > 0.9 * Y_NEW @ (theirs > Y_NEW) > 0.5 * Y_NEW.sum()


def test_shared_history_is_won_by_a_hair():
    X, y = skewed(400)
    model = quick(resampling=None).fit(X, y)
    assert model.results_.market_share["none"] == pytest.approx(0.5)
    assert share(model.predict(X_NEW), model.estimator_.predict(X_NEW), Y_NEW) > 0.6


def test_copies_of_a_row_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    X, y = rng.normal(size=(40, 3))[groups], rng.normal(size=40)[groups]
    model = quick(KNeighborsRegressor(50), cv=GroupKFold(4), opponents=[]).fit(
        X, y, groups=groups
    )
    assert model.policy_ == "none"
    assert model.results_.loss_increase.min() > -0.3


def test_with_many_rows_it_finds_sharp_steps(full_boosting):
    def steps(n_rows, seed=0):
        X, y = normal(n_rows, seed)
        return X, 10 * (X[:, 0] > 0) * (X[:, 1] > 0.5) + y - X @ [2, -1]

    X, y = steps(5000, seed=1)
    model = quick(opponents=[]).fit(*steps(4200))
    assert np.median(abs(model.predict(X) - y)) < 0.75  # the noise alone leaves 0.67
