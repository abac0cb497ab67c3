"""What release 0.1.0 pickled opens whole and gives the same values."""

import dataclasses
import doctest
import inspect
import io
import json
import pickle
import subprocess
import sys
import zipfile

import joblib
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import competitive_sklearn as cs

from . import cases, write
from .objects import OBJECTS, assert_same, values

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The release's files. Pickles need the libraries that wrote them."""
    path = write.HERE / "pickles.zip"
    if json.loads(zipfile.Path(path, "versions.json").read_text()) != write.versions():
        if not write.has_release():
            pytest.skip("other library versions, and no git history to write pickles")
        path = tmp_path_factory.mktemp("stored") / "pickles.zip"
        write.run_in_release(write.write_pickles, path)
    with zipfile.ZipFile(path) as files:
        return {name: files.read(name) for name in files.namelist()}


def load(stored, name):
    return pickle.loads(stored[f"{name}.pickle"])


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_gives_the_same_values_and_can_be_stored_again(stored, name):
    old = joblib.load(io.BytesIO(stored[f"{name}.pickle"]))
    expected = json.loads(stored[f"{name}.json"])
    again = pickle.dumps(old)
    for thing in (old, pickle.loads(again)):
        assert_same(values(name, thing, like=expected), expected, name)
    assert b"competitive_sklearn._front" not in again


def missing_state(old, new, where):
    """Yield each attribute and result key that a new object has, and an old one lacks."""
    if isinstance(new, list | tuple) and new and old:
        yield from missing_state(old[0], new[0], where)
    elif type(new).__module__.startswith("competitive_sklearn") and old is not None:
        fields = dataclasses.fields(new) if dataclasses.is_dataclass(new) else ()
        for name in {*getattr(new, "__dict__", ()), *(field.name for field in fields)}:
            if not hasattr(old, name):
                yield f"{where}.{name}"
            elif name == "cv_results_":
                yield from new.cv_results_.keys() - old.cv_results_.keys()
            elif name[0] != "_":
                pair = getattr(old, name), getattr(new, name)
                yield from missing_state(*pair, f"{where}.{name}")


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_has_all_the_state_of_a_new_object(stored, name):
    """Whatever this lists needs a value in the migration module."""
    old, new = load(stored, name), OBJECTS[name]()
    assert type(old) is type(new)
    assert not list(missing_state(old, new, name))
    assert repr(old)
    if hasattr(new, "_repr_html_"):
        assert old._repr_html_()


@pytest.mark.parametrize("name", ["monopoly", "equilibrium", "trained", "rule"])
def test_a_search_can_be_cloned_and_fitted_again(stored, name):
    old = load(stored, f"search-{name}")
    expected = dict(old.cv_results_), old.best_score_
    assert "customers" in str(old.summary())
    for search in (clone(old), old):
        results = search.fit(cases.X, cases.Y).cv_results_
        for key in ("mean_test_payoff", "loss_increase", "n_resamples", "dropped"):
            assert_allclose(results[key], expected[0][key])
    if name == "rule":
        assert old.best_score_ == expected[1]


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("search-monopoly", cs.SearchCurveDisplay.from_search),
        ("search-racing", cs.SearchCurveDisplay.from_search),
        ("comparison-monopoly", cs.ComparisonDisplay.from_comparison),
        ("comparison-logged", cs.ComparisonDisplay.from_comparison),
        ("game-asymmetric", cs.PayoffMatrixDisplay.from_game),
        ("game-symmetric", cs.PayoffCurveDisplay.from_game),
        ("curve-X_test", lambda curve: cs.BiasVarianceCurveDisplay(curve).plot()),
        ("decomposition-generate", lambda r: cs.BiasVariancePointsDisplay(r).plot()),
    ],
)
def test_a_result_can_be_drawn(stored, name, draw):
    assert any(axes.has_data() for axes in draw(load(stored, name)).figure_.axes)


def test_a_pickle_opens_before_the_package_is_imported(stored):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).best_params_)"
    data = stored["search-monopoly.pickle"]
    printed = subprocess.check_output(
        [sys.executable, "-c", code], input=data, cwd=write.ROOT
    )
    assert printed.decode().strip() == str(pickle.loads(data).best_params_)


@pytest.mark.parametrize("module", [cs, cs.interim, cs.paths, cs.theory])
def test_public_classes_pickle_under_their_public_names(module):
    classes = [
        name for name in module.__all__ if inspect.isclass(getattr(module, name))
    ]
    assert classes
    for name in classes:
        text = pickle.dumps(getattr(module, name), protocol=0).decode()
        assert text.startswith(f"c{module.__name__}\n{name}\n")


def test_examples_in_the_methods_of_public_classes_run():
    """doctest passes over a method whose class goes by another module's name."""
    public = [
        getattr(m, name)
        for m in (cs, cs.interim, cs.paths, cs.theory)
        for name in m.__all__
    ]
    runner = doctest.DocTestRunner(
        optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    )
    for cls in filter(inspect.isclass, public):
        for example in doctest.DocTestFinder().find(cls, module=False):
            if example.name != cls.__name__:
                runner.run(example)
    assert runner.tries
    assert not runner.failures
