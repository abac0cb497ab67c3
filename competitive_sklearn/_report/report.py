"""The entry point: check the arguments, play one contest, and tabulate it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._engine.contest import Contest
from .._engine.market import Market
from .._exceptions import BadArgument
from .._inputs.alignment import check_index
from .._inputs.checks import check_rows
from .._inputs.folds import number_groups
from .._inputs.market import build_market
from .._inputs.options import MarketOptions
from .._inputs.plausibility import check_not_exact
from .._rules.losses import LossSpec
from .._rules.markets import MarketRule
from .._rules.responses import Floats, Indices
from .._rules.shares import Field, Opposition
from ..paths.dataset import Dataset
from ..paths.predictions import row_blocks
from . import players
from .means import Means
from .result import MarketReport
from .segments import read_segments

MEASURES = ("market_share", "payoff", "loss")


def market_report(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    opponents: Any = (),
    opponent_predictions: Any = None,
    by: Any = None,
    bins: Any = None,
    market: str | MarketRule = "closest",
    reward: float | str = "auto",
    loss: LossSpec = "auto",
    choice_scale: float = 0.0,
    missing_predictions: str = "raise",
    sample_weight: Any = None,
    groups: Any = None,
) -> MarketReport:
    """Compare fitted models on held-out rows, each alone against the same opponents.

    Nothing is trained, so the intervals cover the luck of these rows, and not that of
    the training data.

    Parameters
    ----------
    models : dict or DataFrame
        Maps names to fitted models, or to their predictions for these rows, to which a
        market rule adds its margin. The first is the baseline. Plain numbers count as
        values, not as class labels, unless a classifier plays or `loss` says so.
    X, y : array-like
        Rows that no player was trained on. `X` may be None if no model needs it.
    opponents : fitted model, or list or dict of them, default=()
    opponent_predictions : array-like of shape (n_rows, n_opponents), default=None
        Logged offers, as they stand. A DataFrame's columns name the opponents.
    by : column name or array-like of shape (n_rows,), default=None
        Each row's segment. Gaps make a segment of their own.
    bins : int or sequence of float, default=None
        Cuts a numeric `by` into so many bins of about equal size, or at these points.
        A bin holds its lower end. By default, numbers with over 12 values make 5 bins,
        so pass codes as text or categories.
    market, reward, loss, choice_scale, missing_predictions
        As in `CompetitiveGridSearchCV`. One reward serves all segments.
    sample_weight : array-like of shape (n_rows,), default=None
        How much each customer counts.
    groups : array-like of shape (n_rows,), default=None
        Rows that belong together. The intervals count each group as one observation.

    Returns
    -------
    MarketReport

    Examples
    --------
    >>> from competitive_sklearn import market_report
    >>> y, theirs = [10, 20, 30, 40], [12, 17, 31, 45]
    >>> ours = {"today": [13, 24, 28, 41], "new": [11, 22, 33, 38]}
    >>> report = market_report(ours, None, y, opponent_predictions=theirs)
    >>> report.table["market_share"].to_dict()
    {'today': 0.25, 'new': 0.75}
    """
    ours, frozen = players.read_models(models), players.freeze_opponents(opponents)
    logged = opponent_predictions
    if not frozen and logged is None:
        raise BadArgument("market_report needs opponents or opponent_predictions.")
    if by is None and bins is not None:
        raise BadArgument("bins has no use without by.")
    arguments = {
        "opponents": frozen,
        "market": market,
        "reward": reward,
        "loss": loss,
        "choice_scale": choice_scale,
        "missing_predictions": missing_predictions,
    }
    options = MarketOptions.of(arguments, logged is not None)
    given = {
        f"models[{name!r}]": each.predictions
        for name, each in ours.items()
        if isinstance(each, players.Given)
    }
    all_given = len(given) == len(ours)
    X, y = check_rows(y if X is None and all_given and not frozen else X, y)
    per_row = {"by": by, "sample_weight": sample_weight, "groups": groups}
    index = _common_index(X, y, given | per_row | {"opponent_predictions": logged})
    # Plain predictions do not say whether y holds classes, but an opponent may.
    telling = [*ours.values(), *(frozen.values() if all_given else ())]
    game = build_market(
        options, Dataset(X, y), models=telling, weights=sample_weight, logged=logged
    )[0]
    n_rows = len(game.customers.weights)
    segments = None if by is None else read_segments(by, bins, X, n_rows)
    rows = np.arange(n_rows) if game.played is None else np.flatnonzero(game.played)
    units = None if groups is None else number_groups(groups, n_rows)[rows]
    if not game.customers.weights[rows].any():
        raise ValueError(
            "No row with any weight has every one of opponent_predictions."
        )

    contest = Contest.on(game, rows)
    points = np.full((len(MEASURES), len(ours), n_rows), np.nan)
    _play(contest, ours, X, y, rows, points)
    played = points if game.played is None else points[..., rows]
    check_not_exact(game, (played[2] @ contest.weights).min())

    names = pd.Index(list(ours), name="model", tupleize_cols=False)
    theirs = [*frozen, *players.logged_names(logged, len(game.fixed) - len(frozen))]
    labels = pd.Index(players.distinct(theirs), name="opponent", tupleize_cols=False)
    takers = pd.DataFrame(_shares_without_us(contest).T, columns=labels)
    everyone = Means(np.zeros(len(rows), np.intp), contest.weights, units)
    table, by_opponent = _tabulate(everyone, played, takers, names)
    by_segment = by_segment_opponent = None
    if segments is not None:
        used, codes = np.unique(segments[0][rows], return_inverse=True)
        means, labels = Means(codes, contest.weights, units), segments[1][used]
        pairs = pd.MultiIndex.from_product([labels, names])
        by_segment, by_segment_opponent = _tabulate(means, played, takers, pairs)
        by_segment["n_rows"] = np.bincount(codes).repeat(len(names))
        by_segment["weight"] = means.totals.repeat(len(names))
    columns = pd.MultiIndex.from_product([MEASURES, names])
    return MarketReport(
        table,
        by_opponent,
        by_segment,
        by_segment_opponent,
        pd.DataFrame(points.reshape(-1, n_rows).T, index, columns, copy=False),
        market=market if isinstance(market, str) else repr(market),
        loss=game.loss.spec if isinstance(game.loss.spec, str) else "loss",
        reward=None if np.isnan(game.reward) else game.reward,
        n_rows=len(rows),
        coverage=float(game.coverage),
    )


def _common_index(X: Any, y: Any, others: dict[str, Any]) -> pd.Index | None:
    """Return the user's index, if any argument has one, and refuse one out of line."""
    indexed = {
        name: data
        for name, data in ({"X": X, "y": y} | others).items()
        if isinstance(data, pd.Series | pd.DataFrame)
    }
    if not indexed:
        return None
    first = next(iter(indexed))
    known = {name: indexed.pop(name) for name in ("X", "y", first) if name in indexed}
    # X and y go by position, as in scikit-learn, unless both have labels of their own.
    counting = pd.RangeIndex(len(known[first]))
    if sum(not data.index.equals(counting) for data in known.values()) == 2:
        check_index(y, "y", X=X)
    for name, data in indexed.items():
        check_index(data, name, **known)
    return known[first].index


