"""Refusing, before any work, what could never finish or fit in memory."""

import math
import os
from contextlib import suppress
from pathlib import Path

LIMITS = {
    "candidates": 100_000,
    "splits": 1_000_000,
    "resamples": 100_000,
    "fits": 100_000_000,
}
#: Where Linux tells a container's memory limit, in its newer and its older layout.
CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def check_count(count: int, what: str, remedy: str) -> None:
    """Refuse more of `what` than `LIMITS` allows."""
    if count > LIMITS[what]:
        raise ValueError(
            f"This asks for {count:,} {what}, and the limit is {LIMITS[what]:,}. {remedy}"
        )


def _total_memory() -> float:
    """Return the bytes that this machine or container has; infinity if unknown."""
    sizes = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(file.read_text()))
    return min(size for size in sizes if size > 0)


def check_size(
    remedy: str,
    *,
    n_splits: int = 1,
    n_rows: int = 0,
    n_candidates: int = 1,
    n_resamples: int = 0,
    n_pairs: int = 0,
    n_predictions: float = 0,
) -> None:
    """Refuse too many fits, or a need for over half of the machine's memory.

    Each split takes room for its row numbers, for each candidate's results, and for
    those of `n_pairs` pairs of candidates. `n_predictions` numbers are held besides.
    """
    check_count(n_splits * n_candidates * (1 + n_resamples), "fits", remedy)
    per_split = 1.5 * n_rows + 125 * n_candidates + 10 * n_pairs
    n_bytes = 8 * (n_splits * per_split + (10 + n_resamples) * n_pairs + n_predictions)
    limit = _total_memory() / 2
    if n_bytes > limit:
        raise ValueError(
            f"This needs about {n_bytes / 2**30:,.1f} GiB of memory, and the limit is "
            f"half of this machine's, {limit / 2**30:,.1f} GiB. {remedy}"
        )
