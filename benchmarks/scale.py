"""Parallel speed, overheads, and how time and memory grow with the job.

Run ``python -m benchmarks.scale [case ...]`` on a quiet machine with two free cores.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RepeatedKFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_times, header, row
from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn._engine.workers import Task, Workers
from competitive_sklearn.paths.dataset import Dataset

#: Without a race, the number of fits is known.
FULL = {"n_resamples": 10}


def make_data(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, X @ rng.normal(size=n_features) + rng.normal(size=n_rows)


def ridge(n_candidates=50, **options):
    grid = {"ridge__alpha": np.logspace(-2, 5, n_candidates)}
    model = make_pipeline(StandardScaler(), Ridge())
    return CompetitiveGridSearchCV(model, grid, **FULL | options)


def trees(n_candidates=4, depth=None, search=CompetitiveGridSearchCV, **options):
    model = DecisionTreeRegressor(max_depth=depth, max_features=3, random_state=0)
    grid = {"min_samples_leaf": range(5, 5 + n_candidates)}
    options = options if search is GridSearchCV else FULL | options
    return search(model, grid, refit=False, **options)


def networks(**options):
    model = MLPRegressor(hidden_layer_sizes=(200, 200), max_iter=3, random_state=0)
    grid = {"alpha": [1e-4, 1e-2]}
    return CompetitiveGridSearchCV(model, grid, refit=False, **FULL | options)


def cores():
    header("Generic fits", "One core (s)", "n_jobs=2 (s)", "Speed-up (target 1.7)")
    X, y = make_data(12_000, 10)
    for name, make, rows in [
        ("trees", trees, 12_000),
        ("networks (BLAS)", networks, 2_000),
    ]:

        def one(make=make, rows=rows):
            with threadpool_limits(1):
                make().fit(X[:rows], y[:rows])

        two = partial(make(n_jobs=2).fit, X[:rows], y[:rows])
        times = best_times(one, two, repeats=2)
        row(name, *times, times[0] / times[1])


def cheap():
    header(
        "Ridge path", "n_jobs=1 (s)", "n_jobs=2 (s)", "Ratio (target about 1 or less)"
    )
    for shape in [(1_600, 11), (20_000, 13), (30_000, 20), (100_000, 100)]:
        X, y = make_data(*shape)
        frame = pd.DataFrame(X)
        times = best_times(*(partial(ridge(n_jobs=n).fit, frame, y) for n in (1, 2)))
        row("{:,} × {} frame".format(*shape), *times, times[1] / times[0])


def per_fit():
    """Give both searches 55 fits per candidate, each on the same number of rows."""
    header(
        "Trees", "n_jobs", "GridSearchCV (ms/fit)", "Ours (ms/fit)", "Ratio (target 1)"
    )
    small, large = make_data(300, 10), make_data(20_000, 10)
    text = pd.DataFrame(large[0]).rename(columns=str)
    for name, (X, y) in [("300 rows", small), ("20,000-row frame", (text, large[1]))]:
        for n_jobs in (1, 2):
            cv = RepeatedKFold(n_repeats=11, random_state=0)
            peer = trees(3, 2, GridSearchCV, cv=cv, n_jobs=n_jobs)
            ours = trees(3, 2, resampling="bootstrap", n_jobs=n_jobs)
            times = best_times(
                partial(peer.fit, X, y), partial(ours.fit, X, y), repeats=2
            )
            row(name, n_jobs, *(1000 * t / 165 for t in times), times[1] / times[0])


def cost(make, n_rows=4_000, n_opponents=1, **options):
    """Return a search's seconds and its peak bytes, the data included."""
    X, y = make_data(n_rows, 10)
    opponents = [Ridge(alpha=1 + number) for number in range(n_opponents)]
    job = partial(
        make(opponents=opponents, cv=2, **{"n_resamples": 4} | options).fit, X, y
    )
    (seconds,) = best_times(job, repeats=2)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak + X.nbytes])


