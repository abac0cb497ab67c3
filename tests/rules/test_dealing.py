import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from competitive_sklearn._rules.dealing import deal
from competitive_sklearn._rules.samples import Fold


@given(
    st.integers(0, 999), st.lists(st.sampled_from([0.5, 1, 2]), min_size=2, max_size=4)
)
def test_dealing_keeps_proportions_groups_and_classes(seed, sizes):
    rng = np.random.default_rng(seed)
    groups = np.arange(400) // 2
    classes = (groups < 40).astype(np.intp)
    parts = deal(Fold(0, np.arange(400), np.arange(0), groups, (classes,)), sizes, rng)
    assert (parts[::2] == parts[1::2]).all()
    shares = np.array(sizes) / sum(sizes)
    assert np.bincount(parts) == pytest.approx(400 * shares, abs=4)
    assert np.bincount(parts, classes) == pytest.approx(80 * shares, abs=4)
