"""From real fits to the theory: predicted payoffs, and Theorem 5.1's assumptions."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from .. import interim
from .._decomposition.results import BiasVarianceCurve
from .._engine.contest import PAYOFF, Contest
from .._engine.market import Market
from .._exceptions import BadArgument
from .._inputs.checks import is_number
from .._inputs.limits import check_size
from .._inputs.market import build_market
from .._inputs.options import MarketOptions
from .._rules.responses import Floats
from ..paths.dataset import Dataset
from ..paths.predictions import row_blocks
from .assumptions import judge, normality, payoff_slopes
from .result import TheoryCheck

#: The test of normality is unreliable on fewer fits.
MIN_RESAMPLES = 20
#: The chance that noise alone makes the conclusion hold, or makes it fail.
FALSE_VERDICT = 0.025
#: The jackknife leaves out one of this many batches of resamples at a time.
N_BATCHES = 10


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
            "normality_p": normality(fits[monopoly], std[monopoly]),
            "bias2_slope": np.where(np.abs(rise) > rounding, rise, 0),
            "error_slope": np.gradient(totals[order], steps, axis=0)[place],
            **payoff_slopes(bias[monopoly], std[monopoly], market.reward),
        },
        first.points.index,
    )
    bends = np.diff(np.diff(totals[order] @ weights) / np.diff(steps))
    gains, gain_se = _gains(fits, monopoly, contest)
    less = order[:place]
    verdict, *slope = _conclude(
        gains[less], gain_se[less], steps[place] - steps[:place]
    )
    assumptions = judge(points, weights, bends)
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
    own, other = np.abs(bias)[:, None], np.abs(bias)[None]
    other = np.where(np.abs(own - other) <= market.tolerance, own, other)
    own, own_std, other, other_std = np.broadcast_arrays(own, std[:, None], other, std)
    # Tails are slow to integrate, and further behind the chance to win is under 1e-11.
    close = own - other <= 7 * np.hypot(own_std, other_std)
    opponents = [(other[close], other_std[close])]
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
