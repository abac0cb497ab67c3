"""Every entry point gives the numbers that release 0.1.0 gave."""

import json
from pathlib import Path

import pytest

from .golden import CASES
from .objects import assert_same, plain

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())


@pytest.mark.filterwarnings("ignore::competitive_sklearn.CompetitionWarning")
@pytest.mark.parametrize("name", CASES)
def test_numbers_are_those_of_the_release(name):
    assert_same(plain(CASES[name]()), GOLDEN[name], name)
