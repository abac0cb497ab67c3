"""From real fits to the theory: predicted payoffs, and Theorem 5.1's assumptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, normaltest

from .. import interim
from .._decomposition.results import BiasVarianceCurve
from .._engine.contest import PAYOFF, Contest
from .._engine.market import Market
from .._exceptions import BadArgument
from .._inputs.checks import is_number
from .._inputs.limits import check_size
from .._inputs.market import build_market
from .._inputs.options import MarketOptions
from .._printing import Printable, show_value
from .._rules.responses import Floats
from ..paths.dataset import Dataset
from ..paths.predictions import row_blocks

#: The test of normality is unreliable on fewer fits.
MIN_RESAMPLES = 20
#: A point's errors count as normal unless the test rejects that at this level.
NORMALITY_LEVEL = 0.01
#: An assumption about every point counts as holding if it does at this share of them.
MOST = 0.9
#: The chance that noise alone makes the conclusion hold, or makes it fail.
FALSE_VERDICT = 0.025
#: The jackknife leaves out one of this many batches of resamples at a time.
N_BATCHES = 10
VERDICTS = {
    "holds": "Regularising less pays.",
    "fails": "Regularising less does not pay.",
    "cannot tell": "These fits cannot tell whether regularising less pays.",
}


@dataclass(frozen=True, eq=False, repr=False)
class TheoryCheck(Printable):
    """How well the interim game and Theorem 5.1 describe an estimator on some data.

    Attributes
    ----------
    payoffs : ndarray of shape (n_values, n_values)
        The empirical payoff of each value (row) against each value (column).
    predicted_payoffs : ndarray of shape (n_values, n_values)
        The same if each point's errors were normal, with the fits' bias and variance.
    assumptions : DataFrame
        The rows "A1" to "A5" and "conclusion", each with its "statistic", the standard
        error "se" of that over the test points, whether it "holds", and what it
        "measures". A1 to A3 hold at a share of 90% of the points, and A4 if the loss is
        convex at every inner value. A5, the correlation of "error_slope" and
        "payoff_by_error", holds unless it is over two standard errors above 0. The
        conclusion's statistic is the slope of `payoffs` against the monopoly value, from
        the best less regularised value to that one. It holds if `verdict` says so.
    points : DataFrame
        One row for each test point, at the monopoly value: the "bias" and "std" of its
        errors and the "normality_p" of their test; "bias2_slope" and "error_slope", by
        which more regularisation raises the squared bias and the total error; and
        "payoff_by_bias2" and "payoff_by_error", the predicted payoff's derivative by
        each of those two with the other held fixed.
    param_name : str
    param_range : tuple
    monopoly : int
        The position of the value with the least loss.
    interior : bool
        Whether that value has neighbours on both sides, as the theorem supposes.
    reward : float
    verdict : {"holds", "fails", "cannot tell"}
        Whether some less regularised value earns clearly more than the monopoly value
        against it, all earn clearly less, or neither.
    gain_se : ndarray of shape (n_values,)
        The standard error, over test points and resamples, of each value's gain on the
        monopoly value.
    """

    payoffs: Floats
    predicted_payoffs: Floats
    assumptions: pd.DataFrame
    points: pd.DataFrame
    param_name: str
    param_range: tuple[Any, ...]
    monopoly: int
    interior: bool
    reward: float
    verdict: str | None = None
    gain_se: Floats | None = None

    @property
    def table(self) -> pd.DataFrame:
        """Each value's empirical and predicted payoff against the monopoly value."""
        return pd.DataFrame(
            {
                "payoff": self.payoffs[:, self.monopoly],
                "predicted_payoff": self.predicted_payoffs[:, self.monopoly],
            },
            pd.Index(map(show_value, self.param_range), name=self.param_name),
        )

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        choice = show_value({self.param_name: self.param_range[self.monopoly]})
        edge = "The monopoly choice is at an end of the range, so its slopes are one-sided."
        table, assumptions = self.table, self.assumptions.astype({"holds": str})
        notes = [] if self.interior else [edge]
        if self.verdict:
            table["gain"] = table["payoff"] - table["payoff"].iloc[self.monopoly]
            table["gain_se"] = self.gain_se
            notes.insert(0, VERDICTS[self.verdict])
        if self.verdict == "cannot tell":
            assumptions.loc["conclusion", "holds"] = self.verdict
        return [
            f"Against the monopoly choice, {choice}, with a reward of {self.reward:.4g}:",
            table,
            assumptions,
            *notes,
        ]


