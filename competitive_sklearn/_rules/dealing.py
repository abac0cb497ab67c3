"""Dealing a fold's training rows out into parts that share no row."""

from collections.abc import Sequence

import numpy as np

from .responses import Indices
from .samples import Fold


def deal(fold: Fold, sizes: Sequence[float], rng: np.random.Generator) -> Indices:
    """Return the part that each training row goes to, in the proportions `sizes`.

    Groups stay whole. Each class and rare category is spread over the parts.
    """
    units = np.arange(len(fold.train)) if fold.groups is None else fold.groups
    n_units = units.max() + 1
    stratum, rarity = np.zeros(n_units, dtype=np.intp), np.full(n_units, np.inf)
    first = 0
    for codes in fold.classes + fold.categories:
        counts = np.bincount(codes)[codes]
        # Of several writes to one unit the last stands, so its rarest row goes last.
        rows = np.argsort(-counts, kind="stable")
        rows = rows[counts[rows] < rarity[units[rows]]]
        stratum[units[rows]], rarity[units[rows]] = first + codes[rows], counts[rows]
        first += codes.max() + 1
    # Ranking strata at random keeps the deal independent of what classes are called.
    luck = rng.permutation(n_units)
    rank = np.full(first + 1, n_units)
    np.minimum.at(rank, stratum, luck)
    # A part's turn comes round the more often, the larger it is to be.
    turns = np.arange(n_units)[:, None] / np.asarray(sizes)
    parts = np.empty(n_units, dtype=np.intp)
    order = np.argsort(turns, axis=None, kind="stable")[:n_units] % len(sizes)
    parts[np.lexsort((luck, rank[stratum]))] = order
    return parts[units]
