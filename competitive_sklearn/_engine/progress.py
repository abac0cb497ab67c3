"""Telling the user how far the work is: a progress bar, and scikit-learn's callbacks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .._sklearn_private import cut_parameters

#: The game reports to callbacks in this many equal steps.
STEPS = 100


@dataclass(frozen=True)
class Hooks:
    """One node in the task tree of scikit-learn's callbacks, or nothing without any."""

    caller: Any = None
    context: Any = None
    #: What the callbacks get with the data, at a task's begin and at its end.
    metadata: Sequence[dict[str, Any]] = ({}, {})

    def __bool__(self) -> bool:
        return self.context is not None

    def child(self, name: str, **options: Any) -> "Hooks":
        if not self:
            return Hooks()  # a task need not carry the caller to its worker
        return replace(self, context=self.context.subcontext(task_name=name, **options))

    def at(self, X: Any, rows: Any) -> "Hooks":
        """Return these hooks for a task on some rows of `X`."""
        cut = [cut_parameters(X, each, rows) for each in self.metadata]
        return replace(self, metadata=cut)

    @contextmanager
    def task(
        self, model: Any = None, X: Any = None, y: Any = None
    ) -> Iterator["Hooks"]:
        """Announce the task's begin and end, and pass the callbacks on to `model`."""
        if not self:
            yield self
            return
        begin, end = ({}, {}) if X is None else self.metadata
        details = {"estimator": self.caller, "X": X, "y": y}
        with ExitStack() as stack:
            stack.callback(self.context.call_on_fit_task_end, metadata=end, **details)
            if model is not None:
                stack.enter_context(self.context.propagate_callback_context(model))
            self.context.call_on_fit_task_begin(metadata=begin, **details)
            yield self


class Progress:
    """Counts finished fits. It shows a bar with the time left if `verbose`."""

    def __init__(self, total: int = 0, verbose: int = 0):
        self.total, self.done, self.verbose = total, 0, verbose
        self.bar: Any = None
        self.hooks, self.start, self.steps = Hooks(), 0, 0
        if verbose:
            try:
                from tqdm.auto import tqdm
            except ImportError:
                print("For a progress bar, install this package's 'progress' extra.")
            else:
                self.bar = tqdm(total=total, unit="fit", smoothing=0.05)

    def say(self, text: str) -> None:
        (print if self.bar is None else self.bar.write)(text)

    def advance(self, n_fits: int) -> None:
        """Count fits as done; ones that were spared count too."""
        n_fits = min(n_fits, self.total - self.done)
        self.done += n_fits
        if self.bar is not None:
            self.bar.update(n_fits)
        if self.hooks:
            share = (self.done - self.start) / max(self.total - self.start, 1)
            while self.steps < int(STEPS * share):
                self.steps += 1
                with self.hooks.child("resampled-fits").task():
                    pass

    @contextmanager
    def reporting_to(self, parent: Hooks, name: str) -> Iterator[None]:
        """Report all the remaining fits to the callbacks, as one task."""
        with parent.child(name, max_subtasks=STEPS).task() as self.hooks:
            self.start, self.steps = self.done, 0
            yield
            self.advance(self.total)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
