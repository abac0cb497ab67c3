"""The verdict on a search: its two choices, replayed on the outer folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._engine.contest import Contest
from .._engine.progress import Hooks
from .._engine.workers import Workers
from .._printing import show_value
from .._rules.markets import Closest
from .._rules.responses import Floats
from .._search.inputs import SearchInputs
from .._search.ordinary import fit_ordinarily
from .._search.selection import best_of
from .._search.summary import about_cap, both_choices
from .._search.table import Mask
from .arena import Arena, ByFold, on_whole_folds, predict
from .choosing import REWARDS, choice_at, payoffs_at, rate
from .interval import Interval
from .result import Column, Comparison, Reaction, report
from .splits import FoldCutter, warn_too_small


class SearchComparer:
    """Plays the choices of the fitted `search` on the folds of `inputs`."""

    def __init__(
        self, workers: Workers, search: Any, inputs: SearchInputs, cutter: FoldCutter
    ):
        inputs = inputs.proved()
        assert inputs.game is not None
        self.workers, self.search, self.cutter = workers, search, cutter
        self.inputs, self.game = inputs, inputs.game
        (self.monopoly, self.chosen), self.metric = both_choices(search)
        lead = self.chosen if self.game.market.equilibrium else self.monopoly
        self.player = replace(self.game.player, lead=lead)
        self.market = market = self.game.market.against(self.player, lead)
        self.folds, fold_weights = market.playable(inputs.folds)

        swept = isinstance(market.rule, Closest) and not market.rule.prize
        found = {
            m: choice_at(m, search, self.chosen) for m in REWARDS if swept or m == 1
        }
        #: By the multiple of the reward: the choice on all the rows, and in each fold.
        self.shipped = {multiple: index for multiple, (index, _) in found.items()}
        self.stand_ins = self._choose_again(found)
        self._fit()
        mirrored, n_fits = self._on_folds(self.resampled, lead), self.game.n_resamples
        self.arena = Arena(
            workers, market, self.folds, fold_weights, n_fits, mirrored, cutter.units
        )

    def _choose_again(
        self, found: dict[float, tuple[int, Mask]]
    ) -> dict[float, list[int]]:
        """Let each fold choose, without its test rows, among a choice and those it beat.

        A choice that won by luck on some rows thus gets no credit on those rows.
        """
        stand_ins = {m: [index] * len(self.folds) for m, (index, _) in found.items()}
        doubtful = {m: pool for m, (i, pool) in found.items() if i != self.monopoly}
        among, errors = np.any([*doubtful.values()], axis=0), []
        for place, fold in enumerate(self.folds if doubtful else ()):
            inner = self.cutter.within(fold.train)
            try:
                rated = rate(
                    self.workers, self.game, self.market, self.player, inner, among
                )
            except ValueError as error:
                errors.append(error)
                rated = np.full((2, len(among)), np.nan)
            for multiple, pool in doubtful.items():
                payoffs = payoffs_at(multiple, rated[0], rated[1], self.market.reward)
                working = pool & np.isfinite(payoffs)
                stand_ins[multiple][place] = (
                    best_of(payoffs, working, self.shipped[multiple])
                    if working.any()
                    else self.monopoly
                )
        warn_too_small(errors)
        return stand_ins

    def _fit(self) -> None:
        """Fit every choice on the outer folds. The monopoly's replaces one that fails."""
        wanted = {self.monopoly, *self.shipped.values()}.union(*self.stand_ins.values())
        player = replace(self.player.only(sorted(wanted)), strict=False)
        fit = (self.folds, self.game.n_resamples, self.market)
        self.played = self.resampled = predict(self.workers, player, *fit)
        if not (self.market.mirror or self.market.trained) and player.sampler.scheme:
            # Only an opponent that trains on these rows too calls for samples of them.
            whole = on_whole_folds(player)
            self.played = predict(self.workers, whole, self.folds, 1, self.market)
        failed = player.log.failures
        for index in {self.monopoly, self.chosen} & failed.keys():
            raise ValueError(
                f"The choice {show_value(self.inputs.candidates[index])} fails on an "
                f"outer fold. Use a cv whose folds it can train on.\n{failed[index][0]}"
            )
        for own in self.stand_ins.values():
            own[:] = [self.monopoly if index in failed else index for index in own]
        self.shipped = {
            m: self.monopoly if i in failed else i for m, i in self.shipped.items()
        }

    def _on_folds(
        self, stored: dict[tuple[int, int], Floats], choice: int | Sequence[int]
    ) -> ByFold:
        """Return the predictions of one candidate, or of each fold's own."""
        indices = np.broadcast_to(choice, len(self.folds)).tolist()
        return [stored[i, f.number] for i, f in zip(indices, self.folds, strict=True)]

    def _gain(
        self, multiple: float, after: Sequence[Contest] | None = None
    ) -> Interval:
        """Return the gain at a `multiple` of the reward, maybe `after` a response.

        It is that of the folds' own choices. Its interval suits the shipped one too.
        """
        arena, reward = self.arena, multiple * self.market.reward
        choices = (self.monopoly, self.stand_ins[multiple], self.shipped[multiple])
        base, *ours = (self._on_folds(self.played, choice) for choice in choices)
        before = arena.contests if multiple == 1 else arena.at_reward(reward)
        return arena.interval(base, ours, before, after)

    def _columns(self) -> list[Column]:
        """Return both choices' measures, with the scores of fits on whole folds."""
        choices = [[self.monopoly] * len(self.folds), self.stand_ins[1]]
        bundles = self.player.only(np.unique(choices)).bundles
        inputs = replace(self.inputs, bundles=list(bundles))
        ordinary = fit_ordinarily(self.workers, self.search, inputs, Hooks())
        numbers, columns = [fold.number for fold in self.folds], []
        for shipped, own in zip((self.monopoly, self.chosen), choices, strict=True):
            places = np.multiply(own, len(inputs.folds)) + numbers
            scores = [ordinary.records[place]["test_scores"] for place in places]
            scores = [s[self.metric] if isinstance(s, dict) else s for s in scores]
            measures = self.arena.measures(self._on_folds(self.played, own))
            measures["score"] = np.array(scores)
            measures["ordinary_loss"] = ordinary.losses[own, numbers].mean(axis=1)
            measures |= self.arena.spread(self._on_folds(self.resampled, own))
            params = inputs.candidates
            columns.append(Column(params[shipped], [params[i] for i in own], measures))
        return columns

    def _response(self) -> Reaction | None:
        """Let the first trained opponent take the candidate that pays best against ours."""
        arena, results = self.arena, self.search.cv_results_
        ours = [
            self._on_folds(self.played, c) for c in (self.monopoly, self.stand_ins[1])
        ]
        player, mirrored = arena.responder(self.player), not self.market.trained
        facing_us = arena.replacing_first(
            self._on_folds(self.played, self.chosen), mirrored
        )
        able = results["eligible"] | results["dropped"]
        payoffs = rate(
            self.workers, self.game, self.market, player, self.folds, able, facing_us
        )[0]
        index = best_of(np.nan_to_num(payoffs, nan=-np.inf), able, self.monopoly)
        stored = self.played
        if not mirrored or (index, self.folds[0].number) not in stored:
            player = replace(player.only([index]), lead=None, strict=False)
            stored = predict(
                self.workers, player, self.folds, self.game.n_resamples, self.market
            )
        if index in player.log.failures:  # it has too few rows for our candidates
            return None
        contests = arena.replacing_first(self._on_folds(stored, index), mirrored)
        measures = [arena.measures(each, contests) for each in ours]
        deed = f"answers with {show_value(self.inputs.candidates[index])}"
        return Reaction(measures, self._gain(1, contests), deed)

    def report(self) -> Comparison:
        gains = {
            m: self._gain(m) for m, i in self.shipped.items() if i != self.monopoly
        }
        columns, sweep = self._columns(), None
        if len(self.shipped) > 1:
            rewards = pd.Index(self.market.reward * np.array(REWARDS), name="reward")
            rows = [
                gains.get(multiple, Interval(0.0, 0.0, 0.0)) for multiple in REWARDS
            ]
            sweep = pd.DataFrame(rows, rewards)
            params = [self.inputs.candidates[index] for index in self.shipped.values()]
            sweep.insert(0, "params", params)
            own = columns[0].measures
            payoff, share = [
                own["payoff"],
                own["market_share"],
            ] @ self.arena.fold_weights
            sweep["monopoly"] = payoff + (rewards - self.market.reward) * share
        note = ""
        if 1 in gains:
            note = (
                "Each made the competitive choice again without its test rows, and "
                f"{self.stand_ins[1].count(self.chosen)} made the same one."
            )
        response = self._response() if self.arena.can_respond else None
        found = report(
            self.search,
            self.arena,
            columns,
            gains.get(1),
            response,
            note,
            sweep,
            self.metric,
        )
        return replace(
            found, verdict=" ".join([found.verdict, *about_cap(self.search)])
        )
