"""The verdict on a `BestResponseRegressor`: clones of it, beside the model that it wraps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import r2_score

from .._best_response.inputs import ResponseInputs
from .._engine.player import Player
from .._engine.workers import Task, Workers
from .._exceptions import CompetitionWarning
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from ..paths.convergence import quiet
from ..paths.dataset import Dataset
from .arena import Arena, ByFold, on_whole_folds, predict
from .interval import Interval
from .result import Column, Comparison, Reaction, report
from .splits import FoldCutter, warn_too_small


def _fit(
    data: Dataset, model: Any, rows: Indices, test: Indices, pairwise: bool
) -> tuple[str, Floats] | ValueError:
    """One task: return a clone's policy and predictions. Its fit parameters come last."""
    X, y, params = data.training(rows, pairwise, -1)
    try:
        with quiet(True, CompetitionWarning):  # the fit on all the rows has given them
            model = clone(model).fit(X, y, **params)
    except ValueError as error:
        return error
    return model.policy_, model.predict(data.testing(test, rows, pairwise))


class BestResponseComparer:
    """Plays clones of the fitted `model` on the folds of `inputs`."""

    def __init__(
        self, workers: Workers, model: Any, inputs: ResponseInputs, cutter: FoldCutter
    ):
        self.workers, self.model, self.cutter = workers, model, cutter
        self.market = market = inputs.market
        self.prices = inputs.prices
        self.folds, fold_weights = market.playable(inputs.folds)
        self.player, self.n_resamples = inputs.player, inputs.n_resamples
        if not (market.mirror or market.trained):
            # Only an opponent that trains on these rows too calls for samples of them.
            self.player = on_whole_folds(inputs.player)
        n_plain = inputs.n_resamples if self.player.sampler.scheme else 1
        everyone = market.equilibrium
        n_fits = min(1 + (model.n_opponents if everyone else 1), n_plain)
        plain = self._plain(self.player, n_plain)
        self.plain = [each[:n_fits] for each in plain]
        self.policies, self.moved = self._moved(self.player, self.plain)
        mirrored = self.moved if everyone else plain
        self.arena = Arena(
            workers, market, self.folds, fold_weights, n_plain, mirrored, cutter.units
        )

    def _plain(self, player: Player, n_fits: int) -> ByFold:
        found = predict(self.workers, player, self.folds, n_fits, self.market)
        return [found[0, fold.number] for fold in self.folds]

    def _moved(self, player: Player, plain: ByFold) -> tuple[list[str], ByFold]:
        """Fit a clone on the sample behind each `plain` fit.

        Returns each fold's first policy, and the predictions.
        """
        moved = [each.copy() for each in plain]
        policies = np.full((len(plain), len(plain[0])), "none", dtype=object)
        places = [*np.ndindex(policies.shape)] if self.model.policy_ != "none" else []
        tasks = (self._task(player, self.folds[i], fit) for i, fit in places)
        errors = {}
        for (i, fit), found in zip(places, self.workers.map(tasks), strict=True):
            if isinstance(found, ValueError):
                errors[i] = found
            else:
                policies[i, fit], moved[i][fit, :, 0] = found
        warn_too_small([*errors.values()])
        return policies[:, 0].tolist(), moved

    def _task(self, player: Player, fold: Fold, resample: int) -> Task:
        rows = player.sample(fold, resample).rows
        cv = [
            tuple(np.flatnonzero(np.isin(rows, part)) for part in (own.train, own.test))
            for own in self.cutter.within(np.unique(rows))
        ]
        model = clone(self.model).set_params(cv=cv, n_jobs=None, verbose=0)
        if model.market == "closest":
            model.set_params(reward=self.market.reward)
        args = (model, rows, fold.test, player.bundles[0].pairwise)
        return Task(_fit, args, len(cv) * self.n_resamples, cacheable=False)

    def _column(self, shipped: str, policies: Sequence[str], ours: ByFold) -> Column:
        scores, losses = [], []
        for contest, values in zip(self.arena.contests, ours, strict=True):
            truth, weights = contest.truth, contest.weights
            losses.append(self.market.loss(values, truth).mean(axis=0) @ weights)
            each = [
                r2_score(truth, v, sample_weight=weights) for v in values if len(v) > 1
            ]
            scores.append(np.mean(each or np.nan))
        measures = self.arena.measures(ours)
        if not self.prices:  # a price that stays out is far off on purpose
            measures |= {"score": np.array(scores), "ordinary_loss": np.array(losses)}
        return Column({"policy": shipped}, [{"policy": p} for p in policies], measures)

    def _response(self) -> Reaction:
        """Give the first trained opponent a clone too. One of ours serves if it can."""
        arena, theirs = self.arena, self.moved
        player = arena.responder(self.player)
        alike = getattr(player.sampler, "size", 1) == 1
        if not alike:
            theirs = self._moved(player, self._plain(player, 1))[1]
        contests = arena.replacing_first(theirs, mirrored=alike)
        measures = [arena.measures(each, contests) for each in (self.plain, self.moved)]
        gain = arena.interval(self.plain, [self.moved], after=contests)
        return Reaction(measures, gain, "does the same")

    def report(self) -> Comparison:
        arena, model, gain = self.arena, self.model, None
        note = "The monopoly choice is the wrapped model."
        if model.policy_ != "none":
            found = arena.interval(self.plain, [self.moved])
            # The clones have fewer rows to learn from, so the shipped model may gain more.
            high = max(found.high, model.gain_ + 2 * model.gain_se_)
            gain = Interval(found.gain, found.low, high)
            n_moved = len(self.folds) - self.policies.count("none")
            note += f" Each fold learnt a policy afresh, and {n_moved} found moves that pay."
        columns = [
            self._column("none", ["none"] * len(self.folds), self.plain),
            self._column(model.policy_, self.policies, self.moved),
        ]
        response = self._response() if arena.can_respond else None
        return report(model, arena, columns, gain, response, note)
