"""Each market rule, with ties, weights, many opponents and logit customers."""

import math
import re
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.tree import ExtraTreeRegressor

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    HighestBid,
    LowestQuote,
    MarketRule,
)
from tests.brute_force import resampled_fits
from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

from .comparing import small


class Commission(MarketRule):
    """Overshooting counts double, and the winner earns a part of the price."""

    def rank(self, offer, y):
        offer -= y  # in place, as a user's might be
        return np.where(offer > 0, 2 * offer, -offer)

    def pay(self, offer, y):
        return 0.02 * y


#: Each rule, and its offer, rank and pay for one customer, written out again.
RULES = {
    "closest": ("closest", 1, lambda o, y: abs(o - y), lambda o, y: 9 - (o - y) ** 2),
    "prize": ("prize", 1, lambda o, y: abs(o - y), lambda o, y: 1),
    "quote": (LowestQuote(0.25), 1.25, lambda o, y: o, lambda o, y: o - y),
    "bid": (HighestBid(0.25), 0.75, lambda o, y: -o, lambda o, y: y - o),
    "own": (Commission(), 1, lambda o, y: max(2 * (o - y), y - o), lambda o, y: y / 50),
}
X, WHOLE = numbered_rows("whole", n_rows=24)
Y, WEIGHTS = WHOLE + 8, np.arange(24) % 3 + 1.0
SPLITS = list(KFold(2, shuffle=True, random_state=0).split(X))


def share(ours, theirs, scale):
    if scale:
        return 1 / (1 + sum(math.exp((ours - other) / scale) for other in theirs))
    tied = sum(abs(other - ours) < 1e-9 for other in theirs)
    return all(other > ours - 1e-9 for other in theirs) / (1 + tied)


@pytest.mark.filterwarnings("ignore::competitive_sklearn.CompetitionWarning")
@pytest.mark.parametrize("scale", [0, 0.7])
@pytest.mark.parametrize("field", ["monopoly", "equilibrium", "mixed"])
@pytest.mark.parametrize("name", RULES)
def test_payoffs_equal_brute_force(name, field, scale):
    market, factor, rank, pay = RULES[name]
    frozen = Regressor(2, "frozen").fit(X, np.roll(Y, 1))
    logs = np.where(np.arange(24) % 5, factor * np.roll(Y, 2), np.nan)
    options, params = {"opponents": field, "n_opponents": 2}, {}
    if field == "mixed":
        options = {"opponents": [Regressor(1, "trained"), FrozenEstimator(frozen)]}
        params = {"opponent_predictions": logs}
    search = CompetitiveGridSearchCV(
        Regressor(),
        {"k": [1, 2]},
        market=market,
        reward=9 if name == "closest" else "auto",
        choice_scale=scale,
        missing_predictions="no_bid",
        n_resamples=4,
        cv=SPLITS,
        refit=False,
        **options,
    ).fit(X, Y, sample_weight=WEIGHTS, **params)
    fits = list(FITS)
    their_k = 1 + (
        search.best_index_ if field == "equilibrium" else search.monopoly_index_
    )
    expected = np.zeros((2, 2))
    for (train, test), k in product(SPLITS, (1, 2)):
        ours, mirrored, trained = (
            resampled_fits(fits, *who, train, test, "predict")
            for who in (("ours", k), ("ours", their_k), ("trained", 1))
        )
        for (sample, own), (at, row) in product(ours, enumerate(test)):
            others = [factor * values[at] for s, values in mirrored if s != sample]
            lineups = list(combinations(others, 2))
            if field == "mixed":
                fixed = [factor * frozen.predict(X[[row]])[0]]
                fixed += [] if np.isnan(logs[row]) else [logs[row]]
                lineups = [[factor * values[at], *fixed] for _, values in trained]
            offer, y = factor * own[at], Y[row]
            won = [
                share(rank(offer, y), [rank(o, y) for o in line], scale)
                for line in lineups
            ]
            weight = WEIGHTS[row] / WEIGHTS[test].sum() / len(ours) / len(SPLITS)
            expected[k - 1] += weight * np.mean(won) * np.array([pay(offer, y), 1])
    assert_allclose(search.cv_results_["mean_test_payoff"], expected[:, 0], atol=1e-12)
    assert_allclose(search.cv_results_["mean_test_market_share"], expected[:, 1])


