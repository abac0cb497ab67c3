"""Payoffs of the interim game, against high-precision quadrature."""

import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from competitive_sklearn import interim
from competitive_sklearn.interim import _table

NAMES = ["normal", "laplace", "logistic", "uniform", "triangular"]
SCIPY = [
    stats.norm,
    stats.laplace(3, 2),
    stats.logistic,
    stats.uniform,
    stats.triang(0.5),
]
R2, R3, R6 = (mp.sqrt(n) for n in (2, 3, 6))
RATE = mp.pi / R3
# Each family's density, its lower tail at z ≤ 0, and its kinks.
EXACT = {
    "normal": (mp.npdf, mp.ncdf, []),
    "laplace": (lambda z: mp.exp(-R2 * abs(z)) / R2, lambda z: mp.exp(R2 * z) / 2, [0]),
    "logistic": (
        lambda z: RATE / 4 * mp.sech(RATE * z / 2) ** 2,
        lambda z: 1 / (1 + mp.exp(-RATE * z)),
        [],
    ),
    "uniform": (
        lambda z: (abs(z) < R3) / (2 * R3),
        lambda z: max(z + R3, 0) / (2 * R3),
        [-R3, R3],
    ),
    "triangular": (
        lambda z: max(R6 - abs(z), 0) / 6,
        lambda z: max(z + R6, 0) ** 2 / 12,
        [-R6, 0, R6],
    ),
}


def exact_payoff(player, opponents, reward, cuts=()):
    def cdf(z, family):
        return EXACT[family][1](z) if z < 0 else 1 - EXACT[family][1](-z)

    def integrand(x):
        value = (reward - x**2) * EXACT[family][0]((x - bias) / std) / std
        for b, s, f in opponents:
            tails = (cdf((side * b - abs(x)) / s, f) for side in (1, -1))
            value *= sum(tails) if s else abs(x) < abs(b)
        return value

    bias, std, family = player
    points = {0, mp.inf, *cuts}
    for b, s, f in [player, *opponents]:
        points |= {abs(b + s * z) for z in [-4, 0, 4, *EXACT[f][2]]}
    points = sorted(points | {-point for point in points})
    # mpmath's tolerance is absolute, so the integrand is scaled to its size.
    scale = max(abs(integrand(mp.mpf(point))) for point in points[1:-1]) or 1
    return float(mp.quad(lambda x: integrand(x) / scale, points) * scale)


def test_reference_values():
    values = [
        (interim.ex_post_payoff(0.6, 0.8, 1), 0.467920727542524),
        (interim.ex_post_payoff(0.6, 0.8, 2, reward=5), 4.01918462935849),
        (interim.ex_post_payoff(3, 0.5, 0.001), 2.43040903836845e-11),
        (interim.ex_post_payoff(-3, 0.5, -0.001), 2.43040903836845e-11),
        (interim.expected_payoff(0, 1, [(0, 1)]), 1 / np.pi),
        (interim.expected_payoff(0.6, 0.8, [(0, 1)]), 0.302519718231761),
        (
            interim.expected_payoff(0.2, 0.5, [(0.4, 0.3), (-0.1, 0.9)], reward=2.5),
            1.00021431675744,
        ),
    ]
    assert_allclose(*zip(*values, strict=True), rtol=1e-11)
    assert all(isinstance(value, float) for value, _ in values)


@pytest.mark.parametrize("family", NAMES)
def test_against_mpmath(family):
    rng = np.random.default_rng(NAMES.index(family))
    for others in [family], rng.choice(NAMES, 2):
        player, *opponents = [
            (rng.normal(0, 0.5), rng.lognormal(-0.5), f) for f in [family, *others]
        ]
        value = interim.expected_payoff(*player[:2], opponents, reward=3, family=family)
        assert value == pytest.approx(exact_payoff(player, opponents, 3), rel=1e-10)
    value = interim.ex_post_payoff(-0.4, 0.7, 1.2, reward=-2, family=family)
    expected = exact_payoff((-0.4, 0.7, family), [(1.2, 0, family)], -2)
    assert value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("player", "opponent", "cuts"),
    [
        ((30, 1, "normal"), (0.5, 0, "normal"), [0.25]),
        ((0.5, 1, "normal"), (1e-12, 0, "normal"), []),
        ((0, 1e6, "normal"), (2, 0, "normal"), []),
        ((0, 1e5, "normal"), (0, 1, "normal"), [10]),
        ((20, 0.5, "normal"), (0, 1, "normal"), [14, 15, 16, 17]),
        ((100, 1, "laplace"), (0, 0.5, "logistic"), [10, 30]),
    ],
)
def test_tails_keep_their_relative_accuracy(player, opponent, cuts):
    value = interim.expected_payoff(*player[:2], [opponent], family=player[2])
    assert_allclose(value, exact_payoff(player, [opponent], 1, cuts), rtol=1e-9)


