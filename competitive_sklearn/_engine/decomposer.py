"""Fitting candidates on many training sets, and keeping only what bias and variance need."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._rules.losses import Loss
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.tallies import N_BATCHES, TERMS, Moments, Tally, Targets, Votes
from ..paths.bundle import Bundle as Group
from ..paths.predictions import Predictions
from .contest import BLOCK, row_blocks
from .fits import right_size
from .match import MAX_REDRAWS
from .sources import Generated, Order, Resampled
from .workers import Workers

#: How many resamples are handed to the workers at a time.
LOT = 10 * N_BATCHES


@dataclass(frozen=True)
class Study:
    """What to fit, on which training sets, and what to measure it against."""

    loss: Loss
    #: One for each row that a fold may test. The tested ones' weights sum to 1.
    targets: Targets
    #: No two test the same row.
    folds: Sequence[Fold]
    groups: Sequence[Group]
    source: Resampled | Generated
    n_resamples: int
    keep_predictions: bool
    #: Whether a failed fit raises.
    strict: bool

    @property
    def n_candidates(self) -> int:
        return sum(map(len, self.groups))

    @property
    def n_fits(self) -> int:
        return self.n_candidates * len(self.folds) * self.n_resamples


class Decomposer:
    """Runs a `Study`. Its arrays have one entry for each candidate and each target."""

    def __init__(self, workers: Workers, study: Study):
        self.workers, self.study = workers, study
        n_candidates = study.n_candidates
        n_rows, width = study.targets.reference.shape
        #: The fields of `Parts`.
        self.main = np.zeros((n_candidates, n_rows, width))
        self.detail = np.zeros((n_candidates, n_rows, width))
        self.terms = np.zeros((n_candidates, len(TERMS), n_rows))
        #: The Monte Carlo variance of each term's mean. The folds' add up.
        self.uncertainty = np.zeros((n_candidates, len(TERMS)))
        self.predictions: Floats | None = None
        if study.keep_predictions:
            self.predictions = np.zeros(
                (n_candidates, study.n_resamples, n_rows, width)
            )
        #: The first traceback of each candidate that failed where another did not.
        self.failures: dict[int, str] = {}
        #: How many samples were mended or drawn again, and why the last one was.
        self.n_redrawn, self.redraw_reason = 0, ""
        self.paths: dict[int, set[str]] = defaultdict(set)

        n_values = max(len(fold.test) for fold in study.folds) * width
        self.groups = right_size(
            study.groups, n_values * N_BATCHES, study.n_resamples, workers
        )

    def run(self) -> None:
        for fold in self.study.folds:
            self._run_fold(fold)

    def _run_fold(self, fold: Fold) -> None:
        study, n_resamples = self.study, self.study.n_resamples
        targets = study.targets.at(fold.test)
        kind = Moments if study.loss.squared else Votes
        tallies: dict[int, Tally] = {
            group.indices[0]: kind(study.loss, targets, len(group), n_resamples)
            for group in self.groups
        }
        # A short first lot tells early on if nothing can be fitted at all.
        start = N_BATCHES if fold is study.folds[0] else LOT
        edges = [0, *range(start, n_resamples, LOT), n_resamples]
        for first, last in pairwise(edges):
            self._run_lot(fold, range(first, last), tallies)
        for group in self.groups:
            tally = tallies.pop(group.indices[0])
            for position, candidate in enumerate(group.indices.tolist()):
                parts = tally.parts(position)
                self.main[candidate, fold.test] = parts.main
                self.detail[candidate, fold.test] = parts.detail
                self.terms[candidate][:, fold.test] = parts.terms
                self.uncertainty[candidate] += parts.uncertainty

    def _run_lot(self, fold: Fold, lot: range, tallies: dict[int, Tally]) -> None:
        """Count each resample once, drawing again any that fails every candidate."""
        study, pending = self.study, list(lot)
        for attempt in range(MAX_REDRAWS + 1):
            order = Order(
                fold, self.groups, pending, attempt, study.loss.response, study.strict
            )
            pending = []
            for resample, reasons in sorted(self._fill(order, tallies).items()):
                if len(reasons) == study.n_candidates:
                    pending.append(resample)
                    self.redraw_reason = reasons[0]
                else:
                    self.failures = reasons | self.failures
            if not pending:
                return
            if not attempt:
                self.n_redrawn += len(pending)
            elif len(pending) == len(lot) and attempt * len(lot) >= N_BATCHES:
                break  # so many failures in a row are not a matter of luck
        raise ValueError(
            f"All the fits failed in split {fold.number}, in training, in predicting or "
            f"with NaN, however often their sample was drawn again.\n{self.redraw_reason}"
        )

    def _fill(
        self, order: Order, tallies: dict[int, Tally]
    ) -> dict[int, dict[int, str]]:
        """Count the order's fits. Return the tracebacks, by resample and candidate."""
        failures: dict[int, dict[int, str]] = defaultdict(dict)
        for group, resamples, fits in self.study.source.fit(self.workers, order):
            indices = group.indices.tolist()
            n_failed = np.zeros(len(resamples), dtype=int)
            for (position, sample), reason in fits.failures.items():
                failures[resamples[sample]][indices[position]] = reason
                n_failed[sample] += 1
            for candidate in indices:
                self.paths[candidate] |= fits.paths
            if group is self.groups[0] and not order.attempt:
                self.n_redrawn += fits.n_mended
            usable = np.flatnonzero(n_failed < len(group))
            if len(usable):
                numbers = np.array(resamples)[usable]
                self._count(order.fold, group, fits, usable, numbers, tallies)
        return failures

    def _count(
        self,
        fold: Fold,
        group: Group,
        fits: Predictions,
        usable: Indices,
        resamples: Indices,
        tallies: dict[int, Tally],
    ) -> None:
        """Add the samples `usable` of `fits`, a cache-sized block at a time."""
        tally, batches = tallies[group.indices[0]], _as_slice(resamples % N_BATCHES)
        samples = _as_slice(usable)
        for rows in row_blocks(len(fold.test), fits.n_samples):
            block = fits.block(self.workers.data, fold.test, rows)
            size = fits.n_samples * (rows.stop - rows.start) * fits.width
            step = max(BLOCK // size, 1)
            for start in range(0, len(group), step):
                some = slice(start, start + step)
                values = block[some][:, samples]
                if self.predictions is not None:
                    cells = np.ix_(group.indices[some], resamples, fold.test[rows])
                    self.predictions[cells] = values
                tally.add(values, some, batches, rows)


def _as_slice(rising: Indices) -> Indices | slice:
    """Return consecutive numbers as a slice, which indexes without a copy."""
    if rising[-1] - rising[0] >= len(rising):
        return rising
    return slice(rising[0], rising[-1] + 1)
