"""The Lemke–Howson algorithm in floating point, for degenerate games too."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dger

# Updates of tableau entries allowed to one game. Counting work, not seconds, gives
# the same answer on every machine. A pivot also costs a fixed overhead.
MAX_WORK = 3e10
PIVOT_OVERHEAD = 50_000


class Pivoter:
    """Follows complementary paths, within one budget of work for all of them."""

    def __init__(self) -> None:
        self.work = 0.0

    def solutions(self, matrix: NDArray) -> Iterator[NDArray]:
        """Yield weights z ≥ 0, (n,), with ``matrix @ z`` ≤ 1, and 1 where z > 0.

        The paths from different labels differ enormously in length, so each is cut
        short at a limit that slowly grows. Rounding can spoil a path: the caller
        checks each solution, and asks for another if it must.
        """
        size = len(matrix)
        rng = np.random.default_rng(0)
        for attempt in count():
            # Unequal bounds break the ties on which a degenerate game would cycle.
            bounds = 1 + 1e-11 * rng.random(size)
            limit = int((20 + size) * size**0.5 * 1.2 ** min(attempt, 100))
            basis = self._follow(matrix, bounds, attempt % size, limit)
            if basis is None:
                continue
            played = basis[basis < size]
            tight = np.setdiff1d(np.arange(size), basis - size)
            # Solving afresh sheds the rounding that the pivots have piled up.
            for target in (np.ones(size), bounds):
                weights = np.zeros(size)
                weights[played] = np.linalg.lstsq(
                    matrix[np.ix_(tight, played)], target[tight], rcond=None
                )[0]
                yield np.where(weights > 1e-13, weights, 0.0)

    def _follow(
        self, matrix: NDArray, bounds: NDArray, label: int, limit: int
    ) -> NDArray | None:
        """Return the basic variables where the path that drops `label` ends.

        Variable i is the weight of strategy i, and variable n + i is its slack.
        """
        size = len(matrix)
        tableau = np.asfortranarray(np.column_stack([matrix, bounds]))
        basis = np.arange(size, 2 * size)
        column_of = np.tile(np.arange(size), 2)
        entering = label
        for _ in range(limit):
            self.work += size**2 + PIVOT_OVERHEAD
            if self.work > MAX_WORK:
                raise RuntimeError(
                    "No equilibrium was found within the limit on work. "
                    "Use fewer strategies."
                )
            column = column_of[entering]
            rates = tableau[:, column].copy()
            blocking = np.flatnonzero(rates > 1e-12 * np.abs(rates).max())
            if not blocking.size:
                return None
            row = blocking[np.argmin(tableau[blocking, -1] / rates[blocking])]
            tableau[:, column] = 0
            tableau[row, column] = 1
            pivot_row = tableau[row] / rates[row]
            tableau = dger(-1.0, rates, pivot_row, a=tableau, overwrite_a=True)
            tableau[row] = pivot_row
            leaving, basis[row] = basis[row], entering
            if leaving % size == label:
                return basis
            column_of[leaving] = column
            entering = (leaving + size) % (2 * size)
        return None
