"""Which paths fitted a candidate, and why any stepped aside.

Both are kept in one set of strings, so that the records of several fits merge by union.
"""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from .base import StepAside

#: The name of the plain clone-and-fit.
GENERIC = "generic"
#: Why a candidate is fitted alone when its path gives NaN for it.
UNSURE = "the path was unsure of some candidates"
_MARK = "reason: "


def explain(cause: str | Exception) -> str:
    """Word the cause of stepping aside, in one short line."""
    text = str(cause).strip().partition("\n")[0][:200]
    if isinstance(cause, StepAside):
        return text or "the path stepped aside"
    return text if isinstance(cause, str) else f"{type(cause).__name__}: {text}"


def because(cause: str | Exception) -> set[str]:
    """Return the cause as an addition to a set of paths; nothing for an empty one."""
    text = explain(cause)
    return {_MARK + text} if text else set()


def path_names(paths: Iterable[str]) -> tuple[str, ...]:
    """Return the names in a set of paths, without its reasons."""
    return tuple(sorted(each for each in paths if not each.startswith(_MARK)))


def path_table(stages: Mapping[str, Sequence[set[str]]]) -> pd.DataFrame:
    """Tabulate each candidate's paths: a column per stage, and one for the reasons."""
    table = {
        stage: [", ".join(path_names(paths)) for paths in by_candidate]
        for stage, by_candidate in stages.items()
    }
    merged = (sorted(set().union(*own)) for own in zip(*stages.values(), strict=True))
    table["reason"] = [
        "; ".join(each.removeprefix(_MARK) for each in paths if each.startswith(_MARK))
        for paths in merged
    ]
    return pd.DataFrame(table)
