import matplotlib
import pytest
from hypothesis import settings

from examples.real_data import FOLDER

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    if not FOLDER.is_dir():
        pytest.skip("set COMPETITIVE_SKLEARN_DATA to the folder of the CSV files")
    return FOLDER


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
