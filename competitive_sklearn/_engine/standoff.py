"""A search's symmetric game, of which only what decides the equilibrium is played.

Best responses usually reach a pure equilibrium in a few steps. One contest then rules
out each other candidate: as a rival, it pays less to copy than to answer with that one.
"""

import numpy as np
from numpy.typing import NDArray

from .._equilibria import Equilibrium, shortfalls, solve_game
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.shares import Field, Opposition
from ..paths.predictions import Predictions
from .contest import Customers, contest, read_errors
from .match import Game, Results
from .tournament import Roster, Tournament
from .workers import Workers

#: Meeting more than one rival in so many, in turn, is no faster than all pairs at once.
BULK_SAVING = 8
#: The most that the fits of all the folds may take, held until the game is solved.
HELD_BYTES = 2**28


class Standoff(Tournament):
    """A tournament that, while `lazy`, fills a rival's column of `matrix` on demand."""

    def __init__(self, workers: Workers, game: Game):
        super().__init__(workers, game)
        self.lazy = game.n_candidates >= 3 * BULK_SAVING
        #: The folds whose pairs have not all been played, with their other players.
        self.venues: dict[int, tuple[Fold, Customers, list[Opposition]]] = {}
        self.met = {game.monopoly}

    def settle(
        self,
        fold: Fold,
        customers: Customers,
        opponents: list[Opposition],
        results: Results,
    ) -> None:
        Roster.settle(self, fold, customers, opponents, results)
        self.venues[fold.number] = fold, customers, opponents
        held = sum(_n_bytes(each) for _, each in self.fits[fold.number])
        if self.lazy and held * len(self.folds) <= HELD_BYTES:
            self._meet(self.game.monopoly, fold, customers, opponents)
        else:
            self._play_the_rest()

    def solve(self, eligible: NDArray[np.bool_]) -> Equilibrium:
        """Solve the game among the eligible candidates, as `solve_game` would."""
        # `solve_game` breaks ties by position, so the monopoly choice goes first.
        order = np.flatnonzero(eligible)
        order = order[np.argsort(order != self.game.monopoly, kind="stable")]
        contenders = self._best_pure(order) if self.lazy else None
        if contenders is None or not len(contenders):
            self._play_the_rest()
            contenders = order
        payoffs = self.matrix[0][np.ix_(contenders, contenders)].mean(axis=-1)
        found = solve_game(payoffs)
        strategy = np.bincount(contenders, found.strategies[0], len(eligible))
        return Equilibrium((strategy, strategy.copy()), found.regret, found.payoffs)

    def regret(self, eligible: NDArray[np.bool_], candidate: int) -> float:
        """Return what a player could gain by leaving `candidate` when both run it."""
        payoffs = self._column(candidate)
        return float((payoffs[eligible].max() - payoffs[candidate]).clip(min=0))

    def _play_the_rest(self) -> None:
        self.lazy = False
        while self.venues:
            self._play_all(*self.venues.popitem()[1])

    def _best_pure(self, order: Indices) -> Indices | None:
        """Return pure equilibria that include the best, unless that takes too long."""

        def respond(rival: int) -> int:
            gaps = shortfalls(self._column(rival)[order, None])[:, 0]
            return int(order[gaps.argmin()]) if gaps[order == rival][0] else rival

        path, most = [int(order[0])], self.game.n_candidates // BULK_SAVING
        while (reply := respond(path[-1])) != path[-1]:
            if reply in path or len(path) > most:
                return None
            path.append(reply)
        copying, answering = self._copy_or_answer(order, reply)
        needed = np.maximum(answering, self._column(reply)[reply])
        doubtful = order[copying >= needed - 1e-12 * np.abs(needed)]
        if len(doubtful) > most:
            return None
        return np.array([each for each in doubtful.tolist() if respond(each) == each])

    def _column(self, rival: int) -> Floats:
        """Return each candidate's mean payoff against `rival`."""
        if rival not in self.met:
            self.met.add(rival)
            for venue in self.venues.values():
                self._meet(rival, *venue)
        return self.matrix[0, :, rival].mean(axis=-1)

    def _meet(
        self, rival: int, fold: Fold, customers: Customers, opponents: list[Opposition]
    ) -> None:
        """Play every candidate against `rival` on one fold."""
        data, rules = self.workers.data, self.game.rules
        fits = self.fits[fold.number]
        resamples = np.arange(self.game.n_resamples)
        for indices, predictions in fits:
            for position in np.flatnonzero(indices == rival).tolist():
                errors = read_errors(
                    predictions, position, data, fold.test, rules.loss, customers.truth
                )
                opponents = [*opponents, Opposition(errors, mirrored=True)]
        for indices, predictions in fits:
            measures, self.bias2[indices, fold.number] = contest(
                predictions, resamples, opponents, data, fold.test, customers, rules
            )
            self.matrix[:, indices, rival, fold.number] = measures.mean(axis=-1)
            for position, resample in np.argwhere(~np.isfinite(measures[0])).tolist():
                key = (int(indices[position]), resample)
                self.failures[fold.number].setdefault(key, "Its loss is not finite.")

    def _copy_or_answer(self, rivals: Indices, answer: int) -> Floats:
        """Return the payoffs (2, n_rivals) of each rival itself, and of `answer`."""
        rules, resamples = self.game.rules, np.arange(self.game.n_resamples)
        sums = np.zeros((2, self.game.n_candidates))
        for fold, customers, opponents in self.venues.values():
            indices = self.indices(fold)
            (ours,) = np.flatnonzero(indices == answer)
            for rows, errors in self.errors(fold, customers):
                others = [Opposition(each.errors[:, rows]) for each in opponents]
                for theirs in np.flatnonzero(np.isin(indices, rivals)):
                    everyone = [*others, Opposition(errors[theirs], mirrored=True)]
                    field = Field(
                        everyone, resamples, rules.tolerance, rules.choice_scale
                    )
                    both = errors[[theirs, ours]]
                    earned = field.shares(both).share
                    earned *= rules.reward - rules.loss.from_errors(both)
                    sums[:, indices[theirs]] += (earned @ customers.weights[rows]).mean(
                        1
                    )
        return sums[:, rivals] / len(self.venues)


def _n_bytes(fits: Predictions) -> int:
    arrays = [fits.coefficients, *(each[1] for each in fits.values if each)]
    return sum(array.nbytes for array in arrays if array is not None)
