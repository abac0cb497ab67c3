"""Assertions that set two fitted searches side by side."""

from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from competitive_sklearn import CompetitiveGridSearchCV


def assert_keeps_results(search, plain, rtol=1e-8):
    """Every key of the plain search is there with its value, but for the times."""
    for key, theirs in plain.cv_results_.items():
        ours = search.cv_results_[key]
        if key == "params":
            assert repr(ours) == repr(theirs)
        elif key.startswith("param_"):
            assert ours.dtype == theirs.dtype
            assert_array_equal(ours.mask, theirs.mask)
        elif key.endswith("_time"):
            assert ours.shape == theirs.shape
        else:
            assert ours.dtype == theirs.dtype
            assert_allclose(ours, theirs, rtol=rtol, atol=1e-10, err_msg=key)


def fit_both(estimator, grid, X, y, params=None, game=None, **options):
    """Fit our search and `GridSearchCV`, check that ours keeps its results; return both."""
    options = {"cv": 2} | options
    game = {"n_resamples": 2} | (game or {})
    search = CompetitiveGridSearchCV(estimator, grid, **game, **options)
    search.fit(X, y, **params or {})
    plain = GridSearchCV(estimator, grid, **options).fit(X, y, **params or {})
    assert_keeps_results(search, plain)
    return search, plain


def assert_same_game(search, other, factor=1, rtol=1e-7):
    """The two make the same choice, with payoffs in the ratio `factor`."""
    assert search.best_index_ == other.best_index_
    assert search.monopoly_index_ == other.monopoly_index_
    for name in ("payoff", "loss", "bias2", "win_rate", "tie_rate"):
        ours, theirs = (s.cv_results_[f"mean_test_{name}"] for s in (search, other))
        scale = 1 if name.endswith("rate") else factor
        assert_allclose(ours / scale, theirs, rtol=rtol, atol=1e-12, err_msg=name)


def small(estimator, grid, **options):
    """Return a search with as few fits as a game allows."""
    options = {"cv": 2, "n_resamples": 2} | options
    return CompetitiveGridSearchCV(estimator, grid, **options)
