"""``memory=``: finished fits are reused, and nothing stale or damaged is."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Memory
from sklearn import config_context
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn._engine.fingerprint import Fingerprints
from tests.witnesses import Witness, assert_same_results, noisy_line, notes

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)
X, y = noisy_line()
#: Two candidates on two folds, each with an ordinary fit and two resamples.
N_FITS = 12


@pytest.fixture
def run(tmp_path):
    """Search with a memory. Return the search and how many fits it made."""
    log = tmp_path / "fits"

    def run(X=X, y=y, depths=(1, 3), **options):
        before = len(notes(log))
        defaults = {"memory": tmp_path / "memory", "cv": 2, "n_resamples": 2}
        search = CompetitiveGridSearchCV(
            Witness(log), {"depth": depths}, refit=False, **defaults | options
        ).fit(X, y)
        return search, len(notes(log)) - before

    return run


def test_a_second_search_makes_no_fits(run, tmp_path):
    plain, _ = run(memory=None)
    assert run()[1] == N_FITS
    folder = str(tmp_path / "memory")
    for options in [
        {},
        {"memory": Memory(folder, verbose=0)},
        {"memory": folder, "n_jobs": 2},
    ]:
        search, n_fits = run(X.copy(), y.copy(), **options)
        assert n_fits == 0
        assert_same_results(search, plain)


def test_a_larger_search_makes_only_the_new_fits(run):
    run()
    assert run(depths=(2, 1, 3))[1] == N_FITS // 2
    search, n_fits = run(n_resamples=3)
    assert n_fits == 4
    assert_same_results(search, run(n_resamples=3, memory=None)[0])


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
    assert n_fits == 5
    assert_same_results(search, first)
    assert run()[1] == 0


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
    for n_expected in (N_FITS, 4):
        with pytest.warns(UserWarning, match="cannot be hashed"):
            _, n_fits = run(scoring=lambda model, X, y: next(endless))
        assert n_fits == n_expected


# Each is run with VALUE set to 1 and to 2, and defines `thing`.
PROGRAMS = {
    "lambda": "thing = lambda x: x + VALUE",
    "global": "k = VALUE\nthing = lambda x: x + k",
    "default": "def thing(x, *, k=VALUE): return k",
    "closure": "thing = (lambda k: lambda: k)(VALUE)",
    "helper": "def f(): return [VALUE for _ in 'a']\ndef thing(): return f()",
    "cycle": "def f(): return thing() + VALUE\ndef thing(): return f()",
    "memoised": "import functools\n"
    "@functools.cache\ndef f(): return VALUE\nthing = lambda: f()",
    "decorated": "import contextlib\n@contextlib.contextmanager\ndef thing(): yield VALUE",
    "partial": "import functools\nthing = functools.partial(lambda: VALUE)",
    "method": "class A:\n def fit(self): return super().fit(VALUE)\nthing = A()",
    "base": "class A:\n def fit(self): return VALUE\nclass B(A): pass\nthing = B().fit",
    "attribute": "class A:\n table = {'k': {VALUE}}\nthing = A()",
    "property": "class A:\n k = property(lambda self: VALUE)\nthing = A()",
    "static": "class A:\n f = staticmethod(lambda: VALUE)\nthing = A()",
    "dataclass": "import dataclasses\n"
    "@dataclasses.dataclass\nclass A:\n k: int = VALUE\nthing = A",
    "estimator": "from sklearn.linear_model import Ridge\n"
    "class A(Ridge):\n def fit(self, X, y, z=VALUE): pass\nthing = A()",
    "module": "import own_module\nown_module.k = VALUE\nthing = lambda: own_module.f()",
    "late import": "import own_module as m\nm.k = VALUE\n"
    "def thing():\n from own_module import f\n return f()",
    "mask": "import numpy\nthing = numpy.ma.masked_equal([1, 2], VALUE)",
    "stream": "import sys, threading\nlock = threading.Lock()\nthing = lambda: (lock, VALUE)",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_code_is_known_by_what_it_does(name, tmp_path, monkeypatch):
    (tmp_path / "own_module.py").write_text("k = 0\ndef f(): return k\n")
    monkeypatch.syspath_prepend(tmp_path)

    def fingerprint(value, padding=""):
        names = {"__name__": "__main__"}
        exec(padding + PROGRAMS[name].replace("VALUE", value), names)
        return Fingerprints()(names["thing"])

    assert (
        fingerprint("1") == fingerprint("1", "\n\nunrelated = 1\n") != fingerprint("2")
    )
    sys.modules.pop("own_module", None)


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
        variables["PYTHONPATH"] = str(Path(__file__).parents[1])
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
    # Only the fit that was cut short is made twice.
    assert after_resuming == at_end - after_resuming + 1
