"""Bias and variance at each point, from fits that are seen once and then forgotten.

Resample r goes into batch ``r % N_BATCHES``. Leaving out one batch at a time gives the
Monte Carlo error of each mean, in memory that does not depend on the number of fits.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from .decomposition import squared_bias, tally
from .losses import Loss
from .responses import Floats, Indices

N_BATCHES = 20
#: The three parts of the loss, then their sum.
TERMS = ("bias2", "variance", "noise", "loss")


@dataclass(frozen=True)
class Targets:
    """What is known of the test points. The first two are encoded (n_rows, width)."""

    #: What the bias is measured from: the noiseless targets, or else `observed`.
    reference: Floats
    observed: Floats
    weights: Floats
    #: The noise of a squared loss, and how much of it is in the `reference`.
    noise: Floats
    noise_in_reference: Floats

    def at(self, rows: Indices | slice) -> "Targets":
        return replace(self, **{name: own[rows] for name, own in vars(self).items()})


@dataclass(frozen=True)
class Parts:
    """One candidate's decomposition on some rows."""

    #: The encoded main prediction (n_rows, width): the mean, or the mode.
    main: Floats
    #: The signed bias (n_rows, width) or, for labels, the share of fits that disagree
    #: with the mode.
    detail: Floats
    #: The `TERMS` (4, n_rows).
    terms: Floats
    #: Their weighted sums over the rows (4, n_batches), each without one batch.
    left_out: Floats


def batch_sizes(n_fits: int) -> Indices:
    return np.bincount(np.arange(n_fits) % N_BATCHES)


def jackknife_variance(left_out: Floats, n_fits: int) -> Floats:
    """Return the variance of an estimate from its values (..., n_batches) without each."""
    kept = 1 - batch_sizes(n_fits) / n_fits
    gaps = left_out - left_out[..., :1]
    gaps -= (gaps @ kept / kept.sum())[..., None]
    return np.square(gaps) @ kept


class Tally(ABC):
    """Running sums over the fits of some candidates."""

    def __init__(self, loss: Loss, targets: Targets, n_candidates: int, n_fits: int):
        self.loss, self.targets, self.n_fits = loss, targets, n_fits
        sizes = batch_sizes(n_fits)
        #: The number of fits without each batch, and last with all of them.
        self.counts = np.append(n_fits - sizes, n_fits)
        self.sums = np.zeros((n_candidates, len(sizes), *self.shape(loss, targets)))

    @staticmethod
    def shape(loss: Loss, targets: Targets) -> tuple[int, ...]:
        """Return the shape of one candidate's sums in one batch."""
        if loss.squared:
            return targets.reference.shape
        return (*targets.reference.shape, max(map(len, loss.response.classes)))

    @abstractmethod
    def add(
        self, values: Floats, candidates: slice, batches: Indices | slice, rows: slice
    ) -> None:
        """Count, and spoil, predictions (n_candidates, n_batches, n_rows, width)."""

    @abstractmethod
    def parts(self, candidate: int) -> Parts:
        """Return a candidate's decomposition, once all of its fits are counted."""

    def _without_each(self, sums: Floats) -> Floats:
        """Turn sums by batch into sums without each batch, and last with all."""
        result = np.empty((len(sums) + 1, *sums.shape[1:]))
        result[-1] = sums.sum(axis=0)
        np.subtract(result[-1], sums, out=result[:-1])
        return result


class Moments(Tally):
    """For a squared loss. It measures from the first fit, so that nothing cancels."""

    def __init__(self, loss: Loss, targets: Targets, n_candidates: int, n_fits: int):
        super().__init__(loss, targets, n_candidates, n_fits)
        self.first = np.full((n_candidates, *targets.reference.shape), np.nan)
        self.squares = np.zeros_like(self.first)
        self.squares_by_batch = np.zeros(self.sums.shape[:2])
        self.cell_weights = np.outer(targets.weights, loss.response.column_weights)

    def add(
        self, values: Floats, candidates: slice, batches: Indices | slice, rows: slice
    ) -> None:
        first = self.first[candidates, rows]
        if np.isnan(first[0, 0, 0]):
            first[:] = values[:, 0]
        values -= first[:, None]
        self.sums[candidates, batches, rows] += values
        np.square(values, out=values)
        self.squares[candidates, rows] += values.sum(axis=1)
        flat = values.reshape(*values.shape[:2], -1)
        weights = self.cell_weights[rows].ravel()
        self.squares_by_batch[candidates, batches] += flat @ weights

    def parts(self, candidate: int) -> Parts:
        targets, first = self.targets, self.first[candidate]
        columns, cells = self.loss.response.column_weights, self.cell_weights.ravel()
        shifts = self._without_each(self.sums[candidate])
        shifts /= self.counts[:, None, None]
        biases = shifts + (first - targets.reference)
        shift, bias = shifts[-1].copy(), biases[-1].copy()
        variance = (self.squares[candidate] / self.n_fits - shift**2).clip(min=0)
        bias2 = bias**2 @ columns - targets.noise_in_reference

        def total(values: Floats) -> Floats:
            return np.square(values, out=values).reshape(len(values), -1) @ cells

        squares = self._without_each(self.squares_by_batch[candidate]) / self.counts
        # The noise is the same without any batch, so it is left out of these.
        left_out = _with_loss(total(biases), squares - total(shifts), 0 * squares)
        terms = _with_loss(bias2, variance @ columns, targets.noise)
        return Parts(first + shift, bias, terms, left_out[:, :-1])


class Votes(Tally):
    """For the zero-one loss, after Domingos: the variance and the noise are net ones.

    Straying from the mode adds to the loss where the mode is right, and takes from it
    where it strays to the right class. Noise works both ways too.
    """

    def add(
        self, values: Floats, candidates: slice, batches: Indices | slice, rows: slice
    ) -> None:
        truth = self.targets.reference[rows]
        votes = tally(self.loss, values[:, :, None], truth)
        self.sums[candidates, batches, rows] += votes

    def parts(self, candidate: int) -> Parts:
        targets, columns = self.targets, self.loss.response.column_weights
        votes = self._without_each(self.sums[candidate])

        def error_rate(labels: Floats) -> Floats:
            codes = labels.astype(np.intp)[None, ..., None]
            right = np.take_along_axis(votes, codes, axis=-1)[..., 0]
            return (1 - right / self.counts[:, None, None]) @ columns

        bias = squared_bias(self.loss, votes, self.n_fits, targets.reference)
        noiseless = error_rate(targets.reference)
        noise = error_rate(targets.observed) - noiseless
        terms = _with_loss(bias, noiseless - bias, noise)
        return Parts(
            votes[-1].argmax(axis=-1).astype(np.float64),
            1 - votes[-1].max(axis=-1) / self.n_fits,
            terms[:, -1].copy(),
            terms[:, :-1] @ targets.weights,
        )


def _with_loss(bias2: Floats, variance: Floats, noise: Floats) -> Floats:
    return np.stack([bias2, variance, noise, bias2 + variance + noise])
