"""Training opponents so that they can face any row without having been trained on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rules.losses import Loss
from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Fold
from ..paths.dataset import Dataset
from ..paths.fitting import fit_candidate
from .categories import keeping_rare_classes
from .fits import Entry, predict_entries
from .opponents import FrozenOpponent, TrainedOpponent, opponent_failed
from .workers import Task, Workers


@dataclass(frozen=True)
class CrossFittedOpponent:
    """An opponent's held-out predictions of the known rows, and copies for new rows."""

    response: Response
    #: (n_resamples, n_known_rows, width), each from a fit that never saw the row.
    held_out: Floats
    copies: Sequence[FrozenOpponent]

    def errors(
        self, data: Dataset, known: Indices, loss: Loss, truth: Floats
    ) -> Floats:
        """Return errors (n_resamples, n_rows). `known` is -1 at rows that are new."""
        errors = np.empty((len(self.copies), len(known)))
        old, new = np.flatnonzero(known >= 0), np.flatnonzero(known < 0)
        if len(old):
            values = loss.response.recode(self.held_out[:, known[old]], self.response)
            errors[:, old] = loss.errors(values, truth[old])
        if len(new):
            for own, model in zip(errors, self.copies, strict=True):
                own[new] = model.errors(data, new, loss, truth[new])[0]
        return errors


def cross_fit(
    workers: Workers,
    opponent: TrainedOpponent,
    folds: Sequence[Fold],
    whole: Fold,
    n_resamples: int,
    response: Response,
) -> CrossFittedOpponent:
    """Train on resamples of `folds`, which test each row once, and of the `whole`."""
    draws = [(resample, 0) for resample in range(n_resamples)]
    entries = [Entry(fold, opponent.group, opponent.sampler, draws) for fold in folds]
    held_out = np.empty((n_resamples, len(whole.train), response.width))
    failed = False
    for entry, first in predict_entries(workers, entries, response, len(folds)):
        predictions = opponent.check(first, workers.data, entry.fold, response)
        failed |= first.failed
        test = entry.fold.test
        held_out[:, test] = predictions.block(workers.data, test, slice(None))[:][0]
    if failed:
        whole = keeping_rare_classes(whole)
    tasks = [Task(fit_opponent, (opponent, whole, r), 1) for r in range(n_resamples)]
    return CrossFittedOpponent(response, held_out, list(workers.map(tasks)))


def fit_opponent(
    data: Dataset, opponent: TrainedOpponent, fold: Fold, resample: int
) -> FrozenOpponent:
    sample = opponent.sampler.draw(fold, resample)
    try:
        model: Any = fit_candidate(opponent.group, 0, data, sample)
    except Exception as error:
        raise opponent_failed(opponent.name, repr(error)) from error
    return FrozenOpponent(opponent.name, model)
