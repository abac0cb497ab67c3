"""k-nearest neighbours: one query serves every k, and both kinds of weights."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils import _safe_indexing

from .._rules.responses import Floats, Indices
from .._sklearn_private import searches_a_tree
from .base import Params, Path, Responder, StepAside
from .each import fit_alone
from .linear import read_labels, read_targets
from .matrices import float_matrix, is_single_precision

#: The query looks this far past the largest k, to see where a run of ties ends.
LOOK_AHEAD = 3
#: Distances or votes that differ by less than this share may be ordered by rounding.
CLOSE = 1e-7
#: The most neighbours that a query may return in all, to reach the end of such runs.
MAX_FOUND = 2**22

#: Candidates' positions, each with its output.
Outputs = Iterator[tuple[int, NDArray[Any]]]


class NeighborsPath(Responder, Path):
    """Equally distant neighbours are taken in a fixed random order.

    For ordinary scores, the estimator itself picks among any that disagree.
    """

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
            rows, copies = X, slice(None)
            # A brute-force search may break ties by how it batches the rows.
            if not self.exact or searches_a_tree(model):
                rows, copies = _distinct_rows(X)
            answer = self._exact if self.exact else self._fair
            for position, output in answer(model, positions, method, rows):
                outputs[position] = output[copies]
        return np.stack([outputs[position] for position in sorted(outputs)])

    def _largest(self, positions: Indices) -> int:
        return max(self.candidates[each]["n_neighbors"] for each in positions)

    def _query(self, model: Any, X: Any, size: int) -> tuple[Floats, Indices]:
        """Return the distances and neighbours, both (n_neighbors, n_rows)."""
        found = model.kneighbors(X, min(size, len(self.targets)))
        distances, neighbors = (np.ascontiguousarray(each.T) for each in found)
        if not np.isfinite(distances).all() or distances.dtype != np.float64:
            raise StepAside("distances that are missing or in single precision")
        return distances, neighbors

    def _fair(self, model: Any, positions: Indices, method: str, X: Any) -> Outputs:
        """Break ties by a ranking of the training rows that no k or target affects."""
        largest, n_train = self._largest(positions), len(self.targets)
        priority = np.random.default_rng(0).permutation(n_train)
        found = self._query(model, X, largest + LOOK_AHEAD)
        distances, neighbors = found[0][:largest].copy(), found[1][:largest].copy()
        rows = np.arange(distances.shape[1])
        while True:
            size, runs = len(found[0]), np.zeros(found[0].shape, dtype=np.intp)
            np.cumsum(~_tied(found[0]), axis=0, out=runs[1:])
            keys = runs * n_train + priority[found[1]]
            order = keys.argsort(axis=0, kind="stable")[:largest]
            for whole, part in zip((distances, neighbors), found, strict=True):
                whole[:, rows] = np.take_along_axis(part, order, axis=0)
            rows = rows[runs[largest - 1] == runs[-1]]  # their last run may go on
            if size == n_train or not 0 < 3 * size * len(rows) <= MAX_FOUND:
                break
            found = self._query(model, _safe_indexing(X, rows), 3 * size)
        for position, averages in self._averages(positions, distances, neighbors):
            yield position, self._output(method, averages)

    def _exact(self, model: Any, positions: Indices, method: str, X: Any) -> Outputs:
        """Ask the estimator again for the rows at which a tie leaves the answer open."""
        distances, neighbors = self._query(
            model, X, self._largest(positions) + LOOK_AHEAD
        )
        more_rows = len(distances) < len(self.targets)
        doubts = _splits_a_tie(distances, self.targets[neighbors], more_rows)
        by_row = searches_a_tree(model)
        for position, averages in self._averages(positions, distances, neighbors):
            params = self.candidates[position]
            doubtful = doubts[params["n_neighbors"] - 1]
            # A classifier's brute-force votes do not go through `kneighbors`.
            if doubtful.any() and (by_row or not self.classifies):
                rows = np.flatnonzero(doubtful | (not by_row))
                own = X if len(rows) == len(doubtful) else _safe_indexing(X, rows)
                found = self._query(model, own, params["n_neighbors"])
                averages[rows] = next(self._averages([position], *found))[1]
                doubtful = np.zeros_like(doubtful)
            if self.classifies and (method, params["weights"]) == (
                "predict",
                "distance",
            ):
                near_best = averages >= averages.max(axis=1)[:, None] - CLOSE
                doubtful = doubtful | (near_best.sum(axis=1) > 1)
            if doubtful.any():
                vars(model).update(params)
                yield position, getattr(model, method)(X)
            else:
                yield position, self._output(method, averages)

    def _output(self, method: str, averages: Floats) -> NDArray[Any]:
        if not self.classifies:
            return averages.reshape(-1, *self.output_shape)
        return (
            self.classes_[averages.argmax(axis=1)] if method == "predict" else averages
        )

    def _averages(
        self, positions: Iterable[int], distances: Floats, neighbors: Indices
    ) -> Outputs:
        """Yield candidates with their mean targets or votes."""
        wanted: dict[str, dict[int, list[int]]] = {}
        for position in map(int, positions):
            params = self.candidates[position]
            by_size = wanted.setdefault(params["weights"], {})
            by_size.setdefault(params["n_neighbors"], []).append(position)
        targets, rows = self.targets[neighbors], np.arange(distances.shape[1])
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
                    yield position, sums / total


def _distinct_rows(X: Any) -> tuple[Any, Any]:
    """Return `X` without its repeated rows, and the index that restores them."""
    if (matrix := float_matrix(X, single=True)) is not None:
        keys = (matrix * np.random.default_rng(0).normal(size=matrix.shape[1])).sum(
            axis=1
        )
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) < 0.9 * len(matrix) and (matrix[first[copies]] == matrix).all():
            return _safe_indexing(X, first), copies
    return X, slice(None)


def _tied(distances: Floats) -> NDArray[np.bool_]:
    """Tell whether each neighbour but the last is as far away as the next."""
    return distances[1:] - distances[:-1] <= CLOSE * distances[1:]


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
    tied[:-1] = _tied(distances)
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
