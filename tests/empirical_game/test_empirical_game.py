"""The empirical game and the equilibrium search, against the game in plain loops."""

import statistics
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit

from competitive_sklearn import (
    CompetitionWarning,
    CompetitiveGridSearchCV,
    CompetitiveRandomizedSearchCV,
    empirical_game,
)
from tests import brute_force as brute
from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

pytestmark = pytest.mark.filterwarnings("ignore:The chosen candidate")
KS, RIVAL_KS = [1, 2, 6], [1, 3]
WEIGHTS = np.random.default_rng(1).integers(0, 4, 45).astype(float)


@pytest.fixture(autouse=True)
def fresh_record():
    FITS.clear()


def pinball(truth, guess):
    return np.maximum(0.8 * (truth - guess), 0.2 * (guess - truth))


def recorded(name, k, test, method="predict"):
    key = (method, tuple(test))
    return [
        (fit.rows, fit.answers[key])
        for fit in FITS
        if (fit.name, fit.k) == (name, k) and key in fit.answers
    ]


@pytest.mark.filterwarnings("ignore:With reward")
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(
    ("target", "loss", "options"),
    [
        ("real", brute.squared, {}),
        ("real", brute.squared, {"reward": 1, "resampling": "bootstrap"}),
        ("whole", brute.squared, {"sample_weight": WEIGHTS}),
        ("whole", brute.squared, {"resampling": "disjoint"}),
        ("real", brute.squared, {"resampling": "disjoint", "choice_scale": 0.3}),
        ("real", brute.absolute, {"loss": "absolute_error", "choice_scale": 0.3}),
        ("real", pinball, {"loss": pinball, "reward": 3}),
        ("two outputs", brute.squared, {"resampling": "subsample"}),
        ("three classes", brute.zero_one, {}),
        ("three classes", brute.brier, {"loss": "brier"}),
    ],
)
def test_payoffs_match_plain_loops(target, loss, options, symmetric):
    X, y = numbered_rows(target)
    kind = Classifier if "classes" in target else Regressor
    method = "predict_proba" if loss is brute.brier else "predict"
    grids = {"ours": KS} | ({} if symmetric else {"theirs": RIVAL_KS})
    if not symmetric:
        options = {"opponent": kind(name="theirs"), **options}
        options["opponent_grid"] = {"k": RIVAL_KS}
    game = empirical_game(
        kind(), {"k": KS}, X, y, cv=KFold(2), n_resamples=3, **options
    )
    disjoint = game.resampling == "disjoint"
    n_samples = 6 if disjoint and symmetric else 3
    assert len(FITS) == 2 * n_samples * sum(map(len, grids.values()))
    assert game.symmetric == symmetric

    weights = options.get("sample_weight", np.ones(len(y)))
    rules = loss, game.reward, options.get("choice_scale", 0)
    names = list(grids) * 2
    for side, own, other in [(game.player, *names[:2]), (game.opponent, *names[1::-1])]:
        for (i, k), (j, opponent_k) in product(
            enumerate(grids[own]), enumerate(grids[other])
        ):
            by_fold = []
            for _, test in KFold(2).split(X):
                ours = recorded(own, k, test, method)
                theirs = recorded(other, opponent_k, test, method)
                meetings = [(ours, theirs)]
                if disjoint:
                    meetings = [
                        ([one], [two])
                        for one, two in product(ours, theirs)
                        if set(one[0]).isdisjoint(two[0])
                    ]
                    assert len(meetings) == n_samples
                played = [
                    brute.play_fold(one, [two], y[test], weights[test], *rules)
                    for one, two in meetings
                ]
                keys = "payoff", "market_share", "loss"
                by_fold.append([np.mean([p[key] for p in played]) for key in keys])
            payoffs, shares, losses = np.transpose(by_fold)
            assert_allclose(side.split_payoffs[i, j], payoffs, atol=1e-12)
            assert side.market_share[i, j] == pytest.approx(shares.mean())
            assert side.loss[i] == pytest.approx(losses.mean())
            error = statistics.stdev(payoffs) * (1 / 2 + 1) ** 0.5
            assert side.payoff_se[i, j] == pytest.approx(error)


def test_ridge_path_gives_the_generic_answer():
    class Plain(Ridge):
        pass

    fast, slow = (
        empirical_game(kind(), {"alpha": [0, 1, 30]}, *linear_rows(), n_resamples=3)
        for kind in (Ridge, Plain)
    )
    assert (fast.player.paths, slow.player.paths) == (["ridge"] * 3, ["generic"] * 3)
    assert_allclose(fast.player.split_payoffs, slow.player.split_payoffs)


