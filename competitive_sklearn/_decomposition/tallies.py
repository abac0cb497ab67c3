"""Bias and variance at each point, from fits that are seen once and then forgotten.

Resample r goes into batch ``r % N_BATCHES``. Leaving batches out (a jackknife) gives the
Monte Carlo error of each mean, in memory that does not depend on the number of fits.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from .._rules.decomposition import squared_bias, tally
from .._rules.losses import Loss
from .._rules.responses import Floats, Indices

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
    #: The Monte Carlo variances (4,) of their weighted sums over the rows.
    uncertainty: Floats


class Tally(ABC):
    """Running sums over the fits of some candidates."""

    def __init__(self, loss: Loss, targets: Targets, n_candidates: int, n_fits: int):
        self.loss, self.targets, self.n_fits = loss, targets, n_fits
        self.sizes = np.bincount(np.arange(n_fits) % N_BATCHES)
        self.sums = np.zeros(
            (n_candidates, len(self.sizes), *self.shape(loss, targets))
        )

    @staticmethod
    def shape(loss: Loss, targets: Targets) -> tuple[int, ...]:
        """Return the shape of one candidate's sums in one batch."""
        if loss.squared:
            return targets.reference.shape
        return (*targets.reference.shape, max(map(len, loss.response.classes)))

    @abstractmethod
    def add(
        self, values: Floats, candidates: slice, batches: slice, rows: slice
    ) -> None:
        """Add predictions (n_candidates, n_batches, n_rows, width). It may overwrite them."""

    @abstractmethod
    def parts(self, candidate: int) -> Parts:
        """Return a candidate's decomposition, once all of its fits are counted."""

    def _jackknife(self, estimates: Floats, counts: Indices) -> Floats:
        """Return the variances of `estimates` (4, n_subsets), each from `counts` fits."""
        gaps = estimates - estimates[:, :1]
        gaps -= np.average(gaps, axis=1, weights=counts)[:, None]
        return np.mean(np.square(gaps) * counts / (self.n_fits - counts), axis=1)


