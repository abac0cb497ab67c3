"""``n_jobs``: the same answer in any number of threads or processes."""

import os
import threading
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import cpu_count, parallel_config
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn._engine import workers as engine
from competitive_sklearn._engine.workers import Task, Workers
from competitive_sklearn.paths.dataset import Dataset
from tests.witnesses import Tracer, Witness, assert_same_results, noisy_line, notes

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)


def search_for(estimator, grid, **options):
    return CompetitiveGridSearchCV(
        estimator, grid, **{"cv": 2, "n_resamples": 3, "refit": False} | options
    )


@pytest.mark.parametrize("n_resamples", [3, "auto"])
def test_processes_agree_and_see_the_configuration(n_resamples, tmp_path):
    X, y = noisy_line()
    X, grid = pd.DataFrame(X), {"depth": [1, 2, 5]}
    alone = search_for(Witness(tmp_path / "alone"), grid, n_resamples=n_resamples)
    shared = search_for(
        Witness(tmp_path / "fits"), grid, n_resamples=n_resamples, n_jobs=2
    )
    with config_context(working_memory=77):
        shared.fit(X, y, tracer=Tracer(tmp_path / "arrivals"))
    assert_same_results(shared, alone.fit(X, y))
    processes, settings, threads = zip(*notes(tmp_path / "fits"), strict=True)
    assert str(os.getpid()) not in processes
    assert set(settings) == {"77"}
    asked = [int(v) for k, v in os.environ.items() if k.endswith("_NUM_THREADS")]
    assert max(map(int, threads)) <= max(cpu_count() // 2, 1, *asked)


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


CONTAINERS = {
    "array": lambda X, folder: X,
    "fortran": lambda X, folder: np.asfortranarray(X),
    "strided": lambda X, folder: X[::-1, ::2],
    "memmap": memory_mapped,
    "sparse": lambda X, folder: sparse.csr_array(X),
    "polars": lambda X, folder: pl.DataFrame(X),
    "frame": lambda X, folder: pd.DataFrame(X).assign(
        text=X[:, 0].astype(str),
        kind=pd.Categorical(X[:, 1] > 0),
        count=pd.array(np.arange(len(X)), dtype="Int64"),
        day=pd.date_range("2000", periods=len(X), tz="UTC"),
    ),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_large_data_arrive_unchanged(kind, tmp_path):
    X, y = noisy_line(70_000, 4)
    X = CONTAINERS[kind](X, tmp_path)
    with Workers(Dataset(X, y), 2) as workers:
        (returned,) = workers.map([Task(lambda data: data.X, (), 1)])
    if kind == "frame":
        pd.testing.assert_frame_equal(returned, X)
    elif kind == "sparse":
        assert (returned != X).nnz == 0
    else:
        np.testing.assert_array_equal(returned, X)


def test_workers_share_one_file_for_a_large_array():
    with Workers(Dataset(*noisy_line(40_000, 4)), 2) as workers:
        files = set(workers.map([Task(lambda data: data.X.filename, (), 1)] * 4))
    assert len(files) == 1


def test_an_error_in_a_worker_reaches_the_caller():
    search = search_for(
        DecisionTreeRegressor(), {"max_depth": [1, -1]}, n_jobs=2, error_score="raise"
    )
    with pytest.raises(ValueError, match="max_depth"):
        search.fit(*noisy_line())


@pytest.mark.parametrize(("size", "threaded"), [(1, True), (10**9, False)])
def test_the_ridge_path_starts_no_processes(size, threaded, monkeypatch):
    threads, run = set(), engine._run
    monkeypatch.setattr(engine, "THREADED_SIZE", size)
    monkeypatch.setattr(engine, "Parallel", None)
    model = make_pipeline(StandardScaler(), Ridge())
    grid = {"ridge__alpha": [0.1, 10, 100]}
    alone = search_for(model, grid).fit(*noisy_line())
    monkeypatch.setattr(
        engine,
        "_run",
        lambda *args: threads.add(threading.current_thread()) or run(*args),
    )
    assert_same_results(search_for(model, grid, n_jobs=2).fit(*noisy_line()), alone)
    assert (threading.current_thread() not in threads) == threaded


def test_threads_see_the_configuration_and_the_same_warning_filters(monkeypatch):
    monkeypatch.setattr(Task, "linear", True)
    monkeypatch.setattr(engine, "THREADED_SIZE", 1)

    def look(data):
        return os.getpid(), get_config()["working_memory"], id(warnings.filters)

    with (
        config_context(working_memory=77),
        Workers(Dataset(*noisy_line()), 2) as workers,
    ):
        assert set(workers.map([Task(look, (), 1)] * 8)) == {look(None)}


def test_one_resample_of_each_fold_warns_of_convergence():
    search = search_for(SGDRegressor(max_iter=1), {"penalty": ["l2"]}, n_resamples=5)
    with pytest.warns(ConvergenceWarning) as caught:
        search.fit(*noisy_line())
    assert [each.category for each in caught].count(ConvergenceWarning) == 2 + 2


def test_small_waves_change_nothing(monkeypatch):
    grid = {"max_depth": [1, 2, 5]}
    whole = search_for(DecisionTreeRegressor(), grid).fit(*noisy_line())
    monkeypatch.setattr(engine, "WAVE_BYTES", 1)
    for n_jobs in (1, 2):
        with parallel_config("threading"):
            search = search_for(DecisionTreeRegressor(), grid, n_jobs=n_jobs)
            assert_same_results(search.fit(*noisy_line()), whole)


def test_there_are_tasks_for_a_hundred_workers(monkeypatch):
    sizes = []

    def start(self, tasks):
        sizes.append(len(tasks))
        return ((n, task.function(self.data, *task.args)) for n, task in tasks.items())

    monkeypatch.setattr("joblib.effective_n_jobs", lambda n_jobs: 100)
    monkeypatch.setattr(Workers, "_start", start)
    # These candidates share their first step, and alone would be one task per sample.
    model = make_pipeline(FunctionTransformer(), DecisionTreeRegressor(max_depth=1))
    grid = {"decisiontreeregressor__min_samples_leaf": range(1, 21)}
    search_for(model, grid, cv=5, n_resamples=2).fit(*noisy_line())
    assert min(sizes) >= 100


@pytest.mark.parametrize("n_resamples", [2, "auto"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_input_stays_sparse(layout, n_resamples, tmp_path, monkeypatch):
    X, y = noisy_line(60)
    X = sparse.coo_array(X).asformat(layout)
    for kind in (sparse.csr_array, sparse.csc_array, sparse.coo_array):

        def toarray(self, *args, real=kind.toarray, **options):
            if (
                self.shape != (X.shape[1],) * 2
            ):  # the columns' inner products may be dense
                pytest.fail("made dense")
            return real(self, *args, **options)

        monkeypatch.setattr(kind, "toarray", toarray)  # todense calls it too
    options = {"n_resamples": n_resamples, "memory": str(tmp_path), "refit": True}
    model = make_pipeline(StandardScaler(with_mean=False), Ridge())
    search = search_for(model, {"ridge__alpha": [1, 1e4]}, **options).fit(X, y)
    assert search.best_index_ == 0
