"""Where a decomposition's training sets come from: resamples, or a user's function."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.utils import indexable

from .._rules.responses import Response
from .._rules.samples import Fold, Sample, Sampler
from .._rules.tallies import N_BATCHES
from .._seeds import generate_rows
from .._sklearn_private import count_rows
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from ..paths.fitting import predict_bundle as predict_group
from ..paths.predictions import Predictions
from .categories import keeping_categories
from .fits import Entry, predict_entries
from .workers import Task, Workers

#: A group, some resamples that are all in different batches, and its fits on them.
Fits = Iterator[tuple[Group, list[int], Predictions]]


@dataclass(frozen=True)
class Order:
    """The fits that are wanted: each group on each resample, at one attempt."""

    fold: Fold
    groups: Sequence[Group]
    resamples: Sequence[int]
    attempt: int
    response: Response
    strict: bool


@dataclass(frozen=True)
class Resampled:
    """Samples of a fold's training rows."""

    sampler: Sampler

    def fit(self, workers: Workers, order: Order) -> Fits:
        fold, data = order.fold, workers.data
        if order.attempt:
            fold = keeping_categories(fold, data.X, data.X_test)
        laps = [
            [(resample, order.attempt) for resample in lap]
            for _, lap in groupby(order.resamples, lambda r: r // N_BATCHES)
        ]
        entries = (
            Entry(fold, group, self.sampler, draws, order.strict)
            for draws in laps
            for group in order.groups
        )
        n_entries = len(laps) * len(order.groups)
        for entry, fits in predict_entries(workers, entries, order.response, n_entries):
            yield entry.group, [resample for resample, _ in entry.draws], fits


@dataclass(frozen=True)
class Generated:
    """Fresh training sets from ``generate(n_samples, rng)``."""

    generate: Callable[[int, np.random.Generator], Any]
    n_samples: int
    entropy: int

    def training_set(self, resample: int, attempt: int = 0) -> tuple[Any, Any, int]:
        """Return `X`, `y` and a seed for the estimator."""
        rng = np.random.default_rng([self.entropy, 1, resample, attempt])
        seed = int(rng.integers(2**31))
        return *self._draw(self.n_samples, rng), seed

    def test_set(self, n_rows: int) -> tuple[Any, Any]:
        return self._draw(n_rows, np.random.default_rng([self.entropy, 2]))

    def _draw(self, n_rows: int, rng: np.random.Generator) -> tuple[Any, Any]:
        drawn = generate_rows(self.generate, n_rows, rng)
        if (lengths := [count_rows(each) for each in drawn]) != [n_rows, n_rows]:
            raise ValueError(
                f"generate was asked for {n_rows} rows, but its X and y have {lengths}."
            )
        X, y = indexable(*drawn)
        return X, y

    def fit(self, workers: Workers, order: Order) -> Fits:
        n_fits = sum(map(len, order.groups))
        n_bytes = 8 * n_fits * len(order.fold.test) * order.response.width
        tasks = (
            Task(_fit_fresh, (self, replace(order, resamples=[r])), n_fits, n_bytes)
            for r in order.resamples
        )
        for resample, fresh in zip(order.resamples, workers.map(tasks), strict=True):
            for group, fits in zip(order.groups, fresh.by_group, strict=True):
                yield group, [resample], fits


@dataclass(frozen=True)
class _Fresh:
    """Every group's fits on one generated training set."""

    by_group: list[Predictions]

    @property
    def failed(self) -> bool:
        return any(fits.failed for fits in self.by_group)


def _fit_fresh(shared: Dataset, source: Generated, order: Order) -> _Fresh:
    X, y, seed = source.training_set(order.resamples[0], order.attempt)
    data, test = replace(shared, X=X, y=y), order.fold.test
    samples = [Sample(order.fold.train, None, seed)]
    by_group = []
    for group in order.groups:
        fits = predict_group(group, data, samples, test, order.response, order.strict)
        # Coefficients mean nothing away from their own data, so send values back.
        values = fits.block(data, test, slice(None))[:][:, 0]
        stored = (np.arange(len(group)), values)
        by_group.append(replace(fits, values=[stored], coefficients=None))
    return _Fresh(by_group)
