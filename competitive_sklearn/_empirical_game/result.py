"""What an empirical game found: its equilibria, and what they cost the customers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import _equilibria as concepts
from .._equilibria import Equilibrium
from .._exceptions import BadArgument
from .._inputs.checks import is_number
from .._printing import Printable, show_value
from .._rules.responses import Floats, Indices
from .player import GamePlayer


@dataclass(frozen=True, eq=False, repr=False)
class EmpiricalGame(Printable):
    """The game between two grids, as `empirical_game` measured it.

    A *pair* is (the player's candidate, the opponent's candidate), as indices into
    their `params`. Candidates that failed take no part in any solution.

    Attributes
    ----------
    player, opponent : GamePlayer
        Each one's payoffs with their standard errors, best responses and dominance. In a
        symmetric game they are one object.
    reward : float
    resampling : str or None
        The reward and the scheme that were used.
    """

    player: GamePlayer
    opponent: GamePlayer
    reward: float
    resampling: str | None

    @property
    def _sides(self) -> tuple[GamePlayer, GamePlayer]:
        return self.player, self.opponent

    @property
    def symmetric(self) -> bool:
        """Whether both players have the same estimator, grid and amount of data."""
        return self.player is self.opponent

    @property
    def payoffs(self) -> Floats:
        """The player's payoff at each pair, (n_candidates, n_opponent_candidates)."""
        return self.player.payoffs

    @property
    def opponent_payoffs(self) -> Floats:
        """The opponent's payoff, indexed like `payoffs`, as `solve_game` takes it."""
        return self.opponent.payoffs.T

    @property
    def monopoly(self) -> tuple[int, int]:
        """The pair that both reach by tuning as if they were alone."""
        return self.player.monopoly, self.opponent.monopoly

    @cached_property
    def _matrices(self) -> tuple[Floats, Floats]:
        working = np.ix_(self.player._working, self.opponent._working)
        return self.payoffs[working], self.opponent_payoffs[working]

    @cached_property
    def equilibrium(self) -> Equilibrium:
        """The best-paying pure equilibrium or, with none, a mixed one.

        In a symmetric game only those count in which both players play alike.
        """
        found = concepts.solve_game(*self._matrices)
        own, other = (
            np.bincount(side._working, mix, len(side.params))
            for side, mix in zip(self._sides, found.strategies, strict=True)
        )
        return Equilibrium((own, other), found.regret, found.payoffs)

    @property
    def pure_equilibria(self) -> Indices:
        """Every pair of mutual best responses, (n_equilibria, 2)."""
        return self.near_equilibria(0)

    def near_equilibria(self, n_se: float = 2) -> Indices:
        """Return the pairs (n_pairs, 2) that noise cannot tell from a pure equilibrium.

        At each, both players' regrets are within `n_se` of their standard errors.
        """
        if not (is_number(n_se) and n_se >= 0):
            raise BadArgument("n_se", "a number of at least 0", n_se)
        if n_se and self.player.split_payoffs.shape[-1] < 2:
            raise ValueError("Standard errors need a cv with at least 2 splits.")
        own, other = (
            side.regrets <= (n_se and n_se * side.regret_se) for side in self._sides
        )
        return np.argwhere(own & other.T)

    def dynamics(self, start: tuple[int, int] | None = None) -> Indices:
        """Return the pairs (n_steps, 2) visited as the players take turns to respond.

        The player moves first, from `start` or else from `monopoly`. The path ends at a
        pure equilibrium or, in a cycle, at the first pair that it visits twice.
        """
        rows, columns = (side._working.tolist() for side in self._sides)
        try:
            row, column = self.monopoly if start is None else start
            first = rows.index(row), columns.index(column)
        except (TypeError, ValueError) as error:
            wanted = "a pair of indices of candidates that did not fail"
            raise BadArgument("start", wanted, start) from error
        path = concepts.best_response_dynamics(*self._matrices, start=first)
        return np.column_stack(
            [np.take(rows, path[:, 0]), np.take(columns, path[:, 1])]
        )

    @property
    def customer_loss(self) -> Floats:
        """The mean loss of the prediction that a customer takes, at each pair."""
        # Each customer pays one reward in all, and what the players do not keep is loss.
        return self.reward - self.payoffs - self.opponent_payoffs

    @cached_property
    def _split_costs(self) -> Floats:
        mixes = self.equilibrium.strategies
        costs = np.zeros(self.player.split_payoffs.shape[-1])
        for turn, side in enumerate(self._sides):
            own, other = mixes[turn], mixes[1 - turn]
            played = side.split_payoffs[np.ix_(own > 0, other > 0)]
            costs += side.split_payoffs[self.monopoly[turn], self.monopoly[1 - turn]]
            costs -= np.einsum("i,ijs,j->s", own[own > 0], played, other[other > 0])
        return costs

    @property
    def customer_cost(self) -> float:
        """The customers' loss at `equilibrium`, less their loss at `monopoly`.

        It can be negative: noisier models give a customer more to choose from.
        """
        return float(self._split_costs.mean())

    @property
    def customer_cost_se(self) -> float:
        """The standard error of `customer_cost`, for these two fixed outcomes."""
        return float(self.player._standard_error(self._split_costs))

    @property
    def table(self) -> pd.DataFrame:
        """Choices, payoffs and losses, in the columns "monopoly" and "equilibrium"."""
        alone = [np.eye(1, len(side.params), side.monopoly)[0] for side in self._sides]
        return pd.DataFrame(
            {
                "monopoly": self._describe(*alone),
                "equilibrium": self._describe(*self.equilibrium.strategies),
            }
        )

    def _describe(self, own: Floats, other: Floats) -> dict[str, Any]:
        def mean(matrix: Floats) -> float:
            return float(own @ np.nan_to_num(matrix) @ other)

        return {
            "choice": _show_mix(own, self.player.params),
            "opponent_choice": _show_mix(other, self.opponent.params),
            "payoff": mean(self.payoffs),
            "opponent_payoff": mean(self.opponent_payoffs),
            "loss": float(own @ np.nan_to_num(self.player.loss)),
            "opponent_loss": float(other @ np.nan_to_num(self.opponent.loss)),
            "customer_loss": mean(self.customer_loss),
        }

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        return [
            self.table,
            f"Competition changes the customers' loss by {self.customer_cost:+.3g} "
            f"(standard error {self.customer_cost_se:.3g}; the reward is "
            f"{self.reward:.4g}).",
        ]


def _show_mix(mix: Floats, params: Sequence[dict[str, Any]]) -> str:
    played = np.flatnonzero(mix).tolist()
    if len(played) == 1:
        return show_value(params[played[0]])
    return "; ".join(f"{mix[i]:.0%} {show_value(params[i])}" for i in played)
