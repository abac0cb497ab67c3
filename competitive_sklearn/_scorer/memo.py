"""Keeping a scorer's work between calls, in worker processes too."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache
from threading import RLock
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

T = TypeVar("T")


class Memo:
    """Results by kind and key, the most recently used of which are kept.

    A pickle holds only its name. Tools pickle their scorer for every task, and all those
    copies share one memo in each process.
    """

    def __init__(self, name: str | None = None):
        self.name, self.lock = name or uuid4().hex, RLock()
        self.shelves: dict[str, OrderedDict[Hashable, Any]] = {}
        self.sizes: dict[str, float] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_this_process, (self.name,)

    def get(
        self, kind: str, key: Hashable, make: Callable[[], T], size: float = 0
    ) -> T:
        """Return what `make` gives. `size` is its share of the room for its kind."""
        with self.lock:
            shelf = self.shelves.setdefault(kind, OrderedDict())
            if key not in shelf:
                shelf[key] = make(), size
                self.sizes[kind] = self.sizes.get(kind, 0) + size
                while self.sizes[kind] > 1 and len(shelf) > 1:
                    self.sizes[kind] -= shelf.popitem(last=False)[1][1]
            shelf.move_to_end(key)
            return shelf[key][0]


@lru_cache(maxsize=8)
def _in_this_process(name: str) -> Memo:
    return Memo(name)


def digest(*arrays: Any) -> bytes:
    """Return a key for some arrays of integers."""
    found = hashlib.sha256()
    for array in arrays:
        found.update(np.int64(len(array)).tobytes())
        found.update(np.ascontiguousarray(array).data)
    return found.digest()
