"""A forecasting contest in which everyone trains on the same public history.

Run ``python -m benchmarks.shared_history``. It needs statsmodels, which ships the weekly
Mauna Loa CO₂ readings of Keeling and Whorf. Every two years each player is tuned and
fitted on the last eight, and then forecasts each week's change from the 26 before it.
"""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from statsmodels.datasets import co2

from benchmarks.harness import header, row
from benchmarks.true_game import mean_and_error
from competitive_sklearn import CompetitiveGridSearchCV, market_report

GRID = {"alpha": np.logspace(-2, 3, 16)}
OPPONENTS = [Ridge(alpha) for alpha in (0.1, 1, 10, 30)]

if __name__ == "__main__":
    changes = co2.load().data.co2.interpolate().diff().dropna().to_numpy()
    windows = np.lib.stride_tricks.sliding_window_view(changes, 27)
    X, y, cv = windows[:, :-1], windows[:, -1], TimeSeriesSplit()
    game = {"opponents": OPPONENTS, "market": "prize", "cv": cv}
    searches = {
        "GridSearchCV": GridSearchCV(Ridge(), GRID, cv=cv),
        "own samples": CompetitiveGridSearchCV(Ridge(), GRID, **game),
        "resampling=None": CompetitiveGridSearchCV(
            Ridge(), GRID, resampling=None, **game
        ),
    }
    shares = []
    for past, next_ in TimeSeriesSplit(17, max_train_size=416, test_size=104).split(X):
        models = {name: each.fit(X[past], y[past]) for name, each in searches.items()}
        opponents = [each.fit(X[past], y[past]) for each in OPPONENTS]
        report = market_report(
            models, X[next_], y[next_], opponents=opponents, market="prize"
        )
        shares.append(100 * report.table.market_share)
    header("Search", "Share of the prizes (%)")
    for name, own in zip(searches, np.transpose(shares), strict=True):
        row(name, "{:.1f} ± {:.1f}".format(*mean_and_error(own)))
