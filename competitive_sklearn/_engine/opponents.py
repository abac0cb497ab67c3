"""The kinds of opponent, and their errors on a fold's test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rules.losses import Loss
from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Fold, Sampler
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from ..paths.fitting import predict_bundle as predict_group
from ..paths.fitting import respond
from ..paths.predictions import Predictions
from .categories import keeping_categories, keeping_rare_classes


def opponent_failed(name: str, reason: object) -> ValueError:
    return ValueError(
        f"The opponent {name} failed, and a game without it would be all free wins. "
        f"The cause:\n{reason}"
    )


@dataclass(frozen=True)
class TrainedOpponent:
    """An estimator that is refitted on samples of its own."""

    name: str
    group: Group
    sampler: Sampler

    def check(
        self, predictions: Predictions, data: Dataset, fold: Fold, response: Response
    ) -> Predictions:
        """Return its fits on the fold. If any failed, try samples that keep what is rare."""
        if predictions.failed:
            fold = keeping_rare_classes(keeping_categories(fold, data.X))
            samples = [self.sampler.draw(fold, r) for r in range(predictions.n_samples)]
            if any(sample.mended for sample in samples):
                predictions = predict_group(
                    self.group, data, samples, fold.test, response
                )
        for reason in predictions.failures.values():
            raise opponent_failed(self.name, reason)
        return predictions


@dataclass(frozen=True)
class FrozenOpponent:
    """A deployed model, used as it is."""

    name: str
    model: Any

    def errors(self, data: Dataset, rows: Indices, loss: Loss, truth: Floats) -> Floats:
        """Return its errors (1, n_rows)."""
        try:
            X = data.testing(rows, rows, pairwise=False)
            values = respond(self.model, X, len(rows), loss.response)
        except Exception as error:
            raise opponent_failed(self.name, repr(error)) from error
        return loss.errors(values[None], truth)


@dataclass(frozen=True)
class LoggedOpponent:
    """A rival known only by its encoded predictions (n_rows, width); NaN is no bid."""

    name: str
    values: Floats

    def errors(self, data: Dataset, rows: Indices, loss: Loss, truth: Floats) -> Floats:
        """Return its errors (1, n_rows), infinite where it makes no bid."""
        values = self.values[rows]
        bids = ~np.isnan(values).any(axis=1)
        errors = np.full((1, len(rows)), np.inf)
        if bids.any():
            errors[0, bids] = loss.errors(values[bids], truth[bids])
        return errors
