"""Ensembles in which a smaller one is the first members of a larger one."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Params, Path, Responder
from .linear import row_weights


class PrefixPath(Responder, Path):
    """Fits the largest candidate only. The others are read off its first members."""

    approximates = False

    def accepts(self, estimator: Any, params: Params) -> bool:
        (size,) = params.values()
        return isinstance(size, int | np.integer) and int(size) >= 1

    def trial(self, candidates: Sequence[Params], exact: bool) -> list[int]:
        # The largest is the fitted model itself. The next has had most room to go wrong.
        sizes = [int(*params.values()) for params in candidates]
        return np.unique(sizes, return_index=True)[1][-2:].tolist()

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        # A monitor, callback or evaluation set may depend on the number of members.
        row_weights(fit_params, len(y))
        self.sizes = [int(*params.values()) for params in candidates]
        self.model = estimator.set_params(**candidates[int(np.argmax(self.sizes))])
        self.grow(X, y, fit_params)
        self.classes_: Any = getattr(self.model, "classes_", None)

    def grow(self, X: Any, y: Any, fit_params: Params) -> None:
        self.model.fit(X, y, **fit_params)

    def pick(self, stages: Iterable[NDArray[Any]]) -> NDArray[Any]:
        """Stack the candidates' stages. An ensemble that stopped early stays as it was."""
        wanted = set(self.sizes)
        kept = {}
        for size, stage in enumerate(stages, 1):
            if size in wanted:
                kept[size] = stage.copy()
        return np.stack([kept.get(size, stage) for size in self.sizes])
