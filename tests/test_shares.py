import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from competitive_sklearn._rules.shares import Field, Opposition

TOLERANCE = 1e-10


def enumerate_lineups(error, fits):
    """The share, win and tie chances of one error, over every line-up of fits."""
    outcomes = []
    for lineup in itertools.product(*fits):
        gaps = np.array(lineup) - error
        n_tied, alive = (abs(gaps) <= TOLERANCE).sum(), gaps.min() >= -TOLERANCE
        outcomes.append(alive * np.array([1 / (1 + n_tied), n_tied == 0, n_tied > 0]))
    return np.mean(outcomes, axis=0)


@given(
    seed=st.integers(0, 999),
    sizes=st.sampled_from([(3,), (70,), (3, 2), (4, 1, 2)]),
    mirrored=st.booleans(),
    n_levels=st.sampled_from([2, 40, 10**6]),
    # Single precision cannot tell the smaller steps apart.
    step=st.sampled_from([1.0, 1e-9]),
)
def test_shares_are_those_of_every_lineup(seed, sizes, mirrored, n_levels, step):
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return 1 + step * rng.integers(n_levels, size=shape) + 1e-12 * rng.random(shape)

    rivals, resamples = [draw(size, 4) for size in sizes], np.array([2, 0])
    opponents = [Opposition(e, mirrored and e is rivals[0]) for e in rivals]
    field = Field(opponents, resamples, TOLERANCE)
    for errors in (draw(2, 2, 4), rivals[0][None, resamples]):
        found = field.shares(errors)
        for at in np.ndindex(errors.shape):
            fits = [each[:, at[2]] for each in rivals]
            fits[0] = np.delete(fits[0], resamples[at[1]]) if mirrored else fits[0]
            tie = 0 if found.tie is None else found.tie[at]
            expected = enumerate_lineups(errors[at], fits)
            assert [found.share[at], found.win[at], tie] == pytest.approx(expected)
