from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

from competitive_sklearn import solve_game
from competitive_sklearn._equilibria import (
    best_response_dynamics,
    best_responses,
    dominant_strategies,
    dominated_strategies,
    pivoting,
    pure_equilibria,
    symmetric_equilibrium,
)

ROCK_PAPER_SCISSORS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
sizes = st.integers(1, 7)
# Few distinct payoffs make nearly every game degenerate.
games = st.tuples(st.just(2), sizes, sizes).flatmap(
    lambda shape: arrays(int, shape, elements=st.integers(0, 3), fill=st.nothing())
)


def assert_equilibrium(result, own, other):
    x, y = result.strategies
    assert min(x.min(), y.min()) >= 0
    assert_allclose([x.sum(), y.sum()], 1)
    values = x @ own @ y, x @ other @ y
    regret = max((own @ y).max() - values[0], (x @ other).max() - values[1])
    assert regret <= 1e-9 * max(np.ptp(own), np.ptp(other)) + 1e-14
    assert result.regret == pytest.approx(regret, abs=1e-12)
    assert result.payoffs == pytest.approx(values)


@given(games)
def test_degenerate_games(game):
    own, other = game
    assert_equilibrium(solve_game(own, other), own, other)
    assert_equilibrium(solve_game(own, -own), own, -own)
    square = own[: min(own.shape), : min(own.shape)].copy()
    np.fill_diagonal(square, 0)
    result = solve_game(square)
    assert_equilibrium(result, square, square.T)
    assert_array_equal(*result.strategies)


def large_games():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 100)
    noise = rng.normal(size=(100, 100))
    copies = rng.integers(0, 25, 100)
    repeated = (noise - noise.T)[np.ix_(copies, copies)]
    return {
        "random": noise - 3 * np.eye(100),
        "repeated": repeated,
        "nearly repeated": repeated + 1e-9 * noise,
        "low rank": np.sin(9 * (x[:, None] - x)),
        "ill-conditioned": -np.exp(-30 * (x[:, None] - x) ** 2),
        "full support": -np.eye(100),
        "constant": np.full((100, 100), 0.3),
    }


@pytest.mark.parametrize("own", large_games().values(), ids=large_games())
def test_large_games(own):
    assert_equilibrium(solve_game(own), own, own.T)
    assert_equilibrium(solve_game(own, -own), own, -own)


def test_zero_sum_value_is_that_of_the_linear_program():
    own = np.random.default_rng(0).uniform(1, 2, (40, 60))
    program = linprog(np.ones(40), A_ub=-own.T, b_ub=-np.ones(60))
    assert solve_game(own, -own).payoffs[0] == pytest.approx(1 / program.fun)


def test_which_equilibrium_is_returned():
    assert_array_equal(solve_game(np.diag([1, 3, 3])).strategies[0], [0, 1, 0])
    assert_array_equal(solve_game(np.diag([0.3, 0.1 + 0.2])).strategies[0], [1, 0])
    hawk_and_dove = np.array([[-2, 2], [0, 1]])
    for result in solve_game(hawk_and_dove), solve_game(hawk_and_dove, hawk_and_dove.T):
        assert not result.is_pure
        assert_allclose(result.strategies, [[1 / 3, 2 / 3]] * 2)
    result = solve_game([[3, 0], [0, 2]], [[2, 0], [0, 4]])
    assert result.is_pure
    assert result.payoffs == (2, 4)


@pytest.mark.parametrize(("scale", "offset"), [(1e-16, 0), (1e12, 0), (1, -1e9)])
@pytest.mark.parametrize("seed", range(5))
def test_units_do_not_matter(scale, offset, seed):
    own = np.random.default_rng(seed).integers(0, 4, (12, 12)) - 2 * np.eye(12)
    moved = own * scale + offset
    assert_allclose(solve_game(moved).strategies, solve_game(own).strategies)
    assert_allclose(
        solve_game(moved, -moved).strategies, solve_game(own, -own).strategies
    )


def test_a_diverged_strategy_does_not_blur_the_others():
    own = np.full((4, 4), -1e30)
    own[1:, 0] = 1
    own[1:, 1:] = ROCK_PAPER_SCISSORS
    assert_allclose(solve_game(own).strategies[0], [0, 1 / 3, 1 / 3, 1 / 3])


def test_limits(monkeypatch):
    assert solve_game(np.eye(1001)).is_pure
    with pytest.raises(ValueError, match="limited to 1000"):
        solve_game(-np.eye(1001))
    monkeypatch.setattr(pivoting, "MAX_WORK", 1e6)
    with pytest.raises(RuntimeError, match="limit on work"):
        solve_game(-np.eye(50))


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (([1, 2],), "^payoffs must be a non-empty matrix"),
        (([[]],), "^payoffs must be a non-empty matrix"),
        (([["a"]],), "^payoffs must be a matrix of numbers"),
        ((ROCK_PAPER_SCISSORS * 1e308,), "^payoffs has differences that overflow"),
        (([[1, 2]],), "^payoffs must be square"),
        (([[1]], [[np.nan]]), "^opponent_payoffs must not contain NaN"),
        (([[1, 2]], [[1], [2]]), "^opponent_payoffs must have the shape"),
    ],
)
def test_bad_games(game, message):
    with pytest.raises(ValueError, match=message):
        solve_game(*game)


@given(games)
def test_pure_concepts_match_their_definitions(game):
    own, other = game
    rows, columns = map(range, own.shape)
    equilibria = [
        [i, j]
        for i, j in product(rows, columns)
        if own[i, j] == max(own[:, j]) and other[i, j] == max(other[i])
    ]
    assert pure_equilibria(own, other).tolist() == equilibria
    assert dominant_strategies(own).tolist() == [
        i for i in rows if all(all(own[i] >= own[k]) for k in rows)
    ]
    assert dominated_strategies(own).tolist() == [
        i for i in rows if any(all(own[k] > own[i]) for k in rows)
    ]
    *before, last = best_response_dynamics(own, other).tolist()
    assert (last in equilibria) != (last in before)


def test_tolerance_widens_ties():
    own = [[1.0, 0.0], [0.9, 0.5]]
    assert best_responses(own, 0.2).tolist() == [[True, False], [True, True]]


def test_dynamics_report_a_cycle():
    path = best_response_dynamics(ROCK_PAPER_SCISSORS).tolist()
    assert path == [[0, 0], [1, 0], [1, 2], [0, 2], [0, 1], [2, 1], [2, 0], [1, 0]]
    with pytest.raises(ValueError, match="start"):
        best_response_dynamics(ROCK_PAPER_SCISSORS, start=(3, 0))


def test_many_players_get_a_pure_equilibrium_or_the_least_regret():
    best_paying = symmetric_equilibrium([[1, 0], [0, 2]], 3)
    assert best_paying.strategies[0].tolist() == [0, 1]
    assert (best_paying.exact, best_paying.regret) == (True, 0)
    hawk_and_dove = [[-2, 2], [0, 1]]
    assert not symmetric_equilibrium(hawk_and_dove, 1).is_pure
    nearest = symmetric_equilibrium(hawk_and_dove, 2)
    assert nearest.strategies[0].tolist() == [0, 1]
    assert (nearest.exact, nearest.regret, nearest.payoffs) == (False, 1, (1, 1))
