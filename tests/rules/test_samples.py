"""Samples of a fold: their order, size, independence and what they must keep."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn._rules.samples import SCHEMES, Fold, Sampler, fewest_distinct

every_scheme = pytest.mark.parametrize("scheme", SCHEMES)

#: At size 1, the variance of a sample's mean, in units of Var(fold) / len(fold).
SPREAD = {"bootstrap": 1, "distinct_bootstrap": 1 / (np.e - 1), "subsample": 1}


def make_fold(n_rows, **needs):
    """Training rows that are neither sorted nor numbered from 0."""
    train = np.random.default_rng(0).permutation(n_rows) + 5
    return Fold(0, train, np.arange(5), **needs)


def counts_of(sampler, fold, n_samples=200):
    return np.array([sampler.draw(fold, r).counts for r in range(n_samples)])


def test_no_scheme_gives_the_fold_itself_and_a_seed():
    fold = make_fold(20)
    first, second = (Sampler(None, 1).draw(fold, r) for r in range(2))
    assert first.rows.tolist() == second.rows.tolist() == fold.train.tolist()
    assert first.seed != second.seed


@every_scheme
def test_rows_come_from_the_training_fold_in_its_order(scheme):
    fold = make_fold(50)
    place = {row: position for position, row in enumerate(fold.train)}
    for resample in range(20):
        places = [place[row] for row in Sampler(scheme, 1).draw(fold, resample).rows]
        assert places == sorted(places)


def test_each_scheme_takes_its_number_of_rows():
    fold = make_fold(201)
    full, distinct, half = (counts_of(Sampler(scheme, 1), fold) for scheme in SCHEMES)
    assert set(full.sum(axis=1)) == {201}
    assert full.max() > 1
    assert np.array_equal(distinct, full > 0)
    assert distinct.mean() == pytest.approx(1 - (200 / 201) ** 201, abs=0.005)
    assert set(half.sum(axis=1)) == {100}
    assert half.max() == 1


@pytest.mark.parametrize("n_rows", [5, 40, 300])
def test_fewest_distinct_is_far_in_the_tail_of_the_exact_law(n_rows):
    sizes = np.arange(n_rows + 1)
    chances = (sizes == 0).astype(float)
    for _ in range(n_rows):  # each draw is of a new row or of an old one
        new = chances * (1 - sizes / n_rows)
        chances += np.roll(new, 1) - new
    bound = fewest_distinct(n_rows)
    assert chances[sizes < bound].sum() < 1e-5 < chances[sizes < bound + 3].sum()


@pytest.mark.parametrize(
    ("most", "scheme"),
    [(38, "distinct_bootstrap"), (50, "bootstrap"), (80, "bootstrap")],
)
def test_the_default_samples_have_enough_rows_for_every_candidate(most, scheme):
    rng = np.random.default_rng(0)
    search = CompetitiveGridSearchCV(
        KNeighborsRegressor(), {"n_neighbors": [20, most]}, error_score="raise"
    ).fit(rng.normal(size=(100, 3)), rng.normal(size=100))
    assert search.resampling_ == scheme
    assert np.isfinite(search.cv_results_["mean_test_payoff"]).all()


@every_scheme
def test_every_row_is_equally_likely(scheme):
    counts = counts_of(Sampler(scheme, 1), make_fold(30), 1000)
    error = counts.std() / np.sqrt(1000)
    assert abs(counts.mean(axis=0) - counts.mean()).max() < 4 * error


@every_scheme
def test_a_sample_depends_on_its_numbers_alone(scheme):
    fold, sampler = make_fold(50), Sampler(scheme, 2**70, stream=1)
    first = sampler.draw(fold, 3)
    sampler.draw(fold, 4)
    again = sampler.draw(fold, 3)
    assert (again.rows.tolist(), again.seed) == (first.rows.tolist(), first.seed)


@every_scheme
def test_changing_any_number_gives_an_independent_sample(scheme):
    fold = make_fold(10_000)
    samples = [
        Sampler(scheme, 1 + entropy, stream).draw(replace(fold, number=number), *draw)
        for entropy, stream, number, *draw in np.ndindex(2, 2, 2, 2, 2)
    ]
    correlations = np.corrcoef([sample.counts for sample in samples]) - np.eye(32)
    assert abs(correlations).max() < 4.5 / np.sqrt(10_000)
    assert len({sample.seed for sample in samples}) == 32


@every_scheme
@pytest.mark.parametrize("size", [0.25, 1, 4, 20])
def test_size_divides_the_variance_of_a_mean(scheme, size):
    values = np.random.default_rng(0).normal(size=400)
    counts = counts_of(Sampler(scheme, 1, size=size), make_fold(400), 1500)
    means = counts @ values / counts.sum(axis=1)
    expected = SPREAD[scheme] * values.var() / 400 / size
    assert means.var() == pytest.approx(expected, rel=0.15)


@every_scheme
def test_an_opponent_with_more_data_wins_more(scheme):
    """Both players predict their sample's mean, and every customer is at the centre.

    Two centred normal errors, one with `size` times the other's variance, give the
    noisier player a win rate of 2/π · arctan(1/√size).
    """
    values = np.random.default_rng(0).normal(size=300)
    y = np.append(values - values.mean(), [0, 0])
    for size in (0.25, 2):
        search = CompetitiveGridSearchCV(
            DummyRegressor(),
            {},
            opponents=DummyRegressor(),
            opponent_data=size,
            resampling=scheme,
            n_resamples=300,
            scoring="neg_mean_squared_error",
            cv=[(np.arange(300), np.arange(300, 302))],
        ).fit(np.zeros((302, 1)), y)
        expected = 2 / np.pi * np.arctan(size**-0.5)
        assert search.cv_results_["mean_test_win_rate"] == pytest.approx(
            [expected], abs=0.06
        )


@every_scheme
@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("size", [1e-6, 1, 100])
def test_no_sample_is_empty(scheme, n_rows, size):
    counts = counts_of(Sampler(scheme, 1, size=size), make_fold(n_rows), 10)
    assert counts.sum(axis=1).min() >= 1


@every_scheme
def test_groups_are_drawn_whole_as_if_they_were_rows(scheme):
    groups = np.random.default_rng(0).permutation(np.repeat(range(10), range(1, 11)))
    sampler = Sampler(scheme, 1)
    by_row = counts_of(sampler, make_fold(55, groups=groups), 20)
    assert np.array_equal(by_row, counts_of(sampler, make_fold(10), 20)[:, groups])


@every_scheme
@pytest.mark.parametrize("need", ["classes", "categories"])
def test_a_rare_code_is_swapped_in_only_where_it_was_missed(scheme, need):
    codes = (np.arange(40) == 7).astype(int)
    sampler, fold = Sampler(scheme, 1), make_fold(40, **{need: (codes,)})
    free, kept = counts_of(sampler, make_fold(40), 50), counts_of(sampler, fold, 50)
    missed = free[:, 7] == 0
    assert 0 < missed.sum() < 50
    assert kept[:, 7].all()
    assert np.array_equal(kept.sum(axis=1), free.sum(axis=1))
    assert np.array_equal(abs(kept - free).sum(axis=1), 2 * missed)
    mended = [sampler.draw(fold, resample).mended for resample in range(50)]
    assert mended == (missed & (need == "categories")).tolist()


@every_scheme
def test_any_of_a_rare_class_s_rows_may_be_swapped_in(scheme):
    codes = (np.arange(200) < 3).astype(int)
    fold = make_fold(200, classes=(codes,))
    taken = counts_of(Sampler(scheme, 1, size=0.02), fold, 300)[:, :3] > 0
    assert taken.mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.1)


@every_scheme
def test_random_folds_keep_every_code_and_whole_groups(scheme):
    rng = np.random.default_rng(0)

    def random_codes(n_rows):
        return np.unique(rng.geometric(0.4, n_rows), return_inverse=True)[1]

    for trial in range(300):
        n_rows = int(rng.integers(2, 40))
        groups, *columns = (random_codes(n_rows) for _ in range(5))
        fold = make_fold(
            n_rows,
            groups=groups if trial % 2 else None,
            classes=tuple(columns[:2]),
            categories=tuple(columns[2:]),
        )
        counts = (
            Sampler(scheme, trial, size=rng.choice([0.1, 1, 3])).draw(fold, 0).counts
        )
        assert counts.min() >= 0
        assert scheme == "bootstrap" or counts.max() == 1
        assert all(set(codes[counts > 0]) == set(codes) for codes in columns)
        if trial % 2:
            assert len(set(zip(groups, counts, strict=True))) == len(set(groups))


@every_scheme
@pytest.mark.parametrize("grouped", [False, True])
def test_samples_can_keep_the_proportions_of_the_classes(scheme, grouped):
    classes, rare = np.arange(120) % 4 // 3, (np.arange(120) == 7).astype(int)
    fold = make_fold(
        120,
        groups=np.arange(120) // 3 if grouped else None,
        classes=(classes,),
        categories=(rare,),
        class_floors=np.array([0, 0]),
    )
    counts = counts_of(Sampler(scheme, 1), fold, 40)
    common, few = counts @ (1 - classes), counts @ classes
    assert counts.min() == 0
    assert counts[:, 7].all()
    assert abs(common - 3 * few).max() <= 2
    assert set(few) == {30} if scheme == "bootstrap" else counts.max() == 1
    floored = replace(fold, class_floors=np.array([85, 0]))
    assert (counts_of(Sampler(scheme, 1), floored, 40) @ (1 - classes)).min() >= 85
