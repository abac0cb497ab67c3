"""Running tasks on one dataset: in this process, in joblib's workers, or on Dask."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, Self

import joblib
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from .cache import Cache, Entry
from .progress import Progress
from .shipping import Shipper, is_cluster, receive

#: The most bytes of results that may wait to be read, if every worker has two tasks.
WAVE_BYTES = 2**28
#: On a matrix of fewer numbers, threads only slow a linear path down.
THREADED_SIZE = 2**19

#: Results in any order, each with its task's number.
Numbered = Generator[tuple[int, Any], None, None]


@dataclass(frozen=True)
class Task:
    """A call ``function(data, *args)``, with its share of the work and of memory.

    A `Bundle`, and anything large that tasks share, should be an argument of its own.
    """

    function: Callable[..., Any]
    args: tuple[Any, ...]
    n_fits: int
    n_bytes: int = 0
    cacheable: bool = True

    @property
    def linear(self) -> bool:
        """Whether it is matrix algebra, which threads can run side by side."""
        return any(isinstance(arg, Bundle) and arg.linear for arg in self.args)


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
        self.count = joblib.effective_n_jobs(n_jobs)
        self._backend = get_active_backend()[0]
        self.progress = progress or Progress()
        self.cache = None if memory is None else Cache(memory, data)
        self._options = {"n_jobs": n_jobs, "pre_dispatch": pre_dispatch}

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.callback(self.progress.close)
        if is_cluster(self._backend):
            # This closes last, so that the data outlives the workers' use of it.
            shipped = self._stack.enter_context(ExitStack())
            self._shipper = Shipper(self._backend.client, shipped)
        return self

    def __exit__(self, error_type: Any, *details: Any) -> None:
        with ExitStack() as quiet:
            if error_type:  # joblib would also warn of the results that went unread
                quiet.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning)
            self._stack.close()

    @property
    def linear_count(self) -> int:
        """How many workers share the tasks of a linear path."""
        matrix = self.data.matrix
        large = matrix is not None and matrix.size >= THREADED_SIZE
        return self.count if large or is_cluster(self._backend) else 1

    def map(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """Yield each task's result. Read them all before asking for more."""
        for wave in _waves(tasks, 1 if self.count == 1 else 2 * self.count):
            entries, done = self._recall(wave)
            to_do = {n: task for n, task in enumerate(wave) if n not in done}
            fresh = self._stack.enter_context(closing(self._start(to_do)))
            for number, task in enumerate(wave):
                while number not in done:
                    finished, done[finished] = next(fresh)
                    if self.cache is not None and finished in entries:
                        self.cache.store(entries[finished], done[finished])
                if number == len(wave) - 1:
                    next(fresh, None)  # lets the pool finish the call
                self.progress.advance(task.n_fits)
                yield done.pop(number)

    def _recall(self, wave: list[Task]) -> tuple[dict[int, Entry], dict[int, Any]]:
        """Return the tasks' entries in the cache, and the results that it can give."""
        if self.cache is None:
            return {}, {}
        entries = self.cache.entries(
            {n: (t.function, *t.args) for n, t in enumerate(wave) if t.cacheable}
        )
        return entries, self.cache.recall(
            entries, lambda numbers: self._start({n: wave[n] for n in numbers})
        )

    def _start(self, tasks: dict[int, Task]) -> Numbered:
        calls = [
            (n, task.function, (self.data, *task.args)) for n, task in tasks.items()
        ]
        if self.count > 1 and tasks:
            if is_cluster(self._backend) or not all(t.linear for t in tasks.values()):
                return self._in_workers(calls)
            # Starting processes would take longer than most linear searches do.
            if self.linear_count > 1:
                return self._in_threads(calls)
        return (_run(*call) for call in calls)

    def _in_threads(self, calls: list[Any]) -> Numbered:
        # scikit-learn's Parallel would rewrite the warning filters from every thread.
        run = joblib.delayed(config_context(**get_config())(_run))
        pool = joblib.Parallel(self.count, "threading", "generator_unordered")
        blas = ThreadpoolController().select(user_api="blas")
        n_threads = min((each["num_threads"] for each in blas.info()), default=1)
        with blas.limit(limits=max(n_threads // self.count, 1)):
            yield from pool(run(*call) for call in calls)

    def _in_workers(self, calls: list[Any]) -> Numbered:
        if is_cluster(self._backend):
            # joblib reads its input in other threads, where nothing may be shipped.
            ship = self._shipper.handle
            calls = [(n, function, [*map(ship, args)]) for n, function, args in calls]
        streams = getattr(self._backend, "supports_return_generator", False)
        return_as = "generator_unordered" if streams else "list"
        parallel = Parallel(return_as=return_as, **self._options)
        yield from parallel(delayed(_run)(*call) for call in calls)


def _waves(tasks: Iterable[Task], least: int) -> Iterator[list[Task]]:
    wave: list[Task] = []
    size = 0
    for task in tasks:
        wave.append(task)
        size += task.n_bytes + 2048  # a task takes some room itself
        if size >= WAVE_BYTES and len(wave) >= least:
            yield wave
            wave, size = [], 0
    if wave:
        yield wave


def _run(
    number: int, function: Callable[..., Any], args: Sequence[Any]
) -> tuple[int, Any]:
    return number, function(*map(receive, args))
