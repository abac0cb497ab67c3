"""Fitting candidates on many training sets, and keeping only what bias and variance need."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._engine.generated import Generated
from .._engine.player import Fits, Player
from .._engine.resampling import fit_resamples
from .._engine.workers import Workers
from .._rules.halves import HALVES, HalfSampler
from .._rules.losses import Loss
from .._rules.responses import Floats
from .._rules.samples import Fold
from ..paths.predictions import BLOCK, row_blocks
from .tallies import N_BATCHES, TERMS, Halves, Moments, Tally, Targets, Votes


@dataclass(frozen=True)
class DecompositionInputs:
    """What to fit, on which training sets, and what to measure it against."""

    loss: Loss
    #: One for each row that a fold may test. The tested ones' weights sum to 1.
    targets: Targets
    #: No two test the same row.
    folds: Sequence[Fold]
    player: Player
    n_resamples: int
    keep_predictions: bool

    @property
    def scheme(self) -> str | None:
        sampler = self.player.sampler
        return HALVES if isinstance(sampler, HalfSampler) else sampler.scheme

    @property
    def train_size(self) -> int:
        """The mean number of rows in the first two training sets of each fold."""
        sampler = self.player.sampler
        if isinstance(sampler, Generated):
            return sampler.n_samples
        sizes = [len(sampler.draw(fold, r).rows) for fold in self.folds for r in (0, 1)]
        return round(sum(sizes) / len(sizes))

    @property
    def n_fits(self) -> int:
        return self.player.n_candidates * len(self.folds) * self.n_resamples


class Decomposer:
    """Reduces the fits. Its arrays have one entry for each candidate and each target."""

    def __init__(self, workers: Workers, inputs: DecompositionInputs):
        self.workers, self.inputs = workers, inputs
        n_candidates = inputs.player.n_candidates
        n_rows, width = inputs.targets.reference.shape
        #: The fields of `Parts`.
        self.main = np.zeros((n_candidates, n_rows, width))
        self.detail = np.zeros((n_candidates, n_rows, width))
        self.terms = np.zeros((n_candidates, len(TERMS), n_rows))
        #: The Monte Carlo variance of each term's mean. The folds' add up.
        self.uncertainty = np.zeros((n_candidates, len(TERMS)))
        self.predictions: Floats | None = None
        if inputs.keep_predictions:
            self.predictions = np.zeros(
                (n_candidates, inputs.n_resamples, n_rows, width)
            )

    def run(self) -> None:
        for fold in self.inputs.folds:
            self._run_fold(fold)

    def _run_fold(self, fold: Fold) -> None:
        inputs, player, loss = self.inputs, self.inputs.player, self.inputs.loss
        kind = Halves if inputs.scheme == HALVES else Moments if loss.squared else Votes
        targets = inputs.targets.at(fold.test)
        resamples = range(inputs.n_resamples)
        tallies: dict[tuple[int, ...], Tally] = {}
        for fits in fit_resamples(
            self.workers, player, [fold], resamples, loss.response, N_BATCHES
        ):
            player.log.require_some(player.n_candidates, "fits")
            candidates = tuple(fits.candidates.tolist())
            if candidates not in tallies:
                tallies[candidates] = kind(
                    loss, targets, len(candidates), len(resamples)
                )
            self._count(fits, tallies[candidates])
        while tallies:
            candidates, tally = tallies.popitem()
            for position, candidate in enumerate(candidates):
                parts = tally.parts(position)
                self.main[candidate, fold.test] = parts.main
                self.detail[candidate, fold.test] = parts.detail
                self.terms[candidate][:, fold.test] = parts.terms
                self.uncertainty[candidate] += parts.uncertainty

    def _count(self, fits: Fits, tally: Tally) -> None:
        """Add one fit to each of the first batches, a cache-sized block at a time."""
        n_candidates, n_resamples, n_rows, width = fits.shape
        for rows in row_blocks(n_rows, n_resamples):
            block = fits.block(rows)
            step = max(BLOCK // (n_resamples * (rows.stop - rows.start) * width), 1)
            for start in range(0, n_candidates, step):
                some = slice(start, start + step)
                values = block[some]
                if self.predictions is not None:
                    cells = np.ix_(
                        fits.candidates[some], fits.resamples, fits.fold.test[rows]
                    )
                    self.predictions[cells] = values
                tally.add(values, some, slice(n_resamples), rows)
