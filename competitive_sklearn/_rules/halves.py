"""Dealing a fold's training rows out to two players, so that they share none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .samples import Fold, Sample, Sampler

#: The values of `resampling` that ask for this, in a game and in a decomposition.
DISJOINT, HALVES = "disjoint", "halves"


@dataclass(frozen=True)
class HalfSampler(Sampler):
    """Samples that are one part of a deal: part 1 is a subsample, and part 0 the rest.

    The second player has `size` times the rows of the first.
    """

    #: Whose part it draws. With None, the resamples 2k and 2k + 1 are both of deal k.
    part: int | None = None

    def draw(self, fold: Fold, resample: int, attempt: int = 0) -> Sample:
        deal, part = divmod(resample, 2) if self.part is None else (resample, self.part)
        drawn = super().draw(fold, deal, attempt)
        assert drawn.counts is not None
        assert drawn.seed is not None
        parts = np.array([drawn.counts == 0, drawn.counts > 0])
        _keep_codes(parts, fold, drawn.seed)
        seed = drawn.seed ^ (part << 30)
        return Sample(fold.train, parts[part].astype(np.intp), seed, drawn.mended)


def _keep_codes(parts: NDArray[np.bool_], fold: Fold, seed: int) -> None:
    """Hand part 0 each class or category that it lacks; share what part 1 cannot spare."""
    columns = fold.classes + fold.categories
    for codes in columns:
        for code in np.flatnonzero(np.bincount(codes, parts[0]) == 0):
            units = np.arange(len(codes)) if fold.groups is None else fold.groups
            unit = units == np.random.default_rng(seed).choice(units[codes == code])
            parts[0] |= unit
            if all(np.bincount(each, parts[1] & ~unit).all() for each in columns):
                parts[1] &= ~unit
