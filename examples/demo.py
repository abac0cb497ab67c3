"""Tune a ridge pipeline as a monopoly and against a rival, and ask which to ship."""

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from competitive_sklearn import CompetitiveGridSearchCV, compare_tuning

X, y = load_diabetes(return_X_y=True, as_frame=True)
model = make_pipeline(PolynomialFeatures(2), StandardScaler(), Ridge())
search = CompetitiveGridSearchCV(model, {"ridge__alpha": np.logspace(-1, 4, 26)})

print("The search\n", search.fit(X, y).summary(), sep="\n")
print("\nThe check on held-out rows\n", compare_tuning(search, X, y), sep="\n")
