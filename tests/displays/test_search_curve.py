"""The search curve's marks and legend."""

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    SearchCurveDisplay,
    SelectionRule,
)

LEAVES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 60, 90])


def marked(**options):
    """Return a search's results, and the values that carry each labelled mark."""
    search = CompetitiveGridSearchCV(
        DecisionTreeRegressor(random_state=0),
        {"min_samples_leaf": LEAVES},
        cv=2,
        **options,
    ).fit(*make_friedman1(300, random_state=0))
    ax = SearchCurveDisplay.from_search(search).ax_
    explained = {text.get_text() for text in ax.get_legend().get_texts()}
    lines = [line for line in ax.lines if line.get_label() in explained]
    return search.cv_results_, {
        line.get_label(): list(line.get_xdata()) for line in lines
    }


def test_a_race_shows_its_evidence_and_the_cap():
    results, marks = marked()
    counts = results["n_resamples"]
    assert marks == {
        "payoff from all resamples": list(LEAVES[counts == counts.max()]),
        "payoff from some resamples": list(
            LEAVES[(counts > 0) & (counts < counts.max())]
        ),
        "payoff from ordinary fits only": list(LEAVES[counts == 0]),
        "ruled out: too much ordinary loss": list(
            LEAVES[results["loss_increase"] > 0.25]
        ),
    }


def test_a_full_game_with_no_cap_has_nothing_to_explain():
    assert marked(n_resamples=2, refit=SelectionRule())[1] == {}


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_legend_stays_in_the_figure(layout):
    figure, ax = pyplot.subplots(figsize=(5, 4), layout=layout)
    SearchCurveDisplay(
        [
            "HistGradientBoostingRegressor(max_iter=50)",
            "$x$",
            "RandomForestRegressor()",
        ],
        [1, 2, 3],
        [3, 2, 1],
        monopoly=0,
        competitive=2,
        evidence=["all", "ordinary", "some"],
        capped=[False, True, False],
    ).plot(ax)
    figure.canvas.draw()
    corners = ax.get_legend().get_window_extent().corners()
    assert all(figure.bbox.contains(*corner) for corner in corners)
