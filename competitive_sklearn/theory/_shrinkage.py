"""Estimators of a mean μ from one sample x ~ N(μ, σ²I), and their exact errors."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh_tridiagonal
from scipy.special import chdtr

from ._checks import Floats, floats, noise
from ._results import BiasVariance


def maximum_likelihood(x: ArrayLike) -> Floats:
    """Estimate the mean of a normal vector by the sample itself.

    Parameters
    ----------
    x : array-like of shape (..., d)
        One sample of `d` coordinates. Leading axes hold separate problems.

    Returns
    -------
    ndarray of shape (..., d)
        A copy of `x`.

    Examples
    --------
    >>> from competitive_sklearn.theory import maximum_likelihood
    >>> maximum_likelihood([1, 2, 2])
    array([1., 2., 2.])
    """
    return scaled(x, 1)


def scaled(x: ArrayLike, factor: ArrayLike) -> Floats:
    """Estimate the mean of a normal vector by ``factor * x``.

    Parameters
    ----------
    x : array-like of shape (..., d)
        One sample of `d` coordinates. Leading axes hold separate problems.
    factor : float or array-like
        The multiplier. It broadcasts against the leading axes of `x`.

    Returns
    -------
    ndarray of shape (..., d)
        The estimates.

    Examples
    --------
    >>> from competitive_sklearn.theory import scaled
    >>> scaled([1, 2, 2], 0.5)
    array([0.5, 1. , 1. ])
    """
    sample = _vectors(x, "x")
    return _factors(factor, sample)[..., None] * sample


def james_stein(
    x: ArrayLike, *, noise_variance: float = 1.0, positive_part: bool = False
) -> Floats:
    """Estimate the mean of a normal vector by ``(1 − (d − 2)σ² / ‖x‖²) x``.

    Parameters
    ----------
    x : array-like of shape (..., d)
        One sample of ``d >= 3`` coordinates. Leading axes hold separate problems.
    noise_variance : float, default=1.0
        σ², the known variance of each coordinate.
    positive_part : bool, default=False
        Whether to replace a negative multiplier by zero, which lowers the risk.

    Returns
    -------
    ndarray of shape (..., d)
        The estimates. A sample of zeros gives zeros.

    Examples
    --------
    >>> from competitive_sklearn.theory import james_stein
    >>> james_stein([1, 2, 2], noise_variance=4.5)
    array([0.5, 1. , 1. ])
    """
    sample = _vectors(x, "x", least=3)
    size = _size(sample, noise_variance)
    factor = 1 - (sample.shape[-1] - 2) / np.where(size > 0, size, 1)
    return (np.maximum(factor, 0) if positive_part else factor)[..., None] * sample


def maximum_likelihood_bias_variance(
    mean: ArrayLike, *, noise_variance: float = 1.0
) -> BiasVariance:
    """Return the exact error of :func:`maximum_likelihood`: no bias, variance dσ².

    Parameters
    ----------
    mean, noise_variance
        As in :func:`scaled_bias_variance`.

    Returns
    -------
    BiasVariance
        Shaped as in :func:`scaled_bias_variance`.

    Examples
    --------
    >>> from competitive_sklearn.theory import maximum_likelihood_bias_variance
    >>> print(maximum_likelihood_bias_variance([1, 2, 2]).risk)
    3.0
    """
    return scaled_bias_variance(mean, 1, noise_variance=noise_variance)


def scaled_bias_variance(
    mean: ArrayLike, factor: ArrayLike, *, noise_variance: float = 1.0
) -> BiasVariance:
    """Return the exact error of :func:`scaled`.

    For the factor a, the squared bias is (1 − a)²‖μ‖² and the variance is da²σ².

    Parameters
    ----------
    mean : array-like of shape (..., d)
        The true mean μ. Leading axes hold separate problems.
    factor : float or array-like
        The multiplier. It broadcasts against the leading axes of `mean`.
    noise_variance : float, default=1.0
        σ², the variance of each coordinate.

    Returns
    -------
    BiasVariance
        `bias` has the shape (..., d). The others are sums over the `d` coordinates.

    Examples
    --------
    >>> from competitive_sklearn.theory import scaled_bias_variance
    >>> scaled_bias_variance([1, 2, 2], [0.5, 0.75, 1]).risk
    array([3.  , 2.25, 3.  ])
    """
    mu = _vectors(mean, "mean")
    factors = _factors(factor, mu)
    bias = (factors - 1)[..., None] * mu
    variance = mu.shape[-1] * factors**2 * noise(noise_variance)
    return BiasVariance(bias, np.sum(bias**2, axis=-1), variance)


def optimal_factor(mean: ArrayLike, *, noise_variance: float = 1.0) -> Floats:
    """Return ``‖μ‖² / (‖μ‖² + dσ²)``, the factor with the least risk.

    It depends on the true mean, so it is a yardstick and not an estimator.

    Parameters
    ----------
    mean, noise_variance
        As in :func:`scaled_bias_variance`.

    Returns
    -------
    float or ndarray
        One factor for each mean.

    Examples
    --------
    >>> from competitive_sklearn.theory import optimal_factor
    >>> print(optimal_factor([1, 2, 2]))
    0.75
    """
    mu = _vectors(mean, "mean")
    size = _size(mu, noise_variance)
    return size / (size + mu.shape[-1])


def improving_factors(
    mean: ArrayLike, *, noise_variance: float = 1.0
) -> tuple[Floats, Floats]:
    """Return the open interval of factors that beat maximum likelihood.

    Parameters
    ----------
    mean, noise_variance
        As in :func:`scaled_bias_variance`.

    Returns
    -------
    low, high : float or ndarray
        ``(‖μ‖² − dσ²) / (‖μ‖² + dσ²)`` and 1, for each mean.

    Examples
    --------
    >>> from competitive_sklearn.theory import improving_factors
    >>> print(*improving_factors([1, 2, 2]))
    0.5 1.0
    """
    # The risk is a parabola in the factor, and maximum likelihood is the factor 1.
    low = 2 * optimal_factor(mean, noise_variance=noise_variance) - 1
    return low, np.ones_like(low)[()]


def james_stein_bias_variance(
    mean: ArrayLike, *, noise_variance: float = 1.0, positive_part: bool = False
) -> BiasVariance:
    """Return the exact error of :func:`james_stein`.

    Parameters
    ----------
    mean : array-like of shape (..., d)
        The true mean μ, with ``d >= 3``. Leading axes hold separate problems.
    noise_variance, positive_part
        As in :func:`james_stein`.

    Returns
    -------
    BiasVariance
        `bias` has the shape (..., d). The others are sums over the `d` coordinates.

    Examples
    --------
    At a mean of zero the risk is 2σ² in any dimension.

    >>> from competitive_sklearn.theory import james_stein_bias_variance
    >>> print(james_stein_bias_variance([0] * 100).risk.round(10))
    2.0
    """
    mu = _vectors(mean, "mean", least=3)
    moments = np.vectorize(_james_stein_moments, otypes=[float, float])
    pull, risk = moments(_size(mu, noise_variance), mu.shape[-1], positive_part)
    bias = -pull[..., None] * mu
    bias2 = np.sum(bias**2, axis=-1)
    return BiasVariance(bias, bias2, noise(noise_variance) * risk - bias2)


def _james_stein_moments(
    size: float, d: int, positive_part: bool
) -> tuple[float, float]:
    """Return the share of μ that is lost on average, and the risk, for σ = 1.

    ‖x‖² is chi-squared on d + 2K degrees of freedom, with K ~ Poisson(‖μ‖² / 2).
    Given K, Stein's identity gives both in closed form. The terms are arranged so
    that no two of order d cancel.
    """
    counts, weights = _poisson_rule(size / 2)
    cut, extra = d - 2, 2 * counts
    freedom, share = d + extra, extra / (cut + extra)
    pull, risk = cut / freedom, 2 + cut * share
    if positive_part:  # the estimates differ only where ‖x‖² < d − 2
        below, next_below = chdtr(freedom, cut), chdtr(freedom + 2, cut)
        pull += next_below - pull * below
        risk -= below * (2 - extra * share) + (below - next_below) * freedom * share
    return float(pull @ weights), float(risk @ weights)


def _poisson_rule(rate: float, n_nodes: int = 48) -> tuple[Floats, Floats]:
    """Return the nodes and weights of Gauss quadrature for a Poisson distribution.

    They come from the recurrence of the Charlier polynomials. Unlike a sum over
    counts, the rule has the same cost at any rate and needs no factorials.
    """
    degrees = np.arange(n_nodes, dtype=np.float64)
    offsets, vectors = eigh_tridiagonal(degrees, np.sqrt(degrees[1:]) * np.sqrt(rate))
    return rate + offsets, vectors[0] ** 2


def _size(vectors: Floats, noise_variance: float) -> Floats:
    """Return squared norms in units of the noise."""
    return np.sum(np.square(vectors / np.sqrt(noise(noise_variance))), axis=-1)


def _vectors(value: ArrayLike, name: str, least: int = 1) -> Floats:
    array = floats(value, name)
    if array.ndim == 0 or array.shape[-1] < least:
        raise ValueError(
            f"{name} must have the shape (..., d) with d >= {least}; got {array.shape}."
        )
    return array


def _factors(factor: ArrayLike, vectors: Floats) -> Floats:
    factors, problems = floats(factor, "factor"), vectors.shape[:-1]
    try:
        return np.broadcast_to(factors, np.broadcast_shapes(factors.shape, problems))
    except ValueError as error:
        raise ValueError(
            f"factor must broadcast against the shape {problems}; got {factors.shape}."
        ) from error