@pytest.mark.parametrize("opponent_data", [1, 2])
def test_disjoint_samples_deal_out_the_whole_fold_by_groups(opponent_data):
    X, y = numbered_rows()
    groups, cv = np.arange(45) // 3, GroupKFold(5)
    empirical_game(
        Regressor(),
        {},
        X,
        y,
        opponent=Regressor(name="theirs"),
        resampling="disjoint",
        n_resamples=2,
        opponent_data=opponent_data,
        groups=groups,
        cv=cv,
    )
    for train, test in cv.split(X, y, groups):
        pairs = zip(recorded("ours", 1, test), recorded("theirs", 1, test), strict=True)
        for (ours, _), (theirs, _) in pairs:
            assert sorted(ours + theirs) == train.tolist()
            assert len(theirs) == opponent_data * len(ours)
            assert set(groups[list(ours)]).isdisjoint(groups[list(theirs)])


def test_disjoint_samples_share_only_a_class_of_one_row():
    X, y = numbered_rows("binary")
    y[[0, 1]], y[2] = 2, 3
    cv = [(np.arange(30), np.arange(30, 45))]
    empirical_game(Classifier(), {}, X, y, resampling="disjoint", cv=cv)
    assert len(FITS) == 20
    for one, two in zip(FITS[::2], FITS[1::2], strict=True):
        assert set(y[list(one.rows)]) == set(y[list(two.rows)]) == {0, 1, 2, 3}
        assert set(one.rows) & set(two.rows) == {2}


def test_an_opponent_with_more_data_wins_more():
    game = empirical_game(Ridge(), {}, *linear_rows(), opponent_data=1 / 8)
    assert not game.symmetric
    assert game.payoffs[0, 0] > game.opponent_payoffs[0, 0]
    assert game.player.market_share + game.opponent.market_share == pytest.approx(1)


