"""The comparison's numbers, beside plain loops over models that are fitted by hand."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    HighestBid,
    LowestQuote,
    SelectionRule,
    compare_tuning,
)

RNG = np.random.default_rng(3)
X = RNG.normal(size=(120, 12))
y = 20 + X.sum(axis=1) / 2 + 2 * RNG.normal(size=120)
WEIGHTS = 1.0 + np.arange(120) % 3
ALPHAS = [0.1, 5, 15, 40, 100, 300]
RULES = ["closest", "prize", LowestQuote(0.1), HighestBid(0.1)]


def earned(ours, theirs, y, market, reward, weights=None):
    """Return the payoff and the market share against a list of predictions."""
    payoffs, shares = [], []
    for truth, guess, *others in zip(y, ours, *theirs, strict=True):
        everyone = np.array([guess, *others])
        if isinstance(market, LowestQuote):
            ranks, pay = everyone, 1.1 * guess - truth
        elif isinstance(market, HighestBid):
            ranks, pay = -everyone, truth - 0.9 * guess
        else:
            ranks = abs(everyone - truth)
            pay = 1 if market == "prize" else reward - (guess - truth) ** 2
        first = ranks < ranks.min() + 1e-9
        shares.append(first[0] / first.sum())
        payoffs.append(shares[-1] * pay)
    return np.average([payoffs, shares], axis=1, weights=weights)


def ridge(alpha, train, test, weights=None):
    own = None if weights is None else weights[train]
    return Ridge(alpha).fit(X[train], y[train], own).predict(X[test])


@pytest.mark.parametrize("market", RULES, ids=str)
def test_against_a_fixed_opponent_it_is_nested_cross_validation(market):
    opponent = Ridge(30).fit(X[:60] + 0.3, y[:60])
    search = CompetitiveGridSearchCV(
        Ridge(),
        {"alpha": ALPHAS},
        opponents=FrozenEstimator(opponent),
        market=market,
        resampling=None,
        refit=SelectionRule(),
        cv=4,
    )
    found = compare_tuning(search, X, y, sample_weight=WEIGHTS)
    assert not hasattr(search, "cv_results_")
    assert found.rival_response is None
    assert (found.reward_sweep is None) == (market != "closest")

    def play(alpha, train, test, reward=found.reward):
        ours, theirs = ridge(alpha, train, test, WEIGHTS), [opponent.predict(X[test])]
        return earned(ours, theirs, y[test], market, reward, WEIGHTS[test])

    def best(splits, reward):
        return max(ALPHAS, key=lambda a: sum(play(a, *s, reward)[0] for s in splits))

    outer, monopoly = list(KFold(4).split(X)), found.search.monopoly_params_["alpha"]

    def nested(reward):
        """Each fold's choice, and both choices' payoffs and shares."""
        chosen = [
            best([(a[np.isin(a, train)], b) for a, b in outer if b[0] in train], reward)
            for train, _ in outer
        ]
        if best(outer, reward) == monopoly:
            chosen = [monopoly] * 4
        pairs = zip(chosen, outer, strict=True)
        both = [[play(a, *split, reward) for a in (monopoly, c)] for c, split in pairs]
        return chosen, np.mean(both, axis=0).T

    chosen, (payoffs, shares) = nested(found.reward)
    assert found.search.best_params_["alpha"] == best(outer, found.reward) != monopoly
    assert [each["alpha"] for each in found.trials.params[1::2]] == chosen
    assert list(found.table.loc["payoff"]) == pytest.approx(payoffs)
    assert list(found.table.loc["market_share"]) == pytest.approx(shares)
    assert found.gain == pytest.approx(payoffs[1] - payoffs[0])
    losses = [
        np.average((ridge(c, a, b, WEIGHTS) - y[b]) ** 2, weights=WEIGHTS[b])
        for c, (a, b) in zip(chosen, outer, strict=True)
    ]
    assert list(found.trials.ordinary_loss[1::2]) == pytest.approx(losses)
    if market == "closest":
        for reward, row in found.reward_sweep.iloc[::3].iterrows():
            assert row.params["alpha"] == best(outer, reward)
            before, after = nested(reward)[1][0]
            assert [row.monopoly, row.gain] == pytest.approx([before, after - before])


@pytest.mark.parametrize("market", RULES, ids=str)
def test_a_shared_history_is_played_and_answered_on_whole_folds(market):
    search = CompetitiveGridSearchCV(
        Ridge(),
        {"alpha": ALPHAS},
        opponents=[Ridge(10), Ridge(20)],
        market=market,
        resampling=None,
        cv=TimeSeriesSplit(4),
    )
    found, splits = compare_tuning(search, X, y), list(search.cv.split(X))

    def play(alphas, others):
        """The mean payoff and share of each fold's alpha against the others."""
        each = [
            earned(
                ridge(alpha, a, b),
                [ridge(o, a, b) for o in others],
                y[b],
                market,
                found.reward,
            )
            for alpha, (a, b) in zip(np.broadcast_to(alphas, 4), splits, strict=True)
        ]
        return np.mean(each, axis=0)

    shipped = found.search.best_params_["alpha"]
    answer = max(ALPHAS, key=lambda alpha: play(alpha, [shipped, 20])[0])
    sides = [[each["alpha"] for each in found.trials.params[i::2]] for i in (0, 1)]
    for name, others in {"unchanged": [10, 20], "best-responds": [answer, 20]}.items():
        (before, _), (after, share) = (play(alphas, others) for alphas in sides)
        row = found.rival_response.loc[name]
        assert [row.monopoly, row.competitive] == pytest.approx([before, after])
        assert row.market_share == pytest.approx(share)
        assert row.gain == pytest.approx(after - play(sides[0], [10, 20])[0])


