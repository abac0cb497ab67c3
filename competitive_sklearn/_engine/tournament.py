"""Every candidate against every candidate, for when the rival best-responds too."""

import numpy as np

from .._rules.decomposition import decomposes, squared_bias, tally
from .._rules.responses import Floats
from .._rules.samples import Fold
from .._rules.shares import Field, Opposition
from .contest import MEASURES, Customers, measure, row_blocks
from .match import Game, Match, Results
from .workers import Workers


class Tournament(Match):
    """A match in which each candidate in turn is the mirrored rival."""

    def __init__(self, workers: Workers, game: Game):
        super().__init__(workers, game)
        size = game.n_candidates
        #: (n_measures, candidate, rival's candidate, n_folds); NaN where not played.
        self.matrix = np.full((len(MEASURES), size, size, len(self.folds)), np.nan)

    def settle(
        self,
        fold: Fold,
        customers: Customers,
        opponents: list[Opposition],
        results: Results,
    ) -> None:
        game, data = self.game, self.workers.data
        rules, loss = game.rules, game.rules.loss
        fits = list(results)
        indices = np.concatenate([entry.group.indices for entry, _ in fits])
        resamples = np.arange(game.n_resamples)
        sums = np.zeros((len(MEASURES), len(indices), len(indices)))
        bias2 = np.full(len(indices), 0 if decomposes(loss) else np.nan, dtype=float)
        for rows in row_blocks(len(fold.test), len(resamples)):
            truth, weights = customers.truth[rows], customers.weights[rows]
            values = np.concatenate(
                [each.block(data, fold.test, rows)[:] for _, each in fits]
            )
            errors = loss.errors(values, truth)
            others = [Opposition(each.errors[:, rows]) for each in opponents]
            for rival, own in enumerate(errors):
                here = [*others, Opposition(own, mirrored=True)]
                field = Field(here, resamples, rules.tolerance, rules.choice_scale)
                sums[..., rival] += measure(field, errors, weights, rules).mean(axis=-1)
            if decomposes(loss):
                tallied = tally(loss, values, truth)
                bias2 += squared_bias(loss, tallied, len(resamples), truth) @ weights
        self.matrix[:, indices[:, None], indices, fold.number] = sums
        self.bias2[indices, fold.number] = bias2

    def against(self, strategy: Floats) -> Floats:
        """Return the measures (n_measures, n_candidates, n_folds) against a mixture."""
        support = np.flatnonzero(strategy)
        return np.einsum("mcrf,r->mcf", self.matrix[:, :, support], strategy[support])
