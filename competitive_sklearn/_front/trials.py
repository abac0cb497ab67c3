"""Trials of the true game: each player tunes and fits on rows of its own."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.metadata_routing import get_routing_for_object

from .._engine.contest import MEASURES, measure_fits
from .._engine.cross_fitting import fit_opponent
from .._engine.match import Match
from .._engine.opponents import TrainedOpponent
from .._engine.workers import Workers
from .._rules.dealing import share_out
from .._rules.responses import Floats
from .._rules.samples import Fold, Sampler
from .._sklearn_private import call_scorer, cut_parameters
from ..paths.bundle import Bundle as Group
from ..paths.bundle import configure
from ..paths.fitting import fit_candidate, respond
from .choice import best_of
from .exceptions import CompetitionWarning
from .job import Job
from .rivals import read_sizes, trained_only
from .schemes import choose_scheme
from .setup import read_opponents

#: The rewards to try, as multiples of the search's own.
REWARDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)

Row = dict[str, Any]


def choices_by_reward(search: Any) -> list[int]:
    """Return a fitted search's best-paying candidate at each of the `REWARDS`."""
    results = search.cv_results_
    # A change of reward changes no winner, so the payoff is linear in it.
    slopes = search.reward_ * results["mean_test_market_share"]
    return [
        best_of(
            results["mean_test_payoff"] + (multiple - 1) * slopes,
            results["eligible"],
            search.monopoly_index_,
        )
        for multiple in REWARDS
    ]


def wanted_params(search: Any, params: dict[str, Any]) -> dict[str, Any]:
    """With metadata routing on, leave out what only a sibling of this search asks for."""
    if not get_config()["enable_metadata_routing"]:
        return params
    wanted = get_routing_for_object(search).consumes("fit", params)
    return {name: params[name] for name in wanted}


@dataclass(frozen=True)
class Trial:
    """What one way of sharing out an outer fold led to."""

    #: The number and measures of the monopoly choice, then of the competitive one.
    choices: tuple[Row, Row]
    #: Their payoffs after the rival has best-responded to the competitive one.
    answered: Floats | None
    #: At each of the `REWARDS`, its own choice's payoff over the monopoly choice's.
    gains_by_reward: Floats
    n_train: int


