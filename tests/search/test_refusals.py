"""Bad arguments and absurd sizes are refused before any fit, with the cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeavePOut, RepeatedKFold
from sklearn.neighbors import KernelDensity, KNeighborsRegressor
from sklearn.svm import LinearSVC

from competitive_sklearn import CompetitiveRandomizedSearchCV, HighestBid, LowestQuote
from competitive_sklearn._inputs import limits
from tests.players import FITS, Classifier, Regressor, numbered_rows

from .comparing import small

X, Y = numbered_rows()
DEPLOYED = FrozenEstimator(Ridge().fit(X, Y))


@pytest.fixture(autouse=True)
def no_fit_is_made(fresh_record):
    yield
    assert not FITS


def refused(message, X=X, y=Y, params=None, **options):
    search = small(Regressor(), {"k": [1, 2]}).set_params(**options)
    with pytest.raises(ValueError, match=message):
        search.fit(X, y, **params or {})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        (
            "opponents",
            ["monopolist", None, 3, Ridge, [Ridge(), "monopoly"], KernelDensity()],
        ),
        ("reward", ["big", None, np.nan, np.inf, True, [1], 10**400]),
        ("loss", ["hinge", None, 2, np.array(["auto"])]),
        ("resampling", ["jackknife", True, 0.5]),
        ("n_resamples", [0, 1, -1, 2.5, "many", None, True]),
        ("random_state", [-1, "seed", 0.5, 2**32]),
        ("opponent_data", [0, -1, 1e9, np.nan, "more", None, [1, 2], {"nobody": 2}]),
        ("choice_scale", [-1, np.inf, None, "wide"]),
        ("missing_predictions", ["ignore", None]),
        ("market", ["auction", None, LowestQuote]),
        ("n_opponents", [0, 1.5, True, None, 101]),
        ("memory", [3]),
        ("scoring", ["goodness"]),
        ("error_score", ["ignore"]),
        ("cv", ["five"]),
    ],
)
def test_bad_option(name, values):
    for value in values:
        refused(name, **{name: value})


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("reward must be a number", {"loss": lambda truth, guess: abs(truth - guess)}),
        ("one loss per row", {"loss": lambda truth, guess: 1.0, "reward": 1}),
        ("opponent_data .* same rows", {"resampling": None, "opponent_data": 2}),
        ("no use for reward", {"market": "prize", "reward": 2}),
        ("no use for reward", {"market": LowestQuote(), "reward": 2}),
        ("no use for loss", {"market": HighestBid(), "loss": "absolute_error"}),
        ("n_opponents counts", {"opponents": Ridge(), "n_opponents": 2}),
        ("n_resamples .* at least 4", {"n_opponents": 3, "n_resamples": 3}),
        ("refit must be", {"refit": "payoff"}),
        ("needs predict_proba, which estimator", {"loss": "brier"}),
        ("estimator is a regressor", {"loss": "zero_one"}),
        ("scorer named 'payoff'", {"scoring": {"payoff": "r2"}, "refit": False}),
        ("scorer named 'loss'", {"scoring": {"a": "r2", "loss": "r2"}, "refit": "a"}),
        ("opponent 0 .* never fitted", {"opponents": FrozenEstimator(Ridge())}),
        ("opponent_data .* frozen", {"opponents": DEPLOYED, "opponent_data": 2}),
        (
            "opponent_data .* frozen",
            {"opponents": [Ridge(), DEPLOYED], "opponent_data": [1, 2]},
        ),
        (
            "opponent_data .* symmetric",
            {"opponents": "equilibrium", "opponent_data": 2},
        ),
        (
            "square",
            {"estimator": KNeighborsRegressor(metric="precomputed"), "param_grid": {}},
        ),
        ("square", {"opponents": KNeighborsRegressor(metric="precomputed")}),
        ("Invalid parameter 'depth'", {"param_grid": [{"k": [1]}, {"depth": [1]}]}),
    ],
)
def test_options_that_do_not_go_together(message, options):
    refused(message, **options)


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("opponent 'a' is a regressor", {"opponents": {"a": Ridge()}}),
        (
            "predict_proba, which the opponent 0",
            {"opponents": LinearSVC(), "loss": "brier"},
        ),
        ("y does not suit loss='squared_error'", {"loss": "squared_error"}),
    ],
)
def test_options_that_do_not_suit_classes(message, options):
    refused(message, y=np.where(Y > 0, "yes", "no"), estimator=Classifier(), **options)


@pytest.mark.parametrize("cv", [2, KFold(2)])
@pytest.mark.parametrize("gap", [np.nan, None])
@pytest.mark.parametrize("first", [[0, 1], ["no", "yes"]])
def test_missing_label(cv, gap, first):
    y = pd.Series(first * 22 + [gap])
    refused("Input y contains NaN", y=y, estimator=Classifier(), cv=cv)


@pytest.mark.parametrize(
    ("message", "data"),
    [
        ("Input y contains NaN", {"y": np.where(Y > 1, np.nan, Y)}),
        ("Input y contains NaN", {"y": pd.Series([*range(44), None], dtype="Int64")}),
        ("Input y contains infinity", {"y": np.where(Y > 1, np.inf, Y)}),
        ("X and y have inconsistent", {"y": Y[1:]}),
        ("X is empty", {"X": X[:0], "y": Y[:0]}),
        ("X must have rows", {"X": None}),
        ("sample_weight has shape", {"params": {"sample_weight": np.ones(44)}}),
        ("sample_weight must be finite", {"params": {"sample_weight": Y}}),
        ("sample_weight must be finite", {"params": {"sample_weight": 0 * Y}}),
        ("sample_weight is zero", {"params": {"sample_weight": X[:, 0] < 9}}),
        ("groups has shape", {"params": {"groups": [1, 2]}, "cv": [([0, 1], [2])]}),
    ],
)
def test_bad_data(message, data):
    refused(message, **data)


WIDE = {"k": range(1000), "name": range(1000), "random_state": range(1000)}


@pytest.mark.parametrize(
    ("message", "options"),
    [
        (
            "1,000,000,000 candidates, and the limit is 100,000. Use a",
            {"param_grid": WIDE},
        ),
        (
            "candidates, and the limit",
            {"param_grid": {str(n): [0, 1] for n in range(99)}},
        ),
        (
            "1,000,000,000 resamples, and the limit is 100,000. Lower",
            {"n_resamples": 10**9},
        ),
        ("resamples, and the limit", {"n_resamples": 10**400}),
        ("splits, and the limit", {"cv": RepeatedKFold(n_repeats=10**9)}),
        ("splits, and the limit", {"cv": LeavePOut(20)}),
        (
            "fits, and the limit is 100,000,000. Use fewer",
            {"cv": RepeatedKFold(n_repeats=10**5), "n_resamples": 10**4},
        ),
        (
            "GiB of memory, and the limit",
            {"param_grid": {"k": range(10**5)}, "opponents": "equilibrium", "cv": 40},
        ),
    ],
)
def test_absurd_size(message, options):
    refused(message, **options)


def test_absurd_number_of_draws():
    search = CompetitiveRandomizedSearchCV(Regressor(), WIDE, n_iter=10**9)
    with pytest.raises(ValueError, match=r"1,000,000,000 candidates.*lower n_iter"):
        search.fit(X, Y)


def test_memory_limit_is_the_containers_if_that_is_lower(tmp_path, monkeypatch):
    files = [tmp_path / name for name in ("unlimited", "limited", "absent")]
    files[0].write_text("max\n")
    files[1].write_text(f"{2**28}\n")
    monkeypatch.setattr(limits, "CONTAINER_LIMITS", files)
    rows, y = numbered_rows(n_rows=20_000)
    refused("half of this machine's, 0.1 GiB. Use fewer", rows, y, n_resamples=1000)
