"""Four firms value simulated homes, and each seller goes to the closest valuation."""

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

from competitive_sklearn import (
    BestResponseRegressor,
    CompetitiveGridSearchCV,
    market_report,
)

rng = np.random.default_rng(0)


def sales(n_homes):
    """Return the features of some homes, and their prices in thousands."""
    area = rng.lognormal(np.log(110), 0.3, n_homes)
    distance, age = rng.uniform(0, 20, n_homes), rng.uniform(0, 100, n_homes)
    garden = rng.random(n_homes) < 0.4
    value = area * (1.5 + 3 * np.exp(-distance / 6)) * (1 - age / 400) + 40 * garden
    price = value * rng.lognormal(0, 0.2, n_homes)
    return np.column_stack([area, distance, age, garden]), price


model = HistGradientBoostingRegressor(max_leaf_nodes=8, random_state=0)
grid = {"max_iter": [15, 30, 60, 120]}
ordinary = GridSearchCV(model, grid)

# Each firm has its own 1,000 sales. The three opponents tune the ordinary way.
opponents = {name: clone(ordinary).fit(*sales(1000)) for name in "ABC"}
X, y = sales(1000)
ordinary.fit(X, y)
search = CompetitiveGridSearchCV(model, grid, n_opponents=3, n_resamples=8)
response = BestResponseRegressor(ordinary.best_estimator_, n_opponents=3)
ours = {
    "GridSearchCV": ordinary,
    "CompetitiveGridSearchCV": search.fit(X, y),
    "BestResponseRegressor": response.fit(X, y),
}

print(__doc__, end="\n\n")
print(market_report(ours, *sales(10_000), opponents=opponents))