def growth():
    header("Path", "Ten times the", "Time × (target 10)", "Memory × (target 10)")
    for name, make, n_candidates, n_rows in [
        ("ridge", ridge, 50, 20_000),
        ("generic", partial(trees, depth=2), 4, 4_000),
    ]:
        base = {"n_rows": n_rows, "n_candidates": n_candidates}
        base |= {"n_resamples": 4, "n_opponents": 1}
        before = cost(make, **base)
        for key, value in base.items():
            row(name, key[2:], *cost(make, **base | {key: 10 * value}) / before)


def sparse_input():
    header("Sparse input", "If dense (MB)", "Peak (MB)")
    rng = np.random.default_rng(0)
    X = sparse.random_array((20_000, 50_000), density=1e-4, format="csr", rng=rng)
    y = X @ rng.normal(size=X.shape[1])
    tracemalloc.start()
    CompetitiveGridSearchCV(Ridge(), {"alpha": [1, 10]}, n_resamples=2).fit(X, y)
    row(
        "20,000 × 50,000",
        8 * 20_000 * 50_000 // 10**6,
        tracemalloc.get_traced_memory()[1] / 1e6,
    )
    tracemalloc.stop()


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def print_peak(kind, n_jobs):
    warnings.simplefilter("ignore")
    baseline = peak_bytes()
    X, y = make_data(1_000_000, 50)
    size, start = X.nbytes, time.perf_counter()
    if kind == "frame":
        X = pd.DataFrame(
            X.reshape(50, -1).T, copy=False
        )  # by column, as pandas keeps it
    ridge(n_resamples=20, n_jobs=n_jobs).fit(X, y)
    row(kind, n_jobs, time.perf_counter() - start, (peak_bytes() - baseline) / size)


def peak():
    header("1,000,000 × 50", "n_jobs", "Time (s)", "Peak over imports ÷ X (target 3)")
    for case in [("array", 1), ("frame", 2)]:
        code = f"from benchmarks.scale import print_peak; print_peak{case}"
        # A process inherits its parent's peak, so a bare shell starts this one.
        subprocess.run(
            ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, code], check=True
        )


def nap(data, seconds):
    time.sleep(seconds)


def overhead():
    """Time empty tasks, which joblib batches, and longer ones, which it sends singly.

    The central CPU time includes Dask's scheduler and its polling while it waits, so
    for the longer tasks it is an upper bound.
    """
    from distributed import Client, LocalCluster

    data = Dataset(*make_data(200_000, 20))

    def measure(name):
        with Workers(data, 2) as workers:
            list(workers.map([Task(nap, (0,), 1)] * 8))
            for seconds, n_tasks in [(0, 2000), (0.25, 24)]:
                start, cpu = time.perf_counter(), time.process_time()
                list(workers.map([Task(nap, (seconds,), 1)] * n_tasks))
                wall = 2 * (time.perf_counter() - start) / n_tasks - seconds
                cpu = (time.process_time() - cpu) / n_tasks
                row(name, seconds, 1000 * wall, 1000 * cpu)

    header("Backend", "Task (s)", "A worker's delay (ms/task)", "Central CPU (ms/task)")
    measure("loky")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
        parallel_config("dask"),
    ):
        measure("Dask")


def resume():
    header(
        "550 trivial fits",
        "No memory (ms/fit)",
        "Storing (ms/fit)",
        "Resuming (ms/fit)",
    )
    X, y = make_data(2_000, 10)
    grid = {"quantile": np.linspace(0.1, 0.9, 10)}
    with tempfile.TemporaryDirectory() as folder:
        searches = [
            CompetitiveGridSearchCV(
                DummyRegressor(strategy="quantile"), grid, memory=m, **FULL
            )
            for m in (None, folder, folder)
        ]
        times = best_times(*(partial(each.fit, X, y) for each in searches), repeats=1)
    row("2,000 rows", *(1000 * seconds / 550 for seconds in times))


CASES = {
    case.__name__: case
    for case in (peak, cores, cheap, per_fit, growth, sparse_input, overhead, resume)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    warnings.simplefilter("ignore")
    for name in parser.parse_args().cases or CASES:
        CASES[name]()


if __name__ == "__main__":
    main()
