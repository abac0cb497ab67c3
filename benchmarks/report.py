"""`market_report` beside plain pandas: ``python -m benchmarks.report [coverage]``.

Five models meet five logged opponents, in 20 segments. The pandas version checks
nothing and knows no ties, weights or groups. With ``coverage``, this measures how often
the 95% intervals hold the true gain instead.
"""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import header, row
from competitive_sklearn import HighestBid, LowestQuote, market_report

# Each market's rule, and its markup, rank and pay for pandas.
MARKETS = {
    "closest": (
        "closest",
        1,
        lambda p, y: abs(p - y),
        lambda p, y: 9 * y.var(ddof=0) - (p - y) ** 2,
    ),
    "prize": ("prize", 1, lambda p, y: abs(p - y), lambda p, y: 1),
    "lowest quote": (LowestQuote(), 1.1, lambda p, y: p, lambda p, y: p - y),
    "highest bid": (HighestBid(), 0.9, lambda p, y: -p, lambda p, y: y - p),
}


def make(n_rows, markup):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.normal(100, 20, n_rows))
    ours, theirs = (
        pd.DataFrame(rng.normal(y.to_numpy()[:, None], 10, (n_rows, 5))) for _ in "ab"
    )
    return ours, theirs * markup, y, rng.integers(20, size=n_rows).astype(str)


def with_pandas(ours, theirs, y, by, markup, rank, pay):
    ranks = theirs.apply(rank, y=y)
    best, taker = ranks.min(axis=1), ranks.idxmin(axis=1)
    takers = pd.get_dummies(taker, dtype=float)
    by, tables, first = pd.Categorical(by), {}, None
    for name, own in ours.items():
        won = (rank(markup * own, y) < best).astype(float)
        points = pd.DataFrame({"share": won, "payoff": won * pay(markup * own, y)})
        first = points if first is None else first
        gains, lost = points - first, takers.mul(1 - won, axis=0)
        points = pd.concat([points.assign(loss=(own - y) ** 2), lost], axis=1)
        by_segment = points.groupby(by, observed=True), gains.groupby(by, observed=True)
        tables[name] = (
            points.mean(),
            gains.sem(),
            by_segment[0].mean(),
            by_segment[1].sem(),
        )
    return [table[0].payoff for table in tables.values()]


def measure(job, repeats):
    """Return the least CPU seconds, the peak megabytes, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    tracemalloc.start()
    result = job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), round(peak / 1e6), result


def speed():
    header("rows", "market", "ours, s", "pandas, s", "ours, MB", "pandas, MB")
    cases = [(1_000, "closest"), (100_000, "closest"), *((10**6, m) for m in MARKETS)]
    for n_rows, name in cases:
        rule, *plain = MARKETS[name]
        ours, theirs, y, by = make(n_rows, plain[0])
        job = partial(
            market_report,
            ours,
            None,
            y,
            opponent_predictions=theirs,
            by=by,
            market=rule,
        )
        repeats = 1 if n_rows > 100_000 else 3
        own = measure(job, repeats)
        peer = measure(partial(with_pandas, ours, theirs, y, by, *plain), repeats)
        np.testing.assert_allclose(own[2].table.payoff, peer[2], rtol=1e-6)
        row(f"{n_rows:,}", name, own[0], peer[0], own[1], peer[1])
    more = {"groups": np.arange(n_rows) // 10, "choice_scale": 5}
    seconds, peak, _ = measure(partial(job, **more), 1)
    row(f"{n_rows:,}", f"{name}, groups, logit", seconds, "", peak, "")


def coverage(n_trials=2000):
    """Each segment is one trial, and the mean over all of them is the truth."""
    header("rows", "market", "costs", "gain", "relative gain", "share")
    rng = np.random.default_rng(0)
    for n_rows in (20, 100, 500):
        for name, skewed in [("closest", 0), ("lowest quote", 0), ("lowest quote", 1)]:
            rule, markup = MARKETS[name][:2]
            size = n_rows * n_trials
            y = (
                100 * rng.lognormal(-0.5, 1, size)
                if skewed
                else rng.normal(100, 20, size)
            )
            a, b, theirs = rng.normal(
                100 if skewed else y, [[10], [6], [10]], (3, size)
            )
            by = pd.Categorical(np.arange(size) // n_rows)
            report = market_report(
                {"a": a, "b": b},
                None,
                y,
                opponent_predictions=theirs * markup,
                by=by,
                market=rule,
            )
            trials, held = report.by_segment.xs("b", level="model"), []
            for prefix in ("", "relative_", "share_"):
                truth = report.table.loc["b", f"{prefix}gain"]
                low, high = (
                    trials[f"{prefix}low"].dropna(),
                    trials[f"{prefix}high"].dropna(),
                )
                shown = len(low) > 0.9 * n_trials
                held.append(
                    f"{((low <= truth) & (truth <= high)).mean():.1%}" if shown else ""
                )
            row(n_rows, name, "log-normal" if skewed else "normal", *held)


if __name__ == "__main__":
    coverage() if sys.argv[1:] == ["coverage"] else speed()
