"""One player's payoffs in an empirical game, with its best responses and dominance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import _equilibria as concepts
from .._printing import Printable
from .._rules.responses import Floats, Indices
from .._rules.uncertainty import standard_error


@dataclass(frozen=True, eq=False, repr=False)
class GamePlayer(Printable):
    """One player's side of an `EmpiricalGame`.

    Each matrix is (n_candidates, n_other): this player's candidates are the rows, and
    the other player's the columns. A candidate that failed has NaN throughout. Several
    opponents all run the column's candidate, in dominance too.

    Attributes
    ----------
    params : list of dict
        The candidates, in the order of `ParameterGrid`.
    split_payoffs : ndarray of shape (n_candidates, n_other, n_splits)
    market_share : ndarray of shape (n_candidates, n_other)
        The expected share of the customers.
    loss : ndarray of shape (n_candidates,)
        The mean loss of the resampled fits.
    paths : list of str
        The paths that fitted each candidate; "generic" is the plain clone-and-fit.
    """

    params: list[dict[str, Any]]
    split_payoffs: Floats
    market_share: Floats
    loss: Floats
    paths: list[str]
    #: Turns the standard deviation over splits into a standard error.
    _se_factor: float
    #: Like `split_payoffs`: the loss on the customers that it wins.
    _won_losses: Floats | None = None

    def _standard_error(self, by_split: Floats) -> Floats:
        return standard_error(by_split, self._se_factor)

    @cached_property
    def _working(self) -> Indices:
        """The candidates that did not fail. The monopoly choice leads, to win ties."""
        working = np.flatnonzero(~np.isnan(self.loss))
        return working[np.argsort(working != self.monopoly, kind="stable")]

    @cached_property
    def _met(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.payoffs[self.monopoly]))

    @cached_property
    def _played(self) -> Floats:
        return self.payoffs[np.ix_(self._working, self._met)]

    @cached_property
    def payoffs(self) -> Floats:
        """The mean payoff of each candidate against each of the other player's."""
        return self.split_payoffs.mean(axis=-1)

    @cached_property
    def payoff_se(self) -> Floats:
        """The standard errors of `payoffs`; NaN with one split.

        They allow for the overlap of the training folds, as Nadeau and Bengio propose.
        To compare two candidates, use `regret_se`, which is paired and far smaller.
        """
        return self._standard_error(self.split_payoffs)

    @cached_property
    def monopoly(self) -> int:
        """The candidate with the lowest `loss`: what the player would run alone."""
        working = np.flatnonzero(~np.isnan(self.loss))
        return int(working[concepts.best_responses(-self.loss[working, None]).argmax()])

    @cached_property
    def best_responses(self) -> Indices:
        """The best candidate against each of the other player's; -1 if that one failed.

        Equal payoffs go to the monopoly choice, then to the lowest index.
        """
        best = np.full(self.payoffs.shape[1], -1)
        best[self._met] = self._working[
            concepts.best_responses(self._played).argmax(axis=0)
        ]
        return best

    @cached_property
    def regrets(self) -> Floats:
        """How far each payoff is below the best response's."""
        regrets = np.full(self.payoffs.shape, np.nan)
        regrets[np.ix_(self._working, self._met)] = concepts.shortfalls(self._played)
        return regrets

    @cached_property
    def regret_se(self) -> Floats:
        """The standard errors of `regrets`, paired over the splits."""
        best = self.best_responses
        leaders = self.split_payoffs[best, np.arange(len(best))]
        return self._standard_error(leaders - self.split_payoffs)

    @property
    def dominant(self) -> Indices:
        """The candidates that are a best response to all of the other player's."""
        return np.sort(self._working[concepts.dominant_strategies(self._played)])

    @property
    def strictly_dominant(self) -> Indices:
        """The candidate, if any, that beats all others, whatever the other player runs."""
        return self._working[concepts.strictly_dominant_strategies(self._played)]

    @property
    def dominated(self) -> Indices:
        """The candidates that some other one beats, whatever the other player runs."""
        return np.sort(self._working[concepts.dominated_strategies(self._played)])

    @property
    def table(self) -> pd.DataFrame:
        """A row for each candidate: its parameters, loss, largest regret and roles."""
        numbers = np.arange(len(self.params))
        table = pd.DataFrame(self.params, index=numbers, dtype=object)
        return (
            table.infer_objects()
            .add_prefix("param_")
            .assign(
                loss=self.loss,
                max_regret=self.regrets[:, self._met].max(axis=1),
                monopoly=numbers == self.monopoly,
                dominant=np.isin(numbers, self.dominant),
                dominated=np.isin(numbers, self.dominated),
            )
        )

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        return [self.table]
