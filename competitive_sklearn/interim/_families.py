"""Distributions of error, each with mean 0 and variance 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Curve = Callable[[NDArray], NDArray]


@dataclass(frozen=True)
class Family:
    """A distribution, and the places where an integral over it should be cut.

    Every place is a distance from the mean, and stands for both sides of it.
    """

    pdf: Curve
    cdf: Curve
    sf: Curve
    # Rising cuts that show an integrator the scale; the density is 0 past the last.
    knots: tuple[float, ...]
    # Where the density is known not to be smooth.
    kinks: tuple[float, ...] = ()
    # Beyond this lies no mass that matters. None if there may be unlisted kinks.
    bulk: float | None = None
    # Whether the density is a straight line between its kinks.
    linear: bool = False


def _symmetric(pdf: Curve, cdf: Curve, **places: Any) -> Family:
    return Family(pdf, cdf, lambda z: cdf(-z), **places)


ROOT2, ROOT3, ROOT6 = 2**0.5, 3**0.5, 6**0.5
LOGISTIC_RATE = np.pi / ROOT3


def _laplace_cdf(z: NDArray) -> NDArray:
    tail = np.exp(-ROOT2 * np.abs(z)) / 2
    return np.where(z < 0, tail, 1 - tail)


def _logistic_pdf(z: NDArray) -> NDArray:
    odds = np.exp(-LOGISTIC_RATE * np.abs(z))
    return LOGISTIC_RATE * odds / (1 + odds) ** 2


def _triangular_pdf(z: NDArray) -> NDArray:
    return np.maximum(ROOT6 - np.abs(z), 0) / 6


def _triangular_cdf(z: NDArray) -> NDArray:
    tail = 3 * _triangular_pdf(z) ** 2
    return np.where(z < 0, tail, 1 - tail)


NORMAL = _symmetric(
    lambda z: np.exp(-z * z / 2) / (2 * np.pi) ** 0.5,
    special.ndtr,
    knots=(3, 8, 39),
    bulk=9,
)
FAMILIES = {
    "normal": NORMAL,
    "laplace": _symmetric(
        lambda z: np.exp(-ROOT2 * np.abs(z)) / ROOT2,
        _laplace_cdf,
        knots=(6, 25, 530),
        kinks=(0,),
        bulk=32,
    ),
    "logistic": _symmetric(
        _logistic_pdf,
        lambda z: special.expit(LOGISTIC_RATE * z),
        knots=(2, 6, 20, 420),
        bulk=25,
    ),
    "uniform": _symmetric(
        lambda z: (np.abs(z) <= ROOT3) / (2 * ROOT3),
        lambda z: np.clip((z + ROOT3) / (2 * ROOT3), 0, 1),
        knots=(ROOT3,),
        kinks=(ROOT3,),
        bulk=ROOT3,
        linear=True,
    ),
    "triangular": _symmetric(
        _triangular_pdf,
        _triangular_cdf,
        knots=(ROOT6,),
        kinks=(0, ROOT6),
        bulk=ROOT6,
        linear=True,
    ),
}


def check_family(family: Any, name: str = "family") -> Family:
    """Return the Family that a name or a SciPy distribution stands for."""
    if isinstance(family, str) and family in FAMILIES:
        return FAMILIES[family]
    try:
        # SciPy has two generations of distributions, which name these differently.
        if hasattr(family, "ccdf"):
            std, sf = float(family.standard_deviation()), family.ccdf
        else:
            std, sf = float(family.std()), family.sf
        mean, pdf, cdf = float(family.mean()), family.pdf, family.cdf
    except (AttributeError, TypeError) as error:
        raise ValueError(
            f"{name} must be one of {list(FAMILIES)}, or one continuous SciPy "
            f"distribution with its shape parameters set; got {family!r}."
        ) from error
    if hasattr(family, "pmf") and family.pmf(family.median()):
        raise ValueError(f"{name} must be continuous; got {family!r}.")
    if not 0 < std < np.inf:
        raise ValueError(f"{name} must have a finite variance; its std is {std}.")

    def density(z: NDArray) -> NDArray:
        return np.nan_to_num(std * pdf(mean + std * z), posinf=0)

    ends = np.abs(np.array(family.support()) - mean) / std
    ends = ends[np.isfinite(ends)]
    # Knots in powers of four, up to the first that has no density beyond it.
    ladder = 4.0 ** np.arange(40)
    with np.errstate(all="ignore"):
        inside = ladder[density(ladder) + density(-ladder) > 0]
        last = 4 * max([1, *inside, *ends])
        # A narrow mode can lie between two of them.
        while last < 1e8 and sf(mean + std * last) + cdf(mean - std * last) > 1e-14:
            last *= 4
    knots = ladder[ladder <= last]
    return Family(
        density,
        lambda z: cdf(mean + std * np.maximum(z, -knots[-1])),
        lambda z: sf(mean + std * np.minimum(z, knots[-1])),
        knots=tuple(knots),
        kinks=(0, *ends),
    )
