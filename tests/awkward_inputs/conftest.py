import pytest
from sklearn import config_context

from tests.best_response.conftest import full_boosting, short_boosting  # noqa: F401
from tests.players import FITS


@pytest.fixture
def fits():
    """Every fit of a recording estimator during the test."""
    FITS.clear()
    return FITS


@pytest.fixture(params=[False, True], ids=["unrouted", "routed"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param
