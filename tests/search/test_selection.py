"""The ready-made selection rules, and the benchmark that judges the choice."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from benchmarks import true_game
from competitive_sklearn import CompetitiveGridSearchCV, SelectionRule

#: Candidate 1 is the monopoly choice; the best payoff is not eligible.
RESULTS = {
    "monopoly": [False, True, False, False, False],
    "eligible": [True, True, True, True, False],
    "mean_test_payoff": [11, 10, 12, 13, 20],
    "payoff_gain": [1, 0, 2, 3, 10],
    "payoff_gain_se": [0.25, 0, 1, 6, 1],
    "loss_increase": [0.05, 0, 0.5, 0.2, 0],
}


@pytest.mark.parametrize(
    ("max_loss_increase", "min_gain_se", "expected"),
    [
        (None, None, 3),
        (0.1, None, 0),
        (0, None, 1),
        (None, 1, 2),
        (None, 2, 0),
        (None, 4, 1),
        (0.25, 1, 0),
    ],
)
def test_the_best_acceptable_payoff_is_chosen(max_loss_increase, min_gain_se, expected):
    assert SelectionRule(max_loss_increase, min_gain_se)(RESULTS) == expected


@pytest.mark.parametrize("name", ["max_loss_increase", "min_gain_se"])
@pytest.mark.parametrize("value", [-1, "1", np.nan])
def test_a_bad_bound_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        SelectionRule(**{name: value})


def test_one_split_is_no_evidence_for_leaving_the_monopoly():
    X, y = load_diabetes(return_X_y=True)
    search = CompetitiveGridSearchCV(
        Ridge(),
        {"alpha": np.logspace(-3, 0, 20)},
        cv=ShuffleSplit(1, test_size=0.3, random_state=0),
    ).fit(X, y)
    assert search.best_index_ != search.monopoly_index_
    assert SelectionRule(min_gain_se=0)(search.cv_results_) == search.monopoly_index_


def test_a_trial_of_the_true_game_matches_grid_search_and_a_loop(monkeypatch):
    monkeypatch.setattr(true_game, "N_CUSTOMERS", 50)
    trial = true_game.play("ridge-linear40-60", 3, ["auto"])
    X, y = true_game.population("linear40", False)
    ours, theirs, rest, _ = np.split(
        np.random.default_rng(3).permutation(len(y)), [60, 120, 170]
    )
    estimator, parameter, values = true_game.MODELS["ridge"]
    plain, opponent = (
        GridSearchCV(estimator, {parameter: values}).fit(X[rows], y[rows])
        for rows in (ours, theirs)
    )
    losses = [(search.predict(X[rest]) - y[rest]) ** 2 for search in (plain, opponent)]
    reward = 9 * y.var()
    earned = sum(
        reward - own for own, other in zip(*losses, strict=True) if own < other
    )
    assert trial.monopoly == plain.best_index_
    assert trial.payoffs[trial.monopoly] == pytest.approx(earned / 50 / reward)
    assert trial.choices["auto"] == trial.results["auto"]["mean_test_payoff"].argmax()


def test_the_true_game_splits_a_tie():
    ours, theirs, truth = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1]])
    assert true_game.payoff(ours, theirs, truth, 1) == (0.5 + 1 + 0 + 0) / 4
