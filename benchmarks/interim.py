"""Tables of expected payoffs beside SciPy's quad, and solve_game beside Nashpy.

Run as ``python -m benchmarks.interim``.
"""

import math
import multiprocessing
import time
import warnings
from functools import partial

import nashpy
import numpy as np
from scipy.integrate import quad

from benchmarks.harness import best_times, header, row
from competitive_sklearn import interim, solve_game

N_SAMPLED = 400  # entries of a table that the loop computes; its time is scaled up
NASHPY_SECONDS = 10

R2, R3, R6, RATE = 2**0.5, 3**0.5, 6**0.5, math.pi / 3**0.5
# Density, lower tail, kinks and reach. The loop gets plain `math` and every kink,
# which is far quicker than the `scipy.stats` loop that one would write first.
CURVES = {
    "normal": (
        lambda z: math.exp(-z * z / 2) / 2.5066282746310002,
        lambda z: math.erfc(-z / R2) / 2,
        [],
        8,
    ),
    "laplace": (
        lambda z: math.exp(-R2 * abs(z)) / R2,
        lambda z: math.exp(R2 * z) / 2 if z < 0 else 1 - math.exp(-R2 * z) / 2,
        [0],
        20,
    ),
    "logistic": (
        lambda z: RATE / 4 / math.cosh(RATE * z / 2) ** 2,
        lambda z: (1 + math.tanh(RATE * z / 2)) / 2,
        [],
        16,
    ),
    "uniform": (
        lambda z: 0.5 / R3,
        lambda z: min(max(0.5 + 0.5 * z / R3, 0), 1),
        [-R3, R3],
        R3,
    ),
    "triangular": (
        lambda z: (R6 - abs(z)) / 6,
        lambda z: max(R6 + z, 0) ** 2 / 12 if z < 0 else 1 - max(R6 - z, 0) ** 2 / 12,
        [-R6, 0, R6],
        R6,
    ),
}


def quad_payoff(player, opponent):
    (bias, std, family), (other, other_std, _) = player, opponent
    pdf, cdf, kinks, reach = CURVES[family]

    def integrand(x):
        beaten = cdf((other - abs(x)) / other_std) + cdf((-other - abs(x)) / other_std)
        return (1 - x * x) * pdf((x - bias) / std) / std * beaten

    points = [0, *(bias + std * z for z in kinks)]
    points += [side * other + other_std * z for z in kinks for side in (1, -1)]
    ends = bias - reach * std, bias + reach * std
    return quad(integrand, *ends, points=points, epsabs=1e-9, epsrel=1e-9)[0]


def quad_loop(pairs):
    return [quad_payoff(*pair) for pair in pairs]


def tables():
    print(f"The loop is timed on {N_SAMPLED} random entries and scaled to the table.")
    header("family", "table", "ours (s)", "quad (s)", "speed-up", "largest difference")
    for size in 20, 200:
        picked = np.random.default_rng(0).choice(size**2, N_SAMPLED, replace=False)
        for family in CURVES:
            grid = interim.StrategyClass.from_tradeoff(
                lambda _: 1, np.linspace(0, 0.99, size), family=family
            )
            table = partial(interim.payoff_matrix, grid)
            loop = partial(
                quad_loop, [(grid[k // size], grid[k % size]) for k in picked]
            )
            ours, theirs = best_times(table, loop)
            theirs *= size**2 / N_SAMPLED
            difference = np.abs(table().flat[picked] - loop()).max()
            row(family, f"{size} × {size}", ours, theirs, theirs / ours, difference)


def ridge_game(size):
    """Return the payoffs of alpha against alpha, from 20 fits a side on 200 points."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(41, 200, 30))
    y = X @ rng.normal(0, 0.3, 30) + rng.normal(size=(41, 200))
    alphas = np.geomspace(1e-2, 1e3, size)
    u, s, vt = np.linalg.svd(X[1:], full_matrices=False)
    shrunk = s / (s**2 + alphas[:, None, None]) * np.einsum("fni,fn->fi", u, y[1:])
    losses = (np.einsum("afi,fij->afj", shrunk, vt) @ X[0].T - y[0]) ** 2
    own, other = losses[:, :20], losses[:, 20:]
    return np.array([((1 - loss) * (loss < other)).mean(axis=(1, 2)) for loss in own])


def games(size):
    noise = np.random.default_rng(0).normal(size=(size, size))
    ridge, x = ridge_game(size), np.linspace(0, 1, size)
    yield "ridge", ridge, ridge.T
    yield "ridge, zero-sum", ridge, -ridge
    smooth = np.sin(9 * (x[:, None] - x))
    yield "smooth cycle", smooth, smooth.T
    yield "random zero-sum", noise, -noise
    yield "win or lose", np.sign(noise), -np.sign(noise)


def lemke_howson(own, other):
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    x, y = nashpy.Game(own, other).lemke_howson(initial_dropped_label=0)
    seconds = time.perf_counter() - start
    if (len(x), len(y)) != own.shape or not np.isfinite([*x, *y]).all():
        return seconds, "not a strategy"
    return seconds, max(max(own @ y) - x @ own @ y, max(x @ other) - x @ other @ y)


def equilibria():
    header("game", "size", "support", "ours (s)", "regret", "Nashpy (s)", "regret")
    for size in 10, 100:
        for name, *game in games(size):
            (ours,) = best_times(partial(solve_game, *game))
            result = solve_game(*game)
            with multiprocessing.Pool(1) as pool:
                try:
                    theirs = pool.apply_async(lemke_howson, game).get(NASHPY_SECONDS)
                except multiprocessing.TimeoutError:
                    theirs = f"over {NASHPY_SECONDS}", "no answer"
                except ValueError as error:
                    theirs = "raised", str(error)
            support = np.count_nonzero(result.strategies[0])
            row(name, size, support, ours, result.regret, *theirs)


if __name__ == "__main__":
    tables()
    equilibria()