class Quantile(RegressorMixin, BaseEstimator):
    """Notes the rows that it was trained on and asked about. X holds row numbers."""

    log = []  # noqa: RUF012

    def __init__(self, q=0.5):
        self.q = q

    def fit(self, X, y):
        self.rows_, self.value_ = tuple(X[:, 0]), np.quantile(y, self.q)
        return self

    def predict(self, X):
        self.log.append((self.q, self.rows_, tuple(X[:, 0]), self.value_))
        return np.full(len(X), self.value_)


SKEWED = np.random.default_rng(0).exponential(size=90) ** 2
ROWS = np.arange(90)[:, None]


@pytest.mark.parametrize("n_opponents", [1, 2])
def test_every_fit_meets_the_monopolys_fits_on_other_samples(n_opponents):
    search = CompetitiveGridSearchCV(
        Quantile(), {"q": [0.3, 0.45, 0.7]}, n_opponents=n_opponents, n_resamples=4
    )
    Quantile.log.clear()
    found = compare_tuning(search, ROWS, SKEWED, cv=KFold(2))
    assert found.search.best_params_ != found.search.monopoly_params_ == {"q": 0.7}
    for trial in found.trials.itertuples():
        test = tuple(range(45 * trial.fold, 45 * trial.fold + 45))
        ours, theirs = (
            {
                rows: v
                for k, rows, at, v in Quantile.log
                if (k, at) == (q, test) and len(rows) < 45
            }
            for q in (trial.params["q"], 0.7)
        )
        assert len(ours) == len(theirs) == 4
        # Against several opponents, every fit moves by half the monopoly's deviation.
        middle, stretch = np.mean([*theirs.values()]), 0.5 * (n_opponents > 1)
        shifts = {rows: stretch * (value - middle) for rows, value in theirs.items()}
        results = [
            earned(
                [ours[own] + shifts[own]] * 45,
                [[theirs[each] + shifts[each]] * 45 for each in others],
                SKEWED[list(test)],
                "closest",
                found.reward,
            )
            for own, *others in permutations(ours, 1 + n_opponents)
        ]
        assert [trial.payoff, trial.market_share] == pytest.approx(
            np.mean(results, axis=0)
        )
        values = np.array([*ours.values()])
        assert trial.variance == pytest.approx(values.var())
        assert trial.bias2 == pytest.approx(
            np.mean((values.mean() - SKEWED[list(test)]) ** 2)
        )


