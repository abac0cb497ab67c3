"""Each closed form beside the loop or simulation that it replaces.

Run ``python -m benchmarks.theory``. The gap is the largest relative difference between
the two answers; where the peer simulates, it is the peer's Monte Carlo error.
"""

from functools import partial

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from benchmarks.harness import best_times, header, row
from competitive_sklearn import theory

DRAWS = 200


def compare(name, size, ours, peer_name, peer):
    gap = float(np.max(abs(np.divide(peer(), ours()) - 1)))
    own_time, peer_time = best_times(ours, peer)
    row(name, size, own_time, peer_name, peer_time, peer_time / own_time, gap)


def ridge(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    signal = X @ rng.normal(0, 0.2, p)
    Y = signal[:, None] + rng.normal(size=(n, DRAWS))
    alphas = np.logspace(0, 4, 20)
    problem = {"X": X, "signal": signal, "noise_variance": 1}

    def simulate():  # one multi-output fit serves all the draws
        fits = (Ridge(alpha).fit(X, Y).predict(X) for alpha in alphas)
        return [np.mean((fit - signal[:, None]) ** 2) for fit in fits]

    def risk(alpha):
        return theory.ridge_bias_variance(alpha=alpha, **problem).risk.mean(axis=-1)

    size, peer = f"{n} × {p}", f"Ridge, 20 alphas × {DRAWS} draws"
    compare("ridge_bias_variance", size, partial(risk, alphas), peer, simulate)
    compare(
        "optimal_ridge_alpha",
        size,
        partial(theory.optimal_ridge_alpha, **problem),
        f"best of {peer}",
        lambda: alphas[np.argmin(simulate())],
    )


def estimator(name, mean, samples, **options):
    estimate = partial(getattr(theory, name), **options)
    exact = partial(getattr(theory, f"{name}_bias_variance"), mean, **options)
    size = f"d = {len(mean)}" + (", positive" if "positive_part" in options else "")
    compare(
        name,
        size,
        lambda: estimate(samples),
        f"{DRAWS} separate calls",
        lambda: [estimate(sample) for sample in samples],
    )
    compare(
        f"{name}_bias_variance",
        size,
        lambda: exact().risk,
        f"{DRAWS} draws",
        lambda: np.sum((estimate(samples) - mean) ** 2) / DRAWS,
    )


def single_sample(d):
    mean = np.full(d, 2.0)
    samples = np.random.default_rng(0).normal(mean, size=(DRAWS, d))
    estimator("maximum_likelihood", mean, samples)
    estimator("scaled", mean, samples, factor=0.5)
    estimator("james_stein", mean, samples)
    estimator("james_stein", mean, samples, positive_part=True)
    factors = np.linspace(0, 1, 201)

    def scan():
        return np.array([theory.scaled_bias_variance(mean, a).risk for a in factors])

    for function, peer in [
        (theory.optimal_factor, lambda: factors[scan().argmin()]),
        (theory.improving_factors, lambda: factors[scan() <= d][[0, -1]]),
    ]:
        ours = partial(function, mean)
        compare(function.__name__, f"d = {d}", ours, "scan of 201 factors", peer)


def split(n, p):
    def truth(X):
        return X[:, 0] ** 2 + X[:, 1]

    def generate(n_samples, rng):
        X = rng.normal(size=(n_samples, p))
        return X, truth(X) + rng.normal(size=n_samples)

    def ours():
        parts = theory.risk_split(LinearRegression(), generate, n, truth=truth)
        return parts.estimation, parts.approximation, parts.irreducible

    def loop():
        rng = np.random.default_rng(1)
        X, y = generate(20_000, rng)
        best, *fits = (
            np.mean((LinearRegression().fit(*generate(size, rng)).predict(X) - y) ** 2)
            for size in [100_000] + [n] * DRAWS
        )
        noise = np.mean((truth(X) - y) ** 2)
        return np.mean(fits) - best, best - noise, noise

    compare("risk_split", f"{n} × {p}", ours, "the same fits in a loop", loop)


if __name__ == "__main__":
    header("Function", "Size", "Seconds", "Peer", "Peer's seconds", "Speed-up", "Gap")
    ridge(100, 5)
    ridge(10_000, 100)
    single_sample(10)
    single_sample(50_000)
    split(30, 2)
    split(2000, 30)
