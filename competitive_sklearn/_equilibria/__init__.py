"""Games given as payoff matrices.

Both players' matrices are indexed ``[row player's strategy, column player's
strategy]``. A function that takes one matrix speaks of the row player; pass
``opponent_payoffs.T`` to ask about the column player.
"""

from .pure import (
    best_response_dynamics,
    best_responses,
    dominant_strategies,
    dominated_strategies,
    pure_equilibria,
    shortfalls,
    strictly_dominant_strategies,
)
from .solve import Equilibrium, solve_game, symmetric_equilibrium

__all__ = [
    "Equilibrium",
    "best_response_dynamics",
    "best_responses",
    "dominant_strategies",
    "dominated_strategies",
    "pure_equilibria",
    "shortfalls",
    "solve_game",
    "strictly_dominant_strategies",
    "symmetric_equilibrium",
]
