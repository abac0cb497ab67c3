"""The report's pictures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from competitive_sklearn import LowestQuote, MarketReportDisplay, market_report

from .test_report import noisy

OURS, Y, THEIRS = noisy(200)


@pytest.mark.parametrize("n_opponents", [1, 8])
def test_bars_are_the_shares_and_lines_the_intervals(n_opponents):
    logs = 1.1 * (
        THEIRS[:, None] + np.random.default_rng(1).normal(size=(200, n_opponents))
    )
    report = market_report(
        OURS, None, Y, opponent_predictions=logs, market=LowestQuote()
    )
    shown = MarketReportDisplay.from_report(report)
    widths = np.array([bars.datavalues for bars in shown.ax_.containers])
    assert_allclose(widths[0], 100 * report.table.market_share)
    assert_allclose(widths.sum(axis=0), 100)
    assert_allclose(
        shown.gain_ax_.lines[1].get_xdata(), report.table.loc["b", ["low", "high"]]
    )


def test_segments_are_drawn_as_text_within_the_figure():
    shown = MarketReportDisplay.from_models(
        {"_$a_$": OURS["a"], "long " * 30: OURS["b"]},
        None,
        Y,
        opponent_predictions=THEIRS,
        by=pd.Series([r"$\bad$", *["<b>"] * 199], name="$^$"),
    )
    shown.figure_.canvas.draw()  # it would fail on bad mathematics
    assert_allclose(
        shown.ax_.containers[0].datavalues, 100 * shown.report.by_segment.market_share
    )
    assert [t.get_text() for t in shown.ax_.get_yticklabels()] == [r"\$\bad\$", "<b>"]
    assert shown.ax_.get_legend().get_texts()[0].get_text() == r"_\$a_\$"
    inside, whole = shown.figure_.get_tightbbox(), shown.figure_.bbox_inches
    assert all(whole.contains(*corner) for corner in inside.corners())


def test_one_axes_or_one_model_gets_the_shares_only():
    report = market_report(OURS, None, Y, opponent_predictions=THEIRS)
    ax = pyplot.subplots()[1]
    shown = MarketReportDisplay.from_report(report, ax=ax)
    assert (shown.ax_, shown.gain_ax_) == (ax, None)
    with pytest.raises(ValueError, match="made with by"):
        shown.plot(kind="segments")
    alone = MarketReportDisplay.from_models(
        {"a": OURS["a"]}, None, Y, opponent_predictions=THEIRS
    )
    assert len(alone.figure_.axes) == 1
