"""Getting a large object to each worker once, however many tasks use it."""

import mmap
import os
import pickle
import shutil
import tempfile
import threading
import time
import warnings
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO

import numpy as np
from joblib.externals.loky.backend import reduction, resource_tracker
from joblib.parallel import LokyBackend, MultiprocessingBackend
from numpy.typing import NDArray

from ..paths.dataset import Dataset

#: Processes on one machine share arrays of at least this size; they copy smaller ones.
MAPPED_BYTES = 2**16
#: The longest wait for busy Dask workers to fetch the data; they can join in later.
FETCH_SECONDS = 10

#: What each future stands for, by id: joblib runs tasks in the search's own process
#: whenever a cluster is down to one thread.
_AT_HOME: dict[int, Any] = {}


class Shipper:
    """Swaps objects for the light handles that tasks carry, until `stack` closes."""

    def __init__(self, backend: Any, stack: ExitStack):
        self._backend, self._stack = backend, stack
        # Holding each object stops another from taking its id.
        self._sent: dict[int, tuple[Any, Any]] = {}
        stack.callback(self._sent.clear)

    def handle(self, value: Any) -> Any:
        """Return what `receive` turns back into `value`, inside a task."""
        if id(value) not in self._sent:
            handle = value
            if is_cluster(self._backend):
                handle = _to_cluster(value, self._backend.client, self._stack)
            elif isinstance(self._backend, LokyBackend | MultiprocessingBackend):
                handle = _to_folder(value, self._stack)
            self._sent[id(value)] = value, handle
        return self._sent[id(value)][1]


def is_cluster(backend: Any) -> bool:
    """Tell whether a joblib backend is Dask's."""
    return type(getattr(backend, "client", None)).__module__.startswith("distributed")


def _to_cluster(value: Any, client: Any, stack: ExitStack) -> Any:
    from distributed import get_worker, wait

    def submit(*args: Any, **options: Any) -> Any:
        future = client.submit(_first, *args, pure=False, **options)
        stack.callback(future.release)
        return future

    # The scheduler keeps a task's input, so it outlives any worker. Scattered data
    # would be lost with the workers that hold it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        held = submit(value)
    _AT_HOME[id(held)] = value
    stack.callback(_AT_HOME.pop, id(held))
    if isinstance(value, Dataset):
        # Dask gives a task only to a worker that has its input, and evicts copies for
        # which no task waits, as between two rounds of a race. So every worker fetches
        # the data now, and one task for each waits until the search is over.
        never, fetches = submit(None, resources={"never-granted": 1}), []
        for address in client.nthreads():
            submit(never, held)
            fetches.append(
                submit(None, held, workers=address, allow_other_workers=True)
            )
        try:
            get_worker()  # a search inside a task would be waiting for its own thread
        except ValueError:
            with suppress(TimeoutError):
                wait(fetches, timeout=FETCH_SECONDS)
    return held


def _first(value: Any, *others: Any) -> Any:
    return value


@dataclass(frozen=True)
class Parcel:
    """A temporary folder that holds one pickled object, and its large arrays apart."""

    folder: str

    @property
    def label(self) -> str:
        return os.path.join(self.folder, "object.pickle")


def _to_folder(value: Any, stack: ExitStack) -> Parcel:
    parent = os.environ.get("JOBLIB_TEMP_FOLDER")
    if parent:
        os.makedirs(parent, exist_ok=True)
    parcel = Parcel(tempfile.mkdtemp(prefix="competitive_sklearn_", dir=parent or None))
    # The tracker is another process, which removes the folder if this one is killed.
    resource_tracker.register(parcel.folder, "folder")
    stack.callback(_remove, parcel.folder)
    with open(os.path.join(parcel.folder, "arrays"), "wb") as arrays:
        reducers: dict[type, Any] = dict.fromkeys(
            (np.ndarray, np.memmap), lambda array: _write(np.asarray(array), arrays)
        )
        # The float matrices go along, so that the workers need not each build theirs.
        reducers[Dataset] = lambda data: (object.__new__, (Dataset,), vars(data))
        with open(parcel.label, "wb") as file:
            reduction.dump(value, file, reducers, pickle.HIGHEST_PROTOCOL)
    return parcel


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.exists(folder):  # Windows keeps a file while it is mapped
        resource_tracker.unregister(folder, "folder")


def _write(array: NDArray[Any], file: BinaryIO) -> Any:
    """Append a large array to `file`, and tell pickle how to find it there."""
    if array.nbytes < MAPPED_BYTES or array.dtype.hasobject:
        return array.__reduce__()
    file.write(bytes(-file.tell() % 64))
    offset, order = file.tell(), "F" if np.isfortran(array) else "C"
    (array.T if order == "F" else array).tofile(file)
    return _read, (file.name, offset, array.shape, array.dtype, order)


def _read(name: str, offset: int, shape: Any, dtype: Any, order: Any) -> NDArray[Any]:
    return np.ndarray(shape, dtype, _mapped(name), offset, order=order)


@cache
def _mapped(name: str) -> mmap.mmap:
    # Copy-on-write, because some compiled code refuses a read-only buffer.
    with open(name, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


_OPENED: dict[Parcel, Any] = {}


def receive(handle: Any) -> Any:
    """Return the object behind a handle. A process reads each parcel once."""
    if not isinstance(handle, Parcel):
        return _AT_HOME.get(id(handle), handle)
    if handle not in _OPENED:
        with open(handle.label, "rb") as file:
            _OPENED[handle] = pickle.load(file)
        _mapped.cache_clear()
        _start_sweeper()
    return _OPENED[handle]


@cache
def _start_sweeper() -> None:
    """Free the data of finished searches: joblib's workers idle on for minutes."""

    def sweep() -> None:
        while True:
            time.sleep(1)
            for parcel in list(_OPENED):
                if not os.path.exists(parcel.label):
                    del _OPENED[parcel]

    threading.Thread(target=sweep, daemon=True).start()
