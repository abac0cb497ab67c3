"""Getting a large object to each Dask worker once, however many tasks use it."""

import warnings
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from ..paths.dataset import Dataset

#: An argument with an array this long goes to each worker once, not with each task.
SHIPPED_ROWS = 2**13
#: The longest wait for busy workers to fetch the data; they can join in later.
FETCH_SECONDS = 10

#: What each future stands for, by id: joblib runs tasks in the search's own process
#: whenever a cluster is down to one thread.
_AT_HOME: dict[int, Any] = {}


def is_cluster(backend: Any) -> bool:
    """Tell whether a joblib backend is Dask's."""
    return type(getattr(backend, "client", None)).__module__.startswith("distributed")


def receive(handle: Any) -> Any:
    """Return the object behind a handle. On a worker, Dask has done so already."""
    return _AT_HOME.get(id(handle), handle)


class Shipper:
    """Swaps large objects for futures, which live until `stack` closes."""

    def __init__(self, client: Any, stack: ExitStack):
        self._client, self._stack = client, stack
        self._futures: dict[int, Any] = {}

    def handle(self, value: Any) -> Any:
        """Return what `receive` turns back into `value`, inside a task."""
        if not _is_large(value):
            return value
        if id(value) not in self._futures:
            # The scheduler keeps a task's input, so it outlives any worker. Scattered
            # data would be lost with the workers that hold it.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self._futures[id(value)] = self._submit(value)
            _AT_HOME[id(future)] = value  # which also stops another from taking its id
            self._stack.callback(_AT_HOME.pop, id(future))
            if isinstance(value, Dataset):
                self._pin(future)
        return self._futures[id(value)]

    def _submit(self, *args: Any, **options: Any) -> Any:
        future = self._client.submit(_first, *args, pure=False, **options)
        self._stack.callback(future.release)
        return future

    def _pin(self, future: Any) -> None:
        """Have every worker fetch the data now, and keep it to the end.

        Dask gives a task only to a worker that has its input, and evicts copies for
        which no task waits, as between two rounds of a race. So one task for each
        worker waits for a resource that never comes.
        """
        from distributed import get_worker, wait

        never, fetches = self._submit(None, resources={"never-granted": 1}), []
        for address in self._client.nthreads():
            self._submit(never, future)
            fetches.append(
                self._submit(None, future, workers=address, allow_other_workers=True)
            )
        try:
            get_worker()  # a search inside a task would be waiting for its own thread
        except ValueError:
            with suppress(TimeoutError):
                wait(fetches, timeout=FETCH_SECONDS)


def _is_large(value: Any) -> bool:
    return isinstance(value, Dataset) or any(
        isinstance(part, np.ndarray) and part.size >= SHIPPED_ROWS
        for part in getattr(value, "__dict__", {}).values()
    )


def _first(value: Any, *others: Any) -> Any:
    return value
