"""``memory=``: finished fits are reused, and nothing stale or damaged is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Memory
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    bias_variance_curve,
    empirical_game,
)
from tests.witnesses import Witness, assert_same_results, noisy_line, notes

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)
X, y = noisy_line()
#: Two candidates on two folds, each with an ordinary fit and three resamples.
N_FITS = 16
#: Of each candidate, one ordinary fit and one resample are made again.
N_CHECKS = 4


@pytest.fixture
def run(tmp_path):
    """Search with a memory. Return the search and how many fits it made."""
    log = tmp_path / "fits"

    def run(X=X, y=y, depths=(1, 3), **options):
        before = len(notes(log))
        defaults = {"memory": tmp_path / "memory", "cv": 2, "n_resamples": 3}
        search = CompetitiveGridSearchCV(
            Witness(log), {"depth": depths}, refit=False, **defaults | options
        ).fit(X, y)
        return search, len(notes(log)) - before

    return run


def test_a_second_search_makes_only_the_checks(run, tmp_path):
    plain, _ = run(memory=None)
    assert run()[1] == N_FITS
    folder = str(tmp_path / "memory")
    for options in [
        {},
        {"memory": Memory(folder, verbose=0)},
        {"memory": folder, "n_jobs": 2},
    ]:
        search, n_fits = run(X.copy(), y.copy(), **options)
        assert n_fits == N_CHECKS
        assert_same_results(search, plain)


@pytest.mark.parametrize(
    ("more", "n_new"), [({"depths": (2, 1, 3)}, N_FITS // 2), ({"n_resamples": 4}, 4)]
)
def test_a_larger_search_makes_only_the_new_fits(run, more, n_new):
    run()
    search, n_fits = run(**more)
    assert n_fits == n_new + N_CHECKS
    assert_same_results(search, run(memory=None, **more)[0])


def nudged(array):
    changed = array.copy()
    changed.flat[-1] += 0.5
    return changed


@pytest.mark.parametrize(
    "change",
    [
        {"X": nudged(X)},
        {"y": nudged(y)},
        {"X": pd.DataFrame(X)},
        {"depths": (2, 4)},
        {"cv": 3},
        {"random_state": 1},
        {"scoring": "neg_mean_absolute_error"},
        {"resampling": "subsample"},
        {"return_train_score": True},
        {"reward": 100},
        {"opponents": DecisionTreeRegressor(max_depth=2)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_search_gets_its_own_results(run, change):
    run()
    assert_same_results(run(**change)[0], run(memory=None, **change)[0])


def test_changed_weights_get_their_own_results(tmp_path):
    def fit(weights, memory):
        search = CompetitiveGridSearchCV(
            Ridge(), {"alpha": [1, 9]}, cv=2, memory=memory
        )
        return search.fit(X, y, sample_weight=weights)

    weights = np.ones(len(y))
    fit(weights, tmp_path)
    assert_same_results(fit(nudged(weights), tmp_path), fit(nudged(weights), None))


def test_a_changed_configuration_fits_again(run):
    run()
    with config_context(working_memory=5):
        assert run()[1] == N_FITS


def test_damaged_entries_are_fitted_again(run, tmp_path):
    first, _ = run()
    files = sorted((tmp_path / "memory").rglob("output.pkl"))
    flipped = bytearray(files[0].read_bytes())
    flipped[len(flipped) // 2] ^= 1
    files[0].write_bytes(flipped)
    files[1].write_bytes(files[1].read_bytes()[:50])
    files[2].write_bytes(b"")
    files[3].write_bytes(files[4].read_bytes())
    files[5].unlink()
    files[6].with_name("metadata.json").write_text("{")
    search, n_fits = run()
    assert N_CHECKS < n_fits < N_FITS
    assert_same_results(search, first)


def test_a_failed_fit_is_tried_again(tmp_path):
    class Flaky(DecisionTreeRegressor):
        def fit(self, X, y, check_input=True):
            if self.max_depth == 3 and not (tmp_path / "mended").exists():
                raise MemoryError
            return super().fit(X, y)

    search = CompetitiveGridSearchCV(
        Flaky(), {"max_depth": [1, 3]}, cv=2, n_resamples=2, memory=tmp_path
    )
    with pytest.warns((UserWarning, FitFailedWarning)):
        assert search.fit(X, y).best_index_ == 0
    (tmp_path / "mended").touch()
    assert search.fit(X, y).best_index_ == 1


def test_what_cannot_be_hashed_is_not_kept(run):
    endless = (1 for _ in iter(int, 1))
    for n_expected in (N_FITS, 4 + N_CHECKS // 2):
        with pytest.warns(UserWarning, match="cannot be hashed"):
            _, n_fits = run(scoring=lambda model, X, y: next(endless))
        assert n_fits == n_expected


def test_an_unwritable_folder_is_refused_before_any_fit(run, tmp_path):
    (tmp_path / "file").touch()
    replaced = Memory(tmp_path / "replaced", verbose=0)
    shutil.rmtree(tmp_path / "replaced")
    (tmp_path / "replaced").touch()
    for memory in (tmp_path / "file" / "below", str(tmp_path / "file"), replaced):
        with pytest.raises(
            ValueError, match="memory must be a folder that can be writ"
        ):
            run(memory=memory)
    assert not notes(tmp_path / "fits")


#: Stands for all that a fit can read besides its arguments: a helper module, a library,
#: a file or the environment. It names the one part whose behaviour has changed.
WORLD = {"changed": None}


def shift(part):
    return 0.5 * (WORLD["changed"] == part)


class Worldly(RegressorMixin, BaseEstimator):
    def __init__(self, name="a"):
        self.name = name

    def fit(self, X, y):
        self.mean_ = y.mean() + shift(self.name)
        self.mean_ += shift("ordinary fits" if len(y) == 80 else "resampled fits")
        return self

    def predict(self, rows):
        return self.mean_ + rows[:, 0] + shift("one row") * (rows[:, 0] == X[-1, 0])


def worldly_score(model, X, y):
    return model.score(X, y) + shift("scorer")


def worldly_loss(y_true, y_pred):
    return abs(y_true - y_pred) ** (1 + shift("loss"))


def worldly_search(memory, names="abcd", **options):
    defaults = {
        "cv": 3,
        "n_resamples": 2,
        "opponents": Worldly("opponent"),
        "reward": 9,
    }
    return CompetitiveGridSearchCV(
        Worldly(),
        {"name": list(names)},
        scoring=worldly_score,
        loss=worldly_loss,
        memory=memory,
        **defaults | options,
    ).fit(X, y)


@pytest.mark.parametrize(
    "part",
    [
        "a",
        "d",
        "opponent",
        "scorer",
        "loss",
        "ordinary fits",
        "resampled fits",
        "one row",
    ],
)
def test_a_change_that_no_key_can_see_gets_fresh_results(part, tmp_path, monkeypatch):
    before = worldly_search(tmp_path)
    monkeypatch.setitem(WORLD, "changed", part)
    fresh = worldly_search(None)
    with pytest.raises(AssertionError):
        assert_same_results(before, fresh)
    for _ in range(2):
        assert_same_results(worldly_search(tmp_path), fresh)


class Threshold(ClassifierMixin, BaseEstimator):
    def __init__(self, level=0.0):
        self.level = level

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0] - self.level - shift("threshold") * (self.level == 0)

    def predict(self, X):
        return self.decision_function(X) > 0


@pytest.mark.parametrize("opponents", ["monopoly", []], ids=str)
def test_a_change_that_leaves_the_checked_score_alone(opponents, tmp_path, monkeypatch):
    """Only the last fold has rows near the threshold, and another candidate checks it."""
    rows = np.where(np.arange(len(X))[:, None] < 60, X + np.sign(X), X)

    def search(memory):
        options = {"opponents": opponents, "cv": KFold(2), "memory": memory}
        search = CompetitiveGridSearchCV(Threshold(), {"level": [0, 1]}, **options)
        return search.fit(rows, rows[:, 0] > 0)

    before = search(tmp_path).cv_results_
    monkeypatch.setitem(WORLD, "changed", "threshold")
    after = search(tmp_path)
    assert after.cv_results_["split0_test_score"][0] == before["split0_test_score"][0]
    assert after.cv_results_["split1_test_score"][0] < before["split1_test_score"][0]
    assert_same_results(after, search(None))


def test_an_unseeded_model_resumes_without_a_game(run):
    assert [run(opponents=[])[1] for _ in range(2)] == [4, 2]


def test_a_fresh_entry_does_not_vouch_for_an_older_one(tmp_path, monkeypatch):
    worldly_search(tmp_path, n_resamples=4)
    monkeypatch.setitem(WORLD, "changed", "resampled fits")
    worldly_search(tmp_path, names="ab")
    assert_same_results(
        worldly_search(tmp_path, n_resamples=4), worldly_search(None, n_resamples=4)
    )


def test_games_and_decompositions_are_checked_too(tmp_path, monkeypatch):
    def numbers(memory):
        options = {"cv": 2, "n_resamples": 3, "memory": memory}
        game = empirical_game(Worldly(), {"name": ["a", "b"]}, X, y, **options)
        curve = bias_variance_curve(
            Worldly(), X, y, param_name="name", param_range=["a", "b"], **options
        )
        return [*game.payoffs.ravel(), *curve.table["loss"]]

    before = numbers(tmp_path)
    monkeypatch.setitem(WORLD, "changed", "b")
    assert numbers(tmp_path) == numbers(None) != before


def test_candidates_that_look_alike_do_not_share_fits(tmp_path):
    def make(offset):
        class Shifted(Worldly):
            def predict(self, X):
                return super().predict(X) + offset

        return Shifted()

    def search(memory, offsets):
        grid = {"model": [make(offset) for offset in offsets]}
        return CompetitiveGridSearchCV(
            Pipeline([("model", Worldly())]), grid, cv=2, n_resamples=2, memory=memory
        ).fit(X, y)

    for offsets in ([0, 1], [0, 1], [1, 0]):
        assert_same_results(search(tmp_path, offsets), search(None, offsets))


SCRIPT = """
import os, pickle, signal, sys
from pathlib import Path
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor
from competitive_sklearn import CompetitiveGridSearchCV
from tests.witnesses import noisy_line, note, notes

