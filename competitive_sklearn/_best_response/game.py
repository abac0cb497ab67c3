"""Playing every move on out-of-fold rows, and learning a policy from the payoffs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._engine.contest import Contest
from .._engine.resampling import fit_resamples
from .._engine.workers import Workers
from .._inputs.plausibility import check_not_exact
from .._rules.responses import Floats, Response
from .._rules.samples import Sampler
from ..paths.bundle import Bundle
from .choice import Choice, Takings, choose
from .inputs import ResponseInputs, parts_of
from .median import MedianModel
from .moves import Moves

#: The policy learns from our fits on this many resamples. The others are the opponents'.
N_LESSONS = 2
#: How often the opponents answer our policy with ``opponents="equilibrium"``.
N_ROUNDS = 4


def columns_of(model: Any, number: int) -> tuple[Response, slice]:
    """Return what the adviser `number` predicts, and which of those columns are used."""
    if isinstance(model, MedianModel):
        return Response("value", 3), slice(1, 2) if number else slice(None)
    return Response("value", 1), slice(None)


def n_lessons(inputs: ResponseInputs) -> int:
    everyone = inputs.market.equilibrium
    return inputs.n_resamples if everyone else min(N_LESSONS, inputs.n_resamples)


def count_fits(inputs: ResponseInputs, n_advisers: int) -> int:
    """Return how many fits `learn` makes."""
    whole = inputs.player.sampler.scheme is not None
    ours = inputs.n_resamples if inputs.market.mirror else n_lessons(inputs)
    theirs = len(inputs.market.trained) * inputs.n_resamples
    return len(inputs.folds) * (
        ours + whole + n_advisers * (n_lessons(inputs) + whole) + theirs
    )


def _out_of_fold(
    workers: Workers,
    inputs: ResponseInputs,
    bundle: Bundle,
    n_fits: int,
    response: Response,
) -> Floats:
    """Return predictions (n_fits + 1, n_rows, width): on resamples, then on whole folds."""
    player = replace(inputs.player, bundles=[bundle])
    player = player.proved(workers.data, inputs.folds, response)
    players = [(player, n_fits)]
    if player.sampler.scheme is not None:
        players.append(
            (replace(player, sampler=Sampler(None, player.sampler.entropy)), 1)
        )
    found = []
    for each, count in players:
        fits = fit_resamples(workers, each, inputs.folds, range(count), response)
        by_fold = {own.fold.number: own.values(0) for own in fits}
        found.append(np.hstack([by_fold[fold.number] for fold in inputs.folds]))
    return np.vstack([found[0], found[-1][:1]])


def _play(contests: Sequence[Contest], ours: Floats, mirrored: Floats) -> Floats:
    """Return the payoffs and the shares (2, n_fits, n_rows, n_moves) of `ours`.

    It is (n_moves, n_fits, n_rows). The contests' rows lie end to end, and any
    mirrored opponents predict `mirrored` (n_fits, n_rows).
    """
    found, stop = np.empty((2, *ours.shape)), 0
    for contest in contests:
        rows = slice(stop, stop := stop + len(contest.truth))
        for fit in range(ours.shape[1]):
            here = contest
            if contest.market.mirror is not None:
                # The contest takes one fit to be on resample 0, so put its own there.
                here = contest.mirroring(np.roll(mirrored[:, rows, None], -fit, axis=0))
            found[:, :, fit, rows] = here.by_row(ours[:, fit, None, rows, None])
    return np.moveaxis(found, 1, -1)


def learn(
    workers: Workers, inputs: ResponseInputs, advisers: Sequence[Bundle]
) -> tuple[Moves, Choice]:
    """Fit every model out of fold, and return the moves and the best policy among them."""
    market, n_fits = inputs.market, n_lessons(inputs)
    rows = np.concatenate([fold.test for fold in inputs.folds])
    truth, weights = market.customers.truth[rows], market.customers.weights[rows]
    trained = market.train(workers, inputs.folds, inputs.n_resamples)
    n_plain = inputs.n_resamples if market.mirror else n_fits
    plain = _out_of_fold(
        workers, inputs, inputs.player.bundles[0], n_plain, market.loss.response
    )
    errors = market.loss(plain[-1], truth)
    check_not_exact(market, float(np.average(errors, weights=weights)))
    columns = [plain[[*range(n_fits), -1]]]
    for number, bundle in enumerate(advisers):
        response, used = columns_of(bundle.estimator, number)
        columns.append(
            _out_of_fold(workers, inputs, bundle, n_fits, response)[..., used]
        )
    columns += [
        np.broadcast_to(each.values[rows], columns[0].shape)
        for each in market.fixed
        if not each.logged
    ]
    estimates = np.concatenate(columns, axis=-1)
    contests = [Contest.on(market, f.test, trained[f.number]) for f in inputs.folds]

    moves = Moves(estimates, truth[:, 0], weights, 4 * market.tolerance, inputs.prices)
    here = moves.situation(estimates)
    ours = np.stack([moves.make(here, np.array(move)) for move in range(len(moves))])
    losses = np.moveaxis(market.loss(ours[..., None], truth), 0, -1)
    known = (here.features, losses, weights, inputs.units[rows], parts_of(inputs))
    # An unmoved price can lose money, so keeping it gets less benefit of the doubt.
    terms = inputs.cap, 1.0 if inputs.prices else 2.0, inputs.player.sampler.entropy

    outcomes = _play(contests, ours[:, :-1], plain[:-1, :, 0])
    choice = choose(Takings(outcomes[0], outcomes[1], *known), *terms)
    if market.equilibrium:
        # Fictitious play: answer the even mixture of all the policies so far.
        for n_policies in range(1, N_ROUNDS + 1):
            theirs = np.take_along_axis(ours, choice.made[None], axis=0)[0, :-1]
            outcomes += (_play(contests, ours[:, :-1], theirs) - outcomes) / n_policies
            choice = choose(Takings(outcomes[0], outcomes[1], *known), *terms)
    return moves, choice
