"""The library's own warning and errors."""

from typing import Any


class CompetitionWarning(UserWarning):
    """The call did what it could, but its result needs a second look."""


class BadArgument(ValueError, TypeError):
    """Like scikit-learn's own parameter errors, this is both kinds of error."""

    def __init__(self, name: str, wanted: str = "", value: Any = None):
        super().__init__(f"{name} must be {wanted}, got {value!r}." if wanted else name)


class Unplayable(ValueError):
    """There is no loss per customer. A search goes on without its game."""
