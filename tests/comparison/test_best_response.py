"""The verdict on a `BestResponseRegressor`."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold

from competitive_sklearn import (
    BestResponseRegressor,
    ComparisonDisplay,
    LowestQuote,
    compare_tuning,
)

from ..best_response.conftest import short_boosting  # noqa: F401
from .test_payoffs import earned

RNG = np.random.default_rng(0)
X = RNG.random((300, 2))
#: Most are zero, which least squares never predicts.
y = (RNG.random(300) < 0.12) * (5 + RNG.random(300))


def test_against_a_fixed_opponent_it_is_cross_validation():
    weights, opponent = 1.0 + np.arange(300) % 2, DummyRegressor().fit(X, y / 2)
    model = BestResponseRegressor(Ridge(), opponents=FrozenEstimator(opponent), cv=3)
    found = compare_tuning(model, X, y, sample_weight=weights)
    assert not hasattr(model, "policy_")
    assert found.rival_response is found.reward_sweep is None
    expected = []
    for a, b in KFold(3).split(X):
        own = clone(model).set_params(cv=2, reward=found.reward)
        own.fit(X[a], y[a], sample_weight=weights[a])
        for each in (own.estimator_, own):
            theirs = [opponent.predict(X[b])]
            measures = earned(
                each.predict(X[b]), theirs, y[b], "closest", found.reward, weights[b]
            )
            expected.append([*measures, each.score(X[b], y[b], weights[b])])
    measures = found.trials[["payoff", "market_share", "score"]].to_numpy()
    assert measures == pytest.approx(np.array(expected))
    assert found.gain_interval[0] > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"opponent_data": 2}, {"resampling": None}])
def test_the_gain_goes_once_the_opponent_does_the_same(options):
    # Customers do not notice the tiny steps by which two zeros may outbid each other.
    options = options | {"choice_scale": 0.05, "max_loss_increase": None}
    model = BestResponseRegressor(Ridge(), cv=GroupKFold(2), **options)
    found = compare_tuning(model, X, y, groups=np.arange(300) // 2)
    assert list(found.table.loc["param_policy"]) == ["none", found.search.policy_]
    # Zero is closest wherever y is zero, and two zeros split the customer.
    shares = found.rival_response.market_share
    assert list(shares) == pytest.approx([np.mean(y == 0), 0.5], abs=0.05)
    if "opponent_data" not in options:  # there the plain model's share is mostly luck
        assert "gains on held-out rows" in found.verdict
        assert "If an opponent does the same" in found.verdict
    assert found.verdict[:40] in repr(found)
    ComparisonDisplay.from_comparison(found).figure_.canvas.draw()


def test_prices_are_judged_by_their_profit_alone():
    model = BestResponseRegressor(Ridge(), market=LowestQuote(), cv=2)
    found = compare_tuning(model, X, 1 + y, opponent_predictions=np.full(300, 6.0))
    # Everyone is won either way, but the best quote is just below the opponent's.
    assert found.table.loc["payoff", "competitive"] > 3
    assert "gains on held-out rows" in found.verdict
    assert "loss" not in repr(found)


def test_a_model_that_does_not_move_is_the_same_choice():
    exact = X @ [1, 2]
    logs = exact + RNG.normal(size=300)
    model = BestResponseRegressor(Ridge(1e-9), cv=2)
    found = compare_tuning(model, X, exact, opponent_predictions=logs)
    assert found.verdict.startswith(
        "Both choices are the same model, which wins 100.0%"
    )
    assert found.gain_interval == (0, 0)
