"""What the theory's functions return."""

from dataclasses import dataclass

from ._checks import Floats


@dataclass(frozen=True, eq=False)
class BiasVariance:
    """An estimator's exact error. The function that returns it names the shapes.

    Attributes
    ----------
    bias : ndarray
        The expected estimate minus the truth, with its sign.
    bias2 : ndarray or float
        The squared bias.
    variance : ndarray or float
        The expected squared distance of the estimate from its own expectation.
    """

    bias: Floats
    bias2: Floats
    variance: Floats

    @property
    def risk(self) -> Floats:
        """``bias2 + variance``: the expected squared error from the noiseless truth."""
        return self.bias2 + self.variance


@dataclass(frozen=True)
class RiskSplit:
    """A fitted model's expected loss, in three parts.

    Attributes
    ----------
    estimation : float
        The risk of a fit on a sample, minus that of the best model of its class.
    approximation : float
        The risk of the best model of the class, minus that of the best function.
    irreducible : float
        The risk of the best function.
    estimation_se, approximation_se, irreducible_se : float
        Monte Carlo standard errors. They take the best model of the class as given.
    """

    estimation: float
    approximation: float
    irreducible: float
    estimation_se: float
    approximation_se: float
    irreducible_se: float

    @property
    def risk(self) -> float:
        """The sum of the three parts: the expected loss on a new, noisy row."""
        return self.estimation + self.approximation + self.irreducible
