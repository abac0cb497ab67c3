"""The one generator of fits on resamples, and its one policy for samples that fail."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, tee
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._rules.halves import HalfSampler
from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Fold, Sample, Sampler
from ..paths.bundle import Bundle
from ..paths.convergence import quiet
from ..paths.dataset import Dataset
from ..paths.fitting import predict_bundle
from ..paths.pipeline import shares_last_step
from ..paths.predictions import Block, Predictions
from ..paths.proof import prove
from .categories import keeping_categories, keeping_rare_classes
from .generated import Generated
from .log import Log
from .workers import Task, Workers

#: The most bytes of predictions that one bundle holds for one fold.
BUNDLE_BYTES = 2**26
#: The most bytes that the samples of one task take to describe.
SAMPLE_BYTES = 2**26
#: A sample is drawn again this often at most. So many failures in a row are no bad luck.
MAX_REDRAWS = 20

#: The number of each resample, and which attempt at it is meant.
Draws = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Player:
    """Candidates, and the samples that they train on.

    Their fit parameters travel with the data: each bundle names its own.
    """

    name: str
    bundles: Sequence[Bundle]
    sampler: Sampler | Generated
    n_candidates: int = 1
    #: Whether a failed fit raises, instead of going into the log.
    strict: bool = False
    #: The candidate that every sample must suit, and whose fits come first. With None,
    #: it is enough that a sample suits any.
    lead: int | None = None
    log: Log = field(default_factory=Log)

    def proved(
        self, data: Dataset, folds: Sequence[Fold], response: Response
    ) -> "Player":
        """Return the player with only those paths that repeat a real fit."""
        return replace(self, bundles=prove(self.bundles, data, folds, response))

    def sample(self, fold: Fold, resample: int) -> Sample:
        """Return the sample that its fits on this resample had, after any redraws."""
        assert isinstance(self.sampler, Sampler)
        fold, (draw,) = _lot(self.log, fold, [resample])
        return self.sampler.draw(fold, *draw)

    def only(self, candidates: Sequence[int] | Indices) -> "Player":
        """Return the player with some of its candidates. It writes to the same log."""
        wanted = np.zeros(self.n_candidates, dtype=bool)
        wanted[candidates] = True
        cut = (each.take(np.flatnonzero(wanted[each.indices])) for each in self.bundles)
        return replace(self, bundles=[each for each in cut if len(each)])


@dataclass(frozen=True)
class Fits:
    """Some candidates' predictions of a fold's test rows, from some of its resamples."""

    fold: Fold
    candidates: Indices
    resamples: Indices
    predictions: Predictions
    data: Dataset

    @property
    def shape(self) -> tuple[int, int, int, int]:
        n_rows, width = len(self.fold.test), self.predictions.width
        return len(self.candidates), len(self.resamples), n_rows, width

    def block(self, rows: slice) -> Block:
        """Prepare to read some of the test rows. Index it with a slice of candidates."""
        return self.predictions.block(self.data, self.fold.test, rows)

    def values(self, position: int) -> Floats:
        """Return one candidate's predictions (n_resamples, n_rows, width)."""
        return self.block(slice(None))[position : position + 1][0]


class _Lot(NamedTuple):
    """Resamples of one fold that are fitted, checked and yielded together."""

    fold: Fold
    draws: Draws


def fit_resamples(
    workers: Workers,
    player: Player,
    folds: Sequence[Fold],
    resamples: range,
    response: Response,
    at_once: int | None = None,
) -> Iterator[Fits]:
    """Fit every candidate on these resamples of each fold, and yield bundle by bundle.

    A fold's bundles come together, for `at_once` resamples at a time or else for all.
    Folds may come in any order, because one with a sample that does not suit the player
    waits until that is redrawn. Fits that still fail are yielded, and logged.
    """
    player = player.proved(workers.data, folds, response)
    log, size = player.log, at_once or len(resamples)
    n_values = size * max(len(fold.test) for fold in folds) * response.width
    bundles = right_size(player.bundles, n_values, len(folds) * len(resamples), workers)
    bundles.sort(key=lambda bundle: player.lead not in bundle.indices.tolist())
    starts = range(0, len(resamples), size)
    waiting = deque((fold, resamples[i : i + size]) for fold in folds for i in starts)
    while waiting:
        lots = [_lot(log, *each) for each in waiting]
        unsuited = []
        for lot, stream in _fit_lots(workers, player.sampler, bundles, lots, response):
            wanted = waiting.popleft()
            held, bad = _read_until_suited(player, lot, stream)
            if bad:
                unsuited.append((wanted, bad))
                deque(stream, maxlen=0)
                if workers.count == 1:  # nothing runs ahead, so deal with it at once
                    break
                continue
            _settle(log, lot.fold, wanted[1])
            for fits in chain(held, stream):
                _record(player, lot, fits, response)
                yield fits
        for (fold, numbers), bad in reversed(unsuited):
            _redraw(workers, player, log.folds.get(fold.number, fold), bad, response)
            _settle(log, fold, numbers)
            waiting.appendleft((fold, numbers))


