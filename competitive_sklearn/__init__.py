"""Model selection when the customer goes to the closest prediction."""

from . import interim, paths, theory
from ._displays.payoff_curves import PayoffCurveDisplay
from ._equilibria import Equilibrium, solve_game
from ._front.exceptions import CompetitionWarning
from ._front.scorer import CompetitiveScorer
from ._front.search import CompetitiveGridSearchCV, CompetitiveRandomizedSearchCV
from ._front.selection import SelectionRule

__all__ = [
    "CompetitionWarning",
    "CompetitiveGridSearchCV",
    "CompetitiveRandomizedSearchCV",
    "CompetitiveScorer",
    "Equilibrium",
    "PayoffCurveDisplay",
    "SelectionRule",
    "interim",
    "paths",
    "solve_game",
    "theory",
]
