"""The library's own warning."""


class CompetitionWarning(UserWarning):
    """The game was played as asked, but its result needs a second look."""
