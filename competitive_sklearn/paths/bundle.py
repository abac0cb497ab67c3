"""Candidates that are fitted together, and the generic way to fit one of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._rules.responses import Indices
from .._seeds import configure, seeded
from .base import LinearPath, Params, Path


@dataclass(frozen=True)
class Bundle:
    """Candidates that differ only in the parameters of one path.

    With no path, the bundle is a single candidate.
    """

    #: The candidates' positions in the grid.
    indices: Indices
    #: An unfitted estimator with every parameter that they have in common.
    estimator: Any
    #: Each one's values of the path's parameters.
    candidates: Sequence[Params]
    path: Path | None
    #: Whether the estimator takes a precomputed kernel.
    pairwise: bool
    #: The estimator's `random_state` parameters and splitters that have no seed.
    unseeded: Params
    #: Which of `Dataset.fit_params` it is given.
    player: int = 0
    #: Why it has no path, or none for its last step.
    reason: str = ""
    #: Whether the path has repeated a real fit.
    proved: bool = False
    #: Why the path may not run, by value of `Path.exact`.
    barred: Mapping[bool, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def linear(self) -> bool:
        return isinstance(self.path, LinearPath)

    @property
    def works_in_place(self) -> bool:
        """Whether some part of the estimator is told that it may overwrite its input."""
        return any(
            name.rpartition("__")[2] in ("copy", "copy_X") and value is False
            for name, value in self.estimator.get_params().items()
        )

    def take(self, positions: Sequence[int] | Indices) -> "Bundle":
        return replace(
            self,
            indices=self.indices[list(positions)],
            candidates=[self.candidates[position] for position in positions],
        )

    def split(self, most: int) -> Iterator["Bundle"]:
        """Yield bundles of near-equal size with at most `most` candidates, or one."""
        n_parts = -(-len(self) // max(most, 1))
        for part in range(n_parts):
            first, last = (len(self) * end // n_parts for end in (part, part + 1))
            yield self.take(range(first, last))

    def unbundled(self, reason: str) -> list["Bundle"]:
        """Return each candidate alone, with no path, for the given reason."""
        reason = self.reason or reason
        return [replace(each, path=None, reason=reason) for each in self.split(1)]

    def build(self, seed: int | None, position: int | None = None) -> Any:
        """Return a fresh, seeded clone: of one candidate, or of their common part."""
        params = {} if position is None else dict(self.candidates[position])
        if seed is not None:
            params |= seeded(self.unseeded, seed)
        return configure(self.estimator, params)
