"""Running tasks on one dataset: in this process, in joblib's workers, or on Dask."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, Self

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from ..paths.dataset import Dataset
from .cache import Cache
from .progress import Progress

#: The most bytes of results that may wait to be read.
WAVE_BYTES = 2**28


@dataclass(frozen=True)
class Task:
    """A call ``function(data, *args)``, with its share of the work and of memory."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    n_fits: int
    n_bytes: int = 0
    cacheable: bool = True


class Workers:
    """A context manager that runs tasks and yields their results in order."""

    def __init__(
        self,
        data: Dataset,
        n_jobs: int | None = None,
        *,
        pre_dispatch: int | str = "2*n_jobs",
        memory: Any = None,
        progress: Progress | None = None,
    ):
        self.data = data
        self.count = effective_n_jobs(n_jobs)
        self.progress = progress or Progress()
        self.cache = None if memory is None else Cache(memory, data)
        self._options = {"n_jobs": n_jobs, "pre_dispatch": pre_dispatch}

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.callback(self.progress.close)
        self._parallel, self._shared = None, self.data
        backend = get_active_backend()[0]
        client = getattr(backend, "client", None)
        if client is not None:
            # The scheduler keeps a task's input, so it outlives any worker; data that
            # joblib scatters would be lost with the one worker that holds it.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._shared = client.submit(_identity, self.data, pure=False)
        if self.count > 1 or client is not None:
            streams = getattr(backend, "supports_return_generator", False)
            return_as = "generator" if streams else "list"
            parallel = Parallel(return_as=return_as, **self._options)
            self._parallel = self._stack.enter_context(parallel)
        return self

    def __exit__(self, *exception: Any) -> None:
        with warnings.catch_warnings():
            # After an error, joblib would also warn of the results that went unread.
            warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning)
            self._stack.close()
        del self._shared

    def map(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """Yield each task's result. Read them all before asking for more."""
        for wave in _waves(tasks):
            results = self._start(wave)
            for number, task in enumerate(wave, start=1):
                result = next(results)
                if number == len(wave):
                    next(results, None)  # lets joblib finish the call
                self.progress.advance(task.n_fits)
                yield result

    def _start(self, wave: list[Task]) -> Iterator[Any]:
        calls = (
            (self.cache if task.cacheable else None, task.function, task.args)
            for task in wave
        )
        if self._parallel is None:
            return (_run(self.data, *call) for call in calls)
        results = self._parallel(delayed(_run)(self._shared, *call) for call in calls)
        if isinstance(results, list):
            return iter(results)
        return self._stack.enter_context(closing(results))


def _waves(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    wave: list[Task] = []
    size = 0
    for task in tasks:
        wave.append(task)
        size += task.n_bytes + 2048  # a task takes some room itself
        if size >= WAVE_BYTES:
            yield wave
            wave, size = [], 0
    if wave:
        yield wave


def _identity(data: Dataset) -> Dataset:
    return data


def _run(
    data: Dataset, cache: Cache | None, function: Callable[..., Any], args: Any
) -> Any:
    return function(data, *args) if cache is None else cache.call(function, data, args)
