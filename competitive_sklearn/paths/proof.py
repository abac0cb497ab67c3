"""The proof: before a path is used, it must repeat one real fit on the user's data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from .._rules.responses import Indices, Response, dense
from .._rules.samples import Fold, Sample
from .base import Path, StepAside
from .bundle import Bundle
from .convergence import quiet
from .dataset import Dataset
from .fitting import fit_candidate, fit_linear, fit_with
from .linear import apply_coefficients
from .pipeline import fallback, innermost, shares_last_step
from .reasons import explain

METHODS = ("predict", "predict_proba", "decision_function")
#: The most test rows that are compared.
MAX_TEST = 256
#: A linear path is far quicker than a real fit, so it is proved on about this many rows.
LINEAR_ROWS = 1000
#: The widest gap that counts as rounding, as a share of the outputs' scale.
ROUNDING = 1e-7
#: On resamples: the most that the typical gap may be, and the share of unequal labels.
SLACK, LABEL_SLACK = 0.02, 0.05

#: Why a path may not run, by value of `Path.exact`.
Barred = dict[bool, str]


class Refuted(Exception):
    """The path's answer is not the estimator's, or the estimator has none."""


def prove(
    bundles: Iterable[Bundle],
    data: Dataset,
    folds: Sequence[Fold],
    response: Response | None,
) -> list[Bundle]:
    """Return the same candidates, with only the paths that repeat a real fit.

    `response` is what resamples are asked for, or None if there are no resamples. A bundle
    that has been proved is not proved again.
    """
    fold = max(folds, key=lambda each: len(each.train))
    bundles = list(bundles)
    kin: dict[str, list[int]] = defaultdict(list)
    for number, bundle in enumerate(bundles):
        if bundle.path is not None and not bundle.proved:
            kin[bundle.path.name].append(number)

    @cache
    def verdict(number: int) -> Barred | str:
        try:
            with quiet(True, ConvergenceWarning):  # the ordinary fits will warn
                return _Trial(bundles[number], data, fold, response).run()
        except Refuted as error:
            return str(error)

    proved = [[bundle] for bundle in bundles]
    for numbers in kin.values():
        first, *rest = (
            verdict(numbers[each]) for each in _witnesses([bundles[n] for n in numbers])
        )
        agreed = not isinstance(first, str) and all(each == first for each in rest)
        for number in numbers:
            found = first if agreed else verdict(number)
            if isinstance(found, str):
                proved[number] = bundles[number].unbundled(found)
            else:
                proved[number] = [replace(bundles[number], proved=True, barred=found)]
    return [bundle for own in proved for bundle in own]


def _witnesses(bundles: Sequence[Bundle]) -> list[int]:
    """Pick few bundles that between them have every setting; of numbers, the extremes.

    If all of these pass, they stand for the rest.
    """
    if len(bundles) == 1:
        return [0]
    settings = [
        {
            (name, _hashable(value))
            for name, value in each.estimator.get_params().items()
        }
        for each in bundles
    ]
    wanted = set().union(*settings)
    numbers: dict[str, list[Any]] = defaultdict(list)
    for name, value in wanted:
        if isinstance(value, Real):
            numbers[name].append(value)
    wanted -= {(name, v) for name, own in numbers.items() for v in sorted(own)[1:-1]}
    chosen: list[int] = []
    while wanted or not chosen:
        chosen.append(int(np.argmax([len(own & wanted) for own in settings])))
        wanted -= settings[chosen[-1]]
    return chosen


def _hashable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    if hasattr(value, "get_params"):  # its parameters are listed on their own
        return type(value).__name__
    return (
        value if isinstance(value, Real) and np.isfinite(float(value)) else repr(value)
    )


def _thinned(rows: Indices, most: int) -> Indices:
    return rows[:: -(-len(rows) // most) or 1]


class _Trial:
    """One bundle's path and its estimator, fitted on the same rows with the same seed."""

    def __init__(
        self, bundle: Bundle, data: Dataset, fold: Fold, response: Response | None
    ):
        self.bundle, self.data, self.response = bundle, data, response
        self.test = _thinned(fold.test if len(fold.test) else fold.train, MAX_TEST)
        self.sample = Sample(fold.train, seed=0)
        if bundle.linear:  # it takes a repeated row as a weight, so some are repeated
            train = _thinned(fold.train, max(LINEAR_ROWS, 4 * len(data.origin)))
            self.sample = Sample(train, 1 + (np.arange(len(train)) % 8 == 7))
        self.models: dict[int, Any] = {}

    def run(self) -> Barred:
        """Return why the path is barred from either kind of fit; raise if it is wrong."""
        path = self.bundle.path
        assert path is not None
        barred = {True: "only the leading steps are shared"}
        if shares_last_step(path):
            barred = self._attempt(path, exact=True)
        if self.response is None:
            barred[False] = "the path was not proved on resamples"
        elif barred or innermost(path).approximates:
            try:
                barred |= self._attempt(path, exact=False)
            except Refuted as error:
                if barred:
                    raise
                barred[False] = str(error)
        if len(barred) == 2 and (shares_last_step(path) or self.response):
            # Nothing has been compared yet, but the leading steps may still be shared.
            exact = self.response is None
            plain = fallback(path, exact)
            if plain is None or self._attempt(plain, exact):
                raise Refuted(barred[exact])
        return barred

    def _attempt(self, path: Path, exact: bool) -> Barred:
        """Compare one candidate. Return the reason, by `exact`, if the path gave none."""
        order = innermost(path).trial(self.bundle.candidates, exact)
        try:
            outputs, alone = self._outputs(path, order, exact)
        except Exception as error:
            return {exact: explain(error)}
        # A candidate that the path hands to the estimator would prove little.
        for slot in sorted(range(len(order)), key=lambda slot: slot in alone):
            own = {method: output[slot] for method, output in outputs.items()}
            if not any(map(_has_nan, own.values())):
                self._compare(path, order[slot], own, exact)
                return {}
        return {exact: "the path was unsure of every candidate"}

    def _outputs(
        self, path: Path, order: list[int], exact: bool
    ) -> tuple[dict[str, NDArray[Any]], Any]:
        """Return the path's outputs by method, and the candidates that it fitted alone."""
        bundle, data = self.bundle.take(order), self.data
        if bundle.linear:
            coefficients = fit_linear(bundle, data, [self.sample])[:, 0]
            rows = data.design(self.test)
            return {"predict": apply_coefficients(coefficients, rows)}, ()
        fitted = fit_with(path, bundle, data, self.sample, exact)
        methods = METHODS if exact or not self.response else [self.response.method]
        outputs, refusal = {}, StepAside("the path gives none of the model's outputs")
        for method in methods:
            if hasattr(bundle.estimator, method) and hasattr(fitted, method):
                try:
                    outputs[method] = np.asarray(getattr(fitted, method)(self._X()))
                except StepAside as error:
                    refusal = error
        if not outputs:
            raise refusal
        if any(output.shape[:1] != (len(order),) for output in outputs.values()):
            raise StepAside("the path's first axis is not the candidates")
        return outputs, getattr(innermost(fitted), "alone", ())

    def _X(self) -> Any:
        """Return a new copy of the test rows, since a step may work in place."""
        return self.data.testing(self.test, self.sample.rows, self.bundle.pairwise)

    def _compare(
        self, path: Path, position: int, outputs: dict[str, NDArray[Any]], exact: bool
    ) -> None:
        for method, found in outputs.items():
            try:
                if position not in self.models:
                    model = fit_candidate(self.bundle, position, self.data, self.sample)
                    self.models[position] = model
                expected = dense(getattr(self.models[position], method)(self._X()))
                scale = self._scale(method, expected)
            except Exception as error:
                raise Refuted(f"a real fit failed with {explain(error)}") from error
            if not _agree(found, expected, scale, exact):
                raise Refuted(
                    f"the {path.name} path's {method} differs from a real fit"
                )

    def _scale(self, method: str, expected: NDArray[Any]) -> Any:
        """Return the size of the outputs, against which gaps count; None for labels."""
        if method != "predict":
            return 1 + expected.std()
        if expected.dtype.kind != "f" or is_classifier(self.bundle.estimator):
            return None
        targets, spread = self.data.target_matrix, expected.std(axis=0)
        if targets is None or targets.shape[1] != np.size(spread):
            return spread
        return spread + targets[_thinned(self.sample.train, MAX_TEST)].std(axis=0)


def _has_nan(output: NDArray[Any]) -> bool:
    return output.dtype.kind == "f" and bool(np.isnan(output).any())


def _agree(
    found: NDArray[Any], expected: NDArray[Any], scale: Any, exact: bool
) -> bool:
    if found.squeeze().shape != expected.squeeze().shape:
        return False
    found = found.reshape(expected.shape)
    if scale is None:
        return bool(np.mean(found != expected) <= (0 if exact else LABEL_SLACK))
    gaps, size = np.abs(found - expected), np.abs(expected).max(axis=0)
    if exact:
        return bool((gaps <= ROUNDING * scale + 1e-13 * size).all())
    return bool(
        (np.sqrt(np.mean(gaps**2, axis=0)) <= SLACK * scale + 1e-6 * size).all()
    )
