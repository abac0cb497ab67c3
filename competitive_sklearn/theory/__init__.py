"""Bias, variance and risk where the process behind the data is known.

The ridge results follow Appendix C of Feng, Gradwohl, Hartline, Johnsen and Nekipelov,
*Bias-Variance Games*. The single-sample estimators and the split of risk follow
A. Wan's notes from B. Recht's lecture, *Bias-Variance Tradeoffs*.
"""

from ._results import BiasVariance, RiskSplit
from ._ridge import optimal_ridge_alpha, ridge_bias_variance
from ._shrinkage import (
    improving_factors,
    james_stein,
    james_stein_bias_variance,
    maximum_likelihood,
    maximum_likelihood_bias_variance,
    optimal_factor,
    scaled,
    scaled_bias_variance,
)
from ._split import risk_split

__all__ = [
    "BiasVariance",
    "RiskSplit",
    "improving_factors",
    "james_stein",
    "james_stein_bias_variance",
    "maximum_likelihood",
    "maximum_likelihood_bias_variance",
    "optimal_factor",
    "optimal_ridge_alpha",
    "ridge_bias_variance",
    "risk_split",
    "scaled",
    "scaled_bias_variance",
]
