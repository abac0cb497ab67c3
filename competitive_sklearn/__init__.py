"""Model selection when the customer goes to the closest prediction."""

import sys as _sys

from . import _migration, interim, paths, theory
from ._best_response.regressor import BestResponseRegressor
from ._comparison.comparison import compare_tuning
from ._comparison.result import Comparison
from ._decomposition.decomposition import (
    bias_variance_curve,
    bias_variance_decomposition,
)
from ._decomposition.results import BiasVarianceCurve, BiasVarianceResult
from ._displays.best_response import BestResponseDisplay
from ._displays.bias_variance import BiasVarianceCurveDisplay, BiasVariancePointsDisplay
from ._displays.comparison import ComparisonDisplay
from ._displays.market_report import MarketReportDisplay
from ._displays.payoff_curves import PayoffCurveDisplay
from ._displays.payoff_matrix import PayoffMatrixDisplay
from ._displays.search_curve import SearchCurveDisplay
from ._empirical_game.game import empirical_game
from ._empirical_game.player import GamePlayer
from ._empirical_game.result import EmpiricalGame
from ._equilibria import Equilibrium, solve_game
from ._exceptions import CompetitionWarning
from ._report.report import market_report
from ._report.result import MarketReport
from ._rules.losses import ProbabilityLoss
from ._rules.markets import HighestBid, LowestQuote, MarketRule
from ._scorer.scorer import CompetitiveScorer
from ._search.searches import CompetitiveGridSearchCV, CompetitiveRandomizedSearchCV
from ._search.selection import SelectionRule
from ._search.summary import Summary
from ._theory_check.check import check_theory
from ._theory_check.result import TheoryCheck

__all__ = [
    "BestResponseDisplay",
    "BestResponseRegressor",
    "BiasVarianceCurve",
    "BiasVarianceCurveDisplay",
    "BiasVariancePointsDisplay",
    "BiasVarianceResult",
    "Comparison",
    "ComparisonDisplay",
    "CompetitionWarning",
    "CompetitiveGridSearchCV",
    "CompetitiveRandomizedSearchCV",
    "CompetitiveScorer",
    "EmpiricalGame",
    "Equilibrium",
    "GamePlayer",
    "HighestBid",
    "LowestQuote",
    "MarketReport",
    "MarketReportDisplay",
    "MarketRule",
    "PayoffCurveDisplay",
    "PayoffMatrixDisplay",
    "ProbabilityLoss",
    "SearchCurveDisplay",
    "SelectionRule",
    "Summary",
    "TheoryCheck",
    "bias_variance_curve",
    "bias_variance_decomposition",
    "check_theory",
    "compare_tuning",
    "empirical_game",
    "interim",
    "market_report",
    "paths",
    "solve_game",
    "theory",
]

_migration.keep_pickles_working(_sys.modules[__name__])
