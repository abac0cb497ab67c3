"""Training sets that a user's function draws afresh, in place of resamples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import indexable

from .._seeds import generate_rows
from .._sklearn_private import count_rows


@dataclass(frozen=True)
class Generated:
    """One player's stream of training sets from ``generate(n_samples, rng)``."""

    generate: Callable[[int, np.random.Generator], Any]
    n_samples: int
    entropy: int
    #: 0 for the player and 1 for its opponent, whose training sets are independent.
    stream: int = 0
    scheme: str = "generate"

    def training_set(
        self, fold: int, resample: int, attempt: int = 0
    ) -> tuple[Any, Any, int]:
        """Return `X`, `y` and a seed for the estimator."""
        odd = 1 + 2 * (2 * fold + self.stream)  # the test rows have an even number
        rng = np.random.default_rng([self.entropy, odd, resample, attempt])
        seed = int(rng.integers(2**31))
        return *self._draw(self.n_samples, rng), seed

    def test_set(self, n_rows: int) -> tuple[Any, Any]:
        return self._draw(n_rows, np.random.default_rng([self.entropy, 2]))

    def _draw(self, n_rows: int, rng: np.random.Generator) -> tuple[Any, Any]:
        drawn = generate_rows(self.generate, n_rows, rng)
        if (lengths := [count_rows(each) for each in drawn]) != [n_rows, n_rows]:
            raise ValueError(
                f"generate was asked for {n_rows} rows, but its X and y have {lengths}."
            )
        X, y = indexable(*drawn)
        return X, y
