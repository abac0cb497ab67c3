"""Searches on a real cluster of two worker processes."""

import os
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.linear_model import Ridge

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn._engine import shipping
from competitive_sklearn._engine.workers import Task, Workers
from competitive_sklearn.paths.dataset import Dataset
from tests.witnesses import Tracer, Witness, assert_same_results, noisy_line, notes

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)
X, y = noisy_line()


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def trees(log, fatal=None, **options):
    return CompetitiveGridSearchCV(
        Witness(log, fatal=fatal), {"depth": [1, 2, 5]}, cv=2, refit=False, **options
    )


@pytest.mark.parametrize("n_resamples", [4, "auto"])
def test_results_equal_local_ones(client, n_resamples, tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "SHIPPED_ROWS", 1)
    frame = pd.DataFrame(X)
    with parallel_config("dask"), config_context(working_memory=77):
        remote = trees(tmp_path / "fits", n_resamples=n_resamples).fit(frame, y)
    local = trees(tmp_path / "local", n_resamples=n_resamples).fit(frame, y)
    assert_same_results(remote, local)
    processes, settings, _ = zip(*notes(tmp_path / "fits"), strict=True)
    assert set(map(int, processes)) <= set(client.run(os.getpid).values())
    assert set(settings) == {"77"}


def test_the_ridge_path_and_memory(client, tmp_path):
    def search(**options):
        return CompetitiveGridSearchCV(Ridge(), {"alpha": [1, 50]}, cv=2, **options)

    with parallel_config("dask"):
        remote = search(memory=str(tmp_path)).fit(X, y)
    assert_same_results(remote, search().fit(X, y))
    again = search(memory=str(tmp_path)).fit(X, y)
    # Equal timings show that they were read from the folder.
    np.testing.assert_array_equal(
        again.cv_results_["mean_fit_time"], remote.cv_results_["mean_fit_time"]
    )


def test_the_data_reach_each_worker_once_and_leave_after(client, tmp_path):
    data = Dataset(X, y, ({"tracer": Tracer(tmp_path / "arrivals")},))
    tasks = [Task(lambda data: time.sleep(0.03) or os.getpid(), (), 1)] * 8
    used = set()
    with parallel_config("dask"), Workers(data) as workers:
        for _ in range(3):
            used |= set(workers.map(tasks))
            client.amm.run_once()  # Dask's own round of evicting spare copies
            time.sleep(0.1)
    assert len(used) == 2
    arrivals = Counter(int(pid) for (pid,) in notes(tmp_path / "arrivals"))
    assert [arrivals[pid] for pid in used] == [1, 1]
    for _ in range(200):
        if not client.cluster.scheduler.tasks:
            break
        time.sleep(0.05)
    assert not client.cluster.scheduler.tasks


def test_a_workers_death_loses_nothing(client, tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "SHIPPED_ROWS", 1)
    with parallel_config("dask"):
        # The very first fit is fatal, when its worker may hold the only copy of the data.
        for fatal in (1, 15):
            client.wait_for_workers(2)
            search = trees(tmp_path / f"fits{fatal}", fatal, n_resamples=4).fit(X, y)
            assert (tmp_path / f"fits{fatal}.died").exists()
            with parallel_config("sequential"):
                local = trees(tmp_path / "local", n_resamples=4).fit(X, y)
            assert_same_results(search, local)
