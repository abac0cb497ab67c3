"""Turning the fits that are wanted into tasks for the workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._rules.responses import Response
from .._rules.samples import Fold, Sample, Sampler
from ..paths.bundle import Bundle
from ..paths.convergence import quiet
from ..paths.dataset import Dataset
from ..paths.fitting import predict_bundle
from ..paths.pipeline import shares_last_step
from ..paths.predictions import Predictions
from .generated import Generated
from .player import Fits
from .workers import Task, Workers

#: The most bytes of predictions that one bundle holds for one fold.
BUNDLE_BYTES = 2**26
#: The most bytes that the samples of one task take to describe.
SAMPLE_BYTES = 2**26

#: The number of each resample, and which attempt at it is meant.
Draws = Sequence[tuple[int, int]]


class Lot(NamedTuple):
    """Resamples of one fold that are fitted, checked and yielded together."""

    fold: Fold
    draws: Draws


def right_size(
    bundles: Sequence[Bundle], n_values: int, n_samples: int, workers: Workers
) -> list[Bundle]:
    """Split bundles so that their predictions fit in memory and every worker has a task.

    A candidate makes `n_values` predictions at a time, on `n_samples` samples in all.
    """
    sized: list[Bundle] = []
    for bundle in bundles:
        most = len(bundle) if bundle.linear else BUNDLE_BYTES // (8 * n_values)
        if not shares_last_step(bundle.path):
            # Such a bundle costs a fit per candidate, so there is real work to spread.
            n_parts = -(-2 * workers.count // (n_samples * len(bundles)))
            most = min(most, -(-len(bundle) // n_parts))
        sized += bundle.split(most)
    return sized


def fit_lots(
    workers: Workers,
    sampler: Sampler | Generated,
    bundles: Sequence[Bundle],
    lots: Sequence[Lot],
    response: Response,
) -> Iterator[tuple[Lot, Iterator[Fits]]]:
    """Yield each lot with its fits, which must all be read before the next lot."""
    # A generated training set is drawn once, for all the bundles.
    fresh = isinstance(sampler, Generated)
    by_task = [bundles] if fresh else [[bundle] for bundle in bundles]

    def tasks(lot: Lot, together: Sequence[Bundle]) -> list[Task]:
        size, n_values = 1, len(lot.fold.test)
        if together[0].linear and not fresh:
            n_values = len(workers.data.origin)
            if workers.cache is None:  # one task fits many samples at once
                count = workers.linear_count
                n_parts = (
                    1 if count == 1 else -(-4 * count // (len(lots) * len(by_task)))
                )
                most = SAMPLE_BYTES // (24 * len(lot.fold.train) or 1)
                size = max(min(-(-len(lot.draws) // n_parts), most), 1)
        found = []
        for start in range(0, len(lot.draws), size):
            draws = lot.draws[start : start + size]
            n_fits = sum(map(len, together)) * len(draws)
            args = (lot.fold, sampler, draws, response, False, *together)
            found.append(
                Task(fit_task, args, n_fits, 8 * n_fits * n_values * response.width)
            )
        return found

    ahead, behind = tee(tasks(lot, together) for lot in lots for together in by_task)
    results = workers.map(chain.from_iterable(ahead))

    def stream(lot: Lot) -> Iterator[Fits]:
        resamples = np.array([resample for resample, _ in lot.draws])
        for together in by_task:
            parts = list(islice(results, len(next(behind))))
            for number, bundle in enumerate(together):
                joined = Predictions.join([part.by_bundle[number] for part in parts])
                yield Fits(lot.fold, bundle.indices, resamples, joined, workers.data)

    return ((lot, stream(lot)) for lot in lots)


@dataclass(frozen=True)
class _Result:
    by_bundle: list[Predictions]

    @property
    def failed(self) -> bool:
        return any(each.failed for each in self.by_bundle)


def fit_task(
    data: Dataset,
    fold: Fold,
    sampler: Sampler | Generated,
    draws: Draws,
    response: Response,
    strict: bool,
    *bundles: Bundle,
) -> _Result:
    """One task: fit the bundles on some samples, and predict the fold's test rows."""
    if isinstance(sampler, Generated):
        X, y, seed = sampler.training_set(fold.number, *draws[0])
        data, samples = (
            replace(data, X=X, y=y),
            [Sample(np.arange(sampler.n_samples), None, seed)],
        )
    else:
        samples = [sampler.draw(fold, *draw) for draw in draws]
    found = []
    for bundle in bundles:
        # A fold's first resample warns for all of them.
        repeat = not bundle.linear and all(number for number, _ in draws)
        with quiet(repeat, ConvergenceWarning):
            own = predict_bundle(bundle, data, samples, fold.test, response, strict)
        if isinstance(sampler, Generated):  # coefficients need their own data
            values = own.block(data, fold.test, slice(None))[:][:, 0]
            own = replace(
                own, values=[(np.arange(len(bundle)), values)], coefficients=None
            )
        found.append(own)
    return _Result(found)
