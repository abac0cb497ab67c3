"""Bias and variance at each point, for any estimator."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import signature
from itertools import islice
from typing import Any

import numpy as np

from .._engine.log import redraw_warnings
from .._engine.progress import Progress
from .._engine.workers import Workers
from .._exceptions import BadArgument
from .._inputs.checks import check_strictness
from .._inputs.limits import LIMITS
from .decomposer import Decomposer
from .inputs import Arguments, prepare
from .results import BiasVarianceCurve, BiasVarianceResult, shape_results

Generate = Callable[[int, np.random.Generator], tuple[Any, Any]]


def bias_variance_decomposition(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    *,
    cv: Any = None,
    loss: str = "auto",
    resampling: str | None = "auto",
    n_resamples: int = 200,
    truth: Any = None,
    noise_variance: Any = None,
    generate: Generate | None = None,
    n_samples: int | None = None,
    n_test: int = 1000,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
    test_weight: Any = None,
    keep_predictions: bool = False,
    n_jobs: int | None = None,
    random_state: Any = 0,
    memory: Any = None,
    verbose: int = 0,
) -> BiasVarianceResult:
    """Split a model's loss at each test point into squared bias, variance and noise.

    A fresh clone is fitted on each of many training sets. The bias is the error of
    their mean prediction, and the variance is their spread around it.

    Parameters
    ----------
    estimator : estimator
        It is left untouched.
    X : array-like of shape (n_rows, n_features)
        Anything that the estimator takes; it is cut by row and not converted.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    X_test, y_test : array-like, default=None
        The test points. Without them each row of `X` is one, and is predicted by fits
        on the other folds. `truth` and `noise_variance` together can replace `y_test`.
    cv : int, splitter or iterable, default=None
        The folds, when there is no `X_test`; 5 by default, unshuffled. No row may be
        tested twice, and rows that are never tested are left out.
    loss : {"auto", "squared_error", "zero_one", "brier"}, default="auto"
        "auto" is zero-one for a classifier, and otherwise squared error. Each is a mean
        over outputs, and Brier also over classes.
    resampling : str or None, default="auto"
        "bootstrap", "distinct_bootstrap", "subsample" (half of the rows) or "halves":
        pairs of disjoint halves, which keep the sample's own error out of the squared
        bias. "auto" is "halves" if `truth` or `noise_variance` is given and the loss is
        not zero-one. Otherwise it is the bootstrap, or "subsample" if the estimator
        holds out rows of its own, since repeats would leak across that split.
        None keeps the rows as they are, so that only the estimator's seed varies.
    n_resamples : int, default=200
        The number of training sets, in each fold. "halves" rounds it up to be even.
    truth : array-like or callable, default=None
        The noiseless target of each test point, or ``truth(X)`` that gives them: the
        best label for zero-one, and the classes' probabilities for Brier. The bias is
        then measured from it, and the noise is set apart.
    noise_variance : float or array-like, default=None
        For squared error, the variance of the target around the truth: a number, or
        of shape (n_points,), (1, n_outputs) or (n_points, n_outputs). Without `truth`
        it is taken off the squared bias, which may then be negative at single points.
    generate : callable, default=None
        ``generate(n_samples, rng) -> (X, y)`` draws each training set afresh with a
        :class:`numpy.random.Generator`, in place of `X` and `y`.
    n_samples : int, default=None
        The size of a generated training set.
    n_test : int, default=1000
        How many test points `generate` draws, when there is no `X_test`.
    groups : array-like of shape (n_rows,), default=None
        Samples take whole groups. So do the folds, when `cv` is a number or None.
    params : dict, default=None
        Parameters for `fit`, or for metadata routing. Per-row ones follow their rows.
    test_weight : array-like of shape (n_points,), default=None
        Weights for the means. Without `X_test`, the default is the "sample_weight" in
        `params`.
    keep_predictions : bool, default=False
        Whether to return every fit's predictions. Otherwise the memory in use does not
        grow with `n_resamples`.
    n_jobs : int, default=None
        The number of workers. It does not change the result.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the samples, and every estimator whose own `random_state` is None.
    memory : str or joblib.Memory, default=None
        Where to keep finished fits, so that a repeated or killed call resumes.
    verbose : int, default=0
        Above 0, show the number of fits and a progress bar.

    Returns
    -------
    BiasVarianceResult
        The means, their standard errors, and ``points`` with a row for each point.

    See Also
    --------
    bias_variance_curve : The same for each value of a parameter.
    BiasVariancePointsDisplay : A picture of the result.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from competitive_sklearn import bias_variance_decomposition
    >>> X, y = load_diabetes(return_X_y=True)
    >>> tree = DecisionTreeRegressor(max_depth=2)
    >>> result = bias_variance_decomposition(tree, X, y, n_resamples=20)
    >>> list(result.points)
    ['prediction', 'bias', 'bias2', 'variance', 'noise', 'loss']
    >>> result.bias2 > 3 * result.variance
    True
    """
    return _decompose(Arguments.of(locals()), [{}], strict=False)[0]


def bias_variance_curve(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    *,
    param_name: str,
    param_range: Iterable[Any],
    error_score: float | str = np.nan,
    **options: Any,
) -> BiasVarianceCurve:
    """Decompose the loss for each value of a parameter, like `validation_curve`.

    All the values are fitted on the same samples with the same seeds, so the curve is
    smoother than its standard errors suggest, and fast paths can share the work.

    Parameters
    ----------
    estimator, X, y, X_test, y_test
        As in `bias_variance_decomposition`.
    param_name : str
        The parameter to vary, such as "alpha" or "ridge__alpha".
    param_range : iterable
        Its values.
    error_score : nan or "raise", default=nan
        What a value gets if it fails on a sample where another does not: NaN and a
        `FitFailedWarning`. With "raise", any failed fit raises.
    **options
        Any keyword of `bias_variance_decomposition`.

    Returns
    -------
    BiasVarianceCurve
        A ``table`` of the means, and each value's full decomposition in ``results``.

    See Also
    --------
    BiasVarianceCurveDisplay : A picture of the result.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import bias_variance_curve
    >>> X, y = load_diabetes(return_X_y=True)
    >>> curve = bias_variance_curve(
    ...     Ridge(), X, y, param_name="alpha", param_range=[0.001, 0.1, 10]
    ... )
    >>> curve.table.variance.is_monotonic_decreasing
    True
    >>> curve.by_point("bias").shape
    (3, 442)
    """
    bound = signature(bias_variance_decomposition).bind(
        estimator, X, y, X_test, y_test, **options
    )
    bound.apply_defaults()
    if not isinstance(param_name, str):
        raise BadArgument("param_name", "the name of a parameter", param_name)
    if isinstance(param_range, str | Mapping) or not np.iterable(param_range):
        raise BadArgument("param_range", "a sequence of values", param_range)
    values = tuple(islice(param_range, LIMITS["candidates"] + 1))
    if not values:
        raise ValueError("param_range is empty.")
    if len(values) > LIMITS["candidates"]:
        raise ValueError(
            f"The limit is {LIMITS['candidates']:,} values. Use a shorter param_range."
        )
    strict = check_strictness(error_score)
    candidates = [{param_name: value} for value in values]
    results = _decompose(Arguments.of(bound.arguments), candidates, strict)
    return BiasVarianceCurve(param_name, values, tuple(results))


def _decompose(
    arguments: Arguments, candidates: Sequence[dict[str, Any]], strict: bool
) -> list[BiasVarianceResult]:
    arguments, data, inputs = prepare(arguments, candidates, strict)
    if arguments.verbose:
        print(
            f"Fitting {inputs.n_resamples} samples in {len(inputs.folds)} fold(s) for "
            f"{len(candidates)} candidate(s), totalling {inputs.n_fits} fits"
        )
    progress, log = Progress(inputs.n_fits, arguments.verbose), inputs.player.log
    with Workers(
        data, arguments.n_jobs, memory=arguments.memory, progress=progress
    ) as workers:
        run = Decomposer(workers, inputs)
        run.run()
    failed = [candidates[index] for index in sorted(log.failures)]
    found = log.failure_warnings("fits", f"The results are NaN for {failed[:5]}.")
    for warning in found + redraw_warnings([log]):
        warnings.warn(warning, stacklevel=3)
    return shape_results(arguments, run)
