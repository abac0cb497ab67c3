"""The report's numbers, against a loop over the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression

from competitive_sklearn import HighestBid, LowestQuote, MarketRule, market_report
from examples import quotes


class Commission(MarketRule):
    def rank(self, offer, y):
        return abs(offer - y)

    def pay(self, offer, y):
        return 0.02 * y


# Each market's arguments, and its markup, rank and pay written out.
MARKETS = {
    "closest": (
        {"reward": 7},
        1,
        lambda p, y: abs(p - y),
        lambda p, y: 7 - (p - y) ** 2,
    ),
    "prize": ({"market": "prize"}, 1, lambda p, y: abs(p - y), lambda p, y: 1),
    "quote": ({"market": LowestQuote(0.25)}, 1.25, lambda p, y: p, lambda p, y: p - y),
    "bid": ({"market": HighestBid(0.25)}, 0.75, lambda p, y: -p, lambda p, y: y - p),
    "own": ({"market": Commission()}, 1, lambda p, y: abs(p - y), lambda p, y: y / 50),
}


class Column:
    """A fitted model from outside scikit-learn."""

    def __init__(self, number):
        self.number = number

    def predict(self, X):
        return X[:, self.number]


def split_customer(ranks, scale):
    ranks = np.where(np.isnan(ranks), np.inf, ranks)
    pulls = np.exp(-ranks / scale) if scale else ranks == ranks.min()
    return pulls / pulls.sum()


@pytest.mark.parametrize("scale", [0, 1.5])
@pytest.mark.parametrize("name", MARKETS)
@pytest.mark.parametrize("n_models", [0, 2])
def test_against_brute_force(name, scale, n_models):
    options, markup, rank, pay = MARKETS[name]
    rng = np.random.default_rng(0)
    y = rng.integers(10, 16, 80)
    X = (y[:, None] + rng.integers(-2, 3, (80, 4))).astype(float)  # with many ties
    logs = (y[:, None] + rng.integers(-2, 3, (80, 3))) * float(markup)
    logs[rng.random(logs.shape) < 0.4] = np.nan
    weights, labels = rng.integers(0, 4, 80), rng.choice(["a", "b", "c"], 80)
    report = market_report(
        {"model": Column(0), "plain": X[:, 1]},
        X,
        y,
        opponents=[Column(2), Column(3)][:n_models],
        opponent_predictions=logs,
        missing_predictions="no_bid",
        choice_scale=scale,
        sample_weight=weights,
        by=labels,
        **options,
    )
    theirs = np.hstack([X[:, 2 : 2 + n_models] * markup, logs])
    for number, model in enumerate(["model", "plain"]):
        offers = np.column_stack([X[:, number] * markup, theirs])
        shares = np.array(
            [split_customer(rank(offers[i], y[i]), scale) for i in range(80)]
        )
        own = shares[:, 0], shares[:, 0] * pay(offers[:, 0], y), (X[:, number] - y) ** 2
        expected = np.column_stack([*own, shares[:, 1:]])
        assert_allclose(
            report.points.xs(model, axis=1, level=1), expected[:, :3], atol=1e-12
        )
        found = report.table.iloc[:, :3].join(report.by_opponent).loc[model]
        assert_allclose(found, np.average(expected, 0, weights), atol=1e-12)
        for label in "abc":
            both = report.by_segment.iloc[:, :3].join(report.by_segment_opponent)
            mean = np.average(expected, 0, weights * (labels == label))
            assert_allclose(both.loc[label, model], mean, atol=1e-12)
    assert list(report.table.columns[:3]) == ["market_share", "payoff", "loss"]
    assert_allclose(
        report.table.gain, report.table.payoff - report.table.payoff.iloc[0]
    )


def noisy(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(10, 2, n_rows)
    a, b, theirs = y + rng.normal(size=(3, n_rows)) * [[1], [0.6], [1]]
    return {"a": a, "b": b}, y, theirs


def test_many_blocks_of_rows_and_many_opponents():
    ours, y, _ = noisy(20_000)
    logs = y[:, None] + np.random.default_rng(1).normal(size=(len(y), 9))
    report = market_report(ours, None, y, opponent_predictions=logs)
    winners = np.abs(np.column_stack([ours["b"], logs]) - y[:, None]).argmin(axis=1)
    found = [report.table.market_share["b"], *report.by_opponent.loc["b"]]
    assert_allclose(found, np.bincount(winners) / len(y))


def test_plain_rows_give_the_paired_t_interval():
    ours, y, theirs = noisy(40)
    report = market_report(ours, None, y, opponent_predictions=theirs)
    for measure, prefix in {"payoff": "", "market_share": "share_"}.items():
        points = report.points[measure]
        expected = stats.ttest_rel(points["b"], points["a"]).confidence_interval()
        assert_allclose(
            report.table.loc["b", [f"{prefix}low", f"{prefix}high"]], expected
        )


def test_each_end_of_the_relative_interval_is_just_rejected():
    ours, y, theirs = noisy(80)
    report = market_report(ours, None, y, opponent_predictions=theirs)
    a, b = report.points["payoff"].to_numpy().T
    gain, *ends = report.table.filter(like="relative").loc["b"]
    assert gain == pytest.approx(b.mean() / a.mean() - 1)
    assert ends[0] < gain < ends[1]
    assert_allclose([stats.ttest_rel(b, (1 + end) * a).pvalue for end in ends], 0.05)


def test_copies_within_a_group_add_no_certainty():
    ours, y, theirs = noisy(40)
    once = market_report(ours, None, y, opponent_predictions=theirs, by=y > 10)
    rows = np.tile(np.arange(40), 5)
    copied = market_report(
        {name: values[rows] for name, values in ours.items()},
        None,
        y[rows],
        opponent_predictions=theirs[rows],
        by=y[rows] > 10,
        groups=[f"firm {row}" for row in rows],
    )
    assert_allclose(copied.table, once.table)
    assert_allclose(
        *(each.by_segment.drop(columns="n_rows") for each in (copied, once))
    )


@pytest.mark.parametrize("market", ["closest", LowestQuote()])
def test_intervals_cover_the_true_gain(market):
    """Each of 1,000 segments is one trial, with 30 weighted groups of unequal size."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30_000), rng.integers(1, 10, 30_000))
    y = rng.normal(10, 2, len(groups))
    noise = rng.normal(size=(3, 30_000))[:, groups] + rng.normal(0, 0.3, (3, len(y)))
    a, b, theirs = y + noise * [[1], [0.6], [1]]
    options = {
        "opponent_predictions": theirs * (1 if market == "closest" else 1.1),
        "market": market,
        "sample_weight": rng.exponential(size=len(y)),
        "by": pd.Categorical(groups // 30),
    }
    covered = []
    for given in (groups, None):
        report = market_report({"a": a, "b": b}, None, y, groups=given, **options)
        trials, gain = report.by_segment.xs("b", level="model"), report.table.gain["b"]
        covered.append(((trials.low < gain) & (gain < trials.high)).mean())
    assert 0.93 < covered[0] < 0.98
    assert covered[1] < 0.85


def test_segments_share_one_reward_and_add_up():
    ours, y, theirs = noisy(200)
    report = market_report(ours, None, y, opponent_predictions=theirs, by=y)
    assert report.reward == pytest.approx(9 * y.var())
    parts = report.by_segment
    total = parts[["market_share", "payoff", "loss", "gain"]].mul(parts.weight, axis=0)
    assert_allclose(total.groupby("model").sum(), report.table[total.columns])


def test_unknown_rows_are_not_played():
    ours, y, theirs = noisy(100)
    gaps, labels = np.arange(100) >= 30, np.arange(100) // 20
    options = {"opponent_predictions": np.where(gaps, np.nan, theirs), "reward": 9}
    with pytest.raises(ValueError, match="missing_predictions='unknown'"):
        market_report(ours, None, y, **options)
    report = market_report(
        ours, None, y, missing_predictions="unknown", by=labels, **options
    )
    known = {name: values[:30] for name, values in ours.items()}
    alone = market_report(
        known, None, y[:30], opponent_predictions=theirs[:30], reward=9
    )
    assert_allclose(report.table, alone.table)
    assert (report.coverage, report.n_rows) == (0.3, 30)
    assert report.points.isna().all(axis=1).tolist() == gaps.tolist()
    assert report.by_segment.n_rows.tolist() == [20, 20, 10, 10]
    assert "30%" in repr(report)


def test_a_model_gets_the_margin_and_a_log_does_not():
    X = np.arange(1.0, 9)[:, None]
    same = LinearRegression().fit(X, X[:, 0])
    options = {"X": X, "y": X[:, 0], "market": LowestQuote(0.1)}
    tied = market_report({"ours": same}, opponents=same, **options)
    undercut = market_report({"ours": same}, opponent_predictions=X, **options)
    assert tied.table.market_share.item() == pytest.approx(0.5)
    assert undercut.table.market_share.item() == 0


@pytest.mark.parametrize(("first", "payoff"), [(0.5, -5), (2, 0)])
def test_no_percentages_of_a_payoff_that_is_not_positive(first, payoff):
    y = np.tile([9.0, 11], 5)
    report = market_report(
        {"old": first * y, "new": y + 1},
        None,
        y,
        opponent_predictions=y + 1.5,
        market=LowestQuote(0),
    )
    assert report.table.payoff.tolist() == pytest.approx([payoff, 1])
    assert report.table.relative_gain.isna().all()
    assert f"changes by +{1 - payoff} a customer" in report.headline


def test_variance_pays_when_closest_and_is_dear_with_quotes_and_bids():
    table = quotes.payoffs(20_000).iloc[[0, 5, 10]]
    assert np.sign(table.diff().iloc[1:]).to_numpy().tolist() == [[1, -1, -1]] * 2
    # With the same bias, the lower quote has the lower of two normal errors.
    lower = -np.sqrt(50 / np.pi)
    assert table.iloc[1, 1] == pytest.approx((10 + 1.1 * lower) / 2, abs=0.2)