def _play(
    contest: Contest, ours: dict[Any, Any], X: Any, y: Any, rows: Indices, out: Floats
) -> None:
    """Write the `MEASURES` of each model at `rows` into `out`."""
    market: Market = contest.market
    values = np.stack(
        [
            players.predict(*each, X, y, market.loss.response)[rows]
            for each in ours.items()
        ]
    )
    out[1][:, rows], out[0][:, rows] = contest.by_row(values[:, None])
    for number, name in enumerate(ours):
        offers = market.assess(values[number], contest.truth)
        out[2, number, rows] = offers.loss
        if np.isnan(offers.rank).any() or not np.isfinite(out[:, number, rows]).all():
            raise ValueError(
                f"models[{name!r}] gets NaN or infinity from the loss or the market rule."
            )


def _shares_without_us(contest: Contest) -> Floats:
    """Return the opponents' shares (n_opponents, n_rows) of a market without us.

    What we lose at a row goes to them in these proportions, with ties and logit
    customers too.
    """
    market = contest.market
    ranks = np.concatenate([each.ranks for each in contest.oppositions], axis=1)
    shares, count = np.zeros(ranks.shape[1:]), ranks.shape[1]
    for rows in row_blocks(ranks.shape[2], count):
        # Taken as the fits of one mirrored player, each of them meets all the others.
        here = ranks[..., rows]
        others = [Opposition(here, mirrored=True, count=count - 1)] if count > 1 else []
        field = Field(others, np.arange(count), market.tolerance, market.choice_scale)
        with np.errstate(invalid="ignore"):  # where none of them makes an offer
            found = field.shares(here.reshape(1, -1)).share.reshape(count, -1)
        shares[:, rows] = np.where(here[0] < np.inf, found, 0)
    return shares


def _tabulate(
    means: Means, points: Floats, takers: pd.DataFrame, index: pd.Index
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return our measures and the opponents' shares: a row for each segment and model."""
    columns = dict(zip(MEASURES, map(means.of, points), strict=True))
    columns |= means.gains(points[1])
    shares = means.gains(points[0])
    columns |= {f"share_{key}": shares[key] for key in ("gain", "low", "high")}
    taken = {
        name: means.of((1 - points[0]) * own.to_numpy()) for name, own in takers.items()
    }
    weightless = means.totals[:, None] == 0
    table, by_opponent = (
        pd.DataFrame(
            {k: np.where(weightless, np.nan, v).ravel() for k, v in each.items()}, index
        )
        for each in (columns, taken)
    )
    return table, by_opponent.set_axis(takers.columns, axis=1)
