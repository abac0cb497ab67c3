"""Training opponents so that they can face any row without having been trained on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.categories import keeping_rare_classes
from .._engine.opponents import TrainedOpponent, opponent_failed
from .._engine.workers import Task, Workers
from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Fold
from ..paths.dataset import Dataset
from ..paths.fitting import fit_candidate, respond


@dataclass(frozen=True)
class CrossFittedOpponent:
    """An opponent's held-out predictions of the known rows, and copies for new rows."""

    response: Response
    #: (n_resamples, n_known_rows, width), each from a fit that never saw the row.
    held_out: Floats
    copies: Sequence[Any]

    def predict(self, data: Dataset, known: Indices, response: Response) -> Floats:
        """Return (n_resamples, n_rows, width). `known` is -1 at rows that are new."""
        values = np.empty((len(self.copies), len(known), response.width))
        old, new = np.flatnonzero(known >= 0), np.flatnonzero(known < 0)
        if len(old):
            values[:, old] = response.recode(
                self.held_out[:, known[old]], self.response
            )
        for own, model in zip(values, self.copies, strict=True) if len(new) else ():
            own[new] = respond(model, data.testing(new, new, False), len(new), response)
        return values


def cross_fit(
    workers: Workers,
    opponent: TrainedOpponent,
    folds: Sequence[Fold],
    whole: Fold,
    n_resamples: int,
    response: Response,
) -> CrossFittedOpponent:
    """Train on resamples of `folds`, which test each row once, and of the `whole`."""
    held_out = np.empty((n_resamples, len(whole.train), response.width))
    for fits in opponent.fit(workers, folds, n_resamples, response):
        held_out[:, fits.fold.test] = fits.values(0)
    if opponent.player.log.attempts:
        whole = keeping_rare_classes(whole)
    tasks = [Task(_fit, (opponent.player, whole, r), 1) for r in range(n_resamples)]
    return CrossFittedOpponent(response, held_out, list(workers.map(tasks)))


def _fit(data: Dataset, player: Any, fold: Fold, resample: int) -> Any:
    try:
        return fit_candidate(
            player.bundles[0], 0, data, player.sampler.draw(fold, resample)
        )
    except Exception as error:
        raise opponent_failed(player.name, repr(error)) from error
