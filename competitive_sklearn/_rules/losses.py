"""Losses, the reward, and how close two errors must be to tie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .responses import Floats, Kind, Response

LossSpec = str | Callable[[Any, Any], Any]

#: What each named loss reads from a model.
KINDS: dict[str, Kind] = {
    "squared_error": "value",
    "absolute_error": "value",
    "zero_one": "label",
    "brier": "probability",
}
#: Errors closer than this share of the target's spread differ only by rounding.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Loss:
    """A loss on encoded arrays of shape (..., n_rows, width).

    Players are ranked by *error*, which is in the target's units: the root of a squared
    loss, and any other loss as it is.
    """

    spec: LossSpec
    response: Response

    @classmethod
    def of(
        cls, spec: LossSpec, y: NDArray[Any], labels: bool, also: Sequence[Any] = ()
    ) -> "Loss":
        """Set `spec` up for `y`. A callable reads labels if `labels`, else values."""
        default: Kind = "label" if labels else "value"
        kind = KINDS[spec] if isinstance(spec, str) else default
        return cls(spec, Response.of(kind, y, also))

    @property
    def squared(self) -> bool:
        return self.spec in ("squared_error", "brier")

    def __call__(self, predictions: Floats, truth: Floats) -> Floats:
        """Return the losses (..., n_rows)."""
        return self.from_errors(self.errors(predictions, truth))

    def from_errors(self, errors: Floats) -> Floats:
        return np.square(errors) if self.squared else errors

    def errors(self, predictions: Floats, truth: Floats) -> Floats:
        """Return the errors (..., n_rows)."""
        if callable(self.spec):
            return self._call_user_loss(self.spec, predictions, truth)
        gaps = predictions - truth
        np.abs(gaps, out=gaps)
        if self.spec == "zero_one":
            np.minimum(gaps, 1, out=gaps)
        if gaps.shape[-1] == 1:
            return gaps[..., 0]
        weights = self.response.column_weights
        return np.sqrt(np.square(gaps) @ weights) if self.squared else gaps @ weights

    def _call_user_loss(
        self, function: Callable[[Any, Any], Any], predictions: Floats, truth: Floats
    ) -> Floats:
        losses = np.empty(predictions.shape[:-1])
        decode = self.response.decode
        for fit in np.ndindex(predictions.shape[:-2]):
            values = np.asarray(
                function(decode(truth.copy()), decode(predictions[fit].copy())),
                dtype=np.float64,
            )
            if values.shape not in ((len(truth),), (len(truth), 1), truth.shape):
                raise ValueError(
                    f"loss must return one loss per row: expected shape "
                    f"({len(truth)},), got {values.shape}."
                )
            losses[fit] = values.reshape(len(truth), -1).mean(axis=1)
        return losses


@dataclass(frozen=True)
class Rules:
    """Everything that turns predictions into payoffs."""

    loss: Loss
    reward: float
    #: Errors within this distance of each other tie.
    tolerance: float
    #: The scale of the customers' logit choice; 0 is winner-take-all.
    choice_scale: float = 0.0

    @classmethod
    def of(
        cls,
        loss: Loss,
        y: NDArray[Any],
        reward: float | str,
        weights: Floats | None = None,
        choice_scale: float = 0.0,
        precision: float = 0.0,
    ) -> "Rules":
        """Fix the reward and the tolerance from `y` (n_rows, n_outputs).

        `precision` is the relative rounding of any predictions that were stored coarsely.
        """
        spread, rounding, automatic = 1.0, ROUNDING, 1.0
        if loss.response.kind == "probability":
            rounding += 4 * precision
        if loss.response.kind == "value":
            values = y.astype(np.float64)
            offsets = values - values[0 if weights is None else weights.argmax()]
            offsets -= np.average(offsets, axis=0, weights=weights)
            variances = np.average(offsets**2, axis=0, weights=weights)
            size = np.abs(values if weights is None else values[weights > 0]).max()
            spread = np.sqrt(variances.mean()) or size or 1.0
            own = np.finfo(y.dtype if y.dtype.kind == "f" else np.float64).eps
            rounding += 4 * max(float(own), precision) * size / spread
            if variances.any():
                three_sd = 3 * np.sqrt(variances)
                automatic = loss.from_errors(three_sd).mean()
        if callable(loss.spec):
            if reward == "auto":
                raise ValueError(
                    "reward must be a number, in the loss's units, when loss is a "
                    "callable."
                )
            spread = _typical_loss(loss, loss.response.encode_target(y))
        return cls(
            loss,
            float(automatic if isinstance(reward, str) else reward),
            float(spread * rounding),
            float(choice_scale),
        )


def _typical_loss(loss: Loss, truth: Floats) -> float:
    """Return the size of the loss of guessing one row's target for another's."""
    rng = np.random.default_rng(0)
    rows, guesses = rng.integers(len(truth), size=(2, 1000))
    with np.errstate(all="ignore"):
        sizes = np.abs(loss(truth[guesses], truth[rows]))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if len(sizes) else 1.0