class Trials:
    """Plays the outer folds of `job`, with `search` as each player's way to tune."""

    def __init__(self, search: Any, job: Job, logged: Any, params: dict[str, Any]):
        assert job.setup is not None
        self.job, self.game = job, job.setup.game
        self.logged, self.params = logged, params
        # Only a `refit` that names a metric or makes the choice is still needed.
        refit = False if search.refit is True else search.refit
        self.search = clone(search).set_params(
            reward=self.game.rules.reward, refit=refit, verbose=0
        )
        self.keyword, self.rivals = read_opponents(search)
        if logged is not None and self.keyword == "monopoly":
            self.keyword = None
        self.sizes = [1.0, *(rival.size for rival in trained_only(self.rivals))]
        if self.keyword:
            self.sizes += read_sizes(search.opponent_data, [self.keyword])
        self._tuned: dict[bytes, Any] = {}

    def on(self, fold: Fold) -> Iterator[Trial]:
        """Yield two trials, or one if no rival needs any of the fold's rows."""
        self._tuned = {}
        rng = np.random.default_rng([self.game.sampler.entropy, fold.number])
        parts = share_out(fold, self.sizes, rng)
        if not all(len(part.train) for part in parts):
            raise ValueError(
                f"An outer training fold has too few rows or groups for {len(parts)} "
                "players to have their own."
            )
        yield self._play(parts, rng)
        if len(parts) > 1:
            swapped = [parts[1], parts[0], *parts[2:]]
            equal = self.sizes[1] == 1
            yield self._play(
                swapped if equal else share_out(fold, self.sizes, rng), rng
            )

    def _play(self, parts: Sequence[Fold], rng: np.random.Generator) -> Trial:
        game, data, ours = self.game, self.job.data, parts[0]
        customers = game.customers.at(ours.test)
        where = (data, ours.test, game.rules.loss, customers.truth)
        samplers = [Sampler(None, int(rng.integers(2**31))) for _ in parts]

        def rival_errors(name: str, group: Group, player: int) -> Floats:
            opponent = TrainedOpponent(name, group, samplers[player])
            part = parts[player]
            model = fit_opponent(data, opponent, part, 0).model
            X = data.testing(part.test, part.train, group.pairwise)
            values = respond(model, X, len(part.test), game.rules.loss.response)
            return game.rules.loss.errors(values[None], customers.truth)

        search = self._tune(ours)
        pair = [search.monopoly_index_, search._chosen]
        by_reward = choices_by_reward(search)
        played = sorted({*pair, *by_reward})
        scores, values = zip(
            *(self._refit(i, ours, samplers[0], search._metric) for i in played),
            strict=True,
        )
        errors = game.rules.loss.errors(np.array(values), customers.truth)
        if self.keyword:
            theirs = self._tune(parts[1])
            equilibrium = self.keyword == "equilibrium"
            index = theirs._chosen if equilibrium else theirs.monopoly_index_
            field = [rival_errors(repr(self.keyword), self._group(index), 1)]
        else:
            field = [
                rival_errors(rival.name, rival.group, player)
                for player, rival in enumerate(game.trained, start=1)
            ]
        field += [rival.errors(*where) for rival in game.fixed]

        def against(field: list[Floats]) -> dict[str, Floats]:
            sums = measure_fits(errors, field, customers, game.rules)
            return dict(zip(MEASURES, sums, strict=True))

        found, answered = against(field), None
        slots = [played.index(index) for index in pair]
        if len(parts) > 1:
            answer = self._group(self._best_response(parts[1], search._chosen))
            field[0] = rival_errors("that best-responds", answer, 1)
            answered = against(field)["payoff"][slots]
        first, second = (
            {"params": index}
            | {name: found[name][slot] for name in ("payoff", "win_rate", "tie_rate")}
            | {"score": scores[slot], "ordinary_loss": found["loss"][slot]}
            | spread
            for index, slot, spread in zip(
                pair, slots, self._decompose(pair, ours, samplers[0]), strict=True
            )
        )
        gains = []
        for multiple, index in zip(REWARDS, by_reward, strict=True):
            extra = (multiple - 1) * game.rules.reward * found["market_share"]
            payoffs = found["payoff"] + extra
            gains.append(payoffs[played.index(index)] - payoffs[slots[0]])
        return Trial((first, second), answered, np.array(gains), len(ours.train))

    def _group(self, index: int) -> Group:
        """Return one candidate as a group."""
        group = next(group for group in self.job.groups if index in group.indices)
        return group.take(np.flatnonzero(group.indices == index))

    def _tune(self, part: Fold) -> Any:
        key = part.train.tobytes()
        if key not in self._tuned:
            self._tuned[key] = self._run(clone(self.search), part)
        return self._tuned[key]

    def _run(self, search: Any, part: Fold) -> Any:
        data, rows = self.job.data, part.train
        X, y, _ = data.training(rows, any(group.pairwise for group in self.job.groups))
        params = cut_parameters(data.X, wanted_params(search, self.params), rows)
        logged = None if self.logged is None else self.logged[rows]
        try:
            with warnings.catch_warnings():
                # These are about one choice; the search on all the rows has its own.
                warnings.simplefilter("ignore", CompetitionWarning)
                return search.fit(X, y, opponent_predictions=logged, **params)
        except Exception as error:
            error.add_note(
                f"compare_tuning ran this search on one player's {len(rows)} rows of an "
                "outer training fold. Each class and group that the search needs "
                "must occur often enough among so few."
            )
            raise

    def _best_response(self, part: Fold, index: int) -> int:
        """Return what the first rival would choose, from our grid, to face `index`."""
        if self.keyword and self.sizes[1] == 1 and self.logged is None:
            theirs = self._tune(part)
            if self.keyword == "monopoly" and theirs.monopoly_index_ == index:
                return choices_by_reward(theirs)[REWARDS.index(1)]
        ours = configure(self.search.estimator, self.job.candidates[index])
        first = trained_only(self.rivals)[:1]
        others = [rival for rival in self.rivals if not any(rival is f for f in first)]
        sizes = np.array([1, *(rival.size for rival in others)]) / self.sizes[1]
        search = clone(self.search).set_params(
            opponents=[ours, *(rival.estimator for rival in others)],
            opponent_data=sizes.clip(max=100).tolist(),
            refit=False if callable(self.search.refit) else self.search.refit,
        )
        return self._run(search, part)._chosen

    def _refit(
        self, index: int, part: Fold, sampler: Sampler, metric: str
    ) -> tuple[float, Floats]:
        """Fit a candidate on the whole part. Return its score and its predictions."""
        data, group, test = self.job.data, self._group(index), part.test
        model = fit_candidate(group, 0, data, sampler.draw(part, 0))
        # Each use gets its own copy, since a step may work in place.
        X, again = (data.testing(test, part.train, group.pairwise) for _ in range(2))
        params = cut_parameters(data.X, data.score_params, test)
        score = call_scorer(
            model,
            X,
            data.targets(test),
            self.job.scorer,
            params,
            self.search.error_score,
        )
        return (
            score[metric] if isinstance(score, dict) else score,
            respond(model, again, len(test), self.game.rules.loss.response),
        )

    def _decompose(
        self, pair: Sequence[int], part: Fold, sampler: Sampler
    ) -> list[Row]:
        """Return each choice's squared bias and variance, over resamples of the part."""
        loss = self.game.rules.loss
        if loss.spec != "brier":
            labels = loss.response.kind == "label"
            loss = replace(loss, spec="zero_one" if labels else "squared_error")
        groups = [self._group(index) for index in set(pair)]
        scheme = choose_scheme("auto", groups, len(part.train), "bootstrap")
        alone = replace(
            self.game,
            rules=replace(self.game.rules, loss=loss),
            folds=[part],
            groups=groups,
            sampler=Sampler(scheme, sampler.entropy),
            n_resamples=max(self.game.n_resamples, 10),
            monopoly=pair[0],
            mirrored=False,
            trained=(),
            fixed=(),
        )
        with Workers(self.job.data, self.search.n_jobs) as workers:
            match = Match(workers, alone)
            match.run()
        bias2 = np.where(match.failed, np.nan, match.bias2[:, 0])
        losses = match.measures[MEASURES.index("loss"), :, 0].mean(axis=-1)
        variance = (losses - bias2).clip(min=0 if loss.squared else -np.inf)
        return [{"bias2": bias2[i], "variance": variance[i]} for i in pair]
