"""Model selection when the customer goes to the closest prediction."""

from . import interim, paths, theory
from ._displays.bias_variance import BiasVarianceCurveDisplay, BiasVariancePointsDisplay
from ._displays.payoff_curves import PayoffCurveDisplay
from ._displays.search_curve import SearchCurveDisplay
from ._equilibria import Equilibrium, solve_game
from ._front.decomposition import bias_variance_curve, bias_variance_decomposition
from ._front.decomposition_results import BiasVarianceCurve, BiasVarianceResult
from ._front.exceptions import CompetitionWarning
from ._front.scorer import CompetitiveScorer
from ._front.search import CompetitiveGridSearchCV, CompetitiveRandomizedSearchCV
from ._front.selection import SelectionRule

__all__ = [
    "BiasVarianceCurve",
    "BiasVarianceCurveDisplay",
    "BiasVariancePointsDisplay",
    "BiasVarianceResult",
    "CompetitionWarning",
    "CompetitiveGridSearchCV",
    "CompetitiveRandomizedSearchCV",
    "CompetitiveScorer",
    "Equilibrium",
    "PayoffCurveDisplay",
    "SearchCurveDisplay",
    "SelectionRule",
    "bias_variance_curve",
    "bias_variance_decomposition",
    "interim",
    "paths",
    "solve_game",
    "theory",
]
