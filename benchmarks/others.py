"""The entry points that the other benchmarks leave out, on a small and a large input.

python -m benchmarks.others
"""

import io
import warnings
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import loguniform
from sklearn.datasets import make_friedman1
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
)
from sklearn.tree import DecisionTreeRegressor

import competitive_sklearn as cs
from competitive_sklearn import interim

from .harness import best_times, header, row


def picture(draw, *arguments):
    figure = Figure()
    draw(*arguments, ax=figure.add_subplot())
    figure.savefig(io.BytesIO(), format="png")


def on_data(n_rows):
    X, y = make_friedman1(n_rows, 15, noise=1, random_state=0)
    alphas = np.logspace(-1, 3, 10)
    sampled = Ridge(), {"alpha": loguniform(0.1, 1000)}
    search = cs.CompetitiveRandomizedSearchCV(*sampled, n_iter=50, random_state=0)
    peer = RandomizedSearchCV(*sampled, n_iter=50, random_state=0)
    curve = cs.bias_variance_curve(
        Ridge(),
        X,
        y,
        param_name="alpha",
        param_range=alphas,
        n_resamples=50,
        keep_predictions=True,
    )
    comparison = cs.compare_tuning(search, X, y)
    game = cs.empirical_game(Ridge(), {"alpha": alphas}, X, y)
    pictures = {
        "SearchCurveDisplay": (cs.SearchCurveDisplay.from_search, comparison.search),
        "ComparisonDisplay": (cs.ComparisonDisplay.from_comparison, comparison),
        "BiasVarianceCurveDisplay": (cs.BiasVarianceCurveDisplay(curve).plot,),
        "BiasVariancePointsDisplay": (
            cs.BiasVariancePointsDisplay(curve.results[0]).plot,
        ),
        "PayoffMatrixDisplay": (cs.PayoffMatrixDisplay.from_game, game),
        "PayoffCurveDisplay": (cs.PayoffCurveDisplay.from_game, game),
    }
    return {
        "CompetitiveRandomizedSearchCV, 50 alphas": partial(search.fit, X, y),
        "RandomizedSearchCV, the same": partial(peer.fit, X, y),
        "summary": comparison.search.summary,
        "compare_tuning of that search": partial(cs.compare_tuning, search, X, y),
        "check_theory, 10 alphas × 50 resamples": partial(cs.check_theory, curve),
    } | {name: partial(picture, *call) for name, call in pictures.items()}


def scorer_in_tools(n_rows):
    """Time `CompetitiveScorer.fit` and a search with it, beside the same search by R²."""
    X, y = make_friedman1(n_rows, 15, noise=1, random_state=0)
    grid = {"alpha": np.logspace(-1, 3, 27)}
    shuffled = KFold(5, shuffle=True, random_state=0)
    tools = {
        "GridSearchCV": partial(GridSearchCV, Ridge(), grid),
        "HalvingGridSearchCV": partial(
            HalvingGridSearchCV, Ridge(), grid, random_state=0
        ),
    }

    def search(tool, cv, told):
        scorer = cs.CompetitiveScorer(DecisionTreeRegressor(max_depth=4), cv=told)
        tool(cv=cv, scoring=scorer.fit(X, y), error_score="raise").fit(X, y)

    jobs = {}
    for name, tool in tools.items():
        jobs |= {
            f"{name}, 27 alphas, by R²": partial(tool().fit, X, y),
            f"{name} with CompetitiveScorer and its fit": partial(
                search, tool, 5, None
            ),
            f"{name} with shuffled folds as its cv": partial(
                search, tool, shuffled, shuffled
            ),
            f"{name} with shuffled folds and no cv": partial(
                search, tool, shuffled, None
            ),
        }
    return jobs


def on_points(n_points):
    bias, std, opponent = np.random.default_rng(0).uniform(0.1, 2, (3, n_points))
    one, two = [(opponent, 1)], [(opponent, 1), (0, 1)]
    return {
        "ex_post_payoff": partial(interim.ex_post_payoff, bias, std, opponent),
        "ex_post_payoff_gradient": partial(
            interim.ex_post_payoff_gradient, bias, std, opponent
        ),
        "expected_payoff": partial(interim.expected_payoff, bias, std, one),
        "expected_payoff, two opponents": partial(
            interim.expected_payoff, bias, std, two
        ),
        "expected_payoff_gradient": partial(
            interim.expected_payoff_gradient, bias, std, one
        ),
        "win_probability": partial(interim.win_probability, bias, std, one),
    }


def on_strategies(n_strategies):
    bias = np.linspace(0, 1, n_strategies)
    each = interim.StrategyClass(bias, np.sqrt(1 - bias**2))
    solvers = ["dominance", "ex_post_dominance", "pure_equilibria", "equilibrium"]
    return {"best_response": partial(interim.best_response, each, [(0, 1)])} | {
        name: partial(getattr(interim, name), each) for name in solvers
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for unit, make, sizes in [
        ("rows", on_data, (500, 50_000)),
        ("rows", scorer_in_tools, (500, 5_000)),
        ("points", on_points, (100, 100_000)),
        ("strategies", on_strategies, (51, 2_001)),
    ]:
        header("Call", *(f"{size:,} {unit} (s)" for size in sizes))
        small, large = map(make, sizes)
        for name, job in small.items():
            row(name, *best_times(job, large[name], repeats=2))
