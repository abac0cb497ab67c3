"""What a decomposition and a curve return."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._inputs.checks import check_option
from .._printing import Printable, show_value
from .._rules.responses import Floats, Response
from ..paths.matrices import column_names
from ..paths.reasons import path_names
from .decomposer import Decomposer
from .inputs import Arguments, tested_rows
from .tallies import TERMS

LOSS_WORDS = {
    "squared_error": "Squared error",
    "zero_one": "Zero-one loss",
    "brier": "Brier score",
}
SAMPLE_WORDS = {
    "bootstrap": "bootstrap samples",
    "distinct_bootstrap": "bootstrap samples without their repeats",
    "subsample": "half samples",
    "halves": "disjoint halves",
    "generate": "generated training sets",
    None: "fits on one set",
}


@dataclass(frozen=True, repr=False, eq=False)
class BiasVarianceResult(Printable):
    """One model's loss, split into squared bias, variance and noise.

    Attributes
    ----------
    loss, bias2, variance, noise : float
        The weighted means over the test points. `noise` is NaN unless `truth` or
        `noise_variance` was given; `bias2` then includes it.
    loss_se, bias2_se, variance_se, noise_se : float
        Their Monte Carlo standard errors: how much another `random_state` would move
        them, on the same data and test points.
    points : DataFrame
        One row for each test point, under the caller's index: the mean "prediction",
        its signed "bias", then "bias2", "variance", "noise" and their sum, "loss". With
        several outputs or with probabilities, the first two have a column for each,
        such as "bias_<name>". For the zero-one loss "prediction" is the most common
        one, "variance" is the net variance, and "disagreement", the share of fits that
        predict something else, takes the place of "bias".
    weights : ndarray of shape (n_points,)
        Each point's weight in the means. They sum to 1.
    predictions : ndarray of shape (n_resamples, n_points[, width]) or None
        Each fit's values, labels or probabilities, if `keep_predictions` was set.
    loss_name : str
    resampling : str or None
        The scheme that was used, or "generate".
    n_resamples, n_splits : int
    n_redrawn : int
        How many samples were changed or replaced so that they could be fitted.
    paths : tuple of str
        The paths that did the fitting; "generic" is the plain clone-and-fit.
    noise_from : {"truth", "noise_variance"} or None
        What set the noise apart. The signed bias is free of it only with "truth".
    train_size : int
        The typical number of rows in a training set, repeats included. The results
        describe a model that is trained on so many.
    """

    loss: float
    bias2: float
    variance: float
    noise: float
    loss_se: float
    bias2_se: float
    variance_se: float
    noise_se: float
    points: pd.DataFrame
    weights: Floats
    predictions: NDArray[Any] | None
    loss_name: str
    resampling: str | None
    n_resamples: int
    n_splits: int
    n_redrawn: int
    paths: tuple[str, ...]
    noise_from: str | None
    train_size: int | None = None

    @property
    def includes_noise(self) -> bool:
        """Whether the squared bias includes the noise."""
        return self.noise_from is None

    @property
    def labels(self) -> dict[str, str]:
        """What each term that is known stands for, in words."""
        votes = self.loss_name == "zero_one"
        bias, net = ("Bias", "Net ") if votes else ("Squared bias", "")
        labels = {
            "bias2": f"{bias} (includes noise)" if self.includes_noise else bias,
            "variance": f"{net}variance".capitalize(),
            "noise": f"{net}noise".capitalize(),
            "loss": LOSS_WORDS[self.loss_name],
        }
        if self.includes_noise:
            del labels["noise"]
        return labels

    def _around(self, table: pd.DataFrame, *notes: str) -> list[str | pd.DataFrame]:
        """Put what was measured before a table, and how to read it after."""
        folds = f" in each of {self.n_splits} folds" if self.n_splits > 1 else ""
        size = f" of {self.train_size:,} rows" if self.train_size else ""
        opening = (
            f"{LOSS_WORDS[self.loss_name]} at {len(self.points):,} test points, over "
            f"{self.n_resamples:,} {SAMPLE_WORDS[self.resampling]}{size}{folds}."
        )
        if self.includes_noise:
            bias = "bias" if self.loss_name == "zero_one" else "squared bias"
            how = " or noise_variance" if self.loss_name == "squared_error" else ""
            notes += (f"The {bias} includes noise; give truth{how} to set it apart.",)
        elif self.resampling not in ("halves", "generate"):
            notes += ("The bias includes this one sample's own error.",)
        if self.bias2 < 0:
            doubt = (
                "" if self.noise_from == "truth" else ", or noise_variance too large"
            )
            notes += (
                f"The squared bias is negative: its true value is near 0{doubt}.",
            )
        if self.loss_name == "zero_one":
            notes += ("The variance is net: it lowers the loss on biased points.",)
        if self.n_redrawn:
            notes += (f"{self.n_redrawn:,} samples were redrawn, in part or whole.",)
        return [opening, table, *([" ".join(notes)] if notes else [])]

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        rows = {
            term: (getattr(self, term), getattr(self, f"{term}_se"))
            for term in self.labels
        }
        table = pd.DataFrame(rows, index=["mean", "standard error"]).T
        return self._around(table)


@dataclass(frozen=True, repr=False, eq=False)
class BiasVarianceCurve(Printable):
    """A decomposition for each value of one parameter, all on the same samples.

    Attributes
    ----------
    param_name : str
    param_range : tuple
    results : tuple of BiasVarianceResult
        One for each value. That of a value which failed holds NaN.
    """

    param_name: str
    param_range: tuple[Any, ...]
    results: tuple[BiasVarianceResult, ...]

    @property
    def table(self) -> pd.DataFrame:
        """One row for each value: "param_<name>", the means and their errors."""
        values = pd.Series(self.param_range, dtype=object)
        numeric = all(isinstance(value, Real) for value in self.param_range)
        table = {
            f"param_{self.param_name}": values.infer_objects() if numeric else values
        }
        for name in [*TERMS, *(f"{term}_se" for term in TERMS)]:
            table[name] = [getattr(result, name) for result in self.results]
        return pd.DataFrame(table)

    @property
    def best_index(self) -> int:
        """The position of the value with the least loss."""
        return int(np.nanargmin([result.loss for result in self.results]))

    def by_point(self, column: str) -> NDArray[Any]:
        """Return one column of every result's `points`, as (n_values, n_points)."""
        check_option("column", column, list(self.results[0].points))
        return np.stack([result.points[column].to_numpy() for result in self.results])

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        best = self.results[self.best_index]
        table = self.table[[*best.labels, "loss_se"]]
        table.index = pd.Index(map(show_value, self.param_range), name=self.param_name)
        least = show_value({self.param_name: self.param_range[self.best_index]})
        return best._around(table, f"The loss is least at {least}.")


