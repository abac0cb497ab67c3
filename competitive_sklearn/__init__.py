"""Model selection when the customer goes to the closest prediction."""

from . import interim, paths, theory
from ._displays.bias_variance import BiasVarianceCurveDisplay, BiasVariancePointsDisplay
from ._displays.comparison import ComparisonDisplay
from ._displays.payoff_curves import PayoffCurveDisplay
from ._displays.payoff_matrix import PayoffMatrixDisplay
from ._displays.search_curve import SearchCurveDisplay
from ._equilibria import Equilibrium, solve_game
from ._front.comparison import Comparison, compare_tuning
from ._front.decomposition import bias_variance_curve, bias_variance_decomposition
from ._front.decomposition_results import BiasVarianceCurve, BiasVarianceResult
from ._front.exceptions import CompetitionWarning
from ._front.game import empirical_game
from ._front.game_result import EmpiricalGame, GamePlayer
from ._front.scorer import CompetitiveScorer
from ._front.search import CompetitiveGridSearchCV, CompetitiveRandomizedSearchCV
from ._front.selection import SelectionRule
from ._front.theory_check import TheoryCheck, check_theory

__all__ = [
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
    "PayoffCurveDisplay",
    "PayoffMatrixDisplay",
    "SearchCurveDisplay",
    "SelectionRule",
    "TheoryCheck",
    "bias_variance_curve",
    "bias_variance_decomposition",
    "check_theory",
    "compare_tuning",
    "empirical_game",
    "interim",
    "paths",
    "solve_game",
    "theory",
]
