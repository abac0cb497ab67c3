"""A game's payoffs as a grid of colours, with both players' best responses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._empirical_game.result import EmpiricalGame
from .._equilibria import best_responses
from .._printing import show_value
from .canvas import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: An axis labels at most this many of its strategies.
MAX_TICKS = 15


class PayoffMatrixDisplay:
    """The row player's payoffs, with marks at both players' best responses.

    A dot is the row player's best response to its column, and a ring is the column
    player's to its row. A dot in a ring is a pure equilibrium. With several opponents,
    whose payoffs are known only on the diagonal, the rings mark where all play alike.

    Parameters
    ----------
    payoffs : array-like of shape (n_rows, n_columns)
        A row or column of NaN is left blank.
    opponent_payoffs : array-like of shape (n_rows, n_columns), default=None
        As in `solve_game`: the default makes the game symmetric.
    row_labels, column_labels : sequence, default=None
        The strategies' names; their numbers by default.
    ylabel, xlabel : str
        What the rows and the columns stand for.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    im_ : matplotlib AxesImage
    marks_ : list of matplotlib PathCollection
        The dots, then the rings.

    Examples
    --------
    >>> from competitive_sklearn import PayoffMatrixDisplay
    >>> display = PayoffMatrixDisplay([[-2, 2], [0, 1]]).plot()
    >>> display.marks_[0].get_offsets().tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    def __init__(
        self,
        payoffs: ArrayLike,
        opponent_payoffs: ArrayLike | None = None,
        *,
        row_labels: Sequence[Any] | None = None,
        column_labels: Sequence[Any] | None = None,
        ylabel: str = "Player",
        xlabel: str = "Opponent",
    ) -> None:
        self.payoffs = payoffs
        self.opponent_payoffs = opponent_payoffs
        self.row_labels = row_labels
        self.column_labels = column_labels
        self.ylabel = ylabel
        self.xlabel = xlabel

    @classmethod
    def from_game(
        cls, game: EmpiricalGame, *, regret: bool = False, ax: Axes | None = None
    ) -> Self:
        """Plot a result of `empirical_game`; `regret` is as in `plot`."""
        name, rows = name_candidates(game.player.params)
        other_name, columns = name_candidates(game.opponent.params)
        return cls(
            game.payoffs,
            game.opponent_payoffs,
            row_labels=rows,
            column_labels=columns,
            ylabel=f"Player's {name}",
            xlabel=name_opponents(game, other_name),
        ).plot(ax, regret=regret)

    def plot(self, ax: Axes | None = None, *, regret: bool = False) -> Self:
        """Draw on `ax`, or on a new figure.

        With `regret`, the colour is the distance below the column's best payoff. That
        takes the opponent's own effect out, which often hides the player's.
        """
        own = np.asarray(self.payoffs, dtype=float)
        given = self.opponent_payoffs
        other = own.T if given is None else np.asarray(given, dtype=float)
        if own.ndim != 2 or own.shape != other.shape or not np.isfinite(own).any():
            raise ValueError(
                "payoffs must be a matrix of numbers, square unless opponent_payoffs has "
                f"its shape; got shapes {own.shape} and {other.shape}."
            )
        rows = _ticks(self.row_labels, own.shape[0], "row_labels")
        columns = _ticks(self.column_labels, own.shape[1], "column_labels")
        ax = axes(ax)
        shown = np.fmax.reduce(own) - own if regret else own
        colours = "viridis_r" if regret else "viridis"
        self.im_ = ax.imshow(shown, colours, origin="lower", aspect="auto")
        ax.figure.colorbar(self.im_, ax=ax, label="Regret" if regret else "Payoff")
        size = min(220 / max(own.shape), 15) ** 2
        dots, rings = np.nonzero(_best(own)), np.nonzero(_best(other.T).T)
        self.marks_ = [
            ax.scatter(dots[1], dots[0], size / 4, "black", edgecolors="white", lw=0.5),
            ax.scatter(rings[1], rings[0], size, "none", edgecolors="red"),
        ]
        ax.set_yticks(*rows)
        ax.set_xticks(*columns, rotation=45, ha="right", rotation_mode="anchor")
        ax.set(xlabel=literal(self.xlabel), ylabel=literal(self.ylabel))
        alike = np.isfinite(other).sum() < np.isfinite(own).sum()
        ringed = "All play alike" if alike else "Opponent's best response"
        ax.legend(
            self.marks_,
            ["Player's best response", ringed],
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=2,
            frameon=False,
            fontsize="small",
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self


def name_candidates(params: Sequence[dict[str, Any]]) -> tuple[str, list[Any]]:
    """Return the one parameter that a grid sets and its values, or else the dicts."""
    if len(params[0]) == 1 and all(own.keys() == params[0].keys() for own in params):
        (name,) = params[0]
        return name, [own[name] for own in params]
    return "candidate", list(params)


def name_opponents(game: EmpiricalGame, name: str) -> str:
    count = game.n_opponents
    return f"Opponent's {name}" if count == 1 else f"All {count} opponents' {name}"


def _best(payoffs: NDArray) -> NDArray:
    known = np.isfinite(payoffs)
    return known & best_responses(np.where(known, payoffs, -1e300))


def _ticks(labels: Any, size: int, name: str) -> tuple[range, list[str]]:
    labels = list(range(size) if labels is None else labels)
    if len(labels) != size:
        raise ValueError(f"{name} must have {size} entries, got {len(labels)}.")
    positions = range(0, size, -(-size // MAX_TICKS))
    return positions, [literal(show_value(labels[i])) for i in positions]
