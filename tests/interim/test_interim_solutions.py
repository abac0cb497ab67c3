"""Strategy classes, solution concepts and the paper's theorems."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from competitive_sklearn import interim
from competitive_sklearn.interim import StrategyClass

ERRORS = np.r_[np.linspace(0.01, 4, 40), np.inf]
# Beyond 1.5 a strict gain can be smaller than rounding.
NEAR = ERRORS < 1.5
MIXTURES = pytest.mark.skipif(not hasattr(stats, "Mixture"), reason="needs SciPy 1.15")
fractions = st.floats(0, 1)


@pytest.mark.parametrize("family", ["laplace", "triangular", "normal"])
@given(bias=fractions, slack=fractions)
def test_theorems_3_1_and_3_2_removing_bias_never_hurts(family, bias, slack):
    std = slack * np.sqrt(1 - bias**2)
    assert interim.is_individually_rational(bias, std)
    biased, unbiased = interim.ex_post_payoff([[bias], [0]], std, ERRORS, family=family)
    assert (unbiased >= biased - 1e-12).all()


@given(st.lists(st.integers(0, 100), min_size=2, max_size=2, unique=True))
def test_theorem_4_1_variance_is_better_than_bias(percents):
    bias = np.sort(percents)[:, None] / 100
    less, more = interim.ex_post_payoff(bias, np.sqrt(1 - bias**2), ERRORS)
    assert (less > more)[NEAR].all()
    assert (less > more - 1e-15).all()


@given(best=st.floats(0.2, 0.9), curvature=st.floats(0.1, 2))
def test_theorem_4_3_the_monopoly_choice_has_too_much_bias(best, curvature):
    near = StrategyClass.from_tradeoff(
        lambda b2: 1 + curvature * (b2 - best**2) ** 2,
        best + np.array([-1e-6, 0, 1e-6]),
    )
    assert interim.monopoly_payoff(near.bias, near.std).argmax() == 1
    payoffs = interim.ex_post_payoff(near.bias, near.std, ERRORS[NEAR, None])
    assert (np.diff(payoffs) < 0).all()


@given(bias=fractions, opponent=st.tuples(st.floats(-3, 3), st.floats(0, 3)))
def test_rational_alone_is_rational_in_competition(bias, opponent):
    assert interim.expected_payoff(bias, np.sqrt(1 - bias**2), [opponent]) >= -1e-12


@pytest.mark.parametrize("family", ["normal", "laplace", "logistic"])
@pytest.mark.parametrize("floor", [0, 0.3])
def test_least_bias_is_ex_post_dominant(family, floor):
    frontier = StrategyClass.constant_error(
        min_bias=floor, n_strategies=15, family=family
    )
    assert_allclose(frontier.bias**2 + frontier.std**2, 1)
    verdict = interim.ex_post_dominance(frontier)
    assert verdict
    assert verdict.strategy.bias == floor
    assert interim.pure_equilibria(frontier) == [(frontier[0], frontier[0])]
    assert (
        interim.best_response(frontier, [(0, 1), (0.5, 0.2, "uniform")]) == frontier[0]
    )


def test_ex_post_counterexample_at_a_large_reward():
    frontier = StrategyClass.constant_error()
    assert interim.dominance(frontier, reward=5)
    verdict = interim.ex_post_dominance(frontier, reward=5)
    assert not verdict
    case = verdict.counterexample
    judged, better = (
        interim.ex_post_payoff(*strategy[:2], case.opponent, reward=5)
        for strategy in (verdict.strategy, case.better)
    )
    assert better - judged == pytest.approx(case.gain)
    assert better > judged


def test_uniform_errors_have_a_biased_equilibrium():
    frontier = StrategyClass.constant_error(family="uniform")
    for mix in interim.equilibrium(frontier).strategies:
        assert mix @ frontier.bias == pytest.approx(0.68)
    case = interim.dominance(frontier).counterexample
    assert interim.best_response(frontier, [case.opponent]) == case.better
    assert case.better.bias > 0


def test_dominance_judges_the_strategy_asked_for():
    strategies = StrategyClass([0, 0.1], [1, 0.2])
    assert interim.dominance(strategies).strategy == strategies[1]
    assert interim.dominance(strategies, index=-1)
    assert interim.dominance(strategies, index=0).counterexample.better == strategies[1]


def test_players_may_have_different_classes():
    own = StrategyClass.constant_error(n_strategies=11, family="uniform")
    other = StrategyClass.constant_error(0.8, min_bias=0.3, n_strategies=7)
    ((first, second),) = interim.pure_equilibria(own, other)
    assert interim.best_response(own, [second]) == first
    assert interim.best_response(other, [first]) == second == other[0]
    result = interim.equilibrium(own, other)
    assert result.strategies[0] @ own.bias == first.bias
    assert result.payoffs[1] == pytest.approx(
        interim.expected_payoff(*second[:2], [first])
    )


def test_a_monopoly_is_indifferent_along_the_frontier():
    frontier = StrategyClass.constant_error()
    assert interim.is_individually_rational(frontier.bias, frontier.std).all()
    assert not interim.is_individually_rational(0.6, 0.8 + 1e-12)
    assert interim.best_response(frontier, []) == frontier[0]


@pytest.mark.parametrize("family", ["normal", "laplace", stats.gumbel_r])
def test_a_hopeless_strategy_changes_no_answer(family):
    strategies = StrategyClass([0.9, 0, 1e5], 0.1, family)
    unbiased = strategies[1]
    for opponents in [], [(0, 1)], [(0, 1), (0.5, 2)]:
        assert interim.best_response(strategies, opponents) == unbiased
    assert interim.pure_equilibria(strategies) == [(unbiased, unbiased)]
    assert interim.dominance(strategies).strategy == unbiased
    assert not interim.dominance(strategies, index=0)
    assert not interim.ex_post_dominance(strategies, index=0)


@pytest.mark.parametrize("n_opponents", [1, 3])
def test_a_fine_grid_has_the_one_equilibrium(n_opponents):
    frontier = StrategyClass.constant_error(n_strategies=501)
    found = interim.pure_equilibria(frontier, n_opponents=n_opponents)
    assert found == [(frontier[0], frontier[0])]


@pytest.mark.parametrize("family", ["normal", "logistic", "uniform", stats.t(5)])
def test_equal_payoffs_tie_however_they_round(family):
    mirrored = StrategyClass([0.3, -0.3, 0.1 + 0.2], 0.7, family)
    assert len(interim.pure_equilibria(mirrored)) == 9
    assert not interim.dominance(mirrored).strict


@pytest.mark.parametrize("floor", [0, 0.3])
def test_corollary_4_2_least_bias_is_strictly_dominant(floor):
    frontier = StrategyClass.constant_error(min_bias=floor)
    assert interim.ex_post_dominance(frontier).strict
    assert interim.dominance(frontier).strict
    assert not interim.dominance(frontier, index=1).strict


def test_a_tie_in_one_case_makes_dominance_weak():
    # Both lose for certain to an error of 0.05.
    certain = StrategyClass([0.1, 0.5], 0)
    weak = interim.ex_post_dominance(certain)
    assert weak
    assert not weak.strict
    assert interim.ex_post_dominance(certain, [0, 0.3, 1]).strict
    assert not interim.dominance(certain, StrategyClass([0.05, 1], 0)).strict


@pytest.mark.parametrize("family", ["normal", "uniform", "laplace", stats.gumbel_r])
@pytest.mark.parametrize("n_opponents", [2, 7])
def test_equal_opponents_are_like_a_list_of_them(family, n_opponents):
    own = StrategyClass.constant_error(n_strategies=12, family=family)
    listed = [(own.bias, own.std)] * n_opponents
    expected = interim.expected_payoff(
        own.bias[:, None], own.std[:, None], listed, reward=2, family=family
    )
    found = interim.payoff_matrix(own, reward=2, n_opponents=n_opponents)
    assert_allclose(found, expected, rtol=1e-9)
    stable = [(own[j],) * 2 for j in range(12) if expected[:, j].argmax() == j]
    assert interim.pure_equilibria(own, reward=2, n_opponents=n_opponents) == stable


def test_many_players_without_a_pure_equilibrium_are_told_so():
    own = StrategyClass.constant_error(family="uniform")
    with pytest.warns(UserWarning, match="10 players have no pure"):
        found = interim.equilibrium(own, n_opponents=9)
    chosen = own[found.strategies[0].argmax()]
    payoffs = interim.expected_payoff(own.bias, own.std, [chosen] * 9, family="uniform")
    assert not found.exact
    assert found.regret == pytest.approx(payoffs.max() - found.payoffs[0])


def test_customers_take_the_closest_prediction():
    rng = np.random.default_rng(0)
    errors = [rng.normal(0.3, 1, 10**5), rng.uniform(-1, 1, 10**5), np.full(10**5, 0.4)]
    players = [(0.3, 1), (0, 3**-0.5, "uniform"), (0.4, 0)]
    simulated = np.square(errors).min(axis=0).mean()
    assert interim.customer_loss(players) == pytest.approx(simulated, rel=0.01)
    assert interim.customer_loss([(0, 1)] * 2) == pytest.approx(1 - 2 / np.pi)


@MIXTURES
@pytest.mark.parametrize(
    ("weight", "centre", "width"),
    [(0.3, 2.3, 0.01), (1e-3, 0.7, 1e-6), (1e-4, 500, 1e-3)],
)
def test_a_narrow_mode_keeps_its_probability(weight, centre, width):
    modes = [stats.Normal(), stats.Normal(mu=centre, sigma=width)]
    family = stats.Mixture(modes, weights=[1 - weight, weight])
    unopposed = interim.ex_post_payoff(0.2, 1, 1e4, reward=3, family=family)
    assert unopposed == pytest.approx(3 - 1.04, abs=1e-9)
    even = interim.win_probability(0, 1, [(0, 1)], family=family)
    assert even == pytest.approx(0.5, abs=1e-9)
    opponents, step = [(0, 1, family)], np.array([-1e-5, 1e-5])
    rise = np.diff(interim.expected_payoff(0.5 + step, 1, opponents))[0] / 2e-5
    assert interim.expected_payoff_gradient(0.5, 1, opponents)[0] == pytest.approx(rise)


@MIXTURES
def test_a_mode_too_narrow_to_integrate_is_refused():
    family = stats.Mixture([stats.Normal(), stats.Normal(mu=2.3, sigma=1e-17)])
    with pytest.raises(ValueError, match=r"^family cannot be integrated"):
        interim.win_probability(0, 1, [(0, 1)], family=family)


PAIR = StrategyClass([0, 1], 1)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: StrategyClass([], []), "bias and std"),
        (lambda: StrategyClass(np.zeros(2002), 1), "bias and std"),
        (lambda: StrategyClass.constant_error(-1), "total_error"),
        (lambda: StrategyClass.constant_error(min_bias=2), "min_bias"),
        (lambda: StrategyClass.constant_error(n_strategies=10**12), "n_strategies"),
        (lambda: StrategyClass.from_tradeoff(lambda b2: 1, [0, 2]), "total_error"),
        (lambda: StrategyClass.from_tradeoff(1, [0]), "total_error"),
        (lambda: interim.best_response(PAIR, [([0, 1], 1)]), "opponents"),
        (lambda: interim.dominance(PAIR, index=2), "index"),
        (lambda: interim.dominance(PAIR, [(0, 1)]), "opponent_strategies"),
        (lambda: interim.equilibrium(PAIR, reward=[1, 2]), "reward"),
        (lambda: interim.equilibrium(PAIR, n_opponents=0), "n_opponents"),
        (lambda: interim.payoff_matrix(PAIR, n_opponents=101), "n_opponents"),
        (
            lambda: interim.equilibrium(PAIR, StrategyClass([0], 1), n_opponents=2),
            "opponent_strategies",
        ),
        (lambda: interim.customer_loss([]), "players"),
        (lambda: interim.ex_post_dominance(PAIR, []), "opponent_errors"),
        (lambda: interim.ex_post_payoff(0, 1, np.nan), "opponent_error"),
    ],
)
def test_bad_input(call, name):
    with pytest.raises((TypeError, ValueError), match=f"^{name} must"):
        call()


def test_ex_post_dominance_ends_where_a_certain_error_starts_to_pay():
    # Just past a = 1, certainty earns R - 1, and no bias (R - 1)·P[|Z| < 1] + 2φ(1).
    threshold = 1 + stats.norm.pdf(1) / stats.norm.sf(1)
    frontier = StrategyClass.constant_error()
    assert interim.ex_post_dominance(frontier, reward=threshold - 1e-6)
    assert not interim.ex_post_dominance(frontier, reward=threshold + 1e-6)
