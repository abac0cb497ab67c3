"""Workers, progress, callbacks and Ctrl-C."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter

import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

from tests.players import Regressor, linear_rows

from .comparing import assert_same_game, small

X, Y = linear_rows()
ALPHAS = {"alpha": [0.1, 10, 300]}


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize(
    ("estimator", "grid", "opponents"),
    [
        (Ridge(), ALPHAS, "monopoly"),
        (ExtraTreeRegressor(), {"max_depth": [2, 4]}, [ExtraTreeRegressor(), Ridge()]),
        (
            make_pipeline(StandardScaler(), Regressor()),
            {"regressor__k": [1, 5]},
            "equilibrium",
        ),
    ],
    ids=["ridge", "unseeded trees", "pipeline"],
)
def test_same_answer_for_any_n_jobs(estimator, grid, opponents, backend):
    search = small(estimator, grid, opponents=opponents, n_resamples=3)
    serial = pd.DataFrame(search.fit(X, Y).cv_results_)
    with parallel_config(backend=backend):
        parallel = pd.DataFrame(search.set_params(n_jobs=2).fit(X, Y).cv_results_)
    keys = [key for key in serial if not key.endswith("_time")]
    pd.testing.assert_frame_equal(parallel[keys], serial[keys], rtol=1e-12)


def test_silent_unless_asked(capsys):
    small(Ridge(), ALPHAS).fit(X, Y)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "total"),
    [
        ({}, 6 + 12),
        ({"opponents": []}, 6),
        ({"opponents": [Ridge(), Ridge()]}, 6 + 12 + 8),
        ({"opponents": "equilibrium"}, 6 + 12),
        ({"n_resamples": "auto"}, 6 + 60),
    ],
)
def test_progress_bar_counts_every_fit(capsys, options, total):
    pytest.importorskip("tqdm")
    small(Ridge(), ALPHAS, verbose=1, **options).fit(X, Y)
    out, bar = capsys.readouterr()
    assert out.startswith("Fitting 2 folds for each of 3 candidates, totalling 6 fits")
    assert re.search(rf"100%.* {total}/{total} \[\d\d:\d\d<\d\d:\d\d", bar)


def test_search_runs_without_the_bar_and_says_how_to_get_it(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    small(Ridge(), ALPHAS, verbose=2).fit(X, Y)
    out = capsys.readouterr().out
    assert "'progress' extra" in out
    assert out.count("[CV] END alpha=") == 6


def test_log_gives_each_fits_scores(capsys):
    options = {"scoring": ["r2", "neg_max_error"], "return_train_score": True}
    results = (
        small(Ridge(), ALPHAS, verbose=3, refit="r2", **options).fit(X, Y).cv_results_
    )
    train, test = (results[f"split1_{side}_r2"][1] for side in ("train", "test"))
    line = rf"\[CV 2/2\] END alpha=10;.* r2=\(train={train:.3f}, test={test:.3f}\)"
    assert re.search(line, capsys.readouterr().out)


try:
    from sklearn.callback import FitCallback
except ImportError:
    FitCallback = object


class Recorder(FitCallback):
    """A callback that lists the calls that it gets."""

    def __init__(self):
        self.calls = []

    def setup(self, estimator, context):
        self.calls.append("setup")

    def on_fit_task_begin(self, estimator, context):
        self.calls.append(f"begin {context.task_name}")

    def on_fit_task_end(self, estimator, context):
        self.calls.append(f"end {context.task_name}")

    def teardown(self, estimator, context):
        self.calls.append("teardown")


def test_callbacks_follow_the_search_the_game_and_the_refit():
    pytest.importorskip("sklearn.callback")
    recorder = Recorder()
    search = small(Ridge(), ALPHAS).set_callbacks(recorder).fit(X, Y)
    assert_same_game(search, small(Ridge(), ALPHAS).fit(X, Y))
    counts = Counter(recorder.calls)
    assert counts["end candidate-split-evaluation"] == 6
    assert counts["end resampled-fits"] == 100
    assert [call for call in recorder.calls if counts[call] == 1] == [
        *("setup", "begin fit", "begin search", "end search", "begin game", "end game"),
        *("begin refit-with-best-params", "end refit-with-best-params"),
        *("end fit", "teardown"),
    ]


def test_callbacks_are_torn_down_after_an_error():
    pytest.importorskip("sklearn.callback")
    recorder = Recorder()
    search = small(Ridge(), ALPHAS, opponents=Ridge(alpha=-1)).set_callbacks(recorder)
    with pytest.raises(ValueError, match="opponent 0"):
        search.fit(X, Y)
    assert recorder.calls[-3:] == ["end game", "end fit", "teardown"]


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_scikit_learns_progress_bar(capsys, monkeypatch, n_jobs):
    monkeypatch.setenv("COLUMNS", "200")
    callback = pytest.importorskip("sklearn.callback")
    pytest.importorskip("rich")
    search = small(LogisticRegression(), {"C": [0.1, 1]}, n_jobs=n_jobs)
    search.set_callbacks(callback.ProgressBar()).fit(X, Y > 0)
    out = capsys.readouterr().out
    for task in ("fit", "search", "game"):
        assert re.search(rf"- {task}.*100%", out), out


INTERRUPTED = """
import os, pathlib, signal, sys, time
from sklearn.dummy import DummyRegressor
from competitive_sklearn import CompetitiveGridSearchCV

class Endless(DummyRegressor):
    def fit(self, X, y):
        (pathlib.Path(self.constant) / str(os.getpid())).touch()
        time.sleep(3600)

signal.signal(signal.SIGINT, signal.default_int_handler)
opponent = Endless(constant=sys.argv[1])
search = CompetitiveGridSearchCV(DummyRegressor(), {}, opponents=opponent, n_jobs=2)
try:
    search.fit([[0]] * 20, range(20))
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_workers(tmp_path):
    """Each fit would take an hour; the workers must be gone while the caller lives on."""
    command = [sys.executable, "-c", INTERRUPTED, str(tmp_path)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
            process.send_signal(signal.SIGINT)
            workers = [int(file.name) for file in tmp_path.iterdir()]
            wait_until(lambda: not any(map(is_alive, workers)))
            assert process.communicate(timeout=120)[0] == "interrupted\n"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
