import warnings

import pytest
from sklearn import config_context

from competitive_sklearn import CompetitionWarning

from .players import FITS


@pytest.fixture(autouse=True)
def fresh_record():
    FITS.clear()
    with warnings.catch_warnings():
        # On data this small the game often prefers a noisy model, and says so.
        warnings.filterwarnings("ignore", "The chosen candidate", CompetitionWarning)
        yield


@pytest.fixture(params=[False, True], ids=["unrouted", "routed"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param
