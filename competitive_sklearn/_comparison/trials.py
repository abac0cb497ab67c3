"""Trials of the true game: each player tunes and fits on rows of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.metadata_routing import get_routing_for_object

from .._engine.contest import BIAS2, LOSS, MEASURES, Contest
from .._engine.progress import Hooks
from .._engine.resampling import Player
from .._engine.scoreboard import Scoreboard
from .._engine.workers import Workers
from .._inputs.opponents import trained_only
from .._inputs.options import MarketOptions
from .._inputs.routing import routing_on
from .._inputs.schemes import choose_scheme
from .._rules.dealing import share_out
from .._rules.responses import Floats
from .._rules.samples import Fold, Sampler
from .._search.inputs import SearchInputs, prepare
from .._search.run import Findings, run_search
from .._search.selection import best_of
from .._seeds import configure
from .._sklearn_private import call_scorer, cut_parameters
from ..paths.bundle import Bundle
from ..paths.fitting import fit_candidate, respond

#: The rewards to try, as multiples of the search's own.
REWARDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)

Row = dict[str, Any]


def choices_by_reward(results: dict[str, Any], reward: float) -> list[int]:
    """Return a search's best-paying candidate at each of the `REWARDS`."""
    # A change of reward changes no winner, so the payoff is linear in it.
    slopes = reward * results["mean_test_market_share"]
    return [
        best_of(
            results["mean_test_payoff"] + (multiple - 1) * slopes,
            results["eligible"],
            results["monopoly"].argmax(),
        )
        for multiple in REWARDS
    ]


