"""The one generator of fits on resamples, and its one policy for samples that fail."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain

from .._rules.halves import HalfSampler
from .._rules.responses import Response
from .._rules.samples import Fold
from .categories import keeping_categories, keeping_rare_classes
from .log import FoldLog
from .player import Fits, Player
from .tasks import Lot, fit_lots, fit_task, right_size
from .workers import Workers

#: A sample is drawn again this often at most. So many failures in a row are no bad luck.
MAX_REDRAWS = 20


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

    A sample is *bad* if the player's lead fails on it or, with no lead, if every
    candidate does. Its fold then waits until it is redrawn, so folds may come in any
    order. Fits that still fail are yielded, and logged.
    """
    player = player.proved(workers.data, folds, response)
    size = at_once or len(resamples)
    n_values = size * max(len(fold.test) for fold in folds) * response.width
    bundles = right_size(player.bundles, n_values, len(folds) * len(resamples), workers)
    bundles.sort(key=lambda bundle: player.lead not in bundle.indices.tolist())
    parts = [
        resamples[start : start + size] for start in range(0, len(resamples), size)
    ]
    waiting = deque((log, part) for log in map(player.log.of, folds) for part in parts)
    while waiting:
        lots = [
            Lot(log.fold, [(r, log.attempts.get(r, 0)) for r in part])
            for log, part in waiting
        ]
        to_redraw = []
        for lot, stream in fit_lots(workers, player.sampler, bundles, lots, response):
            log, part = waiting.popleft()
            read, bad = _find_bad(player, set(part) - log.final, stream)
            log.final.update(part)
            if not bad:
                for fits in chain(read, stream):
                    _record(player, log, lot, fits, response)
                    yield fits
                continue
            to_redraw.append((log, part, bad))
            deque(stream, maxlen=0)  # discards the lot's other fits
            if workers.count == 1:  # nothing runs ahead, so deal with it at once
                break
        for log, part, bad in reversed(to_redraw):
            _redraw(workers, player, log, bad, response)
            waiting.appendleft((log, part))


def _find_bad(
    player: Player, resamples: set[int], stream: Iterator[Fits]
) -> tuple[list[Fits], dict[int, str]]:
    """Read just enough fits to tell which of these resamples are bad.

    Returns the fits that were read, and why each bad resample failed.
    """
    read: list[Fits] = []
    bad = dict.fromkeys(resamples if player.sampler.scheme else (), "")
    while bad and (fits := next(stream, None)):
        read.append(fits)
        failures, candidates = fits.predictions.failures, fits.candidates.tolist()
        has_lead = player.lead in candidates
        tried = [candidates.index(player.lead)] if has_lead else range(len(candidates))
        bad = {
            resample: failures[tried[0], sample]
            for sample, resample in enumerate(fits.resamples.tolist())
            if resample in bad and all((each, sample) in failures for each in tried)
        }
        if has_lead:
            break
    if isinstance(player.sampler, HalfSampler) and player.sampler.part is None:
        bad |= {r ^ 1: reason for r, reason in bad.items()}  # keeps the halves disjoint
    return read, bad


def _redraw(
    workers: Workers,
    player: Player,
    log: FoldLog,
    bad: dict[int, str],
    response: Response,
) -> None:
    """Look for a good sample in place of each bad one, and log them if all are found.

    The new samples keep the rare categories and, if that is not enough, the rare classes.
    """
    bundles = (player if player.lead is None else player.only([player.lead])).bundles
    careful = keeping_categories(log.fold, workers.data.X, workers.data.X_test)
    more_careful = keeping_rare_classes(careful)
    for fold in [careful] if more_careful is careful else [careful, more_careful]:
        left, n_in_a_row = set(bad), 0
        attempts: dict[int, int] = {}
        for attempt in range(1, MAX_REDRAWS + 1):
            attempts |= dict.fromkeys(left, attempt)
            lot = Lot(fold, [(resample, attempt) for resample in sorted(left)])
            ((_, stream),) = fit_lots(workers, player.sampler, bundles, [lot], response)
            left = set(_find_bad(player, left, iter(list(stream)))[1])
            if not left:
                log.attempts |= attempts
                log.fold, player.log.redraw_reason = fold, min(bad.values())
                return
            n_in_a_row = n_in_a_row + len(left) if len(left) == len(lot.draws) else 0
            if n_in_a_row >= MAX_REDRAWS:
                break


def _record(
    player: Player, log: FoldLog, lot: Lot, fits: Fits, response: Response
) -> None:
    """Write the fits into the player's log, or raise the error of a strict one's."""
    candidates = fits.candidates.tolist()
    for candidate in candidates:
        player.log.paths[candidate] |= fits.predictions.paths
    if not player.log.varying.issuperset(candidates):
        player.log.varying.update(candidates[i] for i in fits.predictions.varying())
    log.mended.update(fits.resamples[fits.predictions.mended].tolist())
    for (position, sample), reason in fits.predictions.failures.items():
        if player.strict:  # the same fit again, now to raise its own error
            (alone,) = player.only([candidates[position]]).bundles
            draws = [lot.draws[sample]]
            fit_task(fits.data, lot.fold, player.sampler, draws, response, True, alone)
        player.log.failures[candidates[position]].append(reason)
