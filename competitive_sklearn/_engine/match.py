"""The game on resampled fits: every candidate against the opponents, fold by fold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from .._rules.losses import Rules
from .._rules.responses import Floats
from .._rules.samples import Fold, Sampler
from .._rules.shares import Opposition
from ..paths.bundle import Bundle as Group
from ..paths.predictions import Predictions
from .categories import keeping_categories, keeping_rare_classes
from .contest import MEASURES, Customers, contest, read_errors
from .fits import Entry, predict_entries, right_size
from .opponents import FrozenOpponent, LoggedOpponent, TrainedOpponent, opponent_failed
from .workers import Workers

#: How often a sample that the game cannot be played on is drawn again.
MAX_REDRAWS = 20

#: Groups, each with the resamples that it is to play.
Lineup = Sequence[tuple[Group, range]]
Results = Iterator[tuple[Entry, Predictions]]


@dataclass(frozen=True)
class Game:
    """Who plays whom, on which rows, and by what rules."""

    rules: Rules
    customers: Customers
    folds: Sequence[Fold]
    groups: Sequence[Group]
    n_candidates: int
    sampler: Sampler
    n_resamples: int
    #: The candidate that the ordinary search chose.
    monopoly: int
    #: Whether its fits on the other samples are an opponent.
    mirrored: bool = False
    trained: Sequence[TrainedOpponent] = ()
    fixed: Sequence[FrozenOpponent | LoggedOpponent] = ()
    #: Whether a candidate's failure raises.
    strict: bool = False
    #: Whether a sample that only the monopoly choice fails on is redrawn too.
    needs_monopoly: bool = False


class Match:
    """Plays a `Game` and keeps the books."""

    def __init__(self, workers: Workers, game: Game):
        self.workers, self.game = workers, game
        self.folds = list(game.folds)
        shape = (game.n_candidates, len(self.folds))
        #: (n_measures, n_candidates, n_folds, n_resamples); NaN where not played.
        self.measures = np.full((len(MEASURES), *shape, game.n_resamples), np.nan)
        self.bias2 = np.full(shape, np.nan)
        #: For each fold, the traceback of each failed (candidate, resample).
        self.failures: list[dict[tuple[int, int], str]] = [{} for _ in self.folds]
        #: How often each (fold, resample) has been redrawn.
        self.attempts = np.zeros((len(self.folds), game.n_resamples), dtype=int)
        #: How many other samples of each fold had rows swapped in to keep a category.
        self.mended = np.zeros(len(self.folds), dtype=int)
        self.paths: dict[int, set[str]] = defaultdict(set)
        self.opening = True

        n_values = (
            max(len(fold.test) for fold in self.folds) * game.rules.loss.response.width
        )
        self.groups = right_size(
            game.groups,
            n_values * game.n_resamples,
            len(self.folds) * game.n_resamples,
            workers,
        )
        # The monopoly choice goes first, because the others may have to face it.
        self.groups.sort(key=lambda group: game.monopoly not in group.indices)

    def run(self) -> None:
        everything = range(self.game.n_resamples)
        self.open([(group, everything) for group in self.groups])

    def open(self, lineup: Lineup) -> None:
        """Play the first round, in which the monopoly choice plays every resample."""
        self.play(self.folds, lineup)
        for mend in (
            lambda fold: keeping_categories(fold, self.workers.data.X),
            keeping_rare_classes,
        ):
            if redrawn := self._redraw(lineup, mend):
                self.play(redrawn, lineup)
        self.opening = False
        game = self.game
        for fold, failures in zip(self.folds, self.failures, strict=True):
            for (candidate, resample), reason in failures.items():
                if game.strict:  # the same fit again, now to raise its own error
                    entry = self._entry(fold, self._alone(candidate), [resample])
                    list(
                        predict_entries(self.workers, [entry], game.rules.loss.response)
                    )
                if game.mirrored and candidate == game.monopoly:
                    raise opponent_failed(
                        f"'monopoly' (candidate {candidate}, on a resample)",
                        f"{reason}\nIt works on the whole fold. If it needs that many "
                        "rows, set resampling='bootstrap'.",
                    )

    def _alone(self, candidate: int) -> Group:
        group = next(group for group in self.groups if candidate in group.indices)
        return group.take(np.flatnonzero(group.indices == candidate))

    @property
    def failed(self) -> NDArray[np.bool_]:
        """Whether each candidate failed on any resample."""
        failed = np.zeros(self.game.n_candidates, dtype=bool)
        failed[[key[0] for failures in self.failures for key in failures]] = True
        return failed

    def play(self, folds: Sequence[Fold], lineup: Lineup) -> None:
        """Fit the line-up, and in the opening round the opponents; settle each fold."""
        game = self.game
        trained = game.trained if self.opening else ()

        def entries() -> Iterator[Entry]:
            for fold in folds:
                for rival in trained:
                    draws = [(resample, 0) for resample in range(game.n_resamples)]
                    yield Entry(fold, rival.group, rival.sampler, draws)
                for group, resamples in lineup:
                    yield self._entry(fold, group, resamples)

        n_entries = len(folds) * (len(lineup) + len(trained))
        results = predict_entries(
            self.workers, entries(), game.rules.loss.response, n_entries
        )
        for number, of_fold in groupby(results, lambda pair: pair[0].fold.number):
            fold = self.folds[number]
            customers = game.customers.at(fold.test)
            opponents, rest = [], iter(of_fold)
            if self.opening:
                self.failures[number], self.mended[number] = {}, 0
                opponents = self._opponents(fold, customers, rest)
            self.settle(fold, customers, opponents, map(self._book, rest))

    def _entry(self, fold: Fold, group: Group, resamples: Iterable[int]) -> Entry:
        draws = [(r, int(self.attempts[fold.number, r])) for r in resamples]
        # In the opening round a sample may yet be redrawn.
        strict = self.game.strict and not self.opening
        return Entry(fold, group, self.game.sampler, draws, strict)

    def _opponents(
        self, fold: Fold, customers: Customers, results: Results
    ) -> list[Opposition]:
        """Read the trained opponents' fits off the front of `results`; add the rest."""
        game = self.game
        where = (self.workers.data, fold.test, game.rules.loss, customers.truth)
        errors = [rival.errors(*where) for rival in game.fixed]
        fits = islice(results, len(game.trained))
        for rival, (_, first) in zip(game.trained, fits, strict=True):
            predictions = rival.check(
                first, self.workers.data, fold, game.rules.loss.response
            )
            self.mended[fold.number] += predictions.n_mended
            errors.append(read_errors(predictions, 0, *where))
        for opponent, own in zip([*game.fixed, *game.trained], errors, strict=True):
            if np.isnan(own).any():
                raise opponent_failed(opponent.name, "Its loss is NaN.")
        return [Opposition(each) for each in errors]

    def _book(self, result: tuple[Entry, Predictions]) -> tuple[Entry, Predictions]:
        entry, predictions = result
        indices = entry.group.indices.tolist()
        for (position, sample), reason in predictions.failures.items():
            key = (indices[position], entry.draws[sample][0])
            self.failures[entry.fold.number][key] = reason
        for candidate in indices:
            self.paths[candidate] |= predictions.paths
        if self.game.monopoly in indices:
            counted = [entry.sampler.draw(entry.fold, *d) for d in entry.draws if d[1]]
            self.mended[entry.fold.number] += predictions.n_mended - sum(
                sample.mended for sample in counted
            )
        return result

    def settle(
        self,
        fold: Fold,
        customers: Customers,
        opponents: list[Opposition],
        results: Results,
    ) -> None:
        """Turn one fold's fits into measures. It adds the mirrored rival to `opponents`."""
        game, data = self.game, self.workers.data
        for entry, predictions in results:
            indices = entry.group.indices
            if game.mirrored and game.monopoly in indices:
                position = indices.tolist().index(game.monopoly)
                errors = read_errors(
                    predictions,
                    position,
                    data,
                    fold.test,
                    game.rules.loss,
                    customers.truth,
                )
                opponents.append(Opposition(errors, mirrored=True))
            resamples = np.array([resample for resample, _ in entry.draws])
            measures, self.bias2[indices, fold.number] = contest(
                predictions,
                resamples,
                opponents,
                data,
                fold.test,
                customers,
                game.rules,
                self.tallies(entry),
            )
            self.measures[:, indices[:, None], fold.number, resamples] = measures
            for position, sample in np.argwhere(~np.isfinite(measures[0])).tolist():
                key = (int(indices[position]), int(resamples[sample]))
                self.failures[fold.number].setdefault(key, "Its loss is not finite.")

    def tallies(self, entry: Entry) -> list[Floats] | None:
        """Return the running tallies of candidates that play in several rounds."""
        return None

    def fold_means(self) -> Floats:
        """Return the measures (n_measures, n_candidates, n_folds), over resamples."""
        return self.measures.mean(axis=-1)

    def _redraw(self, lineup: Lineup, mend: Callable[[Fold], Fold]) -> list[Fold]:
        """Replace the samples that failed every candidate, or a needed monopoly choice.

        Return their folds, as `mend` has set them.
        """
        game = self.game
        players = np.zeros(game.n_resamples, dtype=int)
        for group, resamples in lineup:
            players[list(resamples)] += len(group)
        pending, before = {}, (list(self.folds), self.attempts.copy())
        for number, failures in enumerate(self.failures):
            n_failed = np.bincount([r for _, r in failures], minlength=game.n_resamples)
            useless = n_failed == players
            useless[[r for c, r in failures if c == game.monopoly]] |= (
                game.needs_monopoly
            )
            if useless.any() and game.sampler.scheme is not None:
                pending[number] = np.flatnonzero(useless).tolist()
                self.folds[number] = mend(self.folds[number])
        redrawn = [self.folds[number] for number in pending]
        scout = self._alone(game.monopoly)
        for attempt in range(1, MAX_REDRAWS + 1):
            for number, bad in pending.items():
                self.attempts[number, bad] = attempt
            entries = [
                self._entry(self.folds[n], scout, bad) for n, bad in pending.items()
            ]
            n_bad = sum(map(len, pending.values()))
            pending = {
                entry.fold.number: [entry.draws[s][0] for _, s in predictions.failures]
                for entry, predictions in predict_entries(
                    self.workers, entries, game.rules.loss.response
                )
                if predictions.failures
            }
            if sum(map(len, pending.values())) == n_bad >= game.n_resamples:
                # So many failures in a row are not a matter of luck.
                self.folds, self.attempts = before
                return []
        return redrawn