def check_theory(
    curve: BiasVarianceCurve, *, reward: float | str = "auto"
) -> TheoryCheck:
    """Predict payoffs from bias and variance, and test Theorem 5.1's assumptions.

    The theorem says that when both players run the monopoly choice, each gains by
    regularising less. Its assumptions are checked at that choice, with slopes taken from
    the neighbouring values. "More regularised" means less variable. Errors are measured
    from the curve's `truth`, as in the paper. Without one they are measured from the
    observed target, so a point's bias includes its noise.

    Parameters
    ----------
    curve : BiasVarianceCurve
        From ``bias_variance_curve(..., keep_predictions=True)``, with squared error, one
        output, at least 3 values and at least 20 resamples. Values that are not all
        numbers are taken as equal steps, in the order of their variance.
    reward : float or "auto", default="auto"
        As in `CompetitiveGridSearchCV`; "auto" goes by the test points' target.

    Returns
    -------
    TheoryCheck

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import bias_variance_curve, check_theory
    >>> curve = bias_variance_curve(
    ...     Ridge(), *load_diabetes(return_X_y=True), keep_predictions=True,
    ...     param_name="alpha", param_range=[0, 0.05, 0.1, 0.2, 0.4],
    ... )
    >>> check = check_theory(curve)
    >>> bool(abs(check.predicted_payoffs / check.payoffs - 1).max() < 0.01)
    True
    >>> list(check.assumptions.index)
    ['A1', 'A2', 'A3', 'A4', 'A5', 'conclusion']
    """
    options = MarketOptions.of({"reward": reward})
    fits = _read_fits(curve)
    order, steps = _by_regularisation(curve)
    monopoly = min(order[::-1], key=lambda index: curve.results[index].loss)
    first = curve.results[monopoly]
    weights = first.weights
    y = (first.points["prediction"] - first.points["bias"]).to_numpy()[:, None]
    market = build_market(options, Dataset(y, y), weights=weights)[0]
    contest = Contest.on(market, np.arange(len(y)))

    bias = curve.by_point("bias")
    std = np.array([own.std(axis=0, ddof=1) for own in fits])
    # What rounding alone spreads is certain, and ties as it does in the empirical game.
    std[std <= market.tolerance] = 0
    payoffs, predicted = np.zeros((2, len(fits), len(fits)))
    for rows in row_blocks(len(y), first.n_resamples):
        values = np.array([own[:, rows, None] for own in fits])
        ranks = market.assess(values, y[rows]).rank
        payoffs += contest.part(rows).joined(ranks, True).measure(values, True)[PAYOFF]
        predicted += _predict(bias[:, rows], std[:, rows], market) @ weights[rows]

    place = order.index(monopoly)
    totals = np.square(bias) + np.square(std)
    rise = np.gradient(curve.by_point("bias2")[order], steps, axis=0)[place]
    # A bias that stays as it is must not fall by rounding.
    step = np.diff(steps)[max(place - 1, 0) : place + 1].min()
    rounding = market.tolerance * np.abs(bias).max(axis=0) / step
    points = pd.DataFrame(
        {
            "bias": bias[monopoly],
            "std": std[monopoly],
            "normality_p": _normality(fits[monopoly], std[monopoly]),
            "bias2_slope": np.where(np.abs(rise) > rounding, rise, 0),
            "error_slope": np.gradient(totals[order], steps, axis=0)[place],
            **_payoff_slopes(bias[monopoly], std[monopoly], market.reward),
        },
        first.points.index,
    )
    bends = np.diff(np.diff(totals[order] @ weights) / np.diff(steps))
    gains, gain_se = _gains(fits, monopoly, contest)
    less = order[:place]
    verdict, *slope = _conclude(
        gains[less], gain_se[less], steps[place] - steps[:place]
    )
    assumptions = _judge(points, weights, bends)
    meaning = "payoff's slope in the regularisation"
    assumptions.loc["conclusion"] = *slope, verdict == "holds", meaning
    return TheoryCheck(
        payoffs,
        predicted,
        assumptions,
        points,
        curve.param_name,
        curve.param_range,
        monopoly,
        0 < place < len(order) - 1,
        market.reward,
        verdict,
        gain_se,
    )


