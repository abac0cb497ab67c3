"""How far a best response moves each prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._inputs.checks import check_rows, check_target
from .._rules.responses import Floats
from .canvas import axes, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class BestResponseDisplay:
    """Each row's move, against the wrapped model's prediction.

    Parameters
    ----------
    predictions : array of shape (n_rows,)
        The wrapped model's predictions.
    moves : array of shape (n_rows,)
        What the best response adds to them.
    y : array of shape (n_rows,), default=None
        The target. With it, the colours show which moves came closer.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from competitive_sklearn import BestResponseDisplay
    >>> display = BestResponseDisplay([5.2, 5.7], [-0.2, 0.3], y=[5, 5]).plot()
    >>> [text.get_text() for text in display.ax_.get_legend().get_texts()]
    ['closer to the target (50%)', 'not closer (50%)']
    """

    def __init__(self, predictions: Floats, moves: Floats, y: Floats | None = None):
        self.predictions, self.moves, self.y = predictions, moves, y

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any = None, *, ax: Axes | None = None
    ) -> Self:
        """Draw the moves of a fitted `BestResponseRegressor` on rows that it has not seen."""
        X, y = check_rows(X, y)
        moves = estimator.predict_moves(X)
        target = (
            None if y is None else check_target(y).astype(float).reshape(len(moves))
        )
        return cls(np.ravel(estimator.estimator_.predict(X)), moves, target).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and return this display."""
        self.ax_ = ax = axes(ax, figsize=(7, 4))
        self.figure_ = ax.figure
        plain, moves = np.asarray(self.predictions), np.asarray(self.moves)
        colours = np.full(len(moves), "C0")
        if self.y is not None:
            closer = np.abs(plain + moves - self.y) < np.abs(plain - self.y)
            colours[~closer] = "C1"
            labels = [
                f"closer to the target ({closer.mean():.0%})",
                f"not closer ({1 - closer.mean():.0%})",
            ]
            handles = [ax.plot([], [], "o", color=each)[0] for each in ("C0", "C1")]
            legend_above(ax, handles, labels)
        ax.axhline(0, color="black", linewidth=0.8)
        # One collection for all the rows, so that neither colour hides the other.
        ax.scatter(plain, moves, 12, colours, alpha=0.6, linewidths=0, rasterized=True)
        ax.set(xlabel="the wrapped model's prediction", ylabel="move")
        return self