def wanted_params(search: Any, params: dict[str, Any]) -> dict[str, Any]:
    """With metadata routing on, leave out what only a sibling of this search asks for."""
    if not routing_on():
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

    def __init__(
        self, search: Any, job: SearchInputs, logged: Any, params: dict[str, Any]
    ):
        assert job.game is not None
        self.job, self.game, self.market = job, job.game, job.game.market
        self.logged, self.params = logged, params
        # Only a `refit` that names a metric or makes the choice is still needed.
        refit = False if search.refit is True else search.refit
        self.search = clone(search).set_params(
            reward=self.market.reward, refit=refit, verbose=0
        )
        options = MarketOptions.of(vars(search), logged is not None)
        self.keyword, self.rivals = options.mirror, options.opponents
        self.sizes = [1.0, *(rival.size for rival in trained_only(self.rivals))]
        if self.keyword:
            self.sizes.append(options.mirror_size)
        self._tuned: dict[bytes, Findings] = {}

    def on(self, fold: Fold) -> Iterator[Trial]:
        """Yield two trials, or one if no rival needs any of the fold's rows."""
        self._tuned = {}
        rng = np.random.default_rng([self.game.player.sampler.entropy, fold.number])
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
        market, data, ours = self.market, self.job.data, parts[0]
        contest = Contest.on(replace(market, trained=()), ours.test)
        samplers = [Sampler(None, int(rng.integers(2**31))) for _ in parts]

        def ranks(name: str, bundle: Bundle, player: int) -> Floats:
            part = parts[player]
            model = fit_candidate(bundle, 0, data, samplers[player].draw(part, 0))
            X = data.testing(part.test, part.train, bundle.pairwise)
            values = respond(model, X, len(part.test), market.loss.response)
            return market.oppose(name, values[None], contest.truth)

        tuned = self._tune(ours)
        pair = [int(tuned.results["monopoly"].argmax()), tuned.chosen]
        by_reward = choices_by_reward(tuned.results, market.reward)
        played = sorted({*pair, *by_reward})
        scores, values = zip(
            *(self._refit(i, ours, samplers[0], tuned.metric) for i in played),
            strict=True,
        )
        if self.keyword:
            theirs = self._tune(parts[1])
            equilibrium = self.keyword == "equilibrium"
            index = (
                theirs.chosen if equilibrium else theirs.results["monopoly"].argmax()
            )
            field = [ranks(repr(self.keyword), self._bundle(index), 1)]
        else:
            field = [
                ranks(each.player.name, each.player.bundles[0], player)
                for player, each in enumerate(market.trained, start=1)
            ]

        def against(field: list[Floats]) -> dict[str, Floats]:
            joined = contest
            for each in field:
                joined = joined.joined(each[None], mirrored=False)
            sums = joined.measure(np.array(values)[:, None])[..., 0]
            return dict(zip(MEASURES, sums, strict=True))

        found, answered = against(field), None
        slots = [played.index(index) for index in pair]
        if len(parts) > 1:
            answer = self._bundle(self._best_response(parts[1], tuned.chosen))
            field[0] = ranks("that best-responds", answer, 1)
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
            extra = (multiple - 1) * market.reward * found["market_share"]
            payoffs = found["payoff"] + extra
            gains.append(payoffs[played.index(index)] - payoffs[slots[0]])
        return Trial((first, second), answered, np.array(gains), len(ours.train))

    def _bundle(self, index: int) -> Bundle:
        return self.game.player.only([index]).bundles[0]

    def _tune(self, part: Fold) -> Findings:
        key = part.train.tobytes()
        if key not in self._tuned:
            self._tuned[key] = self._run(clone(self.search), part)
        return self._tuned[key]

    def _run(self, search: Any, part: Fold) -> Findings:
        data, rows = self.job.data, part.train
        X, y, _ = data.training(rows, any(each.pairwise for each in self.job.bundles))
        params = cut_parameters(data.X, wanted_params(search, self.params), rows)
        logged = None if self.logged is None else self.logged[rows]
        try:
            return run_search(search, prepare(search, X, y, logged, params), Hooks())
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
            if self.keyword == "monopoly" and theirs.results["monopoly"][index]:
                return choices_by_reward(theirs.results, self.market.reward)[
                    REWARDS.index(1)
                ]
        ours = configure(self.search.estimator, self.job.candidates[index])
        first = trained_only(self.rivals)[:1]
        others = [rival for rival in self.rivals if not any(rival is f for f in first)]
        sizes = np.array([1, *(rival.size for rival in others)]) / self.sizes[1]
        search = clone(self.search).set_params(
            opponents=[ours, *(rival.estimator for rival in others)],
            opponent_data=sizes.clip(max=100).tolist(),
            refit=False if callable(self.search.refit) else self.search.refit,
        )
        return self._run(search, part).chosen

    def _refit(
        self, index: int, part: Fold, sampler: Sampler, metric: str
    ) -> tuple[float, Floats]:
        """Fit a candidate on the whole part. Return its score and its predictions."""
        data, bundle, test = self.job.data, self._bundle(index), part.test
        model = fit_candidate(bundle, 0, data, sampler.draw(part, 0))
        # Each use gets its own copy, since a step may work in place.
        X, again = (data.testing(test, part.train, bundle.pairwise) for _ in range(2))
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
            respond(model, again, len(test), self.market.loss.response),
        )

    def _decompose(
        self, pair: Sequence[int], part: Fold, sampler: Sampler
    ) -> list[Row]:
        """Return each choice's squared bias and variance, over resamples of the part."""
        loss = self.market.loss
        if loss.spec != "brier":
            labels = loss.response.kind == "label"
            loss = replace(loss, spec="zero_one" if labels else "squared_error")
        bundles = [self._bundle(index) for index in set(pair)]
        scheme = choose_scheme("auto", bundles, len(part.train), "bootstrap")
        own = Sampler(scheme, sampler.entropy)
        player = Player("estimator", bundles, own, self.game.player.n_candidates)
        alone = replace(self.market, loss=loss, mirror=None, trained=(), fixed=())
        with Workers(self.job.data, self.search.n_jobs) as workers:
            board = Scoreboard(
                workers, alone, player, [part], max(self.game.n_resamples, 10)
            )
            board.play(np.array(sorted(set(pair))))
        board.measures[:, list(player.log.failures)] = np.nan
        bias2, losses = board.measures[[BIAS2, LOSS], :, 0]
        variance = (losses - bias2).clip(min=0 if loss.squared else -np.inf)
        return [{"bias2": bias2[i], "variance": variance[i]} for i in pair]
