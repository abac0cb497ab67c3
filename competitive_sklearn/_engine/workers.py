"""Running tasks on one dataset: in this process, in joblib's workers, or on Dask."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, Self

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .._rules.samples import Fold
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from .cache import Cache
from .contest import Customers
from .progress import Progress
from .shipping import Shipper, is_cluster, receive

#: The most bytes of results that may wait to be read, if every worker has two tasks.
WAVE_BYTES = 2**28
#: A fold of this many rows goes to each worker once, instead of with each task.
SHIPPED_ROWS = 2**13
#: On a matrix of fewer numbers, threads only slow a linear path down.
THREADED_SIZE = 2**19

#: Results in any order, each with its task's number.
Numbered = Generator[tuple[int, Any], None, None]


@dataclass(frozen=True)
class Task:
    """A call ``function(data, *args)``, with its share of the work and of memory.

    A `Group`, `Fold` or `Customers` should be an argument of its own, to be recognised.
    """

    function: Callable[..., Any]
    args: tuple[Any, ...]
    n_fits: int
    n_bytes: int = 0
    cacheable: bool = True

    @property
    def linear(self) -> bool:
        """Whether it is matrix algebra, which threads can run side by side."""
        return any(isinstance(arg, Group) and arg.linear for arg in self.args)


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
        self._backend = get_active_backend()[0]
        self.progress = progress or Progress()
        self.cache = None if memory is None else Cache(memory, data)
        self._options = {"n_jobs": n_jobs, "pre_dispatch": pre_dispatch}

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.callback(self.progress.close)
        # These close last, so that the data outlives the workers' use of it.
        self._shipper = Shipper(self._backend, self._stack.enter_context(ExitStack()))
        return self

    def __exit__(self, *exception: Any) -> None:
        with warnings.catch_warnings():
            # After an error, joblib would also warn of the results that went unread.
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
            keys, done = {}, {}
            if self.cache is not None:
                keys = self.cache.keys(
                    {
                        n: (t.function, *t.args)
                        for n, t in enumerate(wave)
                        if t.cacheable
                    }
                )
                done = self.cache.load(keys)
            to_do = {n: task for n, task in enumerate(wave) if n not in done}
            fresh = self._stack.enter_context(closing(self._start(to_do)))
            for number, task in enumerate(wave):
                while number not in done:
                    finished, done[finished] = next(fresh)
                    if self.cache is not None and finished in keys:
                        self.cache.store(keys[finished], done[finished])
                if number == len(wave) - 1:
                    next(fresh, None)  # lets the pool finish the call
                self.progress.advance(task.n_fits)
                yield done.pop(number)

    def _start(self, tasks: dict[int, Task]) -> Numbered:
        if self.count > 1 and tasks:
            if is_cluster(self._backend) or not all(t.linear for t in tasks.values()):
                return self._in_joblib(tasks)
            # Starting processes would take longer than most linear searches do.
            if self.linear_count > 1:
                return self._in_threads(tasks)
        return (_run(n, t.function, (self.data, *t.args)) for n, t in tasks.items())

    def _in_threads(self, tasks: dict[int, Task]) -> Numbered:
        config = get_config()

        def run(number: int, task: Task) -> tuple[int, Any]:
            with config_context(**config):
                return _run(number, task.function, (self.data, *task.args))

        blas = ThreadpoolController().select(user_api="blas")
        n_threads = min((each["num_threads"] for each in blas.info()), default=1)
        with blas.limit(limits=max(n_threads // self.count, 1)):
            pool = ThreadPoolExecutor(self.count)
            try:
                for future in as_completed(pool.submit(run, *t) for t in tasks.items()):
                    yield future.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _in_joblib(self, tasks: dict[int, Task]) -> Numbered:
        # joblib reads its input in other threads, where nothing may be shipped.
        calls = [
            (number, task.function, tuple(map(self._lighten, (self.data, *task.args))))
            for number, task in tasks.items()
        ]
        streams = getattr(self._backend, "supports_return_generator", False)
        return_as = "generator_unordered" if streams else "list"
        parallel = Parallel(return_as=return_as, **self._options)
        yield from parallel(delayed(_run)(*call) for call in calls)

    def _lighten(self, value: Any) -> Any:
        large = (
            isinstance(value, Dataset)
            or (isinstance(value, Fold) and len(value.train) >= SHIPPED_ROWS)
            or (isinstance(value, Customers) and len(value.truth) >= SHIPPED_ROWS)
        )
        return self._shipper.handle(value) if large else value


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
