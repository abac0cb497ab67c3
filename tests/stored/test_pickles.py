"""What release 0.1.0 pickled opens whole and gives the same values."""

import json
import pickle
import zipfile

import pytest

from . import write
from .objects import OBJECTS, assert_same, values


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


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_gives_the_same_values(stored, name):
    thing = pickle.loads(stored[f"{name}.pickle"])
    expected = json.loads(stored[f"{name}.json"])
    assert_same(values(name, thing, like=expected), expected, name)
