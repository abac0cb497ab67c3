from functools import partial

import pytest
from sklearn.ensemble import HistGradientBoostingRegressor


@pytest.fixture(autouse=True)
def short_boosting(request, monkeypatch):
    """Boost for two rounds: nearly all of a small fit's time goes into the other 38."""
    if "full_boosting" not in request.fixturenames:
        fit = partial(_fit_briefly, HistGradientBoostingRegressor.fit)
        monkeypatch.setattr(
            HistGradientBoostingRegressor, "fit", lambda *a, **k: fit(*a, **k)
        )


@pytest.fixture
def full_boosting():
    """Leave the booster as users get it."""


def _fit_briefly(fit, booster, *args, **params):
    return fit(booster.set_params(max_iter=2), *args, **params)
