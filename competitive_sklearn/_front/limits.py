"""Refusing, before any work, what could never finish or fit in memory."""

import math
import os

LIMITS = {
    "candidates": 100_000,
    "splits": 1_000_000,
    "resamples": 100_000,
    "fits": 100_000_000,
}


def check_count(count: int, what: str, remedy: str) -> None:
    """Refuse more of `what` than `LIMITS` allows."""
    if count > LIMITS[what]:
        raise ValueError(
            f"This asks for {count:,} {what}, and the limit is {LIMITS[what]:,}. {remedy}"
        )


def check_bytes(n_bytes: float, remedy: str) -> None:
    """Refuse working arrays that would take over half of the machine's memory."""
    limit = math.inf
    if hasattr(os, "sysconf"):
        limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2
    if n_bytes > limit:
        raise ValueError(
            f"This needs about {n_bytes / 2**30:,.1f} GiB of memory, and the limit is "
            f"half of this machine's, {limit / 2**30:,.1f} GiB. {remedy}"
        )