@pytest.mark.parametrize("n_opponents", [1, 3, 9])
def test_equal_firms_share_the_market_equally_for_no_more_fits(n_opponents):
    search = CompetitiveGridSearchCV(
        Regressor(), {"k": [2]}, n_opponents=n_opponents, market="prize", cv=2
    ).fit(X, Y)
    assert search.best_payoff_ == pytest.approx(1 / (1 + n_opponents))
    assert len(FITS) == 2 * 11 + 1


def test_rules_for_numbers_refuse_classes_and_bad_margins():
    with pytest.raises(ValueError, match="one numeric target"):
        small(Classifier(), {}, market=LowestQuote()).fit(*numbered_rows("binary"))
    for rule, margin in [(LowestQuote, -1), (HighestBid, 1), (LowestQuote, "10%")]:
        with pytest.raises(ValueError, match="margin"):
            rule(margin)


@pytest.mark.parametrize("known", [np.arange(300) % 10 < 3, np.arange(300) >= 210])
def test_unknown_gaps_are_trained_on_but_not_played(known):
    X, y = linear_rows(300)
    logs = pd.Series(y + np.random.default_rng(1).normal(0, 0.7, 300)).where(known)
    search = CompetitiveGridSearchCV(Ridge(), {}, resampling=None, market="prize")
    with pytest.raises(ValueError, match=r"'unknown'.*'no_bid'"):
        search.fit(X, y, opponent_predictions=logs)
    search.set_params(missing_predictions="unknown").fit(
        X, y, opponent_predictions=logs
    )
    ours = np.concatenate(
        [Ridge().fit(X[a], y[a]).predict(X[b]) for a, b in KFold(5).split(X)]
    )
    wins = abs(ours - y) < abs(logs - y)
    assert search.best_payoff_ == pytest.approx(wins[known].mean())
    assert search.coverage_ == pytest.approx(0.3)
    assert "covers the 30% of the rows" in search.summary().note


@pytest.mark.filterwarnings("ignore:No candidate is an equilibrium")
@pytest.mark.parametrize("opponents", ["monopoly", "equilibrium", "listed"])
def test_everyone_trains_on_the_same_history(opponents):
    X, y = linear_rows(80)
    alphas, cv = [0.1, 30, 100], TimeSeriesSplit(3)
    options = {"opponents": opponents, "n_opponents": 2}
    if opponents == "listed":
        options = {"opponents": [Ridge(10), Ridge(50)]}
    search = CompetitiveGridSearchCV(
        Ridge(), {"alpha": alphas}, resampling=None, market="prize", cv=cv, **options
    ).fit(X, y)

    def errors(alpha):
        fits = [(Ridge(alpha).fit(X[a], y[a]), b) for a, b in cv.split(X)]
        return np.concatenate([abs(fit.predict(X[b]) - y[b]) for fit, b in fits])

    index = search.best_index_ if opponents == "equilibrium" else search.monopoly_index_
    theirs = np.transpose(
        [
            errors(a)
            for a in ([10, 50] if opponents == "listed" else [alphas[index]] * 2)
        ]
    )
    expected = [np.mean(list(map(share, errors(a), theirs, [0] * 60))) for a in alphas]
    assert_allclose(search.cv_results_["mean_test_payoff"], expected)


@pytest.mark.parametrize("opponents", ["monopoly", "equilibrium"])
def test_firms_with_one_history_still_have_their_own_seeds(opponents):
    search = CompetitiveGridSearchCV(
        ExtraTreeRegressor(), {}, opponents=opponents, n_opponents=3, resampling=None
    ).fit(*linear_rows(600))
    assert search.cv_results_["mean_test_market_share"][0] == pytest.approx(
        0.25, abs=0.05
    )
    assert search.cv_results_["mean_test_tie_rate"][0] < 0.5


def test_quotes_with_a_margin_above_every_cost_are_played_and_summarised():
    X, y = linear_rows()
    search = small(Ridge(), {"alpha": [1, 9]}, market=LowestQuote(-0.2))
    search.fit(X, 100 + y, opponent_predictions=130 + X[:, 0])
    assert search.cv_results_["mean_test_market_share"] == pytest.approx(1)
    assert re.search(r"100.0% of the customers and earns -\d", search.summary().note)
