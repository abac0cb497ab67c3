"""Model selection when the customer goes to the closest prediction."""

from ._equilibria import Equilibrium, solve_game

__all__ = ["Equilibrium", "solve_game"]
