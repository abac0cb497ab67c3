"""The game at a single test point, where each player chooses a bias and a variance.

"Interim" is the moment when the point is known, but not the players' training sets.
A player's error is ``bias + std * Z``, where Z has mean 0 and variance 1. The player
whose error is smallest in size earns ``reward - error**2``, and the others earn 0.
Tied winners split it evenly.

The `family` of Z is ``"normal"``, ``"laplace"``, ``"logistic"``, ``"uniform"``,
``"triangular"``, or any continuous SciPy distribution with a finite variance, which
is shifted and scaled to mean 0 and variance 1.

Payoffs broadcast over all their numeric arguments. They are accurate to 1e-9 of the
sums at stake, ``E[(|reward| + error**2) * win]``, even when a win is very unlikely.
"""

from ._payoffs import (
    customer_loss,
    ex_post_payoff,
    ex_post_payoff_gradient,
    expected_payoff,
    expected_payoff_gradient,
    is_individually_rational,
    monopoly_payoff,
    win_probability,
)
from ._solutions import (
    Counterexample,
    Dominance,
    best_response,
    dominance,
    equilibrium,
    ex_post_dominance,
    payoff_matrix,
    pure_equilibria,
)
from ._strategies import Strategy, StrategyClass

__all__ = [
    "Counterexample",
    "Dominance",
    "Strategy",
    "StrategyClass",
    "best_response",
    "customer_loss",
    "dominance",
    "equilibrium",
    "ex_post_dominance",
    "ex_post_payoff",
    "ex_post_payoff_gradient",
    "expected_payoff",
    "expected_payoff_gradient",
    "is_individually_rational",
    "monopoly_payoff",
    "payoff_matrix",
    "pure_equilibria",
    "win_probability",
]