@pytest.mark.parametrize(
    "cv", [GroupKFold(2), GroupKFold(4), TimeSeriesSplit(3)], ids=str
)
def test_no_fit_sees_the_rows_the_group_or_the_future_that_it_is_tested_on(cv):
    search = CompetitiveGridSearchCV(
        Quantile(), {"q": [0.45, 0.7]}, n_resamples=2, cv=cv
    )
    grouped = isinstance(cv, GroupKFold)
    Quantile.log.clear()
    params = {"groups": ROWS[:, 0] // 3} if grouped else {}
    found = compare_tuning(search, ROWS, SKEWED, **params)
    assert found.search.best_params_ != found.search.monopoly_params_
    first_test = len(ROWS) - 3 * (len(ROWS) // 4)
    for _, trained, tested, _ in Quantile.log:
        if grouped:
            assert {row // 3 for row in trained}.isdisjoint(row // 3 for row in tested)
        elif max(tested) >= first_test:
            assert max(trained) < min(tested)


@pytest.mark.parametrize(
    "opponents", [{"n_opponents": 3}, {"opponents": [KNeighborsRegressor(20)] * 3}]
)
def test_several_opponents_stand_as_far_apart_as_with_samples_of_their_own(opponents):
    rng = np.random.default_rng(0)
    features, target = rng.random((6, 1500, 2)), rng.laplace(size=(6, 1500))
    ours, *theirs = (
        KNeighborsRegressor(k).fit(features[i], target[i]).predict(features[5])
        for i, k in enumerate([4, 20, 20, 20], start=1)
    )
    _, share = earned(ours, theirs, target[5], "prize", 1)
    search = CompetitiveGridSearchCV(
        KNeighborsRegressor(),
        {"n_neighbors": [4, 20]},
        market="prize",
        cv=3,
        **opponents,
    )
    found = compare_tuning(search, features[0], target[0])
    huddled = found.search.best_payoff_
    assert (
        abs(found.table.loc["market_share", "competitive"] - share)
        < (huddled - share) / 2
    )


def test_a_number_of_outer_folds_keeps_groups_whole():
    search = CompetitiveGridSearchCV(Quantile(), {}, n_resamples=2, cv=GroupKFold(2))
    Quantile.log.clear()
    found = compare_tuning(search, ROWS, SKEWED, cv=3, groups=ROWS[:, 0] % 9)
    assert list(found.trials.n_train) == [60] * 6
    for _, trained, tested, _ in Quantile.log:
        assert {row % 9 for row in trained}.isdisjoint(row % 9 for row in tested)


def test_rows_with_an_unknown_log_are_trained_on_but_not_played():
    logs = np.where(np.arange(120) % 3, np.nan, y + RNG.normal(size=120) * 3)
    logs[:30] = np.nan
    search = CompetitiveGridSearchCV(
        Ridge(), {"alpha": ALPHAS}, missing_predictions="unknown", cv=4
    )
    found = compare_tuning(search, X, y, opponent_predictions=logs)
    assert "covers the 25% of the rows" in found.note
    assert list(found.trials.fold) == [1, 1, 2, 2, 3, 3]
    for trial in found.trials.itertuples():
        train, test = list(KFold(4).split(X))[trial.fold]
        test = test[~np.isnan(logs[test])]
        ours = ridge(trial.params["alpha"], train, test)
        payoff, _ = earned(ours, [logs[test]], y[test], "closest", found.reward)
        assert trial.payoff == pytest.approx(payoff)


def lumpy(**options):
    """Most targets are 0 and a few are 10: the median wins customers from the mean."""
    y = 10.0 * (np.random.default_rng(0).random(600) < 0.15)
    grid = {"strategy": ["mean", "median"]}
    search = CompetitiveGridSearchCV(DummyRegressor(), grid, n_resamples=4, **options)
    return compare_tuning(search, np.zeros((600, 1)), y), y


def test_a_real_gain_is_found_and_priced():
    found, y = lumpy()
    reward, p = 9 * y.var(), np.mean(y > 0)
    assert list(found.table.loc["param_strategy"]) == ["mean", "median"]
    monopoly, competitive = found.table.loc["payoff"]
    assert monopoly == pytest.approx((reward - y.var()) / 2, rel=0.01)
    assert competitive == pytest.approx(reward * (1 - p))
    assert found.table.loc["bias2", "competitive"] == pytest.approx(100 * p)
    assert 0 < found.gain_interval[0] < found.gain < found.gain_interval[1]
    assert found.verdict.startswith(f"The competitive choice wins {1 - p:.1%} of the")
    assert f"gains on held-out rows ({competitive / monopoly - 1:+.1%}" in found.verdict
    before, after = found.table.loc["ordinary_loss"]
    assert f"{after / before - 1:.1%} more ordinary loss" in found.verdict
    # The opponent takes the median too, and every customer is split.
    answered = found.rival_response.loc["best-responds"]
    assert answered.competitive == pytest.approx((reward - 100 * p) / 2)
    assert "answers with strategy=median, the share is 50.0%" in found.verdict


def test_an_equilibrium_opponent_runs_the_equilibrium_choice():
    table = lumpy(opponents="equilibrium")[0].table
    assert table.loc["tie_rate"].tolist() == pytest.approx([0, 1])


def test_an_opponent_whose_best_response_is_what_it_runs_changes_nothing():
    search = CompetitiveGridSearchCV(Ridge(), {}, n_opponents=3, n_resamples=4, cv=2)
    shares = compare_tuning(search, X, y).rival_response.market_share
    assert list(shares) == pytest.approx([1 / 4, 1 / 4])


def test_equal_choices_are_named_first_and_gain_exactly_nothing():
    found, _ = lumpy(refit=SelectionRule(0.01))
    assert found.verdict.startswith("Both choices are the same model, which wins 50.0%")
    assert (found.gain, *found.gain_interval) == (0, 0, 0)
    assert not found.reward_sweep[["gain", "low", "high"]].to_numpy().any()


def test_choices_that_differ_never_get_an_interval_of_no_width():
    grid = {"constant": [1, 2]}  # which the mean ignores
    search = CompetitiveGridSearchCV(DummyRegressor(), grid, refit=lambda results: 1)
    found = compare_tuning(search, X, y)
    assert found.gain_interval[0] < found.gain == 0 < found.gain_interval[1]
    assert "no detectable gain" in found.verdict


def test_copies_of_a_row_are_no_further_evidence():
    def width(n_copies):
        rows = np.arange(120).repeat(n_copies)
        search = CompetitiveGridSearchCV(
            Ridge(),
            {"alpha": [n_copies * 30, n_copies * 0.1]},
            cv=GroupKFold(3),
            resampling=None,
            refit=lambda results: 1,
        )
        logs = Ridge(100).fit(X, y).predict(X[rows])
        found = compare_tuning(
            search, X[rows], y[rows], groups=rows, opponent_predictions=logs
        )
        return np.diff(found.gain_interval)[0]

    assert width(9) == pytest.approx(width(1))


class Guess(RegressorMixin, BaseEstimator):
    """Predicts one column of noise, so that no column is better than another."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column]


def test_a_choice_that_won_by_luck_gets_no_credit():
    claimed, measured = [], []
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(size=(90, 14))
        grid, options = {"column": range(12)}, {"resampling": None, "cv": 3}
        search = CompetitiveGridSearchCV(
            Guess(), grid, refit=SelectionRule(), **options
        )
        found = compare_tuning(
            search, noise, noise[:, 12], opponent_predictions=noise[:, 13]
        )
        assert found.gain_interval[0] <= 0
        claimed.append(found.search.cv_results_["payoff_gain"].max())
        measured.append(found.gain)
    assert np.mean(measured) < np.mean(claimed) / 3
