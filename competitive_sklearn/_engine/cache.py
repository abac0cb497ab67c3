"""Keeping finished fits in a `joblib.Memory`, so that a killed search can resume."""

import os
import pickle
import warnings
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn
from sklearn.utils.validation import check_memory

from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from .fingerprint import Fingerprints


def open_memory(memory: Any) -> Any:
    """Return the `joblib.Memory` that a ``memory`` argument stands for."""
    is_path = isinstance(memory, os.PathLike)
    return check_memory(os.fspath(memory) if is_path else memory)


class Cache:
    """Looks a task up by its data, its arguments, their code and the configuration.

    Only the search's own process uses it, so workers need no access to the folder.
    """

    def __init__(self, memory: Any, data: Dataset):
        self._entry = open_memory(memory).cache(_entry, ignore=["sealed"])
        try:
            # joblib misses its first look-up in a folder that lacks its own record.
            self._entry.check_call_in_cache("")
        except ValueError:  # that record is damaged
            self._entry.clear(warn=False)
        self._fingerprint = Fingerprints()
        self._warned = False
        versions = [library.__version__ for library in (np, pd, scipy, sklearn)]
        self._context = self._digest((data, sklearn.get_config(), versions))

    def keys(self, calls: Mapping[int, Sequence[Any]]) -> dict[int, str]:
        """Return the key of each call, a function and its arguments, that can have one."""
        distinct = {id(part): part for call in calls.values() for part in call}
        digests = {key: self._digest(part) for key, part in distinct.items()}
        keys = {}
        for number, call in calls.items():
            parts = [self._context, *(digests[id(part)] for part in call)]
            if all(parts):
                keys[number] = "-".join(parts)
        return keys

    def load(self, keys: Mapping[int, str]) -> dict[int, Any]:
        """Return the results that are stored and intact."""
        found = {}
        for number, key in keys.items():
            with suppress(Exception):  # a damaged entry can raise anything
                if self._entry.check_call_in_cache(key):
                    checksum, payload = self._entry(key)
                    if checksum == _checksum(key, payload):
                        found[number] = pickle.loads(payload)
        return found

    def store(self, key: str, result: Any) -> None:
        """Keep a result, unless it `failed`: a fit that failed once may not again."""
        if not getattr(result, "failed", False):
            payload = pickle.dumps(result)
            self._entry.call(key, (_checksum(key, payload), payload))

    def _digest(self, value: Any) -> str:
        """Return the value's fingerprint, or nothing if it cannot have one."""
        if isinstance(value, Group):  # its fits do not depend on its place in the grid
            value = replace(value, indices=np.arange(len(value)))
        try:
            return self._fingerprint(value)
        except Exception as error:
            if not self._warned:
                warnings.warn(
                    "memory cannot keep some fits, because their data, parameters or "
                    f"code refer to an object that cannot be hashed: {error!r}",
                    stacklevel=2,
                )
            self._warned = True
            return ""


def _entry(key: str, sealed: tuple[int, bytes] | None = None) -> Any:
    return sealed


def _checksum(key: str, payload: bytes) -> int:
    return zlib.crc32(payload, zlib.crc32(key.encode()))
