"""Data as users hold it gives the empirical game of clean data, or a clear error."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from competitive_sklearn import (
    CompetitionWarning,
    PayoffCurveDisplay,
    PayoffMatrixDisplay,
    empirical_game,
)
from tests.players import FITS, Regressor, linear_rows, numbered_rows

X, Y = linear_rows()
GRID = {"alpha": [0.1, 10, 100]}
FRAME = pd.DataFrame(X, index=[f"r{i % 7}" for i in range(60)], columns=list("abc"))


def play(X=X, y=Y, estimator=None, grid=GRID, **options):
    options = {"cv": KFold(3), "n_resamples": 3} | options
    return empirical_game(
        Ridge() if estimator is None else estimator, grid, X, y, **options
    )


def test_a_constant_target_is_one_long_tie():
    game = play(y=np.full(60, 7.0))
    assert_allclose(game.payoffs, 0.5)
    assert game.customer_cost == 0


@pytest.mark.parametrize("resampling", ["auto", "disjoint"])
def test_a_strict_encoder_keeps_its_rare_category(resampling):
    frame = FRAME.assign(kind=["rare" if i % 20 == 0 else "usual" for i in range(60)])
    encoder = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder="passthrough"
    )
    model, grid = make_pipeline(encoder, Ridge()), {"ridge__alpha": [1, 10]}
    with pytest.warns(CompetitionWarning, match="redrawn"):
        game = play(frame, Y, model, grid, resampling=resampling, n_resamples=4)
    assert np.isfinite(game.payoffs).all()


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_fit_parameters_follow_their_rows(routing):
    FITS.clear()
    rows = np.arange(45.0)
    with config_context(enable_metadata_routing=routing):
        ours, theirs = Regressor(), Regressor(name="theirs")
        if routing:
            ours.set_fit_request(sample_weight=True, extra=True)
            theirs.set_fit_request(sample_weight=True)
        play(
            *numbered_rows(),
            ours,
            {},
            opponent=theirs,
            params={"extra": -rows, "sample_weight": rows + 1},
        )
    assert len(FITS) == 18
    for fit in FITS:
        assert_array_equal(fit.weights, np.add(fit.rows, 1))
        assert_array_equal(
            fit.extra, np.negative(fit.rows) if fit.name == "ours" else None
        )


def test_weights_reach_a_pipeline():
    weights = np.arange(60) % 3
    piped = make_pipeline(Ridge()), {"ridge__alpha": GRID["alpha"]}
    weighted = play(sample_weight=weights).payoffs
    assert_allclose(play(X, Y, *piped, sample_weight=weights).payoffs, weighted)
    assert not np.allclose(weighted, play().payoffs)


def test_unseeded_fits_repeat_with_workers_and_from_a_cache(tmp_path, capsys):
    arguments = X, Y, ExtraTreeRegressor(), {"max_depth": [1, None]}
    opponent = {"opponent": Ridge(), "opponent_grid": GRID}
    expected = play(*arguments, **opponent)
    for options in (
        {"n_jobs": 2},
        {"memory": tmp_path},
        {"memory": tmp_path, "verbose": 1},
    ):
        game = play(*arguments, **opponent, **options)
        assert_allclose(game.payoffs, expected.payoffs, rtol=1e-12)
        assert_allclose(game.opponent_payoffs, expected.opponent_payoffs, rtol=1e-12)
    assert "2 against 3 candidates on 3 folds, totalling 45" in capsys.readouterr().out
    assert any(tmp_path.iterdir())
    assert not np.allclose(
        play(*arguments, **opponent, random_state=1).payoffs, game.payoffs
    )


def test_odd_grids_show_as_text_and_stay_untouched():
    tree = DecisionTreeRegressor(max_depth=1)
    model = Pipeline([("scale", StandardScaler()), ("last", Ridge())])
    game = play(X, Y, model, [{"last": [tree, Ridge()]}, {"scale": [None]}, {}])
    assert not hasattr(tree, "tree_")
    assert list(game.player.table)[:2] == ["param_last", "param_scale"]
    assert pickle.loads(pickle.dumps(game)).table.equals(game.table)
    names = {"name": [r"<b>$\bad$", "b"]}
    game = play(*numbered_rows(), Regressor(), names)
    assert "<b>" not in game._repr_html_() + game.player._repr_html_()
    for kind in PayoffMatrixDisplay, PayoffCurveDisplay:
        kind.from_game(game).figure_.canvas.draw()


def test_symmetry_and_the_scheme():
    assert play(opponent_grid={"alpha": [0.1, 10, 100]}).symmetric
    assert not play(opponent_grid={"alpha": [0.1, 10]}).symmetric
    assert play(opponent=RidgeCV(cv=2), n_resamples=1).resampling == "subsample"


def test_a_frozen_opponent_needs_no_resampling():
    frozen = FrozenEstimator(DummyRegressor(strategy="constant", constant=1).fit(X, Y))
    cv = [(np.arange(40), np.arange(40, 60))]
    game = play(opponent=frozen, resampling=None, cv=cv, reward=30)
    losses = (Ridge(10).fit(X[:40], Y[:40]).predict(X[40:]) - Y[40:]) ** 2
    expected = np.mean((30 - losses) * (losses < (1 - Y[40:]) ** 2))
    assert game.payoffs[1, 0] == pytest.approx(expected)
    assert np.isnan(game.player.payoff_se).all()
    assert len(game.pure_equilibria) == 1
    with pytest.raises(ValueError, match="2 splits"):
        game.near_equilibria()


HUGE = range(10**6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": np.r_[np.nan, Y[1:]]}, "y contains NaN"),
        ({"y": Y[1:]}, "inconsistent"),
        ({"y": None}, "y is None"),
        ({"X": X[:0], "y": Y[:0]}, "X is empty"),
        ({"estimator": Regressor}, "estimator must be"),
        ({"opponent": "monopoly"}, "opponent must be"),
        ({"opponent": StandardScaler()}, "Opponent .* no predict"),
        ({"grid": []}, "param_grid has no"),
        ({"opponent_grid": {"k": 1}}, "opponent_grid is not a grid"),
        ({"opponent_grid": {"kk": [1]}}, "Invalid parameter 'kk'"),
        ({"params": [1]}, "params must be"),
        ({"loss": "hinge"}, "loss must be"),
        ({"loss": np.subtract}, "reward must be"),
        ({"reward": np.nan}, "reward must be"),
        ({"resampling": "halves"}, "resampling must be.*disjoint"),
        ({"n_resamples": 1}, "n_resamples must be an integer of at least 2"),
        ({"n_resamples": "auto"}, "n_resamples must be"),
        ({"opponent_data": 0}, "opponent_data must be"),
        ({"choice_scale": -1}, "choice_scale must be"),
        ({"error_score": 0}, "error_score must be"),
        ({"sample_weight": -np.ones(60)}, "sample_weight must be"),
        ({"sample_weight": np.arange(60) < 40}, "sample_weight is zero"),
        ({"random_state": "a"}, "random_state must be"),
        ({"memory": 3}, "memory"),
        ({"cv": []}, "cv gave no splits"),
        ({"cv": ShuffleSplit(10**9)}, "splits"),
        ({"n_resamples": 10**9}, "resamples"),
        ({"grid": dict.fromkeys("abcd", HUGE)}, "candidates"),
        ({"grid": {"k": HUGE[:90_000]}}, "GiB"),
    ],
)
def test_bad_arguments_are_named_before_any_fit(options, message):
    FITS.clear()
    with pytest.raises(ValueError, match=message):
        play(**{"estimator": Regressor(), "grid": {"k": [1]}} | options)
    assert not FITS


def test_displays_show_the_game():
    game = play(opponent_grid={"alpha": [300, 1]}, grid={"alpha": [100, 0.1, 10]})
    display = PayoffMatrixDisplay.from_game(game)
    assert_array_equal(display.im_.get_array(), game.payoffs)
    dots, rings = (set(map(tuple, m.get_offsets().tolist())) for m in display.marks_)
    assert dots == set(enumerate(game.payoffs.argmax(axis=0)))
    assert rings == {(j, i) for i, j in enumerate(game.opponent_payoffs.argmax(axis=1))}
    assert [tick.get_text() for tick in display.ax_.get_xticklabels()] == ["300", "1"]
    assert_allclose(display.plot(regret=True).im_.get_array(), game.player.regrets)
    (line,) = PayoffCurveDisplay.from_game(game, [1]).lines_
    assert_array_equal(line.get_data(), [[0.1, 10, 100], game.payoffs[[1, 2, 0], 1]])
    with pytest.raises(ValueError, match="against"):
        PayoffCurveDisplay.from_game(game, [2])


def test_the_matrix_display_skips_gaps_and_checks_shapes():
    display = PayoffMatrixDisplay([[np.nan, np.nan], [np.nan, -1]]).plot(regret=True)
    assert [m.get_offsets().tolist() for m in display.marks_] == [[[1, 1]]] * 2
    with pytest.raises(ValueError, match="square"):
        PayoffMatrixDisplay([[1, 2]]).plot()
    with pytest.raises(ValueError, match="row_labels"):
        PayoffMatrixDisplay([[1]], row_labels="ab").plot()


def test_curves_get_an_axis_that_suits_the_grid():
    def draw(grid):
        game = empirical_game(Ridge(), grid, X, Y, cv=2, n_resamples=2)
        return PayoffCurveDisplay.from_game(game).ax_

    assert draw({"alpha": [0.1, 1, 10, 100]}).get_xscale() == "log"
    assert draw({"alpha": range(0, 300, 10)}).get_xscale() == "linear"
    named = draw({"max_iter": [9, None]})
    assert [tick.get_text() for tick in named.get_xticklabels()] == ["9", "None"]


def test_neighbours_that_fit_the_smallest_fold_can_play():
    cv = [(np.arange(20), np.arange(20, 30)), (np.arange(50), np.arange(50, 60))]
    game = empirical_game(KNeighborsRegressor(), {"n_neighbors": [2, 18]}, X, Y, cv=cv)
    assert np.isfinite(game.payoffs).all()
