"""Opening what release 0.1.0 pickled, and keeping the names in new pickles stable.

A pickle holds the name of each class, and each object's attributes. So this module keeps
the old names importable, and fills in the attributes that an old object lacks. A new
field of a dataclass needs nothing here if it has a default.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ._search.base import CompetitiveSearch
from ._search.selection import SelectionRule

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