def _read_fits(curve: BiasVarianceCurve) -> list[Floats]:
    """Return each value's predictions (n_resamples, n_points), if the theory applies."""
    if not isinstance(curve, BiasVarianceCurve):
        raise BadArgument("curve", "a result of bias_variance_curve", type(curve))
    first, size = curve.results[0], len(curve.results)
    fits = [each.predictions for each in curve.results if each.predictions is not None]
    needs = {
        "no value that failed": not any(np.isnan(each.loss) for each in curve.results),
        "loss='squared_error'": first.loss_name == "squared_error",
        "a single output": "bias" in first.points,
        "keep_predictions=True": len(fits) == size,
        "truth in place of noise_variance": first.noise_from != "noise_variance",
        "at least 3 values": size >= 3,
        f"n_resamples of at least {MIN_RESAMPLES}": first.n_resamples >= MIN_RESAMPLES,
    }
    for need, met in needs.items():
        if not met:
            raise ValueError(f"check_theory needs a curve with {need}.")
    check_size(
        "Use a shorter param_range.", n_pairs=size**2, n_predictions=4096 * size**2
    )
    return fits


def _predict(bias: Floats, std: Floats, market: Market) -> Floats:
    """Return the interim payoffs (n_values, n_values, n_points)."""
    own, rival = np.abs(bias)[:, None], np.abs(bias)[None]
    rival = np.where(np.abs(own - rival) <= market.tolerance, own, rival)
    own, own_std, rival, rival_std = np.broadcast_arrays(own, std[:, None], rival, std)
    # Tails are slow to integrate, and further behind the chance to win is under 1e-11.
    close = own - rival <= 7 * np.hypot(own_std, rival_std)
    opponents = [(rival[close], rival_std[close])]
    payoffs = np.zeros(own.shape)
    payoffs[close] = interim.expected_payoff(
        own[close], own_std[close], opponents, reward=market.reward
    )
    return payoffs


def _gains(
    fits: list[Floats], monopoly: int, contest: Contest
) -> tuple[Floats, Floats]:
    """Return each value's gain on the monopoly value, and its standard error."""
    weights = contest.weights

    def gains(kept: Any) -> Floats:
        payoffs = np.empty((len(fits), len(weights)))
        for rows in row_blocks(len(weights), len(batches) * len(fits)):
            here, values = (
                contest.part(rows),
                np.array([own[kept, rows, None] for own in fits]),
            )
            ranks = here.market.assess(values[None, monopoly], here.truth).rank
            payoffs[:, rows] = here.joined(ranks, True).by_row(values)[0]
        return payoffs - payoffs[monopoly]

    # Neighbouring resamples can be the two halves of one deal, so they stay together.
    batches = np.arange(len(fits[0])) // 2 % N_BATCHES
    by_point = gains(slice(None))
    mean = by_point @ weights
    by_point = (by_point - mean[:, None]) * weights
    left_out = [gains(batches != batch) @ weights for batch in range(N_BATCHES)]
    by_resample = (N_BATCHES - 1) * np.var(left_out, axis=0)
    return mean, np.sqrt(np.square(by_point).sum(axis=1) + by_resample)


def _conclude(gains: Floats, se: Floats, distances: Floats) -> tuple[str, float, float]:
    """Return the verdict on the less regularised values, the payoff's slope and its se."""
    if not len(gains):
        return "cannot tell", np.nan, np.nan
    # Any one of them may gain by luck, but to fail, all must lose.
    clear = gains > norm.isf(FALSE_VERDICT / len(gains)) * se
    best = np.lexsort([gains, clear])[-1]
    losing = (gains < -norm.isf(FALSE_VERDICT) * se).all()
    verdict = "holds" if clear.any() else "fails" if losing else "cannot tell"
    return verdict, -gains[best] / distances[best], se[best] / distances[best]


def _by_regularisation(curve: BiasVarianceCurve) -> tuple[list[int], Floats]:
    """Return the values' positions, most variable end first, and rising coordinates."""
    values = curve.param_range
    if not all(map(is_number, values)):
        keys = [(-r.variance, r.bias2) for r in curve.results]
        order = sorted(range(len(values)), key=lambda i: (keys[i], repr(values[i])))
        return order, np.arange(len(values), dtype=np.float64)
    steps = np.array(values, dtype=np.float64)
    if len(np.unique(steps)) < len(steps):
        raise ValueError("check_theory needs a curve with no value twice.")
    low, high = (curve.results[i].variance for i in (steps.argmin(), steps.argmax()))
    if high > low:
        steps = -steps
    return steps.argsort().tolist(), np.sort(steps)


def _normality(fits: Floats, std: Floats) -> Floats:
    """Return each point's p-value. A certain error is a normal one with no spread."""
    p_values, varies = np.ones(len(std)), std > 0
    if varies.any():
        centred = fits[:, varies] - fits[:, varies].mean(axis=0)
        p_values[varies] = normaltest(centred / std[varies]).pvalue
    return p_values


def _payoff_slopes(bias: Floats, std: Floats, reward: float) -> dict[str, Floats]:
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


def _judge(points: pd.DataFrame, weights: Floats, bends: Floats) -> pd.DataFrame:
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
