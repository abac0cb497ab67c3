"""Fitting groups of candidates on resamples of folds, in parallel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, tee

from sklearn.exceptions import ConvergenceWarning

from .._rules.responses import Response
from .._rules.samples import Fold, Sampler
from ..paths.bundle import Bundle as Group
from ..paths.convergence import quiet
from ..paths.dataset import Dataset
from ..paths.fitting import predict_bundle as predict_group
from ..paths.pipeline import shares_last_step
from ..paths.predictions import Predictions
from .workers import Task, Workers

#: The most bytes of predictions that one group holds for one fold.
GROUP_BYTES = 2**26
#: The most bytes that the samples of one task take to describe.
SAMPLE_BYTES = 2**26


@dataclass(frozen=True)
class Entry:
    """A group's fits on some resamples of one fold."""

    fold: Fold
    group: Group
    sampler: Sampler
    #: The number of each resample, and how often it has been redrawn.
    draws: Sequence[tuple[int, int]]
    #: Whether a failed fit raises, instead of being listed in the predictions.
    strict: bool = False


def right_size(
    groups: Iterable[Group], n_values: int, n_samples: int, workers: Workers
) -> list[Group]:
    """Split groups so that their predictions fit in memory and every worker has a task.

    A candidate makes `n_values` predictions per fold, on `n_samples` samples in all.
    """
    groups = list(groups)
    sized: list[Group] = []
    for group in groups:
        most = len(group) if group.linear else GROUP_BYTES // (8 * n_values)
        if not shares_last_step(group.path):
            # Such a group costs a fit per candidate, so there is real work to spread.
            n_parts = -(-2 * workers.count // (n_samples * len(groups)))
            most = min(most, -(-len(group) // n_parts))
        sized += group.split(most)
    return sized


def predict_entries(
    workers: Workers, entries: Iterable[Entry], response: Response, n_entries: int = 1
) -> Iterator[tuple[Entry, Predictions]]:
    """Yield each entry with its predictions, in order. `n_entries` is a rough count."""

    def chunks(entry: Entry) -> list[Entry]:
        size = 1
        if entry.group.linear and workers.cache is None:
            count = workers.linear_count
            n_parts = 1 if count == 1 else -(-4 * count // n_entries)
            most = SAMPLE_BYTES // (24 * len(entry.fold.train) or 1)
            size = max(min(-(-len(entry.draws) // n_parts), most), 1)
        starts = range(0, len(entry.draws), size)
        return [replace(entry, draws=entry.draws[i : i + size]) for i in starts]

    def task(chunk: Entry) -> Task:
        n_fits = len(chunk.group) * len(chunk.draws)
        n_values = len(chunk.fold.test)
        if chunk.group.linear:
            n_values = len(workers.data.origin)
        n_bytes = 8 * n_fits * n_values * response.width
        args = (chunk.group, chunk.fold, chunk.sampler, chunk.draws, chunk.strict)
        return Task(_predict, (*args, response), n_fits, n_bytes)

    ahead, behind = tee((entry, chunks(entry)) for entry in entries)
    results = workers.map(task(chunk) for _, parts in ahead for chunk in parts)
    for entry, parts in behind:
        yield entry, Predictions.join(list(islice(results, len(parts))))


def _predict(
    data: Dataset,
    group: Group,
    fold: Fold,
    sampler: Sampler,
    draws: Sequence[tuple[int, int]],
    strict: bool,
    response: Response,
) -> Predictions:
    samples = [sampler.draw(fold, *draw) for draw in draws]
    # A fold's first resample warns for all of them.
    repeat = not group.linear and all(number for number, _ in draws)
    with quiet(repeat, ConvergenceWarning):
        return predict_group(group, data, samples, fold.test, response, strict)
