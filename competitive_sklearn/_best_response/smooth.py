"""A smooth regression that resists outliers and sets its own penalties."""

from collections.abc import Sequence

import numpy as np

from .._rules.responses import Floats, Indices
from .features import USUAL_RANGE

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
N_BUMPS = 100
#: At each step, an error counts as large from its median plus this multiple of its mean.
#: Starting leniently keeps a small group of large targets from passing for outliers.
LENIENT, STRICT = (4.0,) * 6, (4.0, 4.0, 2.0, 0.5, 0.1, 0.01, 0.01, 0.01)
#: The basis is built for this many rows at a time, so that it stays in the cache.
BLOCK_ROWS = 512


class Smooth:
    """A broken line in each feature, plus Gaussian bumps for their interactions.

    It fits the middle of `y`, and the logarithm of the size of its own errors. The
    features and the target must be standardised, and the rows in random order.
    """

    def __init__(self, X: Floats, y: Floats, weights: Floats):
        n_features = X.shape[1]
        self.low, self.high = np.quantile(X, USUAL_RANGE, axis=0)
        X = X.clip(self.low, self.high)
        knots = np.quantile(X, KNOTS, axis=0, method="nearest")
        inside = (knots > X.min(axis=0)) & (knots < X.max(axis=0))
        inside[1:] &= knots[1:] > knots[:-1]
        self.bent, self.knots = np.nonzero(inside)[1], knots[inside]
        # One penalty for all the slopes, and one for each feature's bends.
        families = np.r_[0, np.ones(n_features, dtype=np.intp), 2 + self.bent]
        lines = self._lines(X)
        additive = _regress(lines, y, weights, families, LENIENT)

        # The bumps are narrowest along the features that matter most.
        owners = np.r_[-1, np.arange(n_features), self.bent]
        effects = lines @ (
            additive[:, None] * (owners[:, None] == np.arange(n_features))
        )
        sizes = effects.std(axis=0)
        self.stretch = np.sqrt(sizes / (sizes.sum() or 1))
        self.centres = X[:N_BUMPS] * self.stretch
        values, vectors = np.linalg.eigh(self._bumps(X[:N_BUMPS]))
        whiten = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
        basis = np.hstack([lines, self._bumps(X) @ whiten])
        wider = np.r_[families, np.full(whiten.shape[1], n_features + 2)]
        middle = _regress(basis, y, weights, wider, STRICT)

        errors = np.abs(y - basis @ middle)
        logs = np.log(errors + 0.5 * np.median(errors) + 1e-3)
        self.of_lines = np.c_[
            middle[: len(families)], _regress(lines, logs, weights, families, LENIENT)
        ]
        self.of_bumps = whiten @ middle[len(families) :]
        self.log_range = np.quantile(lines @ self.of_lines[:, 1], [0.01, 0.99])

        # Beyond a feature's usual range, as with a date, go on at its mean slope.
        self.slopes, alone = np.zeros(n_features), np.eye(n_features)
        rises = self(alone * self.high)[0] - self(alone * self.low)[0]
        self.slopes = rises / np.where(self.high > self.low, self.high - self.low, 1)

    def __call__(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the middle of the target and the usual size of an error, by row."""
        found = np.empty((len(X), 2))
        for start in range(0, len(X), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            usual = X[rows].clip(self.low, self.high)
            found[rows] = self._lines(usual) @ self.of_lines
            found[rows, 0] += self._bumps(usual) @ self.of_bumps
            found[rows, 0] += (X[rows] - usual) @ self.slopes
        return found[:, 0], np.exp(found[:, 1].clip(*self.log_range))

    def _lines(self, X: Floats) -> Floats:
        return np.hstack(
            [np.ones((len(X), 1)), X, np.abs(X[:, self.bent] - self.knots)]
        )

    def _bumps(self, X: Floats) -> Floats:
        X = X * self.stretch
        exponents = X @ self.centres.T
        exponents -= np.square(X).sum(axis=1, keepdims=True) / 2
        exponents -= np.square(self.centres).sum(axis=1) / 2
        return np.exp(exponents, out=exponents)


def _regress(
    basis: Floats,
    y: Floats,
    weights: Floats,
    families: Indices,
    limits: Sequence[float],
) -> Floats:
    """Return the coefficients of a ridge regression on Huber's loss.

    Each step weights the rows by their errors, and moves each family's penalty towards
    the one that makes the data likeliest (MacKay's update). Column 0 is the intercept.
    """
    penalties, errors = np.ones(len(families)), np.abs(y - np.median(y))
    for limit in limits:
        penalties[0] = 1e-8
        trust = weights / np.maximum(
            errors, np.median(errors) + limit * errors.mean() + 1e-9
        )
        trust /= trust.mean()
        scaled = basis * np.sqrt(trust)[:, None]
        inverse = np.linalg.inv(scaled.T @ scaled + np.diag(penalties))
        coefficients = inverse @ ((trust * y) @ basis)
        errors = np.abs(y - basis @ coefficients)
        freedom = 1 - penalties * np.diag(inverse)
        noise = trust @ errors**2 / max(len(y) - freedom.sum(), 1)
        sizes = np.bincount(families, coefficients**2) + 1e-9
        penalties = noise * (np.bincount(families, freedom) + 1e-3) / sizes
        penalties = penalties.clip(1e-4, 1e6)[families]
    return coefficients
