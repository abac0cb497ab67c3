"""Bias and variance: along a parameter, and point by point."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._decomposition.decomposition import (
    bias_variance_curve,
    bias_variance_decomposition,
)
from .._decomposition.results import BiasVarianceCurve, BiasVarianceResult
from .axis import place
from .canvas import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = {"bias2": "C1", "variance": "C0", "noise": "grey", "loss": "black"}


class BiasVarianceCurveDisplay:
    """The trade-off: squared bias, variance, noise and loss against a parameter.

    Bands reach two Monte Carlo standard errors each way, and a dot marks the least loss.

    Parameters
    ----------
    curve : BiasVarianceCurve
        The result of `bias_variance_curve`.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : dict of matplotlib Line2D
        By term: "bias2", "variance", "loss" and, if it is known, "noise".

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import BiasVarianceCurveDisplay
    >>> X, y = load_diabetes(return_X_y=True)
    >>> display = BiasVarianceCurveDisplay.from_estimator(
    ...     Ridge(), X, y, param_name="alpha", param_range=[0.001, 0.01, 0.1, 1]
    ... )
    >>> display.lines_["bias2"].get_label()
    'Squared bias (includes noise)'
    """

    def __init__(self, curve: BiasVarianceCurve) -> None:
        self.curve = curve

    @classmethod
    def from_estimator(
        cls, estimator: Any, *data: Any, ax: Axes | None = None, **options: Any
    ) -> Self:
        """Run `bias_variance_curve` on the other arguments, and plot it on `ax`."""
        return cls(bias_variance_curve(estimator, *data, **options)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        curve, ax = self.curve, axes(ax)
        x = place(curve.param_range, ax)
        order = np.argsort(x, kind="stable")
        table = curve.table.iloc[order]
        best = curve.results[curve.best_index]
        self.lines_ = {}
        for term, label in best.labels.items():
            y, reach = table[term].to_numpy(), 2 * table[f"{term}_se"].to_numpy()
            (self.lines_[term],) = ax.plot(
                x[order],
                y,
                color=COLOURS[term],
                label=label,
                linestyle=":" if term == "noise" else "-",
                marker="." if len(x) <= 20 else "",
            )
            band = y - reach, y + reach
            ax.fill_between(x[order], *band, color=COLOURS[term], alpha=0.2, lw=0)
        ax.plot(x[curve.best_index], best.loss, "o", color=COLOURS["loss"])
        ax.set(xlabel=literal(curve.param_name), ylabel="Mean over the test points")
        ax.legend(fontsize="small")
        self.ax_, self.figure_ = ax, ax.figure
        return self


class BiasVariancePointsDisplay:
    """Each test point's bias against the spread of its predictions.

    Both are in the target's units, so the variance is drawn as its root. Above the
    dotted lines it is the larger part of the loss. For the zero-one loss, whose bias is
    0 or 1, the picture is a histogram of the disagreement among the fits.

    Parameters
    ----------
    result : BiasVarianceResult
        The result of `bias_variance_decomposition`.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    scatter_ : matplotlib PathCollection or None
    bars_ : list of matplotlib BarContainer or None
        For the zero-one loss: the unbiased points, then the biased ones.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import BiasVariancePointsDisplay
    >>> X, y = load_diabetes(return_X_y=True)
    >>> display = BiasVariancePointsDisplay.from_estimator(Ridge(), X, y)
    >>> display.ax_.get_xlabel()
    'Bias (includes noise)'
    """

    def __init__(self, result: BiasVarianceResult) -> None:
        self.result = result

    @classmethod
    def from_estimator(
        cls, estimator: Any, *data: Any, ax: Axes | None = None, **options: Any
    ) -> Self:
        """Run `bias_variance_decomposition` on the other arguments, and plot it."""
        return cls(bias_variance_decomposition(estimator, *data, **options)).plot(ax)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        color: ArrayLike | None = None,
        color_label: str = "",
    ) -> Self:
        """Draw on `ax`, or on a new figure.

        `color` holds a number for each point, such as a feature, that colours its dot.
        """
        result, votes = self.result, self.result.loss_name == "zero_one"
        if np.isnan(result.loss):
            raise ValueError("This result is of a value that failed: it has no points.")
        if color is not None and (votes or np.shape(color) != (len(result.points),)):
            raise ValueError(
                f"color must hold one number for each of the {len(result.points)} "
                "points, and is not for the zero-one loss."
            )
        self.ax_ = axes(ax)
        self.figure_ = self.ax_.figure
        self.bars_ = self._histogram() if votes else None
        self.scatter_ = None if votes else self._scatter(color, color_label)
        return self

    def _scatter(self, color: ArrayLike | None, color_label: str) -> Any:
        result, points, ax = self.result, self.result.points, self.ax_
        if "bias" in points:
            x, label, noisy = points.bias, "Bias", result.noise_from != "truth"
        else:
            x = np.sqrt(points.bias2.clip(lower=0))
            label, noisy = "Root of the squared bias", result.includes_noise
        crowded = len(points) > 2000
        dots = ax.scatter(
            x,
            np.sqrt(points.variance),
            c=None if color is None else np.asarray(color, dtype=float),
            s=5 if crowded else 14,
            alpha=0.5 if crowded else 0.7,
            linewidths=0,
            rasterized=crowded,
        )
        if color is not None:
            ax.figure.colorbar(dots, ax=ax, label=literal(color_label))
        ax.set_ylim(bottom=0)
        limits, top = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}, ax.get_ylim()[1]
        ax.plot(
            [-top, 0, top], [top, 0, top], ":k", lw=1, label="Variance = squared bias"
        )
        ax.set(
            xlabel=f"{label} (includes noise)" if noisy else label,
            ylabel="Standard deviation of the predictions",
            **limits,
        )
        ax.legend(fontsize="small", loc="upper right")
        return dots

    def _histogram(self) -> Any:
        result, ax = self.result, self.ax_
        disagreement = result.points.filter(regex="^disagreement").mean(axis=1)
        wrong = result.points.bias2.to_numpy()
        # Shares are multiples of 1 / n_resamples, so each bin takes equally many.
        step = -(-result.n_resamples // 40)
        most = max(disagreement.max(), 0.5) * result.n_resamples
        edges = (np.arange(0, most + step + 1, step) - 0.5) / result.n_resamples
        noise = " (includes noise)" if result.includes_noise else ""
        bars = ax.hist(
            [disagreement.to_numpy()] * 2,
            bins=edges.tolist(),
            weights=[1 - wrong, wrong],
            stacked=True,
            color=[COLOURS["variance"], COLOURS["bias2"]],
            label=[
                "Unbiased: most common prediction right",
                f"Biased: most common prediction wrong{noise}",
            ],
        )[2]
        ax.set(
            xlabel="Share of fits that disagree with the most common prediction",
            ylabel="Test points",
        )
        ax.legend(fontsize="small")
        return bars