def shape_results(arguments: Arguments, run: Decomposer) -> list[BiasVarianceResult]:
    """Return each candidate's result."""
    inputs, (X_test, y_test) = run.inputs, arguments.test_set
    response, tested = inputs.loss.response, tested_rows(inputs.folds)
    held = [v for v in (X_test, y_test) if isinstance(v, pd.DataFrame | pd.Series)]
    index = (held[0].index if held else pd.RangeIndex(run.main.shape[1]))[tested]
    given = (
        n for n in ("truth", "noise_variance") if getattr(arguments, n) is not None
    )
    noise_from = next(given, None)
    detail = "bias" if inputs.loss.squared else "disagreement"
    suffixes = _suffixes(response, arguments.y)
    player, weights = inputs.player, inputs.targets.weights[tested]
    results, train_size = [], inputs.train_size
    for candidate in range(player.n_candidates):
        terms = run.terms[candidate][:, tested]
        errors = np.sqrt(run.uncertainty[candidate])
        failed = candidate in player.log.failures
        unknown = [failed or (term == "noise" and not noise_from) for term in TERMS]
        terms[unknown], errors[unknown] = np.nan, np.nan
        columns = {}
        for name, values in {
            "prediction": _decode(run.main[None, candidate, tested], response)[0],
            detail: run.detail[candidate, tested],
        }.items():
            by_column = values.reshape(len(tested), -1).T
            for suffix, column in zip(suffixes, by_column, strict=True):
                columns[name + suffix] = terms[-1] if failed else column
        predictions = None
        if run.predictions is not None and not failed:
            predictions = _decode(run.predictions[candidate][:, tested], response)
        means = terms @ weights
        results.append(
            BiasVarianceResult(
                **dict(zip(TERMS, means.tolist(), strict=True)),
                **{f"{t}_se": e for t, e in zip(TERMS, errors.tolist(), strict=True)},
                points=pd.DataFrame(
                    columns | dict(zip(TERMS, terms, strict=True)), index=index
                ),
                weights=weights,
                predictions=predictions,
                loss_name=str(inputs.loss.spec),
                resampling=inputs.scheme,
                n_resamples=inputs.n_resamples,
                n_splits=len(inputs.folds),
                n_redrawn=player.log.n_redrawn,
                paths=path_names(player.log.paths[candidate]),
                noise_from=noise_from,
                train_size=train_size,
            )
        )
    return results


def _suffixes(response: Response, y: Any) -> list[str]:
    """Name the columns of an encoded prediction, by output and by class."""
    names = [f"_{name}" for name in column_names(y)]
    if len(set(names)) != response.n_outputs:
        names = [f"_{number}" for number in range(response.n_outputs)]
    if response.n_outputs == 1:
        names = [""]
    if response.kind != "probability":
        return names
    return [
        f"{name}_{label}"
        for name, classes in zip(names, response.classes, strict=True)
        for label in classes
    ]


def _decode(encoded: NDArray[Any], response: Response) -> NDArray[Any]:
    """Decode predictions (n_resamples, n_points, width)."""
    if response.kind == "probability":
        return encoded
    decoded = response.decode(encoded.reshape(-1, response.width))
    return decoded.reshape(*encoded.shape[:2], *decoded.shape[1:])
