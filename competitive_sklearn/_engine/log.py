"""The one log of a player's fits: failures, redraws and paths, and how users hear of them."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sklearn.exceptions import FitFailedWarning

from .._exceptions import CompetitionWarning
from .._rules.samples import Fold

ADVICE = "To debug them, set error_score='raise'."


@dataclass
class FoldLog:
    """Which samples a player got on one fold, by resample."""

    #: The fold, perhaps told since to keep more of its rare rows.
    fold: Fold
    #: Which attempt stands for each one that was drawn again.
    attempts: dict[int, int] = field(default_factory=dict)
    #: Those that had rows swapped in to keep a rare category.
    mended: set[int] = field(default_factory=set)
    #: Those that may not be redrawn any more, so that every candidate gets the same.
    final: set[int] = field(default_factory=set)


@dataclass
class Log:
    """What happened to one player's fits."""

    #: Why each failed fit of each candidate failed.
    failures: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: The paths that fitted each candidate.
    paths: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    #: The candidates with some fit that is not a constant.
    varying: set[int] = field(default_factory=set)
    #: Why a sample was last drawn again.
    redraw_reason: str = ""
    _folds: dict[tuple[int, ...], FoldLog] = field(default_factory=dict)

    def of(self, fold: Fold) -> FoldLog:
        """Return the part about a fold. It goes by the rows, since numbers repeat."""
        rows = (zlib.crc32(each.tobytes()) for each in (fold.train, fold.test))
        return self._folds.setdefault((fold.number, *rows), FoldLog(fold))

    @property
    def n_redrawn(self) -> int:
        return sum(
            len(own.mended | own.attempts.keys()) for own in self._folds.values()
        )

    def explain(self) -> str:
        """List the commonest causes of failure."""
        causes = Counter(text for texts in self.failures.values() for text in texts)
        listed = [f"{count} of them:\n{text}" for text, count in causes.most_common(5)]
        return "\n".join(listed)

    def require_some(self, n_candidates: int, who: str) -> None:
        """Raise if every candidate has failed."""
        if len(self.failures) >= n_candidates:
            raise ValueError(
                f"All the {who} failed or predicted NaN on some fold or resample. "
                f"{ADVICE}\n{self.explain()}"
            )

    def failure_warnings(self, whose: str, consequence: str) -> list[Warning]:
        """Return a warning if any fit failed."""
        n_fits = sum(map(len, self.failures.values()))
        text = f"{n_fits} {whose} failed or predicted NaN. {consequence} {ADVICE}"
        return [FitFailedWarning(f"{text}\n{self.explain()}")] if n_fits else []


def redraw_warnings(logs: Iterable[Log]) -> list[Warning]:
    """Return a warning if any sample was redrawn."""
    logs = list(logs)
    n_redrawn = sum(log.n_redrawn for log in logs)
    text = (
        f"{n_redrawn} resamples were redrawn, in part or whole, because they missed a "
        "rare category that an encoder needs or could not be fitted at all. The results "
        f"are those of the samples that work.\n{max(log.redraw_reason for log in logs)}"
    )
    return [CompetitionWarning(text.strip())] if n_redrawn else []