@pytest.mark.parametrize("family", [*NAMES, stats.t(2.5)], ids=[*NAMES, "t"])
def test_limits(family):
    def ex_post(bias, std, error):
        return interim.ex_post_payoff(bias, std, error, reward=2, family=family)

    assert_array_equal(ex_post(0.5, 0, [0, 0.4, 0.5, 0.6]), [0, 0, 0.875, 1.75])
    assert_array_equal(ex_post([0, 0.5], 1, 0), 0)
    assert_array_equal(ex_post(0.5, [0, 2], np.inf), [1.75, -2.25])
    assert_allclose(ex_post(0.5, 2, 1e200), -2.25, rtol=1e-7)
    assert_allclose(ex_post(0.5, [1e-12, 1e-30, 1e-310], 0.5), 0.875)
    values = interim.expected_payoff(0.5, [0, 1e-13], [(0.2, 1)], family=family)
    assert_allclose(values[0], values[1], rtol=1e-10)
    assert interim.expected_payoff(0.5, 0.5, [], family=family) == 0.5


def test_ties_are_split():
    opponents = [(-0.5, 0), (0.5, 0), (0.7, 0), (0, 1)]
    share = 2 * stats.norm.sf(0.5) / 3
    assert interim.win_probability(0.5, 0, opponents) == pytest.approx(share)
    assert interim.expected_payoff(0.5, 0, opponents) == pytest.approx(0.75 * share)


@pytest.mark.parametrize("spread", [1, 1e-11])
def test_win_probabilities_sum_to_one(spread):
    rng = np.random.default_rng(0)
    families = [*NAMES, stats.gumbel_r]
    players = [
        (1 + spread * rng.normal(size=10), spread * rng.lognormal(0, 2, 10), family)
        for family in families
    ]
    total = sum(
        interim.win_probability(b, s, players[:i] + players[i + 1 :], family=f)
        for i, (b, s, f) in enumerate(players)
    )
    assert_allclose(total, 1, rtol=1e-10)


def random_contests(n):
    rng = np.random.default_rng(1)
    bias = rng.normal(size=(2, n)) * rng.integers(0, 3, (2, n))
    return bias, rng.lognormal(-0.5, 1.5, (2, n)) * (rng.random((2, n)) > 0.15)


@pytest.mark.parametrize(("name", "family"), list(zip(NAMES, SCIPY, strict=True)))
@pytest.mark.parametrize(
    "function", [interim.expected_payoff, interim.expected_payoff_gradient]
)
def test_named_families_match_scipy(function, name, family):
    bias, std = random_contests(100)
    contest = bias[0], std[0], [(bias[1], std[1])]
    assert_allclose(
        function(*contest, reward=2, family=name),
        function(*contest, reward=2, family=family),
        rtol=1e-9,
        atol=1e-10,
    )


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
def test_newer_scipy_distributions():
    value = interim.expected_payoff(0, 1, [(0, 1)], family=stats.Normal(mu=2, sigma=3))
    assert value == pytest.approx(1 / np.pi, rel=1e-10)


@pytest.mark.parametrize(
    ("family", "kink"), [(stats.expon(), 0), (stats.triang(0.2), 0.2), (stats.t(3), 0)]
)
def test_skewed_and_heavy_families(family, kink):
    for bias in -0.4, 0.4:
        scale = 0.7 / family.std()
        shift = bias - scale * family.mean()
        expected, _ = integrate.quad(
            lambda x, s=shift, c=scale: (1 - x**2) * family.pdf((x - s) / c) / c,
            -1.5,
            1.5,
            points=shift + scale * np.array([0, kink, 1]),
            epsabs=1e-12,
        )
        value = interim.ex_post_payoff(bias, 0.7, 1.5, family=family)
        assert value == pytest.approx(expected, abs=1e-10)


def test_a_density_that_defeats_the_integrator_warns():
    with pytest.warns(RuntimeWarning, match="less accurate"):
        interim.ex_post_payoff(0, 1, 2, family=stats.gamma(0.5))


