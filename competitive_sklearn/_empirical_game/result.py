"""What an empirical game found: its equilibria, and what they cost the customers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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

    Several opponents all run the pair's second candidate. Their own payoff and the
    customers' loss are then known only where the player runs it too, and are NaN at
    other pairs, which are never equilibria.

    Attributes
    ----------
    player, opponent : GamePlayer
        Each one's payoffs with their standard errors, best responses and dominance. In a
        symmetric game they are one object.
    reward : float
    resampling : str or None
    n_opponents : int
        What was used. The reward is NaN in a market that has none.
    """

    player: GamePlayer
    opponent: GamePlayer
    reward: float
    resampling: str | None
    n_opponents: int = 1

    @property
    def _sides(self) -> tuple[GamePlayer, GamePlayer]:
        return self.player, self.opponent

    @property
    def _known(self) -> NDArray[np.bool_]:
        """The pairs at which every firm's outcome was measured."""
        n_rows, n_columns = self.payoffs.shape
        return np.eye(n_rows, n_columns, dtype=bool) | (self.n_opponents == 1)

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
        return np.where(self._known, self.opponent.payoffs.T, np.nan)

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

        In a symmetric game only those count in which all players play alike. With
        several opponents and no pure one, it is the candidate of least regret, and is
        not `exact`.
        """
        if self.symmetric:
            found = concepts.symmetric_equilibrium(self._matrices[0], self.n_opponents)
        else:
            found = concepts.solve_game(*self._matrices)
        own, other = (
            np.bincount(side._working, mix, len(side.params))
            for side, mix in zip(self._sides, found.strategies, strict=True)
        )
        return replace(found, strategies=(own, other))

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
        return np.argwhere(own & other.T & self._known)

    def dynamics(self, start: tuple[int, int] | None = None) -> Indices:
        """Return the pairs (n_steps, 2) visited as the players take turns to respond.

        The player moves first, from `start` or else from `monopoly`. The path ends at a
        pure equilibrium or, in a cycle, at the first pair that it visits twice.
        With several opponents, all firms move at once to the best response.
        """
        rows, columns = (side._working.tolist() for side in self._sides)
        try:
            row, column = self.monopoly if start is None else start
            first = rows.index(row), columns.index(column)
        except (TypeError, ValueError) as error:
            wanted = "a pair of indices of candidates that did not fail"
            raise BadArgument("start", wanted, start) from error
        if self.n_opponents > 1:
            if row != column:
                raise BadArgument(
                    "start", "one candidate twice, for several opponents", start
                )
            steps = [row]
            while steps.count(now := steps[-1]) == 1 and self.player.regrets[now, now]:
                steps.append(self.player.best_responses[now])
            return np.column_stack([steps, steps])
        path = concepts.best_response_dynamics(*self._matrices, start=first)
        return np.column_stack(
            [np.take(rows, path[:, 0]), np.take(columns, path[:, 1])]
        )

    @property
    def _split_losses(self) -> Floats:
        """The customers' loss at each pair, in each split."""
        own, other = (side._won_losses for side in self._sides)
        if own is None or other is None:  # what two players do not keep is loss
            own, other = (self.reward / 2 - side.split_payoffs for side in self._sides)
        losses = own + self.n_opponents * other.swapaxes(0, 1)
        return np.where(self._known[..., None], losses, np.nan)

    @cached_property
    def customer_loss(self) -> Floats:
        """The mean loss of the prediction that a customer takes, at each pair."""
        return self._split_losses.mean(axis=-1)

    @cached_property
    def _split_costs(self) -> Floats:
        (own, other), losses = self.equilibrium.strategies, self._split_losses
        played = losses[np.ix_(own > 0, other > 0)]
        costs = played - losses[self.monopoly]
        return np.einsum("i,ijs,j->s", own[own > 0], costs, other[other > 0])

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
        table, firms, notes = self.table, self.n_opponents + 1, []
        if not self.equilibrium.exact:
            table = table.rename(columns={"equilibrium": "least regret"})
            notes.append(
                f"These {firms} firms have no pure equilibrium in which all choose alike. "
                "Even from the choice of least regret, one gains "
                f"{self.equilibrium.regret:.3g} by leaving."
            )
        among = f" among {firms} firms" if firms > 2 else ""
        reward = "" if np.isnan(self.reward) else f"; the reward is {self.reward:.4g}"
        return [
            table,
            *notes,
            f"Competition{among} changes the customers' loss by {self.customer_cost:+.3g} "
            f"(standard error {self.customer_cost_se:.3g}{reward}).",
        ]


def _show_mix(mix: Floats, params: Sequence[dict[str, Any]]) -> str:
    played = np.flatnonzero(mix)
    if len(played) == 1:
        return show_value(params[played[0]])
    heaviest = np.sort(played[np.argsort(-mix[played], kind="stable")[:3]])
    shown = [f"{mix[i]:.0%} {show_value(params[i])}" for i in heaviest]
    return "; ".join(shown + [f"{len(played) - 3} more"] * (len(played) > 3))
