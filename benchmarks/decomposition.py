"""The decomposition beside mlxtend's ``bias_variance_decomp``, at 200 rounds.

Run ``python -m benchmarks.decomposition [CASE ...]``, with one BLAS thread.
"""

import argparse
import tracemalloc
from functools import partial

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import best_times, header, row
from competitive_sklearn import bias_variance_curve, bias_variance_decomposition
from examples.real_data import FOLDER, housing, wine

ROUNDS = 200
RIDGE = make_pipeline(StandardScaler(), Ridge())
TREE = DecisionTreeRegressor(random_state=0)


def split(X, y, test_size=0.2):
    """Return arrays in the order X, y, X_test, y_test."""
    X, X_test, y, y_test = train_test_split(
        np.asarray(X), np.asarray(y, dtype=float), test_size=test_size, random_state=0
    )
    return X, y, X_test, y_test


def red():
    return split(*wine("red", FOLDER))


def houses():
    return split(*housing(FOLDER))


def large():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 100))
    return split(X, X @ rng.normal(size=100) + rng.normal(size=len(X)))


def peer(model, data):
    return bias_variance_decomp(
        clone(model), *data, loss="mse", num_rounds=ROUNDS, random_seed=0
    )


def compare(name, target, theirs, ours, repeats):
    """Time both jobs. Each returns a list, with one decomposition for each model."""
    found = {}
    slow, fast = best_times(
        lambda: found.update(theirs=theirs()),
        lambda: found.update(ours=ours()),
        repeats=repeats,
    )
    gap = max(
        abs(getattr(result, term) - mean) / (np.sqrt(2) * getattr(result, f"{term}_se"))
        for result, means in zip(found["ours"], found["theirs"], strict=True)
        for term, mean in zip(("loss", "bias2", "variance"), means, strict=True)
    )
    met = "yes" if slow / fast >= target else "NO"
    row(name, slow, fast, slow / fast, target, met, gap)


def single(name, target, model, load, repeats=3, n_jobs=None):
    data = load()
    ours = partial(bias_variance_decomposition, model, *data, n_jobs=n_jobs)
    ours(n_resamples=4)  # starts the workers, if there are any
    compare(name, target, lambda: [peer(model, data)], lambda: [ours()], repeats)


def curve(name, target, load):
    data, alphas = load(), np.logspace(-2, 4, 50)

    def theirs():
        return [peer(clone(RIDGE).set_params(ridge__alpha=a), data) for a in alphas]

    def ours():
        grid = {"param_name": "ridge__alpha", "param_range": alphas}
        return bias_variance_curve(RIDGE, *data, **grid).results

    compare(name, target, theirs, ours, repeats=1)


def memory():
    header("Peak MiB", "200 resamples", "2,000 resamples", "Ratio", "Target", "Met")
    stump = DecisionTreeRegressor(max_depth=1)
    for name, model, data in [
        ("housing, ridge", RIDGE, houses()),
        ("housing, stump, 98% test", stump, split(*housing(FOLDER), test_size=0.98)),
    ]:
        peaks = []
        for n_resamples in (200, 2000):
            tracemalloc.start()
            bias_variance_decomposition(model, *data, n_resamples=n_resamples)
            peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
            tracemalloc.stop()
        ratio = peaks[1] / peaks[0]
        row(name, *peaks, ratio, "under 1.1", "yes" if ratio < 1.1 else "NO")


SPEED = {
    "wine": partial(single, "red wine, ridge", 10, RIDGE, red),
    "housing": partial(single, "housing, ridge", 6, RIDGE, houses),
    "large": partial(single, "100,000 × 100, ridge", 3, RIDGE, large, repeats=1),
    "curve": partial(curve, "red wine, 50 alphas", 100, red),
    "housing-curve": partial(curve, "housing, 50 alphas", 100, houses),
    "tree": partial(single, "housing, tree, 2 jobs", 1.7, TREE, houses, 1, n_jobs=2),
}


def main(cases):
    if timed := [case for case in cases if case in SPEED]:
        header("Case", "mlxtend (s)", "Ours (s)", "Speed-up", "Target", "Met", "Gap")
        for case in timed:
            SPEED[case]()
        print(
            "\nThe two draw different samples. The gap is the largest between their "
            "means, in standard errors of the difference."
        )
    if "memory" in cases:
        memory()


if __name__ == "__main__":
    everything = [*SPEED, "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {everything}; by default all")
    chosen = parser.parse_args().cases
    if unknown := set(chosen) - set(everything):
        parser.error(f"unknown cases: {sorted(unknown)}")
    main(chosen or everything)
