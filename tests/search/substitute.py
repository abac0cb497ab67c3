"""A pytest plugin that swaps our searches into scikit-learn's own tests of its searches.

They run with ``opponents=[]``, which goes through this library's engine.
"""

import functools
import inspect

import pytest
import sklearn.model_selection
from sklearn.model_selection._search import BaseSearchCV

from competitive_sklearn import CompetitiveGridSearchCV, CompetitiveRandomizedSearchCV

#: A test is expected to fail if it pins one of these wordings, for the reason given.
OLD_WORDINGS = {
    "cv.get_n_splits returned": "we word this error as the newest scikit-learn does",
}


def without_game(search, name):
    """Return a subclass of `search`, under scikit-learn's name, with no opponents."""

    @functools.wraps(search.__init__)
    def init(self, *args, opponents=(), **options):
        search.__init__(self, *args, opponents=opponents, **options)

    signature = inspect.signature(search.__init__)
    parameters = dict(signature.parameters)
    parameters["opponents"] = parameters["opponents"].replace(default=())
    init.__signature__ = signature.replace(parameters=list(parameters.values()))
    return type(name, (search,), {"__init__": init, "__module__": __name__})


GridSearchCV = without_game(CompetitiveGridSearchCV, "GridSearchCV")
RandomizedSearchCV = without_game(CompetitiveRandomizedSearchCV, "RandomizedSearchCV")


def pytest_configure(config):
    sklearn.model_selection.GridSearchCV = GridSearchCV
    sklearn.model_selection.RandomizedSearchCV = RandomizedSearchCV
    parents_fit = BaseSearchCV.fit

    @functools.wraps(parents_fit)
    def guarded_fit(self, *args, **params):
        assert not isinstance(self, GridSearchCV | RandomizedSearchCV)
        return parents_fit(self, *args, **params)

    BaseSearchCV.fit = guarded_fit


def pytest_collection_modifyitems(items):
    for item in items:
        assert item.module.GridSearchCV is GridSearchCV
        source = inspect.getsource(item.function)
        for wording, reason in OLD_WORDINGS.items():
            if wording in source:
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
