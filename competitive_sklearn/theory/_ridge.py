"""Ridge regression's exact bias and variance when only the noise is redrawn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import svd

from ._checks import Floats, floats, noise, targets
from ._results import BiasVariance

_EPS = np.finfo(np.float64).eps


def ridge_bias_variance(
    X: ArrayLike,
    signal: ArrayLike,
    alpha: ArrayLike,
    *,
    noise_variance: float,
    X_test: ArrayLike | None = None,
    signal_test: ArrayLike | None = None,
    fit_intercept: bool = True,
) -> BiasVariance:
    """Return the exact bias and variance of ridge's prediction at each test point.

    Ridge is fitted to `X` and ``y = signal + noise``. The design `X` is fixed. The
    noise has mean zero and is uncorrelated between rows; it need not be normal, and
    the signal need not be linear.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The training design. It may be collinear, or have more features than rows.
    signal : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The noiseless targets, such as ``X @ coef + intercept``.
    alpha : float or array-like of shape (n_alphas,)
        The penalty, as in :class:`~sklearn.linear_model.Ridge`. Zero is least squares
        with the smallest coefficients; infinity sets every coefficient to zero.
    noise_variance : float
        The variance of the noise in each training target.
    X_test : array-like of shape (n_points, n_features), optional
        Where to predict. By default, at the rows of `X`.
    signal_test : array-like of shape (n_points,) or (n_points, n_outputs), optional
        The noiseless targets at `X_test`, and required with it.
    fit_intercept : bool, default=True
        Whether ridge fits an unpenalised intercept.

    Returns
    -------
    BiasVariance
        Arrays of shape (n_alphas, n_points), or (n_points,) for a scalar `alpha`.
        With several outputs, `bias` has a last axis for them and the others are means
        over them. Add `noise_variance` to `risk` for the loss on a noisy target.

    Examples
    --------
    >>> from competitive_sklearn.theory import ridge_bias_variance
    >>> exact = ridge_bias_variance([[-1], [1]], [-3, 3], [0, 2], noise_variance=1)
    >>> exact.bias[1]
    array([ 1.5, -1.5])
    >>> exact.variance
    array([[1.   , 1.   ],
           [0.625, 0.625]])
    """
    alphas = floats(alpha, "alpha", finite=False)
    if alphas.ndim > 1 or (alphas < 0).any():
        raise ValueError(
            f"alpha must be a non-negative number or a list of them; got {alpha!r}."
        )
    problem = _rotate(X, signal, X_test, signal_test, noise_variance, fit_intercept)
    return problem.bias_variance(alphas)


def optimal_ridge_alpha(
    X: ArrayLike,
    signal: ArrayLike,
    *,
    noise_variance: float,
    X_test: ArrayLike | None = None,
    signal_test: ArrayLike | None = None,
    fit_intercept: bool = True,
) -> float:
    """Return the alpha that minimises ridge's mean risk over the test points.

    The risk can have several local minima. The search scans its slope at 25 alphas a
    decade, over every alpha that changes the fit in float64, refines each minimum
    that it passes and compares them with both ends.

    Parameters
    ----------
    X, signal, noise_variance, X_test, signal_test, fit_intercept
        As in :func:`ridge_bias_variance`.

    Returns
    -------
    float
        The best alpha. It is ``inf`` where the features are best ignored, and zero
        where no penalty improves the risk by more than rounding error.

    Examples
    --------
    With one feature and a linear signal it is ``noise_variance / coef**2``.

    >>> from competitive_sklearn.theory import optimal_ridge_alpha
    >>> round(optimal_ridge_alpha([[1], [2], [4]], [2, 4, 8], noise_variance=3), 10)
    0.75
    """
    problem = _rotate(X, signal, X_test, signal_test, noise_variance, fit_intercept)
    if problem.singular.size == 0:
        return 0.0
    alphas = np.r_[0, np.inf, problem.local_minima()]
    risk = problem.bias_variance(alphas).risk.mean(axis=1)
    rounding = 8 * _EPS * risk.min() + (64 * _EPS) ** 2 * np.mean(problem.truth**2)
    return float(alphas[np.argmax(risk <= risk.min() + rounding)])


@dataclass(frozen=True)
class _Problem:
    """Ridge in the singular basis of its design, where each coefficient is apart."""

    singular: Floats  # (rank,)
    signal: Floats  # (rank, n_outputs), on the left singular vectors
    points: Floats  # (n_points, rank), on the right singular vectors
    truth: Floats  # (n_points, n_outputs), less any mean of the training signal
    noise_variance: float
    intercept_variance: float

    def gain(self, alphas: Floats) -> Floats:
        """Return what turns rotated targets into coefficients, as (..., rank)."""
        return self.singular / (self.singular**2 + alphas[..., None])

    def bias_variance(self, alphas: Floats) -> BiasVariance:
        gain = self.gain(alphas)
        expected = np.tensordot(gain[..., None] * self.signal, self.points, (-2, 1))
        bias = np.swapaxes(expected, -1, -2) - self.truth
        spread = gain**2 @ (self.points**2).T
        return BiasVariance(
            bias=bias[..., 0] if bias.shape[-1] == 1 else bias,
            bias2=np.mean(bias**2, axis=-1),
            variance=self.noise_variance * spread + self.intercept_variance,
        )

    def local_minima(self) -> Floats:
        """Return the finite, positive alphas where the mean risk turns upwards."""
        # Summed over points and outputs, the risk is g·Qg − 2g·b + const in the gain.
        gram = self.points.T @ self.points
        total_noise = self.noise_variance * self.signal.shape[1]
        Q = gram * (self.signal @ self.signal.T + total_noise * np.eye(len(gram)))
        b = np.sum(self.signal * (self.points.T @ self.truth), axis=1)

        def rising(exponents: Floats) -> np.ndarray:
            gain = self.gain(10**exponents)
            return np.sum((b - gain @ Q) * gain**2 / self.singular, axis=1) > 0

        largest, smallest = 2 * np.log10(self.singular[[0, -1]])
        step = 1 / 25
        grid = np.arange(smallest - 16, largest + 16, step)
        up = rising(grid)
        left = grid[:-1][~up[:-1] & up[1:]]
        for _ in range(45):  # bisect all the brackets at once
            step /= 2
            left = np.where(rising(left + step), left, left + step)
        return 10**left


def _matrix(value: ArrayLike, name: str) -> Floats:
    array = floats(value, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have the shape (n_rows, n_features); got {array.shape}."
        )
    return array


def _centre(train: Floats, test: Floats) -> tuple[Floats, Floats]:
    # What rounding leaves of a large mean would pass for one more direction of X.
    for _ in range(2):
        mean = train.mean(axis=0)
        train, test = train - mean, test - mean
    return train, test


def _rotate(
    X: ArrayLike,
    signal: ArrayLike,
    X_test: ArrayLike | None,
    signal_test: ArrayLike | None,
    noise_variance: float,
    fit_intercept: bool,
) -> _Problem:
    variance = noise(noise_variance, allow_zero=True)
    if not isinstance(fit_intercept, bool | np.bool_):
        raise ValueError(f"fit_intercept must be True or False; got {fit_intercept!r}.")
    design = points = _matrix(X, "X")
    train = truth = targets(signal, "signal", len(design))
    if X_test is not None and signal_test is not None:
        points = _matrix(X_test, "X_test")
        truth = targets(signal_test, "signal_test", len(points))
        tables = [x for x in (X, X_test) if hasattr(x, "columns")]
        names = {tuple(getattr(x, "column_names", x.columns)) for x in tables}
        if points.shape[1] != design.shape[1] or len(names) > 1:
            raise ValueError("X_test must have the columns of X, in the same order.")
        if truth.shape[1] != train.shape[1]:
            raise ValueError("signal_test must have as many outputs as signal.")
    elif X_test is not None or signal_test is not None:
        raise ValueError("X_test and signal_test must be given together.")
    if fit_intercept:
        design, points = _centre(design, points)
        train, truth = _centre(train, truth)

    # A feature in small units must not pass for rounding error, so the rank is judged
    # on equal scales. The slower SVD keeps it accurate if large columns come first.
    norms = np.linalg.norm(design, axis=0)
    order = np.argsort(-norms)
    driver = "gesvd" if np.any((norms > 0) & (norms < 1e-5 * norms.max())) else "gesdd"
    U, singular, Vt = svd(design[:, order], full_matrices=False, lapack_driver=driver)
    rank = np.linalg.matrix_rank(design / np.where(norms > 0, norms, 1))
    rank = min(rank, np.count_nonzero(singular))
    return _Problem(
        singular=singular[:rank],
        signal=U[:, :rank].T @ train,
        points=points[:, order] @ Vt[:rank].T,
        truth=truth,
        noise_variance=variance,
        intercept_variance=variance / len(design) if fit_intercept else 0.0,
    )
