"""Theorem 5.1's five assumptions, from each point's bias, spread and slopes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import normaltest

from .. import interim
from .._rules.responses import Floats

#: A point's errors count as normal unless the test rejects that at this level.
NORMALITY_LEVEL = 0.01
#: An assumption about every point counts as holding if it does at this share of them.
MOST = 0.9


def normality(fits: Floats, std: Floats) -> Floats:
    """Return each point's p-value. A certain error is a normal one with no spread."""
    p_values, varies = np.ones(len(std)), std > 0
    if varies.any():
        centred = fits[:, varies] - fits[:, varies].mean(axis=0)
        p_values[varies] = normaltest(centred / std[varies]).pvalue
    return p_values


def payoff_slopes(bias: Floats, std: Floats, reward: float) -> dict[str, Floats]:
    """Differentiate the payoff against an equal; NaN where it jumps, at a std of 0."""
    std = np.where(std > 0, std, np.nan)
    size = np.maximum(np.abs(bias), 1e-3 * std)
    known = ~np.isnan(std)
    by_bias, by_std = gradient = np.full((2, len(std)), np.nan)
    equal = size[known], std[known]
    gradient[:, known] = interim.expected_payoff_gradient(
        *equal, [equal], reward=reward
    )
    by_error = by_std / (2 * std)
    return {
        "payoff_by_bias2": by_bias / (2 * size) - by_error,
        "payoff_by_error": by_error,
    }


def judge(points: pd.DataFrame, weights: Floats, bends: Floats) -> pd.DataFrame:
    """Tabulate the assumptions. `bends` are the changes in the mean loss's slope."""

    def average(values: Any) -> tuple[float, float]:
        """Return the mean over the points where it is defined, and its standard error."""
        values = np.asarray(values, dtype=np.float64)
        known = ~np.isnan(values) & (weights > 0)
        if not known.any():
            return np.nan, np.nan
        shares = weights[known] / weights[known].sum()
        mean = shares @ values[known]
        return mean, float(np.linalg.norm(shares * (values[known] - mean)))

    def standardise(values: pd.Series) -> pd.Series:
        centred = values - average(values)[0]
        return centred / (np.sqrt(average(centred**2)[0]) or 1)

    by_bias2, by_error = points["payoff_by_bias2"], points["payoff_by_error"]
    bias2_slope = points["bias2_slope"]
    error_slope = points["error_slope"].where(by_error.notna())
    normal = average(points["normality_p"] >= NORMALITY_LEVEL)
    liked = average((by_bias2 <= 1e-9 * by_error.abs()).where(by_bias2.notna()))
    rising = average(bias2_slope >= 0)
    convex = np.mean(bends > 0), np.nan
    linked = average(standardise(error_slope) * standardise(by_error))
    rows = {
        "A1": (*normal, normal[0] >= MOST, "share with normal errors"),
        "A2": (*liked, liked[0] >= MOST, "share where variance pays over bias"),
        "A3": (*rising, rising[0] >= MOST, "share where regularising adds bias"),
        "A4": (*convex, convex[0] == 1, "share of values with a convex loss"),
        "A5": (
            *linked,
            linked[0] <= 2 * linked[1],
            "correlation: added error and its price",
        ),
    }
    columns = ["statistic", "se", "holds", "measures"]
    return pd.DataFrame(rows.values(), list(rows), columns)
