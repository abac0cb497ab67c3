"""The user's data, cut by position and otherwise left as it came."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from sklearn.utils import _safe_indexing

from .._rules.responses import Floats, Indices
from .._sklearn_private import cut_parameters
from .matrices import column_names, design, float_matrix, float_targets, typical_row


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that a worker needs besides row numbers. It is sent to each worker once."""

    X: Any
    y: Any
    #: Fit parameters: the candidates' first, then each trained opponent's.
    fit_params: tuple[dict[str, Any], ...] = ({},)
    score_params: dict[str, Any] = field(default_factory=dict)
    #: Where test rows come from, if not from `X`.
    X_test: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def forget_matrices(self) -> None:
        """Free any copy of the data that the linear paths made."""
        for name in vars(self).keys() - self.__getstate__().keys():
            del vars(self)[name]

    def targets(self, rows: Indices) -> Any:
        return None if self.y is None else _safe_indexing(self.y, rows)

    def training(
        self, rows: Indices, pairwise: bool, player: int = 0
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Return `X`, `y` and the player's fit parameters at `rows`."""
        params = cut_parameters(self.X, self.fit_params[player], rows)
        return _cut(self.X, rows, rows, pairwise), self.targets(rows), params

    def testing(self, rows: Indices, trained_on: Indices, pairwise: bool) -> Any:
        """Return the features of test rows, for a model fitted on `trained_on`."""
        X = self.X if self.X_test is None else self.X_test
        return _cut(X, rows, trained_on, pairwise)

    @cached_property
    def matrix(self) -> Floats | None:
        """`X` for the linear paths, or None if the data are not plain numbers."""
        if self.y is None or self.target_matrix is None:
            return None
        if self.X_test is not None:
            own, other = float_matrix(self.X, order="K"), self._test_matrix
            if own is None or other is None or own.shape[1] != other.shape[1]:
                return None
            return own if column_names(self.X) == column_names(self.X_test) else None
        return float_matrix(self.X, order="K")

    @cached_property
    def target_matrix(self) -> Floats | None:
        return float_targets(self.y)

    @cached_property
    def _test_matrix(self) -> Floats | None:
        return (
            self.matrix if self.X_test is None else float_matrix(self.X_test, order="K")
        )

    @cached_property
    def origin(self) -> Floats:
        assert self.matrix is not None
        return typical_row(self.matrix)

    def design(self, rows: Indices) -> Floats:
        """Return test rows measured from `origin`, and a last column of ones."""
        assert self._test_matrix is not None
        return design(self._test_matrix[rows], self.origin)


def _cut(X: Any, rows: Indices, columns: Indices, pairwise: bool) -> Any:
    part = _safe_indexing(X, rows)
    return _safe_indexing(part, columns, axis=1) if pairwise else part