class Moments(Tally):
    """For a squared loss. It measures from the first fit, so that nothing cancels."""

    def __init__(self, loss: Loss, targets: Targets, n_candidates: int, n_fits: int):
        super().__init__(loss, targets, n_candidates, n_fits)
        self.first = np.full((n_candidates, *targets.reference.shape), np.nan)
        self.squares = np.zeros_like(self.first)
        self.squares_by_batch = np.zeros(self.sums.shape[:2])
        self.cell_weights = np.outer(targets.weights, loss.response.column_weights)

    def add(
        self, values: Floats, candidates: slice, batches: slice, rows: slice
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
        counts = np.append(self.n_fits - self.sizes, self.n_fits)
        shifts = _without_each(self.sums[candidate])
        shifts /= counts[:, None, None]
        biases = shifts + (first - targets.reference)
        shift, bias = shifts[-1].copy(), biases[-1].copy()
        variance = (self.squares[candidate] / self.n_fits - shift**2).clip(min=0)
        bias2 = bias**2 @ columns - targets.noise_in_reference

        def total(values: Floats) -> Floats:
            return np.square(values, out=values).reshape(len(values), -1) @ cells

        squares = _without_each(self.squares_by_batch[candidate]) / counts
        # The noise is the same without any batch, so it is left out of these.
        left_out = _with_loss(total(biases), squares - total(shifts), 0 * squares)
        terms = _with_loss(bias2, variance @ columns, targets.noise)
        uncertainty = self._jackknife(left_out[:, :-1], counts[:-1])
        return Parts(first + shift, bias, terms, uncertainty)


class Halves(Tally):
    """For a squared loss, where the fits 2k and 2k + 1 are on disjoint halves.

    Their errors A and B are independent even over the luck of the data. So AB is
    unbiased for the squared bias, and (A - B)² / 2 for the variance.
    """

    def __init__(self, loss: Loss, targets: Targets, n_candidates: int, n_fits: int):
        super().__init__(loss, targets, n_candidates, n_fits)
        self.sizes = np.bincount(np.arange(n_fits // 2) % (N_BATCHES // 2)) * 2
        #: Sums of those two terms: by row, and weighted over the rows by batch of pairs.
        self.by_row = np.zeros((n_candidates, 2, len(targets.weights)))
        self.by_batch = np.zeros((n_candidates, 2, len(self.sizes)))

    def add(
        self, values: Floats, candidates: slice, batches: slice, rows: slice
    ) -> None:
        values -= self.targets.reference[rows]
        self.sums[candidates, 0, rows] += values.sum(axis=1)
        A, B = values[:, ::2], values[:, 1::2]
        terms = np.stack([2 * A * B, np.square(A - B)], axis=1)
        terms = terms @ self.loss.response.column_weights
        self.by_row[candidates, :, rows] += terms.sum(axis=2)
        self.by_batch[candidates, :, : A.shape[1]] += terms @ self.targets.weights[rows]

    def parts(self, candidate: int) -> Parts:
        targets, bias = self.targets, self.sums[candidate, 0] / self.n_fits
        bias2, variance = self.by_row[candidate] / self.n_fits
        terms = _with_loss(bias2 - targets.noise_in_reference, variance, targets.noise)
        uncertainty = np.full(len(TERMS), np.nan)
        if len(self.sizes) > 1:
            counts = self.n_fits - self.sizes
            bias2, variance = _without_each(self.by_batch[candidate].T)[:-1].T / counts
            uncertainty = self._jackknife(
                _with_loss(bias2, variance, 0 * bias2), counts
            )
        return Parts(targets.reference + bias, bias, terms, uncertainty)


class Votes(Tally):
    """For the zero-one loss, after Domingos: the variance and the noise are net ones.

    Straying from the mode adds to the loss where the mode is right, and takes from it
    where it strays to the right class. Noise works both ways too.
    """

    def add(
        self, values: Floats, candidates: slice, batches: slice, rows: slice
    ) -> None:
        truth = self.targets.reference[rows]
        votes = tally(self.loss, values[:, :, None], truth)
        self.sums[candidates, batches, rows] += votes

    def parts(self, candidate: int) -> Parts:
        by_batch, n_batches = self.sums[candidate], len(self.sizes)
        # A mode moves in jumps, which leaving out a single batch would exaggerate.
        rng = np.random.default_rng(0)
        halves = np.array([rng.permutation(n_batches) % 2 for _ in range(N_BATCHES)])
        halves = np.vstack([halves, 1 - halves])
        estimates = [
            self._terms(by_batch[half].sum(axis=0), self.sizes[half].sum())
            @ self.targets.weights
            for half in halves.astype(bool)
        ]
        votes = by_batch.sum(axis=0)
        return Parts(
            votes.argmax(axis=-1).astype(np.float64),
            1 - votes.max(axis=-1) / self.n_fits,
            self._terms(votes, self.n_fits),
            self._jackknife(np.transpose(estimates), halves @ self.sizes),
        )

    def _terms(self, votes: Floats, n_fits: int) -> Floats:
        def error_rate(labels: Floats) -> Floats:
            codes = labels.astype(np.intp)[..., None]
            right = np.take_along_axis(votes, codes, axis=-1)[..., 0]
            return (1 - right / n_fits) @ self.loss.response.column_weights

        bias = squared_bias(self.loss, votes, n_fits, self.targets.reference)
        noiseless = error_rate(self.targets.reference)
        noise = error_rate(self.targets.observed) - noiseless
        return _with_loss(bias, noiseless - bias, noise)


def _without_each(sums: Floats) -> Floats:
    """Turn sums by batch into sums without each batch, and last with all."""
    result = np.empty((len(sums) + 1, *sums.shape[1:]))
    result[-1] = sums.sum(axis=0)
    np.subtract(result[-1], sums, out=result[:-1])
    return result


def _with_loss(bias2: Floats, variance: Floats, noise: Floats) -> Floats:
    return np.stack([bias2, variance, noise, bias2 + variance + noise])
