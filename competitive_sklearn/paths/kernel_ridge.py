"""`KernelRidge`: one kernel and one decomposition serve every alpha."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import validate_data

from .._rules.responses import Floats
from .base import Params, Path, StepAside
from .linear import apply_coefficients, read_targets, row_weights
from .ridge import is_one_penalty
from .ridge_solver import condition_limit, solve_spectral

#: The decomposition costs about as much as this many solves.
SOLVES_PER_DECOMPOSITION = 12
#: Beyond this many rows, its workspace is too much to add to the kernel's own memory.
MAX_ROWS = 8000


class KernelRidgePath(Path):
    name = "kernel_ridge"
    approximates = False

    def parameters(self, estimator: Any) -> Collection[str]:
        return ["alpha"] if type(estimator) is KernelRidge else []

    def accepts(self, estimator: Any, params: Params) -> bool:
        return is_one_penalty(params["alpha"])

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        self.model, self.output_shape = estimator, np.shape(y)[1:]
        self.X = validate_data(estimator, X, accept_sparse=("csr", "csc"))
        if self.X.shape[0] > MAX_ROWS:
            raise StepAside("too many rows")
        kernel, targets = self._kernel(self.X), read_targets(y)
        single = kernel.dtype != np.float64
        if single and self.exact:
            raise StepAside("only the estimator itself can repeat its float32 rounding")
        weights = row_weights(fit_params, len(kernel))
        alphas = np.array([float(params["alpha"]) for params in candidates])
        self.duals = np.full((len(alphas), *targets.T.shape), np.nan)
        if len(alphas) >= SOLVES_PER_DECOMPOSITION:
            roots = np.ones(len(kernel)) if weights is None else np.sqrt(weights)
            weighted = kernel if weights is None else kernel * np.outer(roots, roots)
            # The estimator reads the upper triangle, and the decomposition the lower.
            duals = solve_spectral(
                weighted.T[None].astype(np.float64, copy=False),
                (targets * roots[:, None])[None],
                alphas,
                condition_limit(self.exact, single),
            )
            self.duals = duals[:, 0] * roots
        self.alone = {}
        for position in np.flatnonzero(np.isnan(self.duals).any(axis=(1, 2))):
            alone = KernelRidge(alphas[position], kernel="precomputed")
            alone.fit(kernel, y, sample_weight=weights)
            self.alone[position] = alone.dual_coef_

    def _kernel(self, X: Any, Y: Any = None) -> Floats:
        model = self.model
        options = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
        if callable(model.kernel):
            options = model.kernel_params or {}
        kernel = pairwise_kernels(X, Y, model.kernel, filter_params=True, **options)
        if not isinstance(kernel, np.ndarray):
            raise StepAside("a sparse kernel")
        return kernel

    def predict(self, X: Any) -> Floats:
        X = validate_data(self.model, X, accept_sparse=("csr", "csc"), reset=False)
        kernel = self._kernel(X, self.X)
        values = apply_coefficients(self.duals, kernel)
        values = values.reshape(len(self.duals), -1, *self.output_shape)
        # Huge duals cancel, so they must be added up in the estimator's own order.
        for position, duals in self.alone.items():
            values[position] = np.dot(kernel, duals)
        return values
