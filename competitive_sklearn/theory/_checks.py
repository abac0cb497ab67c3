"""Checks of the numbers that the theory's functions take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def floats(value: ArrayLike, name: str, *, finite: bool = True) -> Floats:
    """Return `value` in float64, refusing NaN and empty arrays."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("got complex values")
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be dense, real numbers: {error}") from error
    if array.size == 0:
        raise ValueError(f"{name} is empty.")
    if np.isnan(array).any():
        raise ValueError(f"{name} contains NaN.")
    if finite and np.isinf(array).any():
        raise ValueError(f"{name} contains infinity.")
    return array


def targets(value: ArrayLike, name: str, n_rows: int) -> Floats:
    """Return targets with the shape (n_rows, n_outputs)."""
    array = floats(value, name)
    if array.ndim not in (1, 2) or len(array) != n_rows:
        raise ValueError(
            f"{name} must have the shape ({n_rows},) or ({n_rows}, n_outputs); "
            f"got {array.shape}."
        )
    return array.reshape(n_rows, -1)


def noise(noise_variance: float, *, allow_zero: bool = False) -> float:
    """Return the variance of the noise as a float."""
    value = floats(noise_variance, "noise_variance")
    if value.ndim or value < 0 or (value == 0 and not allow_zero):
        kind = "non-negative" if allow_zero else "positive"
        raise ValueError(
            f"noise_variance must be one {kind} number; got {noise_variance!r}."
        )
    return float(value)