class Tree(DecisionTreeRegressor):
    def fit(self, X, y, check_input=True):
        note("fits")
        if self.criterion in {"squared_error", "a", "b", "c"}:
            if len(notes("fits")) == int(os.environ.get("FATAL", 0)):
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return super().fit(X, y)

def search(**options):
    return CompetitiveGridSearchCV(
        make_pipeline(FunctionTransformer(lambda X: X**3), Tree(max_features=1)),
        {"tree__max_depth": [1, 3, 6]}, n_resamples="auto", cv=2, refit=False, **options
    ).fit(*noisy_line())
"""


def test_a_killed_search_resumes(tmp_path):
    def launch(ending, **variables):
        variables["PYTHONPATH"] = str(Path(__file__).parents[2])
        command = [sys.executable, "-W", "ignore", "-c", SCRIPT + ending]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )

    killed = launch("search(memory=Path('memory'))", FATAL="20", PYTHONHASHSEED="1")
    assert killed.returncode != 0
    assert len(notes(tmp_path / "fits")) == 20, killed.stderr
    check = """
from tests.witnesses import assert_same_results
resumed = search(memory=Path('memory'), n_jobs=2)
print(len(notes("fits")))
assert_same_results(resumed, search())
print(len(notes("fits")))
"""
    resumed = launch(check, PYTHONHASHSEED="2")
    assert resumed.returncode == 0, resumed.stderr
    after_resuming, at_end = map(int, resumed.stdout.split())
    # Of the first 20 fits, some are checks and one was cut short; the rest are reused.
    n_repeated = after_resuming - (at_end - after_resuming)
    assert 1 < n_repeated < 20
