"""The keys that the game adds to `cv_results_`."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.contest import MEASURES
from .._rules.responses import Floats
from .._rules.uncertainty import standard_error

Mask = NDArray[np.bool_]
Results = dict[str, Any]

#: Each of these adds a key ``mean_test_<name>``.
ADDED = (
    *("payoff", "win_rate", "tie_rate", "market_share"),
    *("loss", "bias2", "variance", "ordinary_loss"),
)


def check_scorer_names(names: Collection[str]) -> None:
    for name in set(names) & set(ADDED):
        raise ValueError(
            f"scoring has a scorer named {name!r}, but the game adds mean_test_{name} "
            "to cv_results_. Give the scorer another name."
        )


def tabulate(
    measures: Floats,
    played: Mask,
    fold_weights: Floats,
    monopoly: int,
    *,
    squared: bool,
    tiers: list[Mask],
    filler: float,
    error_factor: float,
) -> Results:
    """Return the keys that follow from the `MEASURES` (n_measures, n_candidates, n_folds).

    The folds are the splits marked in `played`, with these `fold_weights` in each mean. Each
    of the `tiers` ranks ahead of the next; a candidate in none has `filler` as payoff.
    """
    working = np.any(tiers, axis=0)
    found = dict(
        zip(MEASURES, np.where(working[:, None], measures, np.nan), strict=True)
    )
    found["variance"] = (found["loss"] - found["bias2"]).clip(0 if squared else -np.inf)
    payoffs, gains = found["payoff"], found["payoff"] - found["payoff"][monopoly]
    by_split = np.full((len(played), len(working)), np.nan)
    by_split[played] = np.where(working, payoffs.T, filler)
    added: Results = {f"split{i}_test_payoff": own for i, own in enumerate(by_split)}
    means = payoffs @ fold_weights
    spread = np.sqrt(np.square(payoffs - means[:, None]) @ fold_weights)
    added["mean_test_payoff"] = np.where(working, means, filler)
    added["std_test_payoff"] = np.where(working, spread, filler * 0)
    added["rank_test_payoff"] = ranks = np.full(len(means), working.sum() + 1, np.int32)
    ahead = 0
    for tier in tiers:
        ranks[tier] = ahead + 1 + np.searchsorted(np.sort(-means[tier]), -means[tier])
        ahead += tier.sum()
    added |= {f"mean_test_{name}": found[name] @ fold_weights for name in ADDED[1:-1]}
    added["payoff_gain"] = gains @ fold_weights
    added["payoff_gain_se"] = standard_error(gains, error_factor, fold_weights)
    added["monopoly"] = np.arange(len(working)) == monopoly
    return added


def without_game(n_candidates: int, n_splits: int, monopoly: int) -> Results:
    """Return the same keys with nothing measured. Only the monopoly choice is eligible."""
    keys = [f"split{i}_test_payoff" for i in range(n_splits)]
    keys += [f"mean_test_{name}" for name in ADDED]
    keys += ["std_test_payoff", "rank_test_payoff", "payoff_gain", "payoff_gain_se"]
    added: Results = {
        key: np.full(n_candidates, np.nan) for key in [*keys, "loss_increase"]
    }
    added |= {
        key: np.arange(n_candidates) == monopoly for key in ("monopoly", "eligible")
    }
    added["dropped"] = np.zeros(n_candidates, dtype=bool)
    added["n_resamples"] = np.zeros(n_candidates, dtype=np.intp)
    return added
