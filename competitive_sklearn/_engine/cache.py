"""Keeping finished fits in a `joblib.Memory`, so that a killed search can resume.

No key can cover all that a fit depends on: helpers, libraries, files, the environment.
So each result is stored with the run that made it, and before a run's results are
used, some are made again: enough to include every candidate, opponent and fold, for
each kind of task. If one differs, nothing more of that run is used.
"""

import os
import pickle
import tempfile
import uuid
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.validation import check_memory

from .._rules.samples import Fold
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from .fingerprint import Fingerprints

#: A task's function, then its arguments.
Call = Sequence[Any]


def open_memory(memory: Any) -> Any:
    """Return the `joblib.Memory` that a ``memory`` argument stands for."""
    try:
        is_path = isinstance(memory, os.PathLike)
        opened = check_memory(os.fspath(memory) if is_path else memory)
        if store := getattr(opened, "store_backend", None):
            os.makedirs(store.location, exist_ok=True)
            tempfile.TemporaryFile(dir=store.location).close()
    except OSError as error:
        raise ValueError(
            f"memory must be a folder that can be written to. Got {memory!r}: "
            f"{error.strerror}."
        ) from None
    return opened


@dataclass(frozen=True)
class Entry:
    """Where a call's result is kept, and what a check of it vouches for."""

    key: str
    #: Each of its bundles and folds, paired with its function.
    subjects: list[str]


class Cache:
    """Looks tasks up by their data and arguments, and checks what it finds.

    Only the search's own process uses it, so workers need no access to the folder.
    """

    def __init__(self, memory: Any, data: Dataset):
        self._slot = open_memory(memory).cache(_slot, ignore=["sealed"])
        try:
            # joblib misses its first look-up in a folder that lacks its own record.
            self._slot.check_call_in_cache("")
        except ValueError:  # that record is damaged
            self._slot.clear(warn=False)
        self._fingerprint = Fingerprints()
        self._warned = False
        self._context = self._digest((data, sklearn.get_config()))
        self._run = uuid.uuid4().hex
        self._checked: set[str] = set()

    def entries(self, calls: Mapping[int, Call]) -> dict[int, Entry]:
        """Return the entry of each call that can have one."""
        subjects = {number: list(_subjects(call)) for number, call in calls.items()}
        parts = {id(p): p for n, call in calls.items() for p in (*call, *subjects[n])}
        digests = {key: self._digest(part) for key, part in parts.items()}
        entries = {}
        for number, call in calls.items():
            key = [self._context, *(digests[id(part)] for part in call)]
            if all(key):
                own = [key[1] + digests[id(part)] for part in subjects[number]]
                entries[number] = Entry("-".join(key), own or [key[1]])
        return entries

    def recall(
        self,
        entries: Mapping[int, Entry],
        compute: Callable[[list[int]], Iterable[tuple[int, Any]]],
    ) -> dict[int, Any]:
        """Return the results that need not be made, by number.

        `compute` makes the calls with some numbers afresh, for the checks.
        """
        runs, stored = {}, {}
        for number, entry in entries.items():
            if found := self._load(entry.key):
                runs[number], stored[number] = found
        stale = {run for run in set(runs.values()) if self._load(f"stale-{run}")}
        needs = {
            number: {run + subject for subject in entries[number].subjects}
            for number, run in runs.items()
            if run not in stale
        }
        fresh = dict(compute(self._choose_checks(needs)))
        for run in {runs[n] for n in fresh if not same_result(fresh[n], stored[n])}:
            stale.add(run)
            self._save(f"stale-{run}", None)
        for number, result in fresh.items():
            if runs[number] in stale:
                self.store(entries[number], result)
        return fresh | {n: stored[n] for n, run in runs.items() if run not in stale}

    def store(self, entry: Entry, result: Any) -> None:
        """Keep a result, unless it `failed`: a fit that failed once may not again."""
        if not getattr(result, "failed", False):
            self._save(entry.key, result)

    def _choose_checks(self, needs: dict[int, set[str]]) -> list[int]:
        """Pick few calls that between them meet every need that no check has met."""
        chosen = []
        # Calls with a new bundle and a new fold go first, since they meet two at once.
        for enough in (all, any):
            for number, own in needs.items():
                if enough(need not in self._checked for need in own):
                    chosen.append(number)
                    self._checked |= own
        return chosen

    def _load(self, key: str) -> tuple[str, Any] | None:
        """Return an entry's run and result, if it is there and intact."""
        with suppress(Exception):  # a damaged entry can raise anything
            if self._slot.check_call_in_cache(key):
                checksum, payload = self._slot(key)
                if checksum == _checksum(key, payload):
                    return pickle.loads(payload)
        return None

    def _save(self, key: str, result: Any) -> None:
        payload = pickle.dumps((self._run, result))
        self._slot.call(key, (_checksum(key, payload), payload))

    def _digest(self, value: Any) -> str:
        """Return the value's fingerprint, or nothing if it cannot have one."""
        if isinstance(value, Bundle):  # its fits do not depend on its place in the grid
            value = replace(value, indices=np.arange(len(value)))
        try:
            return self._fingerprint(value)
        except Exception as error:
            if not self._warned:
                warnings.warn(
                    "memory cannot keep some fits, because their data or parameters "
                    f"refer to an object that cannot be hashed: {error!r}",
                    stacklevel=2,
                )
            self._warned = True
            return ""


def _subjects(value: Any) -> Iterator[Bundle | Fold]:
    """Yield the bundles and folds among a call's arguments."""
    if isinstance(value, Bundle | Fold):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _subjects(item)
    elif is_dataclass(value):
        yield from _subjects(list(getattr(value, "__dict__", {}).values()))


def same_result(a: Any, b: Any) -> bool:
    """Tell whether two results agree, but for their timings and for rounding."""
    if type(a) is not type(b):
        return False
    if is_dataclass(a):
        return same_result(vars(a), vars(b))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(
            same_result(a[key], b[key]) for key in a if not str(key).endswith("_time")
        )
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same_result, a, b))
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype.kind != "f" or a.shape != b.shape or not a.size:
        return np.array_equal(a, b)
    # The number of threads changes the order of a sum, and so its last digits.
    spread = np.nan_to_num(np.median(abs(a - np.median(a))))
    return np.allclose(a, b, rtol=1e-12, atol=1e-10 * spread, equal_nan=True)


def _slot(key: str, sealed: tuple[int, bytes] | None = None) -> Any:
    return sealed


def _checksum(key: str, payload: bytes) -> int:
    return zlib.crc32(payload, zlib.crc32(key.encode()))
