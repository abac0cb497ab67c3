"""Opening what release 0.1.0 pickled, and keeping the names in new pickles stable.

A pickle holds the name of each class, and each object's attributes. So this module keeps
the old names importable, and fills in the attributes that an old object lacks. A new
field of a dataclass needs nothing here if it has a default.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from ._engine.market import Customers, Market
from ._rules.markets import Closest
from ._rules.responses import Indices
from ._scorer.history import Faced
from ._scorer.scorer import CompetitiveScorer, Fitted
from ._scorer.tables import as_table, in_column_order, index_keys, row_keys, scramble
from ._search.base import CompetitiveSearch
from ._search.selection import SelectionRule
from .paths.fitting import respond
from .paths.matrices import single_columns

State = dict[str, Any]
Upgrade = Callable[[State], State]

#: The modules of 0.1.0 that defined public classes and functions, and are gone.
OLD_PUBLIC_MODULES = [
    "_front",
    "_front.comparison",
    "_front.decomposition",
    "_front.decomposition_results",
    "_front.exceptions",
    "_front.game",
    "_front.game_player",
    "_front.game_result",
    "_front.scorer",
    "_front.search",
    "_front.selection",
    "_front.summary",
    "_front.theory_check",
]
#: The private classes that a fitted scorer held, by module.
OLD_PRIVATE_CLASSES = {
    "_engine.cross_fitting": ["CrossFittedOpponent"],
    "_engine.opponents": ["FrozenOpponent"],
    "_front.row_keys": ["KnownRows", "_Lookup"],
    "_front.scorer": ["_Market"],
    "_rules.losses": ["Rules"],
}


class Stored:
    """The attributes of an object whose class is gone, for an upgrade to read."""


def keep_pickles_working(package: ModuleType) -> None:
    """Give the public classes their public names, and make the old names importable."""
    public = {name: getattr(package, name) for name in package.__all__}
    for module in [package, *(m for m in public.values() if isinstance(m, ModuleType))]:
        for name in module.__all__:
            if isinstance(member := getattr(module, name), type):
                member.__module__ = module.__name__
    old = dict.fromkeys(OLD_PUBLIC_MODULES, public)
    for name, classes in OLD_PRIVATE_CLASSES.items():
        old[name] = old.get(name, {}) | dict.fromkeys(classes, Stored)
    for name, members in old.items():
        full_name = f"{package.__name__}.{name}"
        vars(sys.modules.setdefault(full_name, ModuleType(full_name))).update(members)


def upgrades(cls: Any) -> Callable[[Upgrade], Upgrade]:
    """Have a function convert the state of each `cls` that is unpickled, old or new."""

    def register(upgrade: Upgrade) -> Upgrade:
        def __setstate__(self: Any, state: State) -> None:
            # scikit-learn's estimators check the version that pickled them.
            restore = getattr(super(cls, self), "__setstate__", vars(self).update)
            restore(upgrade(state))

        cls.__setstate__ = __setstate__
        return upgrade

    return register


@upgrades(CompetitiveSearch)
def _search(state: State) -> State:
    if "market" in state:
        return state
    state = state | {"market": "closest", "n_opponents": 1}
    if "cv_results_" in state:
        state["_unplayable"] = ""
        state.setdefault("_chosen", state.get("best_index_"))
    if "monopoly_index_" in state:
        results, state["coverage_"] = state["cv_results_"], 1.0
        # Only the mean over the outputs was kept.
        losses = results["mean_test_ordinary_loss"]
        base = losses[state["monopoly_index_"]]
        with np.errstate(divide="ignore", invalid="ignore"):
            increase = np.where(losses == base, 0, (losses - base) / abs(base))
        results = state["cv_results_"] = results | {"loss_increase": increase}
        if "dropped" not in results:  # there was no race
            n_resamples = 10 if state["n_resamples"] == "auto" else state["n_resamples"]
            results["dropped"] = np.zeros(len(losses), dtype=bool)
            results["n_resamples"] = np.full(
                len(losses), n_resamples if state["resampling_"] else 1
            )
        if isinstance(state["refit"], SelectionRule):
            state["best_score_"] = results[f"mean_test_{state['_metric']}"][
                state["_chosen"]
            ]
    return state


@upgrades(CompetitiveScorer)
def _scorer(state: State) -> State:
    state = {"cv": None, "market": "closest"} | state
    if old := state.pop("_market", None):
        rules, logged = old.rules, old.logged
        customers = Customers(
            rules.loss.response.encode_target(old.target), old.weights
        )
        market = Market(Closest(rules.reward), rules.loss, customers, rules.tolerance)
        history: Any = _OldHistory(old) if old.trained or logged is not None else None
        state |= {
            "_fitted": Fitted(market, old.target, logged, history),
            "coverage_": 1.0,
        }
    return state


@dataclass(frozen=True)
class _OldHistory:
    """Plays a 0.1.0 scorer's opponents. It kept their fits and hashes of the rows, not X."""

    old: Any

    def face(self, X: Any, y: Any) -> Faced:
        rows, response = self._find(X, y), self.old.rules.loss.response
        predictions = np.array(
            [each.held_out[:, rows] for each in self.old.trained.values()]
        )
        if len(new := np.flatnonzero(rows < 0)):
            X = _safe_indexing(X, new)
            for own, each in zip(predictions, self.old.trained.values(), strict=True):
                own[:, new] = [
                    respond(c.model, X, len(new), response) for c in each.copies
                ]
        return Faced(rows, predictions)

    def _find(self, X: Any, y: Any) -> Indices:
        known = self.old.rows
        X = in_column_order(X, known.names)
        dtype = (
            np.float64
            if np.array_equal(single_columns(X), known.singles)
            else np.float32
        )
        features, target = (row_keys(as_table(each), dtype) for each in (X, y))
        index = index_keys(X, y)
        whole, lookups = scramble(features) + target, known.lookups[dtype]
        rows = np.full(len(whole), -1)
        for lookup, keys in zip(
            lookups, [scramble(whole) + index, whole, features], strict=False
        ):
            rows[rows < 0] = _in_turn(lookup, keys[rows < 0])
        # Shuffling a column leaves the sum of the rows' keys as it was.
        same = _in_turn(lookups[3], scramble(target) + index)
        shuffled = (
            same.min() >= 0 and known.features[dtype][same].sum() == features.sum()
        )
        return same if shuffled and rows.min() < 0 else rows


def _in_turn(lookup: Any, keys: Any) -> Indices:
    """Return each key's row, or -1. Repeats of a key go to its rows in turn."""
    first, last = (lookup.keys.searchsorted(keys, side) for side in ("left", "right"))
    turn = pd.Series(keys).groupby(keys).cumcount().to_numpy() % np.maximum(
        last - first, 1
    )
    return np.where(last > first, lookup.order.take(first + turn, mode="clip"), -1)
