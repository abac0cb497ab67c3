"""Many fits' predictions on one fold's test rows, read a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._rules.responses import Floats, Indices
from .dataset import Dataset

#: One candidate's part of a block has at least this many numbers, if there are so many.
ROW_SPAN = 2**13
#: A block has about this many numbers, so that it stays in the processor's cache.
BLOCK = 2**16

# glibc hands each block's memory back to the system, at half the speed of the game, until
# the process has once freed a larger array. This one is never touched, so it is free.
np.empty(2**24, np.uint8)


def varies(values: Floats) -> NDArray[np.bool_]:
    """Tell which predictions (n_candidates, n_rows, width) differ between rows."""
    return np.asarray((values != values[:, :1]).any(axis=(1, 2)))


def row_blocks(n_rows: int, n_samples: int, most: int = ROW_SPAN) -> Iterator[slice]:
    """Cut the test rows into blocks of near-equal size, about `most` or smaller."""
    n_blocks = max(n_rows // max(min(-(-ROW_SPAN // n_samples), most), 1), 1)
    for block in range(n_blocks):
        yield slice(n_rows * block // n_blocks, n_rows * (block + 1) // n_blocks)


@dataclass
class Predictions:
    """Stands for an encoded array (n_candidates, n_samples, n_rows, width).

    Linear fits are held as coefficients; all others as their values. A failed fit
    reads as zeros and is listed in `failures`.
    """

    n_candidates: int
    width: int
    #: For each sample: None, or the values (n, n_rows, width) of n candidates, by number.
    values: list[tuple[Indices, Floats] | None]
    #: (n_candidates, n_samples, width, n_features + 1), to apply to `Dataset.design`.
    coefficients: Floats | None = None
    #: The traceback of each failed (candidate, sample).
    failures: dict[tuple[int, int], str] = field(default_factory=dict)
    #: The names of the paths that did the work.
    paths: set[str] = field(default_factory=set)
    #: The samples that had rows swapped in to keep a category.
    mended: list[int] = field(default_factory=list)

    @property
    def n_samples(self) -> int:
        return len(self.values)

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    def varying(self) -> Iterable[int]:
        """Return the candidates with a fit that does not predict the same at every row."""
        if self.coefficients is not None:
            return range(self.n_candidates)
        stored = (each for each in self.values if each is not None)
        return {int(n) for numbers, values in stored for n in numbers[varies(values)]}

    @classmethod
    def join(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Put the same candidates' fits on different samples side by side."""
        if len(parts) == 1:
            return parts[0]
        whole = cls(parts[0].n_candidates, parts[0].width, [])
        n_samples = sum(part.n_samples for part in parts)
        for part in parts:
            start = whole.n_samples
            whole.values += part.values
            whole.paths |= part.paths
            whole.mended += [start + sample for sample in part.mended]
            for (candidate, sample), text in part.failures.items():
                whole.failures[candidate, start + sample] = text
            if part.coefficients is not None:
                if whole.coefficients is None:
                    shape = (
                        whole.n_candidates,
                        n_samples,
                        *part.coefficients.shape[2:],
                    )
                    whole.coefficients = np.zeros(shape)
                whole.coefficients[:, start : whole.n_samples] = part.coefficients
        return whole

    def block(self, data: Dataset, test: Indices, rows: slice) -> "Block":
        """Prepare to read the part `rows` of the fold's test rows `test`."""
        design = None if self.coefficients is None else data.design(test[rows])
        return Block(self, rows, len(test[rows]), design)


@dataclass(frozen=True)
class Block:
    """Some rows of `Predictions`. Index it with a slice of candidates."""

    source: Predictions
    rows: slice
    n_rows: int
    design: Floats | None

    def __getitem__(self, candidates: slice) -> Floats:
        """Return a new array (n_candidates, n_samples, n_rows, width)."""
        source = self.source
        start, stop, _ = candidates.indices(source.n_candidates)
        fits = (stop - start, source.n_samples)
        if source.coefficients is None or self.design is None:
            result = np.zeros((*fits, self.n_rows, source.width))
        else:
            flat = source.coefficients[candidates].reshape(-1, self.design.shape[1])
            result = (flat @ self.design.T).reshape(*fits, -1, self.n_rows)
            result = result.swapaxes(-1, -2)
        for sample, stored in enumerate(source.values):
            if stored is None:
                continue
            numbers, values = stored
            if len(numbers) == source.n_candidates:
                result[:, sample] = values[candidates, self.rows]
            else:
                first, last = np.searchsorted(numbers, [start, stop])
                result[numbers[first:last] - start, sample] = values[
                    first:last, self.rows
                ]
        return result
