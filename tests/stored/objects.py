"""The objects that release 0.1.0 pickled, and the values that each must give."""

import dataclasses
import functools

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import competitive_sklearn as cs
from competitive_sklearn import interim, theory

from . import cases
from .cases import ALPHAS, NEIGHBORS, X_NEW, X, Y, search


def strategies():
    return interim.StrategyClass([0.0, 0.5, 0.9], [1.0, 0.8, 0.3])


def some(kind, makers, *names):
    return {f"{kind}-{name}": makers[name] for name in names or makers}


OBJECTS = {
    **some("search", cases.SEARCHES, "monopoly", "equilibrium", "trained", "frozen"),
    **some("search", cases.SEARCHES, "no_bid", "classifier", "outputs", "randomized"),
    "search-rule": lambda: search(
        KNeighborsRegressor(), NEIGHBORS, refit=cs.SelectionRule(0.05, 1.0)
    ).fit(X, Y),
    "search-racing": lambda: search(n_resamples="auto").fit(X, Y),
    "search-metrics": lambda: search(
        scoring=["r2", "neg_mean_absolute_error"], refit="r2"
    ).fit(X, Y),
    "search-no_game": lambda: search(opponents=[]).fit(X, Y),
    "search-scorer": lambda: search(
        opponents=[], scoring=cases.SCORERS["frozen"]()
    ).fit(X, Y),
    **some("scorer", cases.SCORERS),
    **some("game", cases.GAMES, "symmetric", "asymmetric"),
    **some("decomposition", cases.DECOMPOSITIONS, "generate", "zero_one"),
    **some("curve", cases.CURVES, "X_test"),
    **some("theory_check", cases.THEORY_CHECKS),
    **some("comparison", cases.COMPARISONS),
    "summary": lambda: search(KNeighborsRegressor(), NEIGHBORS).fit(X, Y).summary(),
    "unfitted_search": lambda: cs.CompetitiveGridSearchCV(Ridge(), ALPHAS, cv=3),
    "selection_rule": lambda: cs.SelectionRule(min_gain_se=1.0),
    "equilibrium": lambda: cs.solve_game([[0.0, 2.0], [1.0, 0.0]]),
    "interim-strategy": lambda: interim.Strategy(0.3, 0.5, "laplace"),
    "interim-strategies": strategies,
    "interim-dominance": lambda: interim.dominance(strategies(), index=2),
    "interim-equilibrium": lambda: interim.equilibrium(strategies()),
    "theory-bias_variance": lambda: theory.james_stein_bias_variance(np.ones(4)),
    "theory-risk_split": lambda: theory.risk_split(
        Ridge(), cases.generate, 30, truth=cases.truth, n_resamples=4, n_test=50,
        n_population=200,
    ),
}  # fmt: skip


def public_names(thing):
    """Name an object's public attributes and properties."""
    computed = (property, functools.cached_property)
    names = [n for n in dir(thing) if isinstance(getattr(type(thing), n, 0), computed)]
    if dataclasses.is_dataclass(thing):
        names += [field.name for field in dataclasses.fields(thing)]
    return sorted({n for n in [*names, *getattr(thing, "__dict__", ())] if n[0] != "_"})


def plain(value, like=None):
    """Turn a value into what JSON holds. With `like`, read only what that has."""

    def parts(names, read):
        if isinstance(like, dict):
            return {name: plain(read(name), like[name]) for name in like}
        return {name: plain(read(name)) for name in names}

    if isinstance(value, pd.DataFrame):
        columns = {str(name): column for name, column in value.items()}
        return parts(columns, columns.__getitem__)
    if isinstance(value, pd.Series):
        if like and value.index.inferred_type == "string" and value.index.is_unique:
            value = value[like["index"]]
        return {"index": list(map(str, value.index)), "values": plain(value.tolist())}
    if isinstance(value, dict):
        items = {str(key): item for key, item in value.items()}
        return parts(items, items.__getitem__)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        likes = like if isinstance(like, list) else [None] * len(value)
        return [plain(item, own) for item, own in zip(value, likes, strict=True)]
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value).__module__.startswith("competitive_sklearn"):
        names = [name for name in public_names(value) if hasattr(value, name)]
        return parts(names, lambda name: getattr(value, name))
    return type(value).__name__


def values(name, thing, like=None):
    """Return an object's public state, and what its methods give."""
    found = {"state": thing}
    kind, _, case = name.partition("-")
    if kind == "scorer":
        found["scores"] = cases.scores(case, thing)
    if kind == "search":
        y = cases.LABELS_NEW if is_classifier(thing) else cases.Y_NEW
        found["predictions"] = thing.predict(X_NEW[:5])
        found["paths"] = thing.get_paths()
        if case != "outputs":
            found["score"] = thing.score(X_NEW, y)
        if hasattr(thing, "monopoly_index_"):
            found["summary"] = thing.summary().table
    return plain(found, like)


def assert_same(found, stored, where="", rtol=1e-7):
    if isinstance(stored, dict):
        assert found.keys() == stored.keys(), where
        for key in stored:
            assert_same(found[key], stored[key], f"{where}/{key}", rtol)
    elif isinstance(stored, list):
        for i, pair in enumerate(zip(found, stored, strict=True)):
            assert_same(*pair, f"{where}[{i}]", rtol)
    elif isinstance(stored, float):
        np.testing.assert_allclose(found, stored, rtol, atol=1e-10, err_msg=where)
    else:
        assert found == stored, where