def right_size(
    bundles: Sequence[Bundle], n_values: int, n_samples: int, workers: Workers
) -> list[Bundle]:
    """Split bundles so that their predictions fit in memory and every worker has a task.

    A candidate makes `n_values` predictions at a time, on `n_samples` samples in all.
    """
    sized: list[Bundle] = []
    for bundle in bundles:
        most = len(bundle) if bundle.linear else BUNDLE_BYTES // (8 * n_values)
        if not shares_last_step(bundle.path):
            # Such a bundle costs a fit per candidate, so there is real work to spread.
            n_parts = -(-2 * workers.count // (n_samples * len(bundles)))
            most = min(most, -(-len(bundle) // n_parts))
        sized += bundle.split(most)
    return sized


def _lot(log: Log, fold: Fold, resamples: Iterable[int]) -> _Lot:
    draws = [(r, log.attempts.get((fold.number, r), 0)) for r in resamples]
    return _Lot(log.folds.get(fold.number, fold), draws)


def _settle(log: Log, fold: Fold, resamples: Iterable[int]) -> None:
    log.settled.update((fold.number, resample) for resample in resamples)


def _read_until_suited(
    player: Player, lot: _Lot, stream: Iterator[Fits]
) -> tuple[list[Fits], dict[int, str]]:
    """Read fits until each sample has suited the player, or cannot any more.

    Returns them, and why each resample that is to be redrawn failed.
    """
    bad = {
        r: "" for r, _ in lot.draws if (lot.fold.number, r) not in player.log.settled
    }
    held: list[Fits] = []
    while bad and player.sampler.scheme and (fits := next(stream, None)):
        held.append(fits)
        failures, candidates = fits.predictions.failures, fits.candidates.tolist()
        led = player.lead in candidates
        needed = np.flatnonzero((fits.candidates == player.lead) | (not led)).tolist()
        bad = {
            r: failures[needed[0], sample]
            for sample, (r, _) in enumerate(lot.draws)
            if r in bad and all((position, sample) in failures for position in needed)
        }
        if led:
            break
    if isinstance(player.sampler, HalfSampler) and player.sampler.part is None:
        bad |= {r ^ 1: reason for r, reason in bad.items()}  # keeps the halves disjoint
    return held, bad if held else {}


def _redraw(
    workers: Workers,
    player: Player,
    fold: Fold,
    bad: dict[int, str],
    response: Response,
) -> None:
    """Look for samples that suit the player, and log them if all are found.

    The new samples keep the rare categories and, if that is not enough, the rare classes.
    """
    data, log = workers.data, player.log
    scouts = player if player.lead is None else player.only([player.lead])
    fold = keeping_categories(fold, data.X, data.X_test)
    wider = keeping_rare_classes(fold)
    for mended in [fold] if wider is fold else [fold, wider]:
        left, n_in_a_row = bad, 0
        attempts: dict[tuple[int, int], int] = {}
        for attempt in range(1, MAX_REDRAWS + 1):
            attempts |= {(fold.number, resample): attempt for resample in left}
            lot = _Lot(mended, [(resample, attempt) for resample in left])
            for _, stream in _fit_lots(
                workers, player.sampler, scouts.bundles, [lot], response
            ):
                left = _read_until_suited(scouts, lot, iter(list(stream)))[1]
            if not left:
                log.attempts |= attempts
                log.folds[fold.number], log.redraw_reason = mended, min(bad.values())
                return
            n_in_a_row = (n_in_a_row + len(left)) * (len(left) == len(lot.draws))
            if n_in_a_row >= MAX_REDRAWS:
                break


def _record(player: Player, lot: _Lot, fits: Fits, response: Response) -> None:
    """Write the fits into the player's log, or raise the error of a strict one's."""
    log, candidates = player.log, fits.candidates.tolist()
    for candidate in candidates:
        log.paths[candidate] |= fits.predictions.paths
    log.mended.update(
        (lot.fold.number, lot.draws[s][0]) for s in fits.predictions.mended
    )
    for (position, sample), reason in fits.predictions.failures.items():
        if player.strict:  # the same fit again, now to raise its own error
            where = (lot.fold, player.sampler, [lot.draws[sample]], response)
            _fit(fits.data, *where, True, *player.only([candidates[position]]).bundles)
        log.failures[candidates[position]].append(reason)


def _fit_lots(
    workers: Workers,
    sampler: Sampler | Generated,
    bundles: Sequence[Bundle],
    lots: Sequence[_Lot],
    response: Response,
) -> Iterator[tuple[_Lot, Iterator[Fits]]]:
    """Yield each lot with its fits, which must all be read before the next lot."""
    # A generated training set is drawn once, for all the bundles.
    fresh = isinstance(sampler, Generated)
    teams = [bundles] if fresh else [[bundle] for bundle in bundles]

    def tasks(lot: _Lot, team: Sequence[Bundle]) -> list[Task]:
        size, n_values = 1, len(lot.fold.test)
        if team[0].linear and not fresh:
            n_values = len(workers.data.origin)
            if workers.cache is None:  # one task fits many samples at once
                count = workers.linear_count
                n_parts = 1 if count == 1 else -(-4 * count // (len(lots) * len(teams)))
                most = SAMPLE_BYTES // (24 * len(lot.fold.train) or 1)
                size = max(min(-(-len(lot.draws) // n_parts), most), 1)
        found = []
        for start in range(0, len(lot.draws), size):
            draws = lot.draws[start : start + size]
            n_fits = sum(map(len, team)) * len(draws)
            args = (lot.fold, sampler, draws, response, False, *team)
            found.append(
                Task(_fit, args, n_fits, 8 * n_fits * n_values * response.width)
            )
        return found

    ahead, behind = tee(tasks(lot, team) for lot in lots for team in teams)
    results = workers.map(chain.from_iterable(ahead))

    def stream(lot: _Lot) -> Iterator[Fits]:
        resamples = np.array([resample for resample, _ in lot.draws])
        for team in teams:
            parts = list(islice(results, len(next(behind))))
            for number, bundle in enumerate(team):
                joined = Predictions.join([part.by_bundle[number] for part in parts])
                yield Fits(lot.fold, bundle.indices, resamples, joined, workers.data)

    return ((lot, stream(lot)) for lot in lots)


@dataclass(frozen=True)
class _Result:
    by_bundle: list[Predictions]

    @property
    def failed(self) -> bool:
        return any(each.failed for each in self.by_bundle)


def _fit(
    data: Dataset,
    fold: Fold,
    sampler: Sampler | Generated,
    draws: Draws,
    response: Response,
    strict: bool,
    *bundles: Bundle,
) -> _Result:
    """One task: fit the bundles on some samples, and predict the fold's test rows."""
    if isinstance(sampler, Generated):
        X, y, seed = sampler.training_set(fold.number, *draws[0])
        data, samples = (
            replace(data, X=X, y=y),
            [Sample(np.arange(sampler.n_samples), None, seed)],
        )
    else:
        samples = [sampler.draw(fold, *draw) for draw in draws]
    found = []
    for bundle in bundles:
        # A fold's first resample warns for all of them.
        repeat = not bundle.linear and all(number for number, _ in draws)
        with quiet(repeat, ConvergenceWarning):
            own = predict_bundle(bundle, data, samples, fold.test, response, strict)
        if isinstance(sampler, Generated):  # coefficients need their own data
            values = own.block(data, fold.test, slice(None))[:][:, 0]
            own = replace(
                own, values=[(np.arange(len(bundle)), values)], coefficients=None
            )
        found.append(own)
    return _Result(found)
