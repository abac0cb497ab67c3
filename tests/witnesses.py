"""Models and data that leave a record of what happened to them, in any process."""

import os
from pathlib import Path

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info


def note(file, text=""):
    with open(file, "a") as log:
        log.write(f"{os.getpid()} {text}\n")


def notes(file):
    """Return each note's words; the first is the process's id."""
    lines = Path(file).read_text().splitlines() if Path(file).exists() else []
    return [line.split() for line in lines]


class Witness(RegressorMixin, BaseEstimator):
    """A tree that notes each fit, and ends its process at fit number `fatal`."""

    def __init__(self, log, depth=1, fatal=None, random_state=None):
        self.log, self.depth, self.fatal = log, depth, fatal
        self.random_state = random_state

    def fit(self, X, y, tracer=None):
        threads = (
            max(pool["num_threads"] for pool in threadpool_info()) if tracer else 0
        )
        note(self.log, f"{get_config()['working_memory']} {threads}")
        if self.fatal is not None and len(notes(self.log)) >= self.fatal:
            try:
                Path(f"{self.log}.died").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
        self.tree_ = DecisionTreeRegressor(
            max_depth=self.depth, max_features=1, random_state=self.random_state
        ).fit(X, y)
        return self

    def predict(self, X):
        return self.tree_.predict(X)


class Tracer:
    """A fit parameter, so a part of the data, that notes each time it is unpickled."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        vars(self).update(state)
        note(self.log)


def noisy_line(n_rows=120, n_features=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    return X, X.sum(axis=1) + rng.normal(size=n_rows)


def assert_same_results(search, reference):
    assert search.cv_results_.keys() == reference.cv_results_.keys()
    for key, values in reference.cv_results_.items():
        if not key.endswith("_time") and not key.startswith("param"):
            np.testing.assert_array_equal(search.cv_results_[key], values, err_msg=key)
    assert search.best_index_ == reference.best_index_