class Scripted(RegressorMixin, BaseEstimator):
    """Predicts one column of `X`. On a target of 0, that column is its error."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.n_rows_ = len(y)
        return self

    def predict(self, X):
        if self.column == "fails on resamples":
            return X[:, 0] * (0.01 if self.n_rows_ == len(X) else np.nan)
        if self.column == "overflows on resamples":
            return X[:, 0] * (0.01 if self.n_rows_ == len(X) else 1e200)
        return X[:, self.column]


# Each column beats the one after it at two rows in three.
CYCLE = np.tile([[1.0, 2, 3], [3, 1, 2], [2, 3, 1]], (8, 1))
# Column 0 has the least loss. Column 1 beats it at two rows in three; 2 beats neither.
GAMBLE = np.tile([[2.0, 1, 5], [2, 1, 5], [2, 4, 5]], (8, 1))


def scripted(X, columns=(0, 1, 2), reward=100, **options):
    grid, y = {"column": columns}, np.zeros(len(X))
    return empirical_game(Scripted(), grid, X, y, reward=reward, cv=2, **options)


def test_a_dominant_gamble_and_its_cost_to_customers():
    game = scripted(GAMBLE)
    expected = [[48, 32, 96], [66, 47, 94], [0, 0, 37.5]]
    assert_allclose(game.payoffs, expected)
    assert_allclose(game.opponent_payoffs, np.transpose(expected))
    assert_allclose(game.player.regrets, [[18, 15, 0], [0, 0, 2], [66, 47, 58.5]])
    assert_allclose(game.customer_loss[:2, :2], [[4, 2], [2, 6]])
    assert game.monopoly == (0, 0)
    assert game.player.best_responses.tolist() == [1, 1, 0]
    assert game.player.dominated.tolist() == [2]
    assert game.player.dominant.tolist() == []
    assert scripted(GAMBLE, (0, 1)).player.table.dominant.tolist() == [False, True]
    assert game.pure_equilibria.tolist() == [[1, 1]]
    assert game.dynamics().tolist() == [[0, 0], [1, 0], [1, 1]]
    assert game.dynamics((2, 2)).tolist() == [[2, 2], [0, 2], [0, 1], [1, 1]]
    assert game.customer_cost == pytest.approx(2)
    assert game.table.equilibrium.tolist() == pytest.approx(
        ["column=1", "column=1", 47, 47, 6, 6, 6]
    )


def test_a_cycle_has_only_a_mixed_equilibrium():
    game = scripted(CYCLE)
    assert game.pure_equilibria.shape == (0, 2)
    assert_allclose(game.equilibrium.strategies, 1 / 3)
    assert game.dynamics()[-1].tolist() in game.dynamics()[:-1].tolist()
    served = np.minimum(CYCLE[:, :, None], CYCLE[:, None]) ** 2
    assert game.customer_cost == pytest.approx(served.mean() - 14 / 3)
    assert "33% column=2" in repr(game)


def test_different_grids_are_indexed_by_the_pair():
    game = scripted(GAMBLE, (2, 0), opponent_grid={"column": [2, 0, 1]})
    assert_allclose(game.opponent_payoffs, [[37.5, 96, 94], [0, 48, 66]])
    assert game.monopoly == (1, 1)
    assert game.opponent.best_responses.tolist() == [1, 2]
    assert [mix.argmax() for mix in game.equilibrium.strategies] == [1, 2]
    assert game.customer_cost == pytest.approx(2 - 4)


def test_equal_candidates_leave_the_monopoly_in_place():
    game = scripted(GAMBLE, (2, 0, 0))
    assert game.equilibrium.strategies[0].tolist() == [0, 1, 0]
    assert len(game.pure_equilibria) == 4
    assert game.customer_cost == 0


def test_near_equilibria_use_paired_errors():
    cv = ShuffleSplit(8, test_size=0.25, random_state=0)
    game = empirical_game(Ridge(), {"alpha": [0, 1, 3, 300]}, *linear_rows(), cv=cv)
    splits, close = game.player.split_payoffs, np.zeros((4, 4), dtype=bool)
    for i, j in product(range(4), repeat=2):
        gaps = splits[splits[:, j].mean(axis=1).argmax(), j] - splits[i, j]
        error = statistics.stdev(gaps) * (1 / 8 + 1 / 3) ** 0.5
        assert game.player.regret_se[i, j] == pytest.approx(error)
        close[i, j] = gaps.mean() <= 2 * error
    assert_array_equal(game.near_equilibria(), np.argwhere(close & close.T))
    assert len(game.pure_equilibria) < len(game.near_equilibria()) < 16
    (i, j), (m, _) = (
        [mix.argmax() for mix in game.equilibrium.strategies],
        game.monopoly,
    )
    costs = 2 * (splits[m, m] - splits[i, j])
    assert game.customer_cost_se == pytest.approx(
        statistics.stdev(costs) * (1 / 8 + 1 / 3) ** 0.5
    )


@pytest.mark.parametrize("broken", ["fails on resamples", "overflows on resamples"])
def test_a_failed_candidate_is_left_out(broken):
    clean = scripted(GAMBLE)
    with pytest.warns(FitFailedWarning, match=r"\d+ of the player's fits"):
        game = scripted(GAMBLE, (broken, 0, 1, 2))
    assert_allclose(game.payoffs[1:, 1:], clean.payoffs)
    assert np.isnan([game.payoffs[0], game.payoffs[:, 0], game.player.regrets[0]]).all()
    assert game.player.best_responses.tolist() == [-1, 2, 2, 1]
    assert game.pure_equilibria.tolist() == [[2, 2]]
    assert game.customer_cost == pytest.approx(clean.customer_cost)
    assert repr(game.table) == repr(clean.table)
    with pytest.raises(ValueError, match="start must be"):
        game.dynamics((0, 1))
    with pytest.warns(FitFailedWarning, match="opponent's fits"):
        game = scripted(GAMBLE, opponent_grid={"column": [broken, 1]})
    assert_allclose(game.payoffs, np.c_[[np.nan] * 3, clean.payoffs[:, 1]])
    assert_allclose(game.player.loss, clean.player.loss)
    with pytest.raises(ValueError, match="All the opponent's candidates failed"):
        scripted(GAMBLE, opponent=Scripted(broken))
    with pytest.raises(ValueError, match="All the player's candidates failed"):
        scripted(GAMBLE, [broken])


def test_a_failure_can_raise():
    with pytest.raises(ValueError, match="predicted NaN or infinity"):
        scripted(GAMBLE, [0, "fails on resamples"], error_score="raise")


def test_a_reward_that_makes_losing_pay_is_named():
    with pytest.warns(CompetitionWarning, match="losing on purpose") as caught:
        scripted(GAMBLE, (0, 2), reward=1)
    assert caught[0].filename == __file__


@pytest.fixture(params=[CompetitiveGridSearchCV, CompetitiveRandomizedSearchCV])
def search(request):
    def fit(estimator, grid, X, y, logged=None, **options):
        if request.param is CompetitiveRandomizedSearchCV:
            options |= {"n_iter": len(*grid.values()), "random_state": 0}
        made = request.param(estimator, grid, opponents="equilibrium", **options)
        return made.fit(X, y, opponent_predictions=logged)

    return fit


def solve(search, X, columns=(0, 1, 2), reward=100, **options):
    grid, y = {"column": list(columns)}, np.zeros(len(X))
    options |= {"scoring": "neg_mean_squared_error", "reward": reward, "cv": 2}
    return search(Scripted(), grid, X, y, **options)


def test_search_takes_the_pure_equilibrium(search):
    found = solve(search, GAMBLE)
    assert (found.monopoly_index_, found.best_index_) == (0, 1)
    assert found.equilibrium_.strategies[0].tolist() == [0, 1, 0]
    assert found.equilibrium_regret_ == 0
    assert_allclose(found.cv_results_["mean_test_payoff"], [32, 47, 0])
    assert_allclose(found.cv_results_["mean_test_tie_rate"], [0, 1, 0])
    stubborn = solve(search, GAMBLE, refit=lambda results: 0)
    assert stubborn.equilibrium_regret_ == pytest.approx(66 - 48)


@pytest.mark.filterwarnings("ignore:With reward")
def test_search_takes_the_best_paying_equilibrium(search):
    # Beating the logged opponent costs money, and a player who copies the other halves
    # that cost. So both columns are equilibria, and the less accurate one costs less.
    X = np.tile([[2.1, 9], [3, 2]], (12, 1))
    found = solve(search, X, (0, 1), reward=1, logged=np.full(24, 2.5))
    assert (found.monopoly_index_, found.best_index_) == (0, 1)
    assert found.equilibrium_.payoffs == pytest.approx((-3 / 4, -3 / 4))
    other = solve(search, X, (0, 1), 1, logged=np.full(24, 2.5), refit=lambda _: 0)
    assert other.equilibrium_regret_ == found.equilibrium_regret_ == 0


def test_search_gives_equal_equilibria_to_the_monopoly(search):
    assert solve(search, GAMBLE, (2, 0, 0)).best_index_ == 1


def test_search_takes_the_heaviest_of_a_mixed_equilibrium(search):
    # Five rows' worth of the cycle, so that it is lopsided.
    X = np.tile(CYCLE[[0, 0, 1, 1, 2]], (4, 1))
    found = solve(search, X)
    own, other = X[:, :, None], X[:, None]
    payoffs = ((100 - own**2) * ((own < other) + (own == other) / 2)).mean(axis=0)
    mix = np.linalg.solve(payoffs, np.ones(3))
    assert mix.min() > 0
    assert_allclose(found.equilibrium_.strategies, [mix / mix.sum()] * 2)
    assert found.best_index_ == mix.argmax()
    column = payoffs[:, found.best_index_]
    assert found.equilibrium_regret_ == pytest.approx(
        column.max() - column[mix.argmax()]
    )
    assert found.equilibrium_regret_ > 1


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("broken", ["fails on resamples", "overflows on resamples", 9])
def test_search_solves_the_game_without_failed_candidates(search, broken):
    with pytest.warns((FitFailedWarning, UserWarning)):
        found = solve(search, GAMBLE, (broken, 0, 1, 2))
    assert found.best_params_ == {"column": 1}
    assert found.equilibrium_.strategies[0].tolist() == [0, 0, 1, 0]
    assert found.equilibrium_regret_ == 0
    assert_allclose(found.cv_results_["mean_test_payoff"], [np.nan, 32, 47, 0])
    assert found.cv_results_["rank_test_payoff"].tolist() == [4, 2, 1, 3]


def test_search_equilibrium_faces_a_logged_opponent_too(search):
    # It takes the rows that the gamble would win, so the safe column is best again.
    found = solve(search, GAMBLE, logged=np.tile([0.5, 0.5, 9], 8))
    assert found.best_index_ == 0
    assert_allclose(found.cv_results_["mean_test_payoff"], [16, 0, 0])


def test_search_and_empirical_game_agree(search):
    arguments = Ridge(), {"alpha": [0, 3, 10, 100]}, *linear_rows()
    found, game = search(*arguments), empirical_game(*arguments)
    mix = game.equilibrium.strategies[0]
    assert_allclose(found.equilibrium_.strategies[0], mix)
    assert_allclose(found.cv_results_["mean_test_payoff"], game.payoffs @ mix)
    against_monopoly = CompetitiveGridSearchCV(*arguments[:2]).fit(*arguments[2:])
    results = against_monopoly.cv_results_
    assert_allclose(
        results["mean_test_payoff"], game.payoffs[:, against_monopoly.monopoly_index_]
    )
    assert_allclose(results["mean_test_bias2"], found.cv_results_["mean_test_bias2"])
