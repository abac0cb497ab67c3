"""Playing a player's candidates against the market's opponents, fold by fold."""

from collections.abc import Sequence

import numpy as np

from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .contest import LOSS, MEASURES, PAYOFF, Contest
from .market import Market
from .opponents import opponent_failed
from .player import Fits, Player
from .resampling import fit_resamples
from .workers import Workers

NOT_FINITE = "Its loss or payoff is not finite."


class Scoreboard:
    """The measures of each candidate on each fold, from as many resamples as it played.

    A mirrored opponent runs the player's `lead`, which must play all its resamples
    first. With `in_rounds`, others may then play theirs a few at a time.
    """

    def __init__(
        self,
        workers: Workers,
        market: Market,
        player: Player,
        folds: Sequence[Fold],
        n_resamples: int,
        in_rounds: bool = False,
    ):
        self.workers, self.market, self.player = workers, market, player
        self.folds, self.n_resamples, self.in_rounds = folds, n_resamples, in_rounds
        #: (n_measures, n_candidates, n_folds); NaN where not played.
        self.measures = np.full(
            (len(MEASURES), player.n_candidates, len(folds)), np.nan
        )
        #: How many resamples of each fold each candidate has played.
        self.n_played = np.zeros(player.n_candidates, dtype=np.intp)
        #: By the number of the fold: the last one's or, `in_rounds`, every one's.
        self.contests: dict[int, Contest] = {}
        self._trained = market.train(workers, folds, n_resamples)
        self._places = {fold.number: place for place, fold in enumerate(folds)}
        self._earlier: dict[tuple[int, int], Floats] = {}

    def play(self, candidates: Indices, up_to: int | None = None) -> None:
        """Bring candidates that have played equally often up to so many resamples."""
        resamples = range(self.n_played[candidates[0]], up_to or self.n_resamples)
        player, response = self.player.only(candidates), self.market.loss.response
        for fits in fit_resamples(
            self.workers, player, self.folds, resamples, response
        ):
            ours = fits if len(resamples) == self.n_resamples else self._so_far(fits)
            found = self._contest(fits).measure(ours)[..., 0]
            self.measures[:, fits.candidates, self._places[fits.fold.number]] = found
            for candidate in fits.candidates[~np.isfinite(found[PAYOFF] + found[LOSS])]:
                player.log.failures[int(candidate)].append(NOT_FINITE)
        self.n_played[candidates] = resamples.stop

    def _contest(self, fits: Fits) -> Contest:
        """Return the contest of the fits' fold. The first fits hold the lead's."""
        fold, lead = fits.fold, self.player.lead
        if fold.number not in self.contests:
            contest = Contest.on(
                self.market, fold.test, self._trained.pop(fold.number, ())
            )
            if self.market.mirror is not None:
                if lead in self.player.log.failures:
                    raise opponent_failed(
                        f"'monopoly' (candidate {lead}, on a resample)",
                        f"{self.player.log.failures[lead][0]}\nIt works on the whole "
                        "fold. If it needs that many rows, set resampling='bootstrap'.",
                    )
                position = fits.candidates.tolist().index(lead)
                contest = contest.mirroring(fits.values(position))
            if not self.in_rounds:
                self.contests.clear()
            self.contests[fold.number] = contest
        return self.contests[fold.number]

    def _so_far(self, fits: Fits) -> Floats:
        """Return the candidates' predictions on these resamples and all earlier ones."""
        keys = [(candidate, fits.fold.number) for candidate in fits.candidates.tolist()]
        for key, values in zip(keys, fits.block(slice(None))[:], strict=True):
            self._earlier[key] = np.concatenate(
                [self._earlier.get(key, values[:0]), values]
            )
        return np.stack([self._earlier[key] for key in keys])
