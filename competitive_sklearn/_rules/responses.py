"""Targets and predictions as float64 arrays of one shape, whatever they came as."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._exceptions import Unplayable

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Kind = Literal["value", "label", "probability"]


def dense(values: Any) -> NDArray[Any]:
    """Return a NumPy array, even of sparse values or of ones on another device."""
    if sparse.issparse(values):
        return values.toarray()
    try:
        return np.asarray(values)
    except (RuntimeError, TypeError):
        if not hasattr(values, "__dlpack__"):
            raise
        return np.from_dlpack(values, device="cpu")


def as_columns(y: Any) -> NDArray[Any]:
    """Return a target as an array of shape (n_rows, n_outputs)."""
    array = dense(y)
    return array.reshape(len(array), -1)


def _codes(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    """Return each label's position in the sorted `classes`."""
    if labels.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        unknown = classes[codes] != labels
    else:
        found, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
        position = {label: code for code, label in enumerate(classes.tolist())}
        known = np.array([position.get(label, -1) for label in distinct.tolist()])
        codes = known[found].reshape(labels.shape)
        unknown = codes < 0
    if unknown.any():
        raise ValueError(
            f"The label {labels[unknown].tolist()[0]!r} is not one of the target's "
            f"classes, {classes[:10].tolist()}."
        )
    return codes


@dataclass(frozen=True)
class Response:
    """What a loss reads from a model, and how that becomes numbers.

    An encoded array has shape (..., n_rows, width). Values stay as they are, labels
    become positions in `classes`, and probabilities get one column per class.
    """

    kind: Kind
    n_outputs: int
    classes: tuple[NDArray[Any], ...] = ()

    @classmethod
    def of(cls, kind: Kind, y: NDArray[Any], also: Sequence[Any] = ()) -> "Response":
        """Describe `y` (n_rows, n_outputs).

        Each ``classes_`` in `also` may add classes, if it has all of `y`'s. One that has
        others in their place, such as 0 and 1 for 1 and 2, is a mistake.
        """
        if kind == "value":
            return cls(kind, y.shape[1])
        own = cls(kind, y.shape[1], tuple(np.sort(pd.unique(column)) for column in y.T))
        wider = [
            more
            for more in also
            if all(
                set(own.classes[output].tolist()) <= set(labels.tolist())
                for output, labels in own._by_output(more)
            )
        ]
        return own.with_classes(wider)

    def _by_output(self, model_classes: Any) -> list[tuple[int, NDArray[Any]]]:
        listed = [model_classes] if self.n_outputs == 1 else model_classes
        if len(listed) != len(self.classes) or any(np.ndim(c) != 1 for c in listed):
            return []
        return list(enumerate(map(np.asarray, listed)))

    def with_classes(self, also: Sequence[Any]) -> "Response":
        """Add each ``classes_`` in `also`, unless it has words for numbers or back."""
        classes = list(self.classes)
        for more in also:
            for output, labels in self._by_output(more):
                if isinstance(labels[0], str) == isinstance(classes[output][0], str):
                    classes[output] = np.union1d(classes[output], labels)
        return replace(self, classes=tuple(classes))

    @property
    def method(self) -> str:
        return "predict_proba" if self.kind == "probability" else "predict"

    @property
    def model_classes(self) -> Any:
        """The classes, laid out like a classifier's ``classes_``."""
        return self.classes[0] if len(self.classes) == 1 else list(self.classes)

    @property
    def column_weights(self) -> Floats:
        """Weights (width,) that average over classes, then over outputs."""
        if self.kind != "probability":
            return np.full(self.n_outputs, 1 / self.n_outputs)
        sizes = np.array([len(classes) for classes in self.classes])
        return np.repeat(1 / (sizes * self.n_outputs), sizes)

    @property
    def width(self) -> int:
        if self.kind == "probability":
            return sum(len(classes) for classes in self.classes)
        return self.n_outputs

    def encode_target(self, y: NDArray[Any]) -> Floats:
        """Encode `y` (n_rows, n_outputs) as a perfect prediction."""
        if self.kind != "probability":
            return self.encode(y, (len(y),))
        return np.hstack(
            [
                _codes(column, classes)[:, None] == np.arange(len(classes))
                for column, classes in zip(y.T, self.classes, strict=True)
            ]
        ).astype(np.float64)

    def encode(
        self, output: Any, shape: tuple[int, ...], model_classes: Any = None
    ) -> Floats:
        """Encode what `method` returned; `shape` is its expected (..., n_rows)."""
        if self.kind == "probability":
            return self._encode_probabilities(output, shape, model_classes)
        array = dense(output)
        full = (*shape, self.n_outputs)
        if array.shape != full and (self.n_outputs > 1 or array.shape != shape):
            raise Unplayable(
                f"The predictions have shape {array.shape[len(shape) - 1 :]}, but the "
                f"target has {shape[-1]} rows and {self.n_outputs} output(s)."
            )
        array = array.reshape(full)
        if self.kind == "value":
            return array.astype(np.float64, copy=False)
        encoded = np.empty(full)
        for column, classes in enumerate(self.classes):
            encoded[..., column] = _codes(array[..., column], classes)
        return encoded

    def _encode_probabilities(
        self, output: Any, shape: tuple[int, ...], model_classes: Any
    ) -> Floats:
        if self.n_outputs == 1:
            output, model_classes = [output], [model_classes]
        elif not isinstance(output, list):  # multi-label: one column per label
            positive = np.moveaxis(np.asarray(output), -1, 0)
            output = list(np.stack([1 - positive, positive], axis=-1))
            model_classes = None
        if model_classes is None:
            model_classes = [None] * self.n_outputs
        parts = []
        for given, own, classes in zip(
            output, model_classes, self.classes, strict=True
        ):
            part = np.zeros((*shape, len(classes)))
            columns = _codes(dense(classes if own is None else own), classes)
            if np.shape(given) != (*shape, len(columns)):
                raise ValueError(
                    f"The probabilities have shape {np.shape(given)}, but there are "
                    f"{shape[-1]} rows and {len(columns)} classes."
                )
            part[..., columns] = dense(given)
            parts.append(part)
        return np.concatenate(parts, axis=-1)

    def recode(self, encoded: Floats, source: "Response") -> Floats:
        """Translate what `source` encoded; this response may know more classes."""
        pairs = zip(source.classes, self.classes, strict=True)
        codes = [_codes(old, new) for old, new in pairs]
        if self.kind == "value":
            return encoded
        result = np.zeros((*encoded.shape[:-1], self.width))
        if self.kind == "label":
            for output, own in enumerate(codes):
                result[..., output] = own[encoded[..., output].astype(np.intp)]
        else:
            starts = np.cumsum([0, *map(len, self.classes[:-1])])
            result[..., np.concatenate([*map(np.add, codes, starts)])] = encoded
        return result

    def decode(self, encoded: Floats) -> NDArray[Any]:
        """Return values or labels (n_rows, width) as `predict` would give them."""
        decoded: NDArray[Any] = encoded
        if self.kind == "label":
            codes = encoded.astype(np.intp).T
            decoded = np.column_stack(
                [classes[c] for classes, c in zip(self.classes, codes, strict=True)]
            )
        return decoded[:, 0] if self.n_outputs == 1 else decoded
