"""Deciding which of the known rows the opponents may learn from, in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._rules.responses import Indices
from .recognition import KnownRows, Mask, Match
from .structure import Structure

#: Training rows and test rows.
Split = tuple[Indices, Indices]

ASK_FOR_CV = (
    "Give CompetitiveScorer the same cv as the tool that calls it, as in "
    "CompetitiveScorer(opponents, cv=cv).fit(X, y, groups=groups). To score a model that "
    "you fitted yourself, fit the scorer on that model's training rows only."
)


@dataclass(frozen=True)
class Lineup:
    """Whom the rows of a call face."""

    #: A known row faces opponents trained on the first of these that tests its record.
    splits: Sequence[Split]
    #: What the opponents of all other rows are trained on.
    train: Indices


@dataclass(eq=False)
class Splits:
    """The splits that the scorer was `told` as its `cv`, or else the ones it expects."""

    known: KnownRows
    structure: Structure
    splits: Sequence[Split]
    told: bool

    def lineup(self, match: Match) -> Lineup:
        """Return whom these rows may face, or raise if that cannot be told."""
        rows = match.rows[match.rows >= 0]
        unsure = len(match.rows) - len(rows)
        # Rows that are mostly new come from no split of the known ones.
        foreign = unsure - len(match.doubtful) > len(rows) or not len(rows)
        allowed = ~self._with_relatives(match.doubtful)
        if len(match.doubtful) - unsure > (len(self.known) - len(match.rows)) / 3 > 0:
            raise _too_altered()
        if foreign:
            lineup = self._complement(rows, allowed)
        elif self.told:
            lineup = self._by_cv(rows, allowed, unsure)
        else:
            lineup = self._guess(rows, allowed, bool(unsure))
        if not all(len(train) > 1 for train, _ in [*lineup.splits, (lineup.train, 0)]):
            raise _too_altered()
        return lineup

    def _by_cv(self, rows: Indices, allowed: Mask, unsure: int) -> Lineup:
        if split := self._testing(rows):
            return _within([split], allowed)
        if len(rows) + unsure >= len(self.known) or self._is_training(rows, unsure > 0):
            return _within(self.splits, allowed)
        if self.known.commonplace[self.known.records[rows]].mean() > 0.5:
            return self._guess(rows, allowed, unsure > 0)  # they may well be new
        raise ValueError(
            f"CompetitiveScorer was called with {len(rows)} of the rows of its fit, but "
            "they are neither test rows nor training rows of any split of its cv. Give it "
            "the same cv as the tool that calls it, with a fixed random_state if that "
            "shuffles. In a nested cross-validation, fit a scorer on each outer training set."
        )

    def _guess(self, rows: Indices, allowed: Mask, unsure: bool) -> Lineup:
        known, structure = self.known, self.structure
        if structure.is_period(rows):
            raise ValueError(
                "CompetitiveScorer needs cv. The rows seem to follow time or some other "
                "order, and it cannot tell whether the scored model was trained on rows "
                f"that come after these. {ASK_FOR_CV}"
            )
        # Splitters keep the rows of a fold in order, unless they draw them at random.
        # So rows out of order are a random sample, perhaps of only one fold.
        sample = unsure or len(rows) < 8 or not self._in_order(rows)
        tested = self._testing(rows) if sample else None
        wide = len(rows) >= 30 and np.ptp(rows) > len(known) / 2
        training = not tested and wide and self._is_training(rows, unsure)
        # An expected split explains that its rows are denser than in the whole.
        pool = max(map(len, self._trains)) if training else len(known)
        if sample and (
            structure.is_within_period(rows)
            or (not tested and structure.is_clustered(rows, pool / len(known)))
        ):
            raise ValueError(
                "CompetitiveScorer needs cv. These rows seem to be part of a fold that "
                "follows groups or time, and it cannot tell which other rows the scored "
                f"model was kept from. {ASK_FOR_CV}"
            )
        if tested:
            return _within([tested], allowed & ~self._with_relatives(rows))
        if training:
            return _within(self.splits, allowed)
        return self._complement(rows, allowed)

    def _complement(self, rows: Indices, allowed: Mask) -> Lineup:
        """Train on the rows outside the call, if enough are left to stand for the data.

        Otherwise the call is no test fold, and each row faces those of its own fold.
        """
        train = np.flatnonzero(allowed & ~self._with_relatives(rows))
        outside = len(self.known) - len(rows)
        if 8 * len(train) >= len(self.known) and 2 * len(train) >= outside:
            return Lineup([(train, np.unique(rows))] if len(rows) else [], train)
        return _within(self.splits, allowed)

    def _with_relatives(self, rows: Indices) -> Mask:
        """Mark the rows, their copies and their groups."""
        marked = np.zeros(len(self.known), dtype=bool)
        for codes in (self.known.originals, self.known.groups):
            if codes is not None:
                marked |= np.isin(codes, codes[rows])
        return marked

    def _in_order(self, rows: Indices) -> bool:
        ahead = iter(self.known.records.tolist())
        return all(record in ahead for record in self.known.records[rows].tolist())

    @cached_property
    def _by_test_rows(self) -> dict[bytes, Split]:
        return {
            self.known.records[split[1]].tobytes(): split
            for split in self._shortest[::-1]
        }

    @cached_property
    def _shortest(self) -> list[Split]:
        """The splits, those with the fewest training rows first: they are the safest."""
        return sorted(self.splits, key=lambda split: len(split[0]))

    @cached_property
    def _trains(self) -> list[Indices]:
        """The scored models' training rows. Unlike the opponents', these include copies."""
        rows = np.arange(len(self.known))
        return [a if self.told else np.delete(rows, b) for a, b in self.splits]

    def _testing(self, rows: Indices) -> Split | None:
        """Return a split whose test rows include these."""
        exact = self._by_test_rows.get(self.known.records[rows].tobytes())
        return exact or next(
            (s for s in self._shortest if self._holds(s[1], rows)), None
        )

    def _is_training(self, rows: Indices, unsure: bool) -> bool:
        """Tell whether the rows are the first, or a sample, of a split's training rows."""
        records, sample = self.known.records, unsure or not self._in_order(rows)
        return any(
            self._holds(train, rows)
            if sample
            else np.array_equal(records[train[: len(rows)]], records[rows])
            for train in self._trains
        )

    def _holds(self, whole: Indices, rows: Indices) -> bool:
        """Tell whether `whole` has as many copies of each record as `rows`."""
        records, n_records = self.known.records, len(self.known.firsts)
        have, need = (
            np.bincount(records[each], minlength=n_records) for each in (whole, rows)
        )
        return bool((have >= need).all())


def _within(splits: Sequence[Split], allowed: Mask) -> Lineup:
    cut = [(train[allowed[train]], test) for train, test in splits]
    return Lineup(cut, cut[0][0] if len(cut) == 1 else np.flatnonzero(allowed))


def _too_altered() -> ValueError:
    return ValueError(
        "CompetitiveScorer cannot keep these rows from the opponents: they look like "
        "altered rows of its fit, but too many of those could be meant. Fit the scorer on "
        "the same X and y as the tool gets."
    )
