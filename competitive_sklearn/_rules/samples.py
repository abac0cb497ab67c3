"""Drawing a player's training sample from a fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .responses import Indices

SCHEMES = ("bootstrap", "distinct_bootstrap", "subsample")
#: What ``resampling="auto"`` draws for a game, unless a player holds out rows.
GAME_SCHEME = "distinct_bootstrap"


@dataclass(frozen=True)
class Fold:
    """One split of the rows, with what a sample of its training rows must respect.

    `groups`, and each of `classes` and `categories`, holds one small non-negative code
    per training row.
    """

    number: int
    train: Indices
    test: Indices
    #: Samples take whole groups.
    groups: Indices | None = None
    #: Samples keep every class of each output.
    classes: tuple[Indices, ...] = ()
    #: Samples keep every category of these feature columns.
    categories: tuple[Indices, ...] = ()
    #: If given, samples keep the proportions of the first output's classes, and have at
    #: least these many rows of each.
    class_floors: Indices | None = None


@dataclass(frozen=True)
class Sample:
    """The rows `train`, each taken `counts` times; None means the fold as it is."""

    train: Indices
    counts: Indices | None = None
    #: Seeds the estimator's unset `random_state` parameters.
    seed: int | None = None
    #: Whether rows were swapped in to keep a category.
    mended: bool = False

    @property
    def rows(self) -> Indices:
        return self.train if self.counts is None else np.repeat(self.train, self.counts)


@dataclass(frozen=True)
class Sampler:
    """One player's stream of samples. A sample depends on its numbers alone."""

    scheme: str | None
    entropy: int
    #: Players with different streams draw independently.
    stream: int = 0
    #: The player's amount of data. It divides the variance of a mean between samples.
    size: float = 1.0

    def draw(self, fold: Fold, resample: int, attempt: int = 0) -> Sample:
        key = [self.entropy, self.stream, fold.number, resample, attempt]
        rng = np.random.default_rng(key)
        seed = int(rng.integers(2**31))
        if self.scheme is None:
            return Sample(fold.train, None, seed)
        units = slice(None) if fold.groups is None else fold.groups
        n_units = len(fold.train) if fold.groups is None else fold.groups.max() + 1
        counts = self._counts(n_units, rng)
        mended = _misses_any(counts[units], fold.categories)
        if mended or _misses_any(counts[units], fold.classes):
            unit_of_row = np.arange(n_units)[units]
            _swap_in(counts, unit_of_row, fold.classes + fold.categories, rng)
        counts = counts[units]
        if fold.class_floors is not None:
            self._keep_proportions(counts, fold, rng)
        return Sample(fold.train, counts, seed, mended)

    def _keep_proportions(
        self, counts: Indices, fold: Fold, rng: np.random.Generator
    ) -> None:
        """Add or drop rows of each class; a bootstrap gets the fold's own counts."""
        assert fold.class_floors is not None
        repeats = self.scheme == "bootstrap"
        share = self.size if repeats else counts.mean()
        needed = _one_of_each(counts, np.arange(len(counts)), fold.categories, rng)
        for code, floor in enumerate(fold.class_floors):
            rows = np.flatnonzero(fold.classes[0] == code)
            lacking = max(round(share * len(rows)), floor, 1) - counts[rows].sum()
            if lacking < 0:
                pool = np.repeat(rows, counts[rows] - needed[rows])
                drawn = rng.choice(pool, min(-lacking, len(pool)), replace=False)
            elif repeats:  # where samples take groups, no further group comes in
                pool = rows if fold.groups is None else rows[counts[rows] > 0]
                drawn = rng.choice(pool, lacking)
            else:
                drawn = rng.choice(rows[counts[rows] == 0], lacking, replace=False)
            counts += np.sign(lacking) * np.bincount(drawn, minlength=len(counts))

    def _counts(self, n_units: int, rng: np.random.Generator) -> Indices:
        """Return how often each unit is taken.

        Without repeats, a mean over the share f of the units has a variance in
        proportion to (1 - f) / f, so there `size` multiplies the odds of being taken.
        """
        if self.scheme == "subsample":
            n_drawn = max(int(n_units * self.size / (1 + self.size)), 1)
            drawn = rng.choice(n_units, n_drawn, replace=False, shuffle=False)
            return np.bincount(drawn, minlength=n_units)
        distinct = self.scheme == "distinct_bootstrap"
        # After t draws per unit, the odds that a unit has been drawn are exp(t) - 1.
        per_unit = np.log1p(self.size * np.expm1(1)) if distinct else self.size
        drawn = rng.integers(n_units, size=max(round(n_units * per_unit), 1))
        counts = np.bincount(drawn, minlength=n_units)
        return np.minimum(counts, 1) if distinct else counts


def fewest_distinct(n_rows: int) -> float:
    """Return a size that all but one distinct bootstrap in 10^5 reach."""
    missed = np.exp(-1)
    return n_rows * (1 - missed) - 4.5 * np.sqrt(n_rows * missed * (1 - 2 * missed))


def _misses_any(counts: Indices, columns: Sequence[Indices]) -> bool:
    return any(not np.bincount(codes, weights=counts).all() for codes in columns)


def _one_of_each(
    counts: Indices,
    unit_of_row: Indices,
    columns: Sequence[Indices],
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Mark one unit for each code, if possible one that has been drawn."""
    order = rng.permutation(len(unit_of_row))
    order = order[np.argsort(counts[unit_of_row[order]] == 0, kind="stable")]
    needed = np.zeros(len(counts), dtype=bool)
    for codes in columns:
        first = np.unique(codes[order], return_index=True)[1]
        needed[unit_of_row[order[first]]] = True
    return needed


def _swap_in(
    counts: Indices,
    unit_of_row: Indices,
    columns: Sequence[Indices],
    rng: np.random.Generator,
) -> None:
    """Give each missing code one unit, in place of draws that no code depends on."""
    needed = _one_of_each(counts, unit_of_row, columns, rng)
    added = needed & (counts == 0)
    counts[added] = 1
    spare = np.repeat(np.arange(len(counts)), counts - needed)
    dropped = rng.choice(spare, min(added.sum(), len(spare)), replace=False)
    counts -= np.bincount(dropped, minlength=len(counts))
