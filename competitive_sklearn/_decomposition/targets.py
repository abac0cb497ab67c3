"""Reading a decomposition's test targets, their noise and their weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._exceptions import BadArgument
from .._inputs.alignment import check_outputs
from .._inputs.checks import check_target, resolve_loss
from .._inputs.estimators import abstaining_classes, holds_classes
from .._rules.losses import Loss
from .._rules.responses import Floats, Indices
from .tallies import Targets

LOSSES = ("squared_error", "zero_one", "brier")


def check_loss(loss: Any) -> None:
    if not (isinstance(loss, str) and loss in ("auto", *LOSSES)):
        wanted = f"'auto' or one that splits into bias and variance, {list(LOSSES)}"
        raise BadArgument("loss", wanted, loss)


def read_truth(truth: Any, X_test: Any, n_rows: int, y: Any) -> NDArray[Any] | None:
    """Return the noiseless targets (n_rows, n_columns), if there are any."""
    if truth is None:
        return None
    given = truth(X_test) if callable(truth) else truth
    if np.shape(given)[:1] != (n_rows,):
        raise ValueError(
            f"truth has shape {np.shape(given)}, but there are {n_rows} test points."
        )
    check_outputs(given, "truth", y)
    return check_target(given, "truth")


def set_up_loss(
    spec: str, estimators: Sequence[Any], y: NDArray[Any], others: dict[str, Any]
) -> Loss:
    """Resolve the loss so that it knows the classes of `y` and of the named `others`."""
    classifier = holds_classes(estimators, y)
    loss = resolve_loss(spec, y, classifier)
    known = [y]
    for name, other in others.items():
        if other is None or (name == "truth" and loss.spec == "brier"):
            continue
        if other.shape[1] != y.shape[1]:
            raise ValueError(
                f"{name} has {other.shape[1]} output(s), but y has {y.shape[1]}."
            )
        numeric = [each.dtype.kind in "biuf" for each in (y, other)]
        if loss.response.kind == "value":
            _numbers(other, name)
        elif numeric[0] != numeric[1] or (
            other.dtype.kind == "f" and not np.isin(other[other % 1 != 0], y).all()
        ):
            raise ValueError(
                f"{name} must hold labels like those of y, such as {y.ravel().tolist()[0]!r}; "
                f"got {other.ravel()[:3].tolist()}."
            )
        else:
            known.append(other)
    if loss.response.kind == "value":
        return loss
    y = np.concatenate(known)
    more = abstaining_classes(estimators, y) if loss.response.kind == "label" else []
    return resolve_loss(spec, y, classifier, more)


def read_targets(
    loss: Loss,
    observed: NDArray[Any] | None,
    truth: NDArray[Any] | None,
    noise_variance: Any,
    weights: Floats,
    tested: Indices,
) -> Targets:
    """Encode the targets, and say how much of each point's loss is noise."""
    response, none = loss.response, np.zeros(len(weights))
    if noise_variance is not None and loss.spec != "squared_error":
        raise ValueError(
            f"noise_variance is for the squared error. With loss={loss.spec!r}, give "
            "truth to set the noise apart."
        )
    if not weights[tested].any():
        raise ValueError("The weights are zero on all the test points.")
    noise = none if noise_variance is None else _noise(noise_variance, loss, len(none))
    seen = None if observed is None else response.encode_target(observed)
    if truth is None:
        assert seen is not None
        reference = seen
    elif loss.spec == "brier":
        reference = _probabilities(truth, loss)
        noise = (reference * (1 - reference)) @ response.column_weights
    else:
        reference = response.encode_target(truth)
        if loss.squared and noise_variance is None:
            assert seen is not None
            noise = np.square(seen - reference) @ response.column_weights
    return Targets(
        reference,
        reference if seen is None else seen,
        weights / weights[tested].sum(),
        noise,
        noise if truth is None else none,
    )


def _numbers(values: Any, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BadArgument(f"{name} must hold numbers. {error}") from error


def _noise(noise_variance: Any, loss: Loss, n_rows: int) -> Floats:
    """Return each point's noise variance, as the mean over its outputs."""
    given, width = _numbers(noise_variance, "noise_variance"), loss.response.width
    if given.shape not in ((), (n_rows,), (n_rows, 1), (1, width), (n_rows, width)):
        raise ValueError(
            f"noise_variance must be a number, or have shape ({n_rows},), (1, {width}) "
            f"or ({n_rows}, {width}); got {given.shape}."
        )
    if not (np.isfinite(given) & (given >= 0)).all():
        raise ValueError("noise_variance must be finite and at least 0.")
    return np.zeros(n_rows) + (given.mean(axis=1) if given.ndim == 2 else given)


def _probabilities(truth: NDArray[Any], loss: Loss) -> Floats:
    """Return one column for each class; two classes may come as the second's alone."""
    given, response = _numbers(truth, "truth"), loss.response
    sizes = [len(classes) for classes in response.classes]
    if set(sizes) == {2} and given.shape[1] == len(sizes):
        given = np.stack([1 - given, given], axis=-1).reshape(len(given), -1)
    if given.shape[1] == response.width and (given >= 0).all():
        totals = np.add.reduceat(given, np.cumsum([0, *sizes[:-1]]), axis=1)
        if np.allclose(totals, 1):
            return given
    raise ValueError(
        "With loss='brier', truth must hold probabilities that sum to 1, in one column "
        f"for each of the {response.width} sorted classes."
    )