@pytest.mark.parametrize("family", NAMES)
@pytest.mark.parametrize("other", ["laplace", "logistic", "triangular"])
def test_tables_match_single_contests(family, other, monkeypatch):
    monkeypatch.setattr(_table, "EVALUATIONS_PER_PAIR", np.inf)  # however small
    (bias, opponent), (std, opponent_std) = random_contests(20)
    table = bias, std, opponent[:, None], opponent_std[:, None]
    values = [
        interim.expected_payoff(b, s, [(r, rs, other)], reward=2, family=family)
        for b, s, r, rs in (table, np.broadcast_arrays(*table))
    ]
    assert_allclose(*values, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("family", [*NAMES, stats.gumbel_r], ids=[*NAMES, "gumbel"])
@pytest.mark.parametrize(
    "opponents", [[], [(-0.3, 0.6)], [(0.9, 0)], [(1.1, 0), (0, 2), (0.5, 0.4)]]
)
def test_gradient_matches_differences(family, opponents):
    bias, std = np.array([-0.7, 0, 0.2, 0.4]), np.array([0.5, 1.3, 0.05, 0])

    def payoff(by_bias, by_std):
        return interim.expected_payoff(
            bias + by_bias, std + by_std, opponents, reward=2, family=family
        )

    h = 1e-5
    expected = [
        (payoff(h, 0) - payoff(-h, 0)) / (2 * h),
        (4 * payoff(0, h) - payoff(0, 2 * h) - 3 * payoff(0, 0)) / (2 * h),
    ]
    gradient = interim.expected_payoff_gradient(
        bias, std, opponents, reward=2, family=family
    )
    assert_allclose(gradient, expected, atol=1e-7)


def test_gradient_at_the_edges():
    assert_array_equal(interim.ex_post_payoff_gradient(0.5, 2, np.inf), [-1, -4])
    assert_allclose(interim.ex_post_payoff_gradient(0.5, 2, 0), 0, atol=1e-15)
    assert np.isnan(interim.ex_post_payoff_gradient(0.5, 0, 0.5)).all()
    perfect = interim.expected_payoff_gradient(0, 0, [(0, 1)])
    assert_allclose(perfect, [0, -2 / np.pi], atol=1e-12)


def test_everything_broadcasts():
    rng = np.random.default_rng(0)
    arrays = [
        rng.random(shape) for shape in [(2, 1, 1), (3, 1), (4,), (3, 4), (2, 1, 4)]
    ]

    def payoff(bias, std, opponent, opponent_std, reward):
        opponents = [(opponent, opponent_std), (0, 1)]
        return interim.expected_payoff(bias, std, opponents, reward=reward)

    assert_allclose(payoff(*arrays), np.vectorize(payoff)(*arrays))
    assert payoff([], 1, 0, 1, 1).shape == (0,)


@pytest.mark.parametrize("unit", [1e-8, 1e9])
@pytest.mark.parametrize("family", ["normal", "laplace"])
def test_units_do_not_matter(unit, family):
    def payoff(unit):
        bias, std = np.multiply(random_contests(50), unit)
        return interim.expected_payoff(
            bias[0], std[0], [(bias[1], std[1])], reward=unit**2, family=family
        )

    assert_allclose(payoff(unit) / unit**2, payoff(1), rtol=1e-9, atol=1e-250)


@pytest.mark.parametrize(("n", "n_opponents"), [(200_000, 1), (3000, 2)])
def test_memory_is_bounded(n, n_opponents):
    bias = np.linspace(0, 1, n)
    tracemalloc.start()
    interim.expected_payoff_gradient(bias, 1, [(bias, 0.5)] * n_opponents)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bias": np.nan}, "^bias must not contain nan"),
        ({"bias": "low"}, "^bias must be numbers"),
        ({"std": -1}, "^std must not be negative"),
        ({"reward": np.inf}, "^reward must not contain inf"),
        ({"opponents": (0, 1)}, "^opponents must be a list"),
        ({"opponents": [(0, 1), (0, -1)]}, r"^opponents\[1\]'s std"),
        ({"bias": [0, 1], "opponents": [([0, 1, 2], 1)]}, r"opponents\[0\] \(3,\)"),
        ({"family": "gaussian"}, "^family must be one of"),
        ({"family": stats.t}, "^family must be one of"),
        ({"family": stats.poisson(2)}, "^family must be one of"),
        ({"family": stats.cauchy}, "^family must have a finite variance"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        interim.expected_payoff(**{"bias": 0, "std": 1, "opponents": [(0, 1)]} | change)
