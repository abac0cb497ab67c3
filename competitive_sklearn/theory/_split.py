"""Estimation, approximation and irreducible error, by simulation."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_scalar

from .._seeds import configure, find_unseeded, generate_rows, seeded
from ._checks import Floats, floats, targets
from ._results import RiskSplit

Loss = Callable[[Any, Any], ArrayLike]


def risk_split(
    estimator: BaseEstimator,
    generate: Callable[[int, np.random.Generator], tuple[Any, Any]],
    n_samples: int,
    *,
    truth: Callable[[Any], ArrayLike],
    best_in_class: BaseEstimator | None = None,
    loss: Literal["squared_error"] | Loss = "squared_error",
    n_resamples: int = 200,
    n_test: int = 20_000,
    n_population: int = 100_000,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
) -> RiskSplit:
    """Split a model's risk into estimation, approximation and irreducible error.

    With R the expected loss on a new row, the parts are R[fit] − R[best in class],
    R[best in class] − R[truth] and R[truth]. All are measured on the same test rows.

    Parameters
    ----------
    estimator : estimator
        The model. Each fit is of a fresh clone.
    generate : callable
        ``generate(n_samples, rng) -> (X, y)`` draws independent rows with a
        :class:`numpy.random.Generator`. `X` reaches the estimator unconverted.
    n_samples : int
        The size of a training set.
    truth : callable
        ``truth(X)`` is the best of all predictions under `loss`. For squared error it
        must be the noiseless target, the mean of `y` given `X`.
    best_in_class : estimator, optional
        What to fit on `n_population` rows to stand for the best model of the class;
        by default `estimator`. Give one where more data does not take `estimator`
        there, such as the unpenalised model for a lasso. A
        :class:`~sklearn.frozen.FrozenEstimator` is used as it is.
    loss : "squared_error" or callable, default="squared_error"
        A callable ``loss(y, predictions)`` returns one loss per row. Classifiers need
        one; :func:`numpy.not_equal` is the zero-one loss. Squared error is averaged
        over outputs.
    n_resamples : int, default=200
        The number of training sets.
    n_test : int, default=20_000
        The number of test rows.
    n_population : int, default=100_000
        The number of rows that the best model of the class is fitted on. Keep it far
        above `n_samples`: that fit's own error counts as approximation error.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the data, and every estimator whose own `random_state` is None.

    Returns
    -------
    RiskSplit
        The three parts and their standard errors.

    Examples
    --------
    A line misses x² by Var(x²) = 4/45 on [−1, 1].

    >>> from sklearn.linear_model import LinearRegression
    >>> from competitive_sklearn.theory import risk_split
    >>> def generate(n_samples, rng):
    ...     X = rng.uniform(-1, 1, (n_samples, 1))
    ...     return X, X[:, 0] ** 2 + rng.normal(0, 0.2, n_samples)
    >>> split = risk_split(LinearRegression(), generate, 30, truth=lambda X: X**2)
    >>> print(f"{split.approximation:.2f} {split.irreducible:.2f}")
    0.09 0.04
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(n_resamples, "n_resamples", Integral, min_val=2, max_val=100_000)
    check_scalar(n_test, "n_test", Integral, min_val=2)
    check_scalar(n_population, "n_population", Integral, min_val=n_samples)
    for name, function in {"generate": generate, "truth": truth}.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function; got {type(function)}.")
    squared = not callable(loss)
    if squared and loss != "squared_error":
        raise ValueError(f"loss must be 'squared_error' or a callable; got {loss!r}.")
    if squared and is_classifier(estimator):
        raise ValueError("A classifier needs a callable loss, such as numpy.not_equal.")
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    data, seeds = np.random.default_rng(random_state).spawn(2)

    def draw(n_rows: int) -> tuple[Any, Any]:
        X, y = generate_rows(generate, n_rows, data)
        return X, _rows(y, "y from generate", n_rows, squared)

    X_test, y_test = draw(n_test)
    ideal = _rows(truth(X_test), "truth(X)", n_test, squared)
    irreducible = _losses(loss, y_test, ideal, "truth(X)")

    def excess(model: BaseEstimator, X: Any, y: Any, name: str) -> Floats:
        """Return each test row's loss above the truth's, for a fit on `X` and `y`."""
        name = f"{name}.predict(X)"
        own = seeded(
            find_unseeded(model, model.get_params()), int(seeds.integers(2**31))
        )
        fitted = configure(model, own).fit(X, y)
        predictions = _rows(fitted.predict(X_test), name, n_test, squared)
        if squared:  # the test rows' noise averages out, so leave it out
            return _losses(loss, ideal, predictions, name)
        return _losses(loss, y_test, predictions, name) - irreducible

    X, y = draw(n_population)
    if squared:  # noiseless targets have the same best model, and find it sooner
        y = _rows(truth(X), "truth(X)", n_population, squared)
    if best_in_class is None:
        approximation = excess(estimator, X, y, "estimator")
    else:
        approximation = excess(best_in_class, X, y, "best_in_class")

    by_fit, by_row = np.empty(n_resamples), np.zeros(n_test)
    for index in range(n_resamples):
        estimation = excess(estimator, *draw(n_samples), "estimator") - approximation
        by_fit[index] = estimation.mean()
        by_row += estimation / n_resamples
    return RiskSplit(
        estimation=float(by_fit.mean()),
        approximation=float(approximation.mean()),
        irreducible=float(irreducible.mean()),
        estimation_se=_standard_error(by_fit, by_row),
        approximation_se=_standard_error(approximation),
        irreducible_se=_standard_error(irreducible),
    )


def _rows(values: ArrayLike, name: str, n_rows: int, numeric: bool) -> np.ndarray:
    """Return one entry per row, with a single column made flat."""
    array = targets(values, name, n_rows) if numeric else np.asarray(values)
    if array.shape[:1] != (n_rows,):
        raise ValueError(f"{name} must have {n_rows} rows; got {array.shape}.")
    if (array != array).any():
        raise ValueError(f"{name} contains NaN.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _losses(
    loss: str | Loss, y: np.ndarray, predictions: np.ndarray, name: str
) -> Floats:
    if predictions.shape != y.shape:
        raise ValueError(
            f"{name} must have the shape of y, {y.shape}; got {predictions.shape}."
        )
    if not callable(loss):
        return np.square(y - predictions).reshape(len(y), -1).mean(axis=1)
    losses = floats(loss(y, predictions), "The result of loss")
    if losses.shape != (len(y),):
        raise ValueError(f"loss must return one number per row; got {losses.shape}.")
    return losses


def _standard_error(*sources: Floats) -> float:
    """Return the standard error of a mean over independent sources of variation."""
    return float(np.sqrt(sum(each.var(ddof=1) / len(each) for each in sources)))
