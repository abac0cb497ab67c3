"""Racing: more resamples only for the candidates that are still in contention."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .._rules.decomposition import decomposes, tally
from .._rules.responses import Floats
from .._rules.samples import Fold
from .._rules.shares import Opposition
from ..paths.bundle import Bundle as Group
from ..paths.pipeline import shares_last_step
from .contest import Customers
from .fits import Entry, right_size
from .match import Game, Match, Results
from .workers import Workers

Mask = NDArray[np.bool_]

#: A candidate plays on while it trails the leader by under this many standard errors.
DOUBT = 1.0
#: The field's variance counts as this many degrees of freedom in each candidate's own.
PRIOR = 4


class Race(Match):
    """A match in rounds, in which each contender plays its next resample of each fold.

    Every payoff is the one that a full match would find for that fit. A candidate that
    falls behind only waits, and plays again if the leader turns out to have been lucky.
    """

    def __init__(self, workers: Workers, game: Game, eligible: Mask):
        super().__init__(workers, game)
        self.eligible = eligible
        self._fields: dict[int, list[Opposition]] = {}
        self._tallies: dict[tuple[int, int], Floats] = {}

    def run(self) -> None:
        game = self.game
        seeded, racers = self._divide()
        everything = range(game.n_resamples)
        self.open([(g, everything) for g in seeded] + [(g, range(1)) for g in racers])
        n_played = np.zeros(game.n_candidates, dtype=np.intp)
        for groups, count in ((seeded, game.n_resamples), (racers, 1)):
            for group in groups:
                n_played[group.indices] = count
        while (working := (n_played > 0) & ~self.failed).any():
            running = working & self.eligible
            running = running if running.any() else working
            chosen = np.zeros_like(running)
            chosen[running] = in_contention(self.measures[0, running])
            chosen &= n_played < game.n_resamples
            if not chosen.any():
                break
            parts = _next_to_play(racers, chosen, n_played)
            lineup = []
            for part in right_size(parts, 1, len(self.folds), self.workers):
                resample = int(n_played[part.indices[0]])
                lineup.append((part, range(resample, resample + 1)))
                n_played[part.indices] += 1
            self.play(self.folds, lineup)

    def _divide(self) -> tuple[list[Group], list[Group]]:
        """Return the groups that play every resample at once, and those that race."""
        seeded: list[Group] = []
        racers: list[Group] = []
        for group in self.groups:
            at_once = (group.indices == self.game.monopoly) | group.linear
            if shares_last_step(group.path):
                at_once[:] = at_once.any()
            for part, chosen in ((seeded, at_once), (racers, ~at_once)):
                if chosen.any():
                    part.append(group.take(np.flatnonzero(chosen)))
        return seeded, racers

    def settle(
        self,
        fold: Fold,
        customers: Customers,
        opponents: list[Opposition],
        results: Results,
    ) -> None:
        if self.opening:
            self._fields[fold.number] = opponents
        super().settle(fold, customers, self._fields[fold.number], results)

    def tallies(self, entry: Entry) -> list[Floats] | None:
        loss = self.game.rules.loss
        if len(entry.draws) == self.game.n_resamples or not decomposes(loss):
            return None
        keys = [(index, entry.fold.number) for index in entry.group.indices.tolist()]
        if self.opening:
            truth = self.game.customers.truth[entry.fold.test]
            no_fits = np.empty((0, *truth.shape))
            self._tallies |= {key: tally(loss, no_fits, truth) for key in keys}
        return [self._tallies[key] for key in keys]

    def fold_means(self) -> Floats:
        """Return the measures (n_measures, n_candidates, n_folds), as far as played."""
        counts = (~np.isnan(self.measures[0])).sum(axis=-1)
        return np.nansum(self.measures, axis=-1) / np.where(counts, counts, np.nan)


def _next_to_play(
    groups: Sequence[Group], chosen: Mask, n_played: NDArray[np.intp]
) -> Iterator[Group]:
    """Yield the chosen candidates, in groups that have played equally often."""
    for group in groups:
        own, counts = chosen[group.indices], n_played[group.indices]
        if shares_last_step(group.path):  # one fit serves them all
            own[:] = own.any()
        for count in np.unique(counts[own]):
            yield group.take(np.flatnonzero(own & (counts == count)))


def in_contention(payoffs: Floats) -> Mask:
    """Tell who leads, or could lead after playing the rest of their resamples.

    `payoffs` is (n_candidates, n_folds, n_resamples), and NaN where not yet played. All
    have played the same folds, so only the spread within a fold leaves any doubt.
    """
    n_candidates, n_folds, n_resamples = payoffs.shape
    n_played = (~np.isnan(payoffs[:, 0])).sum(axis=1)
    by_fold = np.nanmean(payoffs, axis=2)
    squares = np.nansum((payoffs - by_fold[..., None]) ** 2, axis=(1, 2))
    freedom = n_folds * (n_played - 1)
    # At first only the monopoly choice has a spread, and it may be the steadiest. The
    # first resample shows the others', once each candidate's and fold's level is out.
    first = payoffs[..., 0] - payoffs[..., 0].mean(axis=0)
    first -= first.mean(axis=1, keepdims=True)
    usual = max(
        squares.sum() / max(freedom.sum(), 1),
        (first**2).sum() / max((n_candidates - 1) * (n_folds - 1), 1),
    )
    variance = (squares + PRIOR * usual) / (freedom + PRIOR)
    error = np.sqrt(variance * (1 / n_played - 1 / n_resamples) / n_folds)
    means = by_fold.mean(axis=1)
    contending = means + DOUBT * error > means.max()
    contending[means.argmax()] = True
    return contending
