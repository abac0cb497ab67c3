"""Racing: more resamples only for the candidates that are still in contention."""

import numpy as np
from numpy.typing import NDArray

from .._rules.decomposition import decomposes, tally
from .._rules.responses import Floats
from .._rules.samples import Fold
from .._rules.shares import Opposition
from ..paths.group import Group
from ..paths.pipeline import shares_last_step
from .contest import Customers
from .fits import Entry
from .match import Game, Match, Results
from .workers import Workers

#: A candidate stays while, at this many standard errors, it could still beat the leader.
DOUBT = 1.0


class Race(Match):
    """A match in rounds of one resample per fold."""

    def __init__(self, workers: Workers, game: Game, eligible: NDArray[np.bool_]):
        super().__init__(workers, game)
        self.eligible = eligible
        self._fields: dict[int, list[Opposition]] = {}
        self._tallies: dict[tuple[int, int], Floats] = {}

    def run(self) -> None:
        game = self.game
        # Candidates that share a path cost too little to be worth dropping.
        racers: list[Group] = []
        seeded: list[Group] = []
        for group in self.groups:
            if shares_last_step(group.path):
                seeded.append(group)
                continue
            is_monopoly = group.indices == game.monopoly
            for part, chosen in ((seeded, is_monopoly), (racers, ~is_monopoly)):
                if chosen.any():
                    part.append(group.take(np.flatnonzero(chosen)))
        everything = range(game.n_resamples)
        self.open([(g, everything) for g in seeded] + [(g, range(1)) for g in racers])
        alive = self.eligible.copy()
        for played in range(1, game.n_resamples):
            alive &= ~self.failed
            alive &= in_contention(self.measures[0, ..., :played], alive)
            staying = [g.take(np.flatnonzero(alive[g.indices])) for g in racers]
            n_dropped = sum(map(len, racers)) - sum(map(len, staying))
            n_left = (game.n_resamples - played) * len(self.folds)
            self.workers.progress.advance(n_dropped * n_left)
            racers = [group for group in staying if len(group)]
            self._tallies = {k: v for k, v in self._tallies.items() if alive[k[0]]}
            lineup = [(group, range(played, played + 1)) for group in racers]
            self.play(self.folds, lineup)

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


def in_contention(payoffs: Floats, alive: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Judge `payoffs` (n_candidates, n_folds, n_resamples) by their gaps to the leader."""
    cells = payoffs.reshape(len(payoffs), -1)
    if cells.shape[1] < 3 or not alive.any():
        return alive
    leader = np.where(alive, cells.mean(axis=1), -np.inf).argmax()
    gaps = cells - cells[leader]
    error = gaps.std(axis=1, ddof=1) / np.sqrt(gaps.shape[1])
    staying = gaps.mean(axis=1) + DOUBT * error > 0
    staying[leader] = True
    return staying
