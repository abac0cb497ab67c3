import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from competitive_sklearn._rules.shares import Field, Opposition

TOLERANCE = 1e-10


def enumerate_lineups(rank, choices, scale):
    """The share, win and tie chances of one rank, over every line-up of fits."""
    outcomes = []
    for lineup in itertools.product(*choices):
        gaps = np.concatenate(lineup) - rank
        n_tied, alive = (abs(gaps) <= TOLERANCE).sum(), gaps.min() >= -TOLERANCE
        share = 1 / (1 + np.exp(-gaps / scale).sum()) if scale else alive / (1 + n_tied)
        outcomes.append([share, alive and n_tied == 0, alive and n_tied > 0])
    return np.mean(outcomes, axis=0)


@settings(max_examples=120)
@given(
    seed=st.integers(0, 999),
    # The last opponent's candidates, fits, and how many of them play at once.
    last=st.sampled_from([(1, 3, 1), (1, 70, 1), (1, 5, 3), (3, 4, 1), (2, 4, 2)]),
    others=st.sampled_from([(), (2,), (1, 2)]),
    mirrored=st.booleans(),
    n_levels=st.sampled_from([2, 40, 10**6]),
    # Single precision cannot tell the smaller steps apart.
    step=st.sampled_from([1.0, 1e-9]),
    logit=st.booleans(),
)
def test_shares_are_those_of_every_lineup(
    seed, last, others, mirrored, n_levels, step, logit
):
    rng, scale = np.random.default_rng(seed), logit * n_levels * step

    def draw(*shape):
        return 1 + step * rng.integers(n_levels, size=shape) + 1e-12 * rng.random(shape)

    theirs, resamples = draw(*last[:2], 3), np.array([2, 0])
    bystanders = [
        np.where(rng.random((1, n, 3)) < 0.2, np.inf, draw(1, n, 3)) for n in others
    ]
    oppositions = [*map(Opposition, bystanders), Opposition(theirs, mirrored, last[2])]
    field = Field(oppositions, resamples, TOLERANCE, scale)
    for ours, among in ((draw(2, 2, 3), None), (theirs[:, resamples], slice(None))):
        found = field.shares(ours.reshape(len(ours), -1), among)
        for own, sample, row, other in np.ndindex(*ours.shape, last[0]):
            fits = np.delete(theirs[other, :, row], [resamples[sample]] * mirrored)
            choices = [each[0, :, row, None] for each in bystanders]
            choices.append(list(itertools.combinations(fits, last[2])))
            at = own, 3 * sample + row, other
            tie = 0 if found.tie is None else found.tie[at]
            expected = enumerate_lineups(ours[own, sample, row], choices, scale)
            assert [found.share[at], found.win[at], tie] == pytest.approx(
                expected, 1e-5
            )


def test_counts_do_not_overflow_and_a_diverged_candidate_does_no_harm():
    ranks = np.random.default_rng(0).random((3, 300, 2)) + np.arange(3)[:, None, None]
    ranks[2] *= 1e100
    field = Field([Opposition(ranks, mirrored=True)], np.arange(300), TOLERANCE)
    wins = field.shares(ranks.reshape(3, -1), slice(None)).win.mean(axis=1)
    assert_allclose(wins, [[0.5, 1, 1], [0, 0.5, 1], [0, 0, 0.5]])
