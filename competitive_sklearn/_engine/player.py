"""A player, and its fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Fold, Sample, Sampler
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.predictions import Block, Predictions
from ..paths.proof import prove
from .generated import Generated
from .log import Log


@dataclass(frozen=True)
class Player:
    """Candidates, and the samples that they train on.

    Their fit parameters travel with the data: each bundle names its own.
    """

    name: str
    bundles: Sequence[Bundle]
    sampler: Sampler | Generated
    n_candidates: int = 1
    #: Whether a failed fit raises, instead of going into the log.
    strict: bool = False
    #: The candidate that every sample must suit, and whose fits come first. With None,
    #: it is enough that a sample suits any.
    lead: int | None = None
    log: Log = field(default_factory=Log)

    def proved(
        self, data: Dataset, folds: Sequence[Fold], response: Response
    ) -> "Player":
        """Return the player with only those paths that repeat a real fit."""
        return replace(self, bundles=prove(self.bundles, data, folds, response))

    def sample(self, fold: Fold, resample: int) -> Sample:
        """Return the sample that its fits on this resample had, after any redraws."""
        assert isinstance(self.sampler, Sampler)
        own = self.log.of(fold)
        return self.sampler.draw(own.fold, resample, own.attempts.get(resample, 0))

    def only(self, candidates: Sequence[int] | Indices) -> "Player":
        """Return the player with some of its candidates. It writes to the same log."""
        wanted = np.zeros(self.n_candidates, dtype=bool)
        wanted[candidates] = True
        cut = (each.take(np.flatnonzero(wanted[each.indices])) for each in self.bundles)
        return replace(self, bundles=[each for each in cut if len(each)])


@dataclass(frozen=True)
class Fits:
    """Some candidates' predictions of a fold's test rows, from some of its resamples."""

    fold: Fold
    candidates: Indices
    resamples: Indices
    predictions: Predictions
    data: Dataset

    @property
    def shape(self) -> tuple[int, int, int, int]:
        n_rows, width = len(self.fold.test), self.predictions.width
        return len(self.candidates), len(self.resamples), n_rows, width

    def block(self, rows: slice) -> Block:
        """Prepare to read some of the test rows. Index it with a slice of candidates."""
        return self.predictions.block(self.data, self.fold.test, rows)

    def values(self, position: int) -> Floats:
        """Return one candidate's predictions (n_resamples, n_rows, width)."""
        return self.block(slice(None))[position : position + 1][0]
