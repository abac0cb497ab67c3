"""The kinds of opponent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._exceptions import Unplayable
from .._rules.responses import Floats, Response
from .._rules.samples import Fold, Sampler
from .player import Fits, Player
from .resampling import fit_resamples
from .workers import Workers


def opponent_failed(name: str, reason: object) -> ValueError:
    return ValueError(
        f"The opponent {name} failed, and a game without it would be all free wins. "
        f"The cause:\n{reason}"
    )


@dataclass(frozen=True)
class FixedOpponent:
    """A frozen model or a log: one encoded prediction (n_rows, width) for each row."""

    name: str
    #: NaN where it makes no offer.
    values: Floats
    #: Logged values are offers as they stand. A model's go through the market's rule.
    logged: bool


@dataclass(frozen=True)
class TrainedOpponent:
    """An estimator that is refitted on samples of its own."""

    player: Player
    #: How many independent opponents its fits stand for.
    count: int = 1

    def fit(
        self,
        workers: Workers,
        folds: Sequence[Fold],
        n_resamples: int,
        response: Response,
    ) -> Iterator[Fits]:
        """Yield its fits on each fold: at least one for each opponent."""
        resamples = range(max(n_resamples, self.count))
        try:
            for fits in fit_resamples(workers, self.player, folds, resamples, response):
                for reason in fits.predictions.failures.values():
                    raise opponent_failed(self.player.name, reason)
                yield fits
        except Unplayable as error:
            raise opponent_failed(self.player.name, error) from None


@dataclass(frozen=True)
class MirroredOpponent:
    """Opponents that run our own candidates, so our fits on other samples serve as theirs."""

    #: "monopoly" or "equilibrium".
    name: str
    count: int
    #: Their own samples, if ours cannot serve; see `Market.against`.
    sampler: Sampler | None = None
