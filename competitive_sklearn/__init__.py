"""Model selection when the customer goes to the closest prediction."""

from ._displays.payoff_curves import PayoffCurveDisplay
from ._equilibria import Equilibrium, solve_game

__all__ = ["Equilibrium", "PayoffCurveDisplay", "solve_game"]
