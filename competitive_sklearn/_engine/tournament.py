"""Every candidate against every candidate, for when the rival best-responds too."""

from collections.abc import Iterator

import numpy as np

from .._rules.decomposition import decomposes, squared_bias, tally
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.shares import Opposition
from ..paths.predictions import Predictions
from .contest import MEASURES, Customers, row_blocks
from .cross import cross_measures
from .match import Game, Match, Results
from .workers import Workers


class Roster(Match):
    """One player's fits of its whole grid, kept until a tournament reads them."""

    def __init__(self, workers: Workers, game: Game):
        super().__init__(workers, game)
        self.fits: dict[int, list[tuple[Indices, Predictions]]] = {}

    def settle(
        self,
        fold: Fold,
        customers: Customers,
        opponents: list[Opposition],
        results: Results,
    ) -> None:
        self.fits[fold.number] = [(e.group.indices, each) for e, each in results]

    def indices(self, fold: Fold) -> Indices:
        """Return the candidates that played the fold, in the order of `errors`."""
        return np.concatenate([indices for indices, _ in self.fits[fold.number]])

    def errors(
        self, fold: Fold, customers: Customers
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of test rows, with errors (n_played, n_resamples, n_rows).

        On the way it books the bias, and the fits whose loss is not finite.
        """
        loss, n_fits = self.game.rules.loss, self.game.n_resamples
        data, indices = self.workers.data, self.indices(fold)
        self.bias2[indices, fold.number] = 0 if decomposes(loss) else np.nan
        for rows in row_blocks(len(fold.test), n_fits):
            truth, weights = customers.truth[rows], customers.weights[rows]
            values = np.concatenate(
                [f.block(data, fold.test, rows)[:] for _, f in self.fits[fold.number]]
            )
            with np.errstate(over="ignore", invalid="ignore"):
                errors = loss.errors(values, truth)
                broken = ~np.isfinite(loss.from_errors(errors).sum(axis=-1))
                if decomposes(loss):
                    bias2 = squared_bias(
                        loss, tally(loss, values, truth), n_fits, truth
                    )
                    self.bias2[indices, fold.number] += bias2 @ weights
            for position, resample in np.argwhere(broken).tolist():
                key = (int(indices[position]), resample)
                self.failures[fold.number].setdefault(key, "Its loss is not finite.")
                errors[position, resample] = 0
            yield rows, errors


class Tournament(Roster):
    """A match in which each of the rival's candidates in turn is the opponent.

    `rival` is a roster that has been run on as many resamples. Without one, the rival
    runs our own candidates, by their fits on the other samples. If `paired`, a fit meets
    only its partner: the rival's on the same resample or, without a rival, the other of
    our resamples 2k and 2k + 1.
    """

    def __init__(
        self,
        workers: Workers,
        game: Game,
        rival: Roster | None = None,
        paired: bool = False,
    ):
        super().__init__(workers, game)
        self.rival, self.paired = rival, paired
        sizes = game.n_candidates, (rival or self).game.n_candidates
        #: (n_measures, candidate, rival's candidate, n_folds); NaN where not played.
        self.matrix = self._unplayed(*sizes)
        #: The same for the rival, with its own candidates first.
        self.rival_matrix = self._unplayed(*sizes[::-1]) if rival else self.matrix

    def _unplayed(self, n_own: int, n_others: int) -> Floats:
        # Folds lead in memory, because they are written one at a time.
        shape = (len(self.folds), len(MEASURES), n_own, n_others)
        return np.moveaxis(np.full(shape, np.nan), 0, -1)

    def settle(
        self,
        fold: Fold,
        customers: Customers,
        opponents: list[Opposition],
        results: Results,
    ) -> None:
        super().settle(fold, customers, opponents, results)
        own, other = self.indices(fold), (self.rival or self).indices(fold)
        sums = np.zeros((len(MEASURES), len(own), len(other)))
        rival_sums = np.zeros((len(MEASURES), len(other), len(own)))
        rival_blocks = self.rival.errors(fold, customers) if self.rival else None
        for rows, errors in self.errors(fold, customers):
            weights = customers.weights[rows]
            bystanders = [Opposition(each.errors[:, rows]) for each in opponents]
            theirs = None if rival_blocks is None else next(rival_blocks)[1]
            sums += self._play(errors, theirs, weights, bystanders)
            if theirs is not None:
                rival_sums += self._play(theirs, errors, weights, bystanders)
        self.matrix[:, own[:, None], other, fold.number] = sums
        if self.rival:
            self.rival_matrix[:, other[:, None], own, fold.number] = rival_sums
        del self.fits[fold.number]

    def _play(
        self,
        errors: Floats,
        rivals: Floats | None,
        weights: Floats,
        bystanders: list[Opposition],
    ) -> Floats:
        if self.paired:
            # Each pair of partners gets a copy of the rows to itself.
            n_partners = 2 if rivals is None else 1
            n_pairs = errors.shape[1] // n_partners
            errors = errors.reshape(len(errors), n_pairs, n_partners, -1).swapaxes(1, 2)
            errors = errors.reshape(len(errors), n_partners, -1)
            rivals = None if rivals is None else rivals.reshape(len(rivals), 1, -1)
            weights = np.tile(weights / n_pairs, n_pairs)
        return cross_measures(errors, rivals, weights, self.game.rules, bystanders)

    def against(self, strategy: Floats) -> Floats:
        """Return the measures (n_measures, n_candidates, n_folds) against a mixture."""
        support = np.flatnonzero(strategy)
        return np.einsum("mcrf,r->mcf", self.matrix[:, :, support], strategy[support])
