"""Empirical games with more firms, other markets and generated data."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold

from competitive_sklearn import (
    LowestQuote,
    PayoffCurveDisplay,
    PayoffMatrixDisplay,
    empirical_game,
    interim,
)

RNG = np.random.default_rng(0)
X, Y = np.arange(16.0)[:, None], RNG.integers(1, 6, 16).astype(float)
FITS = []


class Guesser(RegressorMixin, BaseEstimator):
    """Guesses whole numbers, so that it often ties."""

    def __init__(self, spread=1, random_state=None):
        self.spread, self.random_state = spread, random_state

    def fit(self, X, y):
        return self

    def predict(self, X):
        draws = np.random.default_rng(self.random_state).normal(size=len(X))
        guesses = np.round(3 + self.spread * draws)
        FITS.append((self.spread, X[0, 0], guesses))
        return guesses


def auction(guesses, y, market, reward):
    """Return each firm's payoff, and the customers' loss."""
    losses = (guesses - y) ** 2
    ranks, pay = losses, np.ones_like(losses) if market == "prize" else reward - losses
    if isinstance(market, LowestQuote):
        ranks, pay = guesses, 1.25 * guesses - y
    shares = (ranks == ranks.min(axis=0)) / (ranks == ranks.min(axis=0)).sum(axis=0)
    return (shares * pay).mean(axis=1), (shares * losses).sum(axis=0).mean()


@pytest.mark.parametrize("market", ["closest", "prize", LowestQuote(0.25)], ids=str)
@pytest.mark.parametrize("n_opponents", [1, 2, 3])
def test_results_match_every_line_up(market, n_opponents):
    FITS.clear()
    spreads = [0.3, 1, 3]
    game = empirical_game(
        Guesser(),
        {"spread": spreads},
        X,
        Y,
        cv=KFold(2),
        n_resamples=4,
        market=market,
        n_opponents=n_opponents,
    )
    payoffs, losses = np.zeros((2, 3, 3))
    for i, j in np.ndindex(3, 3):
        played = []
        for first in 0, 8:
            ours, theirs = (
                [fit[2] for fit in FITS if fit[:2] == (spreads[n], first)]
                for n in (i, j)
            )
            for own, *others in permutations(range(4), n_opponents + 1):
                guesses = np.array([ours[own], *(theirs[n] for n in others)])
                earned, loss = auction(
                    guesses, Y[first : first + 8], market, game.reward
                )
                played.append((earned[0], loss))
        payoffs[i, j], losses[i, j] = np.mean(played, axis=0)
    known = np.eye(3, dtype=bool) | (n_opponents == 1)
    assert_allclose(game.payoffs, payoffs)
    assert_allclose(game.opponent_payoffs, np.where(known, payoffs.T, np.nan))
    assert_allclose(game.customer_loss, np.where(known, losses, np.nan))
    best = payoffs == payoffs.max(axis=0)
    assert_array_equal(game.pure_equilibria, np.argwhere(best & best.T & known))
    assert_array_equal(
        game.player.strictly_dominant,
        np.flatnonzero((best & (best.sum(axis=0) == 1)).all(axis=1)),
    )
    mix = game.equilibrium.strategies[0]
    assert game.equilibrium.regret == pytest.approx(
        (payoffs @ mix).max() - mix @ payoffs @ mix
    )
    assert game.customer_cost == pytest.approx(
        mix @ losses @ mix - losses[game.monopoly]
    )
    assert game.table.loc["customer_loss", "equilibrium"] == pytest.approx(
        mix @ losses @ mix
    )
    assert "nan" not in repr(game)


def test_firms_that_cannot_settle_are_told_so():
    # Customers are at 0 or 1, and a firm alone at one of them has it to itself.
    grid = {"constant": [0, 1]}
    model = DummyRegressor(strategy="constant")
    game = empirical_game(
        model, grid, X, X[:, 0] % 2, cv=2, market="prize", n_opponents=2
    )
    assert not game.equilibrium.exact
    assert game.equilibrium.regret == pytest.approx(1 / 2 - 1 / 3)
    assert not len(game.pure_equilibria)
    assert game.dynamics().tolist() == [[0, 0], [1, 1], [0, 0]]
    assert list(game.table) == ["monopoly", "equilibrium"]
    assert "least regret" in repr(game).splitlines()[0]
    assert "no pure equilibrium" in " ".join(repr(game).split())
    matrix = PayoffMatrixDisplay.from_game(game)
    assert matrix.marks_[1].get_offsets().tolist() == [[0, 0], [1, 1]]
    assert "2 opponents" in matrix.ax_.get_xlabel()
    assert "2 opponents" in PayoffCurveDisplay.from_game(game).legend_title


def test_equal_candidates_are_dominant_but_not_strictly():
    game = empirical_game(Ridge(), {"alpha": [1, 1, 1e6]}, X, X[:, 0], cv=2)
    assert game.player.dominant.tolist() == [0, 1]
    assert not len(game.player.strictly_dominant)


def slope_one(n_samples, rng):
    """One feature of ±1, and noise that the test rows of a larger draw do not have."""
    X = rng.choice([-1.0, 1.0], (n_samples, 1))
    return X, X[:, 0] + (n_samples < 20) * rng.normal(size=n_samples)


@pytest.mark.parametrize("options", [{}, {"n_opponents": 3}, {"opponent_data": 3}])
def test_generated_data_give_the_interim_game(options):
    alphas = np.array([0.0, 2.0])
    game = empirical_game(
        Ridge(fit_intercept=False),
        {"alpha": alphas},
        generate=slope_one,
        n_samples=4,
        n_test=2,
        cv=20,
        n_resamples=40,
        reward=5,
        **options,
    )
    n = 4 * options.get("opponent_data", 1)
    opponents = [(alphas / (n + alphas), n**0.5 / (n + alphas))]
    opponents *= options.get("n_opponents", 1)
    own = alphas[:, None]
    exact = interim.expected_payoff(own / (4 + own), 2 / (4 + own), opponents, reward=5)
    assert game.resampling == "generate"
    assert (np.abs(game.payoffs - exact) < 4 * game.player.payoff_se).all()
    # Independent repeats need no allowance for overlap.
    by_repeat = game.player.split_payoffs
    assert_allclose(game.player.payoff_se, by_repeat.std(axis=-1, ddof=1) / 20**0.5)
    assert game.player.payoff_se.max() < 0.12


def test_generated_labels_follow_the_seed():
    def generate(n_samples, rng):
        X = rng.normal(size=(n_samples, 2))
        return X, np.where(X[:, 0] + rng.normal(size=n_samples) > 0, "yes", "no")

    options = {
        "generate": generate,
        "n_samples": 30,
        "n_test": 20,
        "cv": 2,
        "n_resamples": 2,
    }
    one, same, other = (
        empirical_game(
            RidgeClassifier(), {"alpha": [0.1, 10]}, random_state=seed, **options
        ).payoffs
        for seed in (0, 0, 1)
    )
    assert_array_equal(one, same)
    assert (one != other).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X, "y": Y}, "X has no use"),
        ({"sample_weight": Y}, "sample_weight has no use"),
        ({"resampling": "disjoint"}, "resampling has no use"),
        ({"cv": KFold(2)}, "^cv must"),
        ({"cv": 10**12}, "limit"),
        ({"n_samples": None}, "^n_samples must"),
        ({"generate": None, "n_samples": None}, "Give X and y"),
    ],
)
def test_bad_arguments_with_generate(options, message):
    with pytest.raises(ValueError, match=message):
        empirical_game(Ridge(), {}, **{"generate": slope_one, "n_samples": 5} | options)
