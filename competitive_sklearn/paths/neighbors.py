"""k-nearest neighbours: one query serves every k, and both kinds of weights."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils import _safe_indexing

from .._rules.responses import Floats, Indices
from .base import Params, Path, Responder, StepAside
from .each import fit_alone
from .linear import read_labels, read_targets
from .matrices import is_single_precision

#: The query looks this far past the largest k, to see where a run of ties ends.
LOOK_AHEAD = 3
#: Distances or votes that differ by less than this share may be ordered by rounding.
CLOSE = 1e-7


class NeighborsPath(Responder, Path):
    """Where equally distant neighbours disagree, the estimator itself picks among them."""

    name = "neighbors"
    approximates = False

    def parameters(self, estimator: Any) -> Collection[str]:
        plain = type(estimator) in (KNeighborsClassifier, KNeighborsRegressor)
        return ["n_neighbors", "weights"] if plain else []

    def accepts(self, estimator: Any, params: Params) -> bool:
        return (
            super().accepts(estimator, params)
            and params["n_neighbors"] is not None
            and params["weights"] in ("uniform", "distance")
        )

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        self.candidates, self.output_shape = candidates, np.shape(y)[1:]
        self.classifies = is_classifier(estimator)
        #: Each training row's class or targets.
        self.targets: NDArray[Any]
        if self.classifies:
            self.classes_, self.targets = read_labels(y)
        else:
            self.targets = read_targets(y)
            if self.exact and is_single_precision(np.asarray(y)):
                raise StepAside("only the estimator can repeat its float32 rounding")
        sizes = np.array([params["n_neighbors"] for params in candidates])
        if sizes.max() > len(self.targets):
            raise StepAside("more neighbours than rows")
        # With algorithm="auto", the estimator searches in another way from this k on.
        large = sizes >= len(self.targets) // 2
        self.searches = [
            (fit_alone(estimator, candidates[same[0]], X, y, fit_params), same)
            for same in (np.flatnonzero(large), np.flatnonzero(~large))
            if len(same)
        ]

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        outputs: dict[int, NDArray[Any]] = {}
        for model, positions in self.searches:
            getattr(model, method)
            for position, averages, doubtful in self._averages(model, positions, X):
                params = self.candidates[position]
                if not self.classifies:
                    output = averages.reshape(-1, *self.output_shape)
                elif method == "predict":
                    output = self.classes_[averages.argmax(axis=1)]
                    if params["weights"] == "distance":
                        near_best = averages >= averages.max(axis=1)[:, None] - CLOSE
                        doubtful = doubtful | (near_best.sum(axis=1) > 1)
                else:
                    output = averages
                if doubtful.any():
                    vars(model).update(params)
                    # A brute-force search may break ties by how it batches the rows.
                    rows = np.flatnonzero(doubtful | self.exact)
                    own = X if self.exact else _safe_indexing(X, rows)
                    output[rows] = getattr(model, method)(own)
                outputs[position] = output
        return np.stack([outputs[position] for position in sorted(outputs)])

    def _averages(
        self, model: Any, positions: Indices, X: Any
    ) -> Iterator[tuple[int, Floats, NDArray[np.bool_]]]:
        """Yield candidates with their mean targets or votes, and the rows in doubt."""
        wanted: dict[str, dict[int, list[int]]] = {}
        for position in positions.tolist():
            params = self.candidates[position]
            by_size = wanted.setdefault(params["weights"], {})
            by_size.setdefault(params["n_neighbors"], []).append(position)
        largest = max(map(max, wanted.values()))
        found = model.kneighbors(X, min(largest + LOOK_AHEAD, len(self.targets)))
        distances, neighbors = (np.ascontiguousarray(each.T) for each in found)
        if not np.isfinite(distances).all() or distances.dtype != np.float64:
            raise StepAside("distances that are missing or in single precision")
        targets = self.targets[neighbors]
        doubts = _splits_a_tie(distances, targets, len(distances) < len(self.targets))
        rows = np.arange(distances.shape[1])
        width = len(self.classes_) if self.classifies else self.targets.shape[1]
        for kind, by_size in wanted.items():
            weights = _weights(distances, kind)
            sums, totals = np.zeros((len(rows), width)), np.zeros((len(rows), 1))
            for rank in range(max(by_size)):
                if self.classifies:
                    sums[rows, targets[rank]] += weights[rank]
                else:
                    sums += targets[rank] * weights[rank, :, None]
                    totals[:, 0] += weights[rank]
                for position in by_size.get(rank + 1, ()):
                    total = (
                        sums.sum(axis=1, keepdims=True) if self.classifies else totals
                    )
                    yield position, sums / total, doubts[rank]


def _weights(distances: Floats, kind: str) -> Floats:
    """Return the weights (n_neighbors, n_rows); a row's exact matches take them all."""
    if kind == "uniform":
        return np.ones_like(distances)
    with np.errstate(divide="ignore", over="ignore"):
        weights = 1 / distances
    matches = np.isinf(weights)
    return np.where(matches[0], matches, weights)


def _splits_a_tie(
    distances: Floats, targets: NDArray[Any], more_rows: bool
) -> NDArray[np.bool_]:
    """Tell whether stopping after each neighbour (n_neighbors, n_rows) is arbitrary.

    It is so inside a run of equal distances whose targets differ, or may differ among
    the `more_rows` that the query did not return.
    """
    tied = np.zeros(distances.shape, dtype=bool)
    tied[:-1] = distances[1:] - distances[:-1] <= CLOSE * distances[1:]
    tied[-1] = more_rows
    mixed = tied.copy()
    mixed[:-1] &= (
        (targets[1:] != targets[:-1]).reshape(*tied[:-1].shape, -1).any(axis=-1)
    )
    for rank in range(1, len(tied)):
        mixed[rank] |= mixed[rank - 1] & tied[rank]
    for rank in range(len(tied) - 2, -1, -1):
        mixed[rank] |= mixed[rank + 1] & tied[rank]
    return mixed
