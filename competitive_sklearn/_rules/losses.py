"""Losses, the automatic reward, and how close two errors must be to tie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
    "log_loss": "probability",
}
#: Errors closer than this share of the target's spread differ only by rounding.
ROUNDING = 1e-10
#: The log loss takes no probability to be lower than this.
LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class ProbabilityLoss:
    """Marks a loss function of your own as one that reads `predict_proba`.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_proba)`` returns one loss per row. `y_true` holds the
        labels, and `y_proba` has a column for each class, in sorted order.

    Examples
    --------
    >>> from competitive_sklearn import ProbabilityLoss
    >>> loss = ProbabilityLoss(lambda y, proba: abs((y == "bad") - proba[:, 0]))
    """

    function: Callable[[Any, Any], Any]

    def __call__(self, y_true: Any, y_proba: Any) -> Any:
        return self.function(y_true, y_proba)


def kind_of(spec: LossSpec, labels: bool) -> Kind:
    """Tell what a loss reads. A plain callable reads labels if `labels`, else values."""
    if isinstance(spec, str):
        return KINDS[spec]
    if isinstance(spec, ProbabilityLoss):
        return "probability"
    return "label" if labels else "value"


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
        """Set `spec` up for `y`, which holds classes if `labels`."""
        return cls(spec, Response.of(kind_of(spec, labels), y, also))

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
        if self.spec == "log_loss":
            logs = np.log(np.maximum(predictions, LEAST_PROBABILITY))
            return (logs * truth).sum(axis=-1) / -self.response.n_outputs
        gaps = predictions - truth
        np.abs(gaps, out=gaps)
        if self.spec == "zero_one":
            np.minimum(gaps, 1, out=gaps)
        if gaps.shape[-1] == 1:
            return gaps[..., 0]
        weights = self.response.column_weights
        return np.sqrt(np.square(gaps) @ weights) if self.squared else gaps @ weights

    def by_output(self, predictions: Floats, truth: Floats, weights: Floats) -> Floats:
        """Return each output's weighted sum (..., n_outputs); a callable has one."""
        response = self.response
        if response.n_outputs == 1 or callable(self.spec):
            return (self(predictions, truth) @ weights)[..., None]
        sums, stop = [], 0
        for output in range(response.n_outputs):
            own = Response(response.kind, 1, response.classes[output : output + 1])
            columns = slice(stop, stop := stop + own.width)
            loss = replace(self, response=own)
            sums.append(loss(predictions[..., columns], truth[:, columns]) @ weights)
        return np.stack(sums, axis=-1)

    def _call_user_loss(
        self, function: Callable[[Any, Any], Any], predictions: Floats, truth: Floats
    ) -> Floats:
        losses = np.empty(predictions.shape[:-1])
        decode = self.response.decode
        probabilities = self.response.kind == "probability"
        y = (
            self.response.classes[0][truth.argmax(1)]
            if probabilities
            else decode(truth)
        )
        for fit in np.ndindex(predictions.shape[:-2]):
            own = predictions[fit] if probabilities else decode(predictions[fit])
            values = np.asarray(function(y.copy(), own.copy()), dtype=np.float64)
            if values.shape not in ((len(truth),), (len(truth), 1), truth.shape):
                raise ValueError(
                    f"loss must return one loss per row: expected shape "
                    f"({len(truth)},), got {values.shape}."
                )
            losses[fit] = values.reshape(len(truth), -1).mean(axis=1)
        return losses


def _variances(y: NDArray[Any], weights: Floats) -> Floats:
    """Return each output's variance, without cancellation if it has a large offset."""
    offsets = y.astype(np.float64)
    offsets -= offsets[weights.argmax()].copy()
    offsets -= np.average(offsets, axis=0, weights=weights)
    return np.average(offsets**2, axis=0, weights=weights)


def automatic_reward(loss: Loss, y: NDArray[Any], weights: Floats) -> float:
    """Return a reward that nearly every win's loss stays below."""
    if callable(loss.spec):
        raise ValueError(
            "reward must be a number, in the loss's units, when loss is a callable."
        )
    if loss.spec == "log_loss":  # a tenth of the probability of a blind guess
        return float(np.mean([np.log(10 * len(c)) for c in loss.response.classes]))
    if loss.response.kind == "value" and (variances := _variances(y, weights)).any():
        return float(loss.from_errors(3 * np.sqrt(variances)).mean())
    return 1.0


def tie_tolerance(
    loss: Loss,
    y: NDArray[Any],
    weights: Floats,
    precision: float = 0.0,
    rank: Callable[[Floats, Floats], Floats] | None = None,
) -> float:
    """Return the distance within which two ranks differ only by rounding.

    `precision` is the relative rounding of any predictions that were stored coarsely.
    `rank` is a user's function of encoded predictions and targets, in units of its own.
    """
    spread, rounding = 1.0, ROUNDING
    if loss.response.kind == "probability":
        rounding += 4 * precision
    if loss.response.kind == "value":
        size = np.abs(y[weights > 0].astype(np.float64)).max()
        spread = np.sqrt(_variances(y, weights).mean()) or size or 1.0
        own = np.finfo(y.dtype if y.dtype.kind == "f" else np.float64).eps
        rounding += 4 * max(float(own), precision) * size / spread
    if rank is not None:
        # Its size shows in how far it tells one row's target from another's.
        truth = loss.response.encode_target(y)
        rows, guesses = np.random.default_rng(0).integers(len(y), size=(2, 1000))
        with np.errstate(all="ignore"):
            right = np.nan_to_num(rank(truth[rows], truth[rows]), posinf=0, neginf=0)
            sizes = np.abs(rank(truth[guesses], truth[rows]) - right)
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        spread = float(np.median(sizes)) if len(sizes) else spread
    return float(spread * rounding)
