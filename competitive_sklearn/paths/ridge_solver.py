"""Ridge regression for many penalties and many samples, on arrays."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._rules.responses import Floats, Indices
from .matrices import typical_row

#: Beyond this condition number, two sound solvers may disagree by more than 1e-8.
MAX_CONDITION = 1e7
#: How many numbers of `X` are worked on at a time.
BLOCK = 2**17
#: How many numbers the Gram matrices of one batch of samples may hold.
BATCH = 2**21
#: Samples share the products of rows that they have in common, if each such set of rows
#: takes about this many multiplications.
SHARED_WORK = 2**21


def condition_limit(exact: bool, single: bool) -> float:
    """Return the condition number up to which a decomposition stands for a solve.

    On resamples it need only be as near as the estimator's own rounding, in float64 or,
    if `single`, in float32.
    """
    return MAX_CONDITION if exact else 1e5 if single else 1e9


@dataclass(frozen=True)
class Scaling:
    """What a `StandardScaler` in front of the ridge does."""

    with_mean: bool = False
    with_std: bool = False


@dataclass(frozen=True)
class Weighted:
    """A sample as distinct rows, with their weights in the ridge and in the scaler."""

    rows: Indices
    weights: Floats
    scaler_weights: Floats


def _overlaps(
    samples: Sequence[Weighted], at_once: int, n_rows: int
) -> Iterator[tuple[Indices, Indices]]:
    """Yield sets of samples, each with the rows that only they have among `at_once` or so."""
    for batch in np.array_split(np.arange(len(samples)), -(-len(samples) // at_once)):
        bits, codes = 1 << np.arange(len(batch)), np.zeros(n_rows, dtype=np.uint8)
        for number, bit in zip(batch, bits.tolist(), strict=True):
            codes[samples[number].rows] += bit
        by_code = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum())
        for code, rows in enumerate(by_code[1:], start=1):
            yield batch[code & bits > 0], rows


@dataclass(frozen=True)
class RidgeProblem:
    """Data `X` (n_rows, n_features) and `y` (n_rows, n_outputs), and how to fit them."""

    X: Floats
    y: Floats
    #: The coefficients apply to ``[X - origin, 1]``.
    origin: Floats
    alphas: Floats
    fit_intercept: bool
    scaling: Scaling = Scaling()
    max_condition: float = MAX_CONDITION

    def solve(self, samples: Sequence[Weighted]) -> Floats:
        """Return (n_alphas, n_samples, n_outputs, n_features + 1), NaN where unsure."""
        n_features = self.X.shape[1]
        with np.errstate(all="ignore"):
            if n_features > max(len(sample.rows) for sample in samples):
                parts = [self._solve_dual(sample)[:, None] for sample in samples]
            else:
                step = max(BATCH // (n_features + self.y.shape[1]) ** 2, 1)
                parts = [
                    self._solve_primal(samples[start : start + step])
                    for start in range(0, len(samples), step)
                ]
        return np.concatenate(parts, axis=1)

    def _moments(
        self, samples: Sequence[Weighted], weights: Sequence[Floats], y_origin: Floats
    ) -> Floats:
        """Sum the weighted outer products of ``[X - origin, y - y_origin, 1]``."""
        width = self.X.shape[1] + self.y.shape[1] + 1
        moments = np.zeros((len(samples), width, width))
        step = max(BLOCK // width, 4 * width)

        def centred(rows: Indices | slice) -> Floats:
            X, y = self.X[rows], self.y[rows]
            block = np.ones((len(X), width))
            np.subtract(X, self.origin, out=block[:, : X.shape[1]])
            np.subtract(y, y_origin, out=block[:, X.shape[1] : -1])
            return block

        n_sharing = min(
            int(np.log2(len(samples[0].rows) * width**2 / SHARED_WORK + 1)), 8
        )
        if min(n_sharing, len(samples)) > 3 and all(
            (own == 1).all() for own in weights
        ):
            for members, rows in _overlaps(samples, n_sharing, len(self.X)):
                for start in range(0, len(rows), step):
                    block = centred(rows[start : start + step])
                    moments[members] += block.T @ block
            return moments
        for start in range(0, len(self.X), step):
            block = centred(slice(start, start + step))
            for total, sample, weight in zip(moments, samples, weights, strict=True):
                part = slice(*sample.rows.searchsorted((start, start + step)))
                taken = block.take(sample.rows[part] - start, axis=0)
                if (weight[part] != 1).any():
                    taken *= np.sqrt(weight[part])[:, None]
                total += taken.T @ taken
        return moments

    def _solve_primal(self, samples: Sequence[Weighted]) -> Floats:
        p = self.X.shape[1]
        y_origin = typical_row(self.y)
        moments = self._moments(samples, [s.weights for s in samples], y_origin)
        for_scaler = moments
        if any(s.scaler_weights is not s.weights for s in samples):
            weights = [s.scaler_weights for s in samples]
            for_scaler = self._moments(samples, weights, y_origin)
        averages = for_scaler / for_scaler[:, -1:, -1:]
        scaler_mean = averages[:, -1, :p]
        squares = np.diagonal(averages, axis1=1, axis2=2)[:, :p]
        scale, flat = self._scales(
            samples, scaler_mean, squares - scaler_mean**2, squares
        )

        total = moments[:, -1:, -1]
        mean = moments[:, -1, :-1] / total
        centre = self._centre(mean, scaler_mean, y_origin)
        offset = mean - centre
        gram = moments[:, :-1, :-1] + total[..., None] * (
            offset[:, :, None] * offset[:, None] - mean[:, :, None] * mean[:, None]
        )
        factor = np.where(flat, 0, 1 / scale)
        products = gram[:, :p, p:] * factor[..., None]
        gram = gram[:, :p, :p] * factor[:, None] * factor[..., None]
        slopes = solve_penalised(gram, products, self.alphas, self.max_condition)
        slopes *= factor[:, None]
        return self._with_intercepts(slopes, centre, y_origin)

    def _solve_dual(self, sample: Weighted) -> Floats:
        """Work with the rows' kernel, which is smaller when features outnumber rows."""
        p = self.X.shape[1]
        y_origin = typical_row(self.y)
        both = np.hstack(
            [self.X[sample.rows] - self.origin, self.y[sample.rows] - y_origin]
        )
        shares = sample.scaler_weights / sample.scaler_weights.sum()
        scaler_mean, squares = (
            shares[None] @ both[:, :p],
            shares[None] @ both[:, :p] ** 2,
        )
        scale, flat = self._scales(
            [sample], scaler_mean, squares - scaler_mean**2, squares
        )
        mean = sample.weights[None] @ both / sample.weights.sum()
        centre = self._centre(mean, scaler_mean, y_origin)
        both = (both - centre) * np.sqrt(sample.weights)[:, None]
        factor = np.where(flat, 0, 1 / scale)
        X = both[:, :p] * factor
        duals = solve_penalised(
            (X @ X.T)[None], both[None, :, p:], self.alphas, self.max_condition
        )
        slopes = (duals.reshape(-1, len(X)) @ X * factor).reshape(*duals.shape[:3], p)
        return self._with_intercepts(slopes, centre, y_origin)[:, 0]

    def _centre(self, mean: Floats, scaler_mean: Floats, y_origin: Floats) -> Floats:
        """Return the point (n_samples, n_features + n_outputs) that fits go through."""
        if self.fit_intercept:
            return mean
        zero = np.tile(-np.concatenate([self.origin, y_origin]), (len(mean), 1))
        if self.scaling.with_mean:
            zero[:, : len(self.origin)] = scaler_mean
        return zero

    def _scales(
        self,
        samples: Sequence[Weighted],
        mean: Floats,
        variance: Floats,
        squares: Floats,
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Return each column's scale (NaN if unsure), and whether centring zeroes it."""
        scale = np.sqrt(variance) if self.scaling.with_std else np.ones_like(variance)
        sizes = np.array([[sample.scaler_weights.sum()] for sample in samples])
        # Lost to cancellation here, or so small that the scaler may call it constant.
        doubtful = variance <= np.maximum(
            1e-5 * squares, (1e-15 * sizes * (mean + self.origin)) ** 2
        )
        flat = np.zeros_like(doubtful)
        for number in np.flatnonzero(doubtful.any(axis=1)).tolist():
            columns = np.flatnonzero(doubtful[number])
            constant = (
                np.ptp(self.X[np.ix_(samples[number].rows, columns)], axis=0) == 0
            )
            scale[number, columns] = np.where(constant, 1, np.nan)
            flat[number, columns] = constant & (
                self.fit_intercept or self.scaling.with_mean
            )
        return scale, flat

    def _with_intercepts(
        self, slopes: Floats, centre: Floats, y_origin: Floats
    ) -> Floats:
        p = self.X.shape[1]
        at_centre = (slopes * centre[:, None, :p]).sum(axis=-1)
        intercepts = (y_origin + centre[:, p:]) - at_centre
        return np.concatenate([slopes, intercepts[..., None]], axis=-1)


def solve_spectral(
    gram: Floats, products: Floats, alphas: Floats, max_condition: float
) -> Floats:
    """Solve ``(gram + alpha·I) x = products`` from one decomposition per matrix.

    `gram` is (n, p, p), symmetric, and `products` is (n, p, k). The result is
    (n_alphas, n, k, p), and NaN where the system is too ill-conditioned to trust.
    """
    finite = np.asarray(np.isfinite(gram).all(axis=(1, 2)))
    spectrum, vectors = np.linalg.eigh(
        gram if finite.all() else np.where(finite[:, None, None], gram, 0)
    )
    shifted = spectrum[:, None] + alphas[:, None]
    trusted = (shifted[..., -1] < max_condition * shifted[..., 0]) & finite[:, None]
    shifted[~trusted] = np.nan
    rotated = (products.swapaxes(1, 2) @ vectors)[:, None] / shifted[:, :, None]
    n, _, k, p = rotated.shape
    solution = (rotated.reshape(n, -1, p) @ vectors.swapaxes(1, 2)).reshape(n, -1, k, p)
    return solution.swapaxes(0, 1)


def solve_penalised(
    gram: Floats, products: Floats, alphas: Floats, max_condition: float
) -> Floats:
    """Do as `solve_spectral`, and also where only the columns' units defeat it."""
    solution = solve_spectral(gram, products, alphas, max_condition)
    unsolved = np.isnan(solution[:, :, 0, 0])
    for number in np.flatnonzero(unsolved.any(axis=0)):
        left = np.flatnonzero(unsolved[:, number])
        left = left[np.argsort(alphas[left])]
        solution[left, number] = _eliminate(
            gram[number], products[number], alphas[left], max_condition
        )
    return solution


def _eliminate(
    gram: Floats, products: Floats, alphas: Floats, max_condition: float
) -> Floats:
    """Solve one system for increasing alphas, with its columns scaled to unit length."""

    def scaled(alpha: float) -> tuple[Floats, Floats]:
        system = gram + alpha * np.eye(len(gram))
        lengths = np.sqrt(system.diagonal())
        return system / np.outer(lengths, lengths), lengths

    def is_sound(alpha: float) -> bool:
        system = scaled(alpha)[0]
        if not np.isfinite(system).all():
            return False
        spectrum = np.linalg.eigvalsh(system)
        return bool(spectrum[-1] < max_condition * spectrum[0])

    solution = np.full((len(alphas), *products.T.shape), np.nan)
    first = 0 if is_sound(alphas[0]) else bisect_left(alphas, True, 1, key=is_sound)
    for index in range(first, len(alphas)):
        system, lengths = scaled(alphas[index])
        solution[index] = (
            np.linalg.solve(system, products / lengths[:, None]).T / lengths
        )
    return solution
