"""Payoff against a player's own choice, with one curve per opponent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import interim
from .._empirical_game.result import EmpiricalGame
from .._equilibria import best_responses
from .._exceptions import BadArgument
from .._inputs.checks import is_number
from .._printing import show_value
from .axis import place
from .canvas import axes, literal
from .payoff_matrix import name_candidates, name_opponents

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Neighbouring colours are alike, so the curves differ in their dashes too.
DASHES = ("-", "--", "-.", ":")


class _Opponent(NamedTuple):
    bias: float
    std: float


class PayoffCurveDisplay:
    """Curves of payoff against a player's own choice, with a dot at each one's best.

    Parameters
    ----------
    x : array-like of shape (n_choices,)
        The player's choices, such as biases or values of ``alpha``. Numbers that grow
        by factors get a logarithmic axis, and other values are named on it.
    curves : mapping of label to array-like of shape (n_choices,)
        Each curve's payoffs. Colours run from dark to light in this order.
    errors : mapping of label to array-like of shape (n_choices,), default=None
        The half-width of a band around any of the curves, such as a standard error.
    xlabel, ylabel, legend_title : str
        What `x`, the payoffs and the labels stand for.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : list of matplotlib Line2D
        One for each curve.

    Examples
    --------
    >>> from competitive_sklearn import PayoffCurveDisplay, interim
    >>> frontier = interim.StrategyClass.constant_error()
    >>> display = PayoffCurveDisplay.from_ex_post(frontier, [0.5, 1, 2])
    >>> list(display.curves)
    [0.5, 1.0, 2.0]
    """

    def __init__(
        self,
        x: Sequence[Any] | np.ndarray,
        curves: Mapping[Any, ArrayLike],
        *,
        errors: Mapping[Any, ArrayLike] | None = None,
        xlabel: str = "Choice",
        ylabel: str = "Payoff",
        legend_title: str = "Opponent",
    ) -> None:
        self.x = x
        self.curves = curves
        self.errors = errors
        self.xlabel = xlabel
        self.ylabel = ylabel
        self.legend_title = legend_title

    @classmethod
    def from_ex_post(
        cls,
        strategies: interim.StrategyClass,
        opponent_errors: ArrayLike,
        *,
        reward: float = 1,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the ex post payoff by bias, against each of `opponent_errors`."""
        errors = np.ravel(opponent_errors).astype(float)
        payoffs = interim.ex_post_payoff(
            strategies.bias,
            strategies.std,
            errors[:, None],
            reward=reward,
            family=strategies.family,
        )
        return cls(
            strategies.bias,
            dict(zip(errors.tolist(), payoffs, strict=True)),
            xlabel="Bias",
            ylabel="Ex post payoff",
            legend_title="Opponent's error",
        ).plot(ax)

    @classmethod
    def from_expected(
        cls,
        strategies: interim.StrategyClass,
        opponent_strategies: interim.StrategyClass,
        *,
        reward: float = 1,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the expected payoff by bias, against each of `opponent_strategies`."""
        other = opponent_strategies
        payoffs = interim.payoff_matrix(strategies, other, reward=reward)
        labels = map(_Opponent, other.bias.tolist(), other.std.tolist())
        return cls(
            strategies.bias,
            dict(zip(labels, payoffs.T, strict=True)),
            xlabel="Bias",
            ylabel="Expected payoff",
        ).plot(ax)

    @classmethod
    def from_game(
        cls,
        game: EmpiricalGame,
        against: Sequence[int] | None = None,
        *,
        ax: Axes | None = None,
    ) -> Self:
        """Plot a result of `empirical_game`, with one curve for each of `against`.

        Those are indices of the opponent's candidates; up to six, evenly spread, by
        default. The axis is the grid's parameter if it has one, else the candidates.
        """
        name, values = name_candidates(game.player.params)
        other_name, labels = name_candidates(game.opponent.params)
        if against is None:
            against = np.unique(np.linspace(0, len(labels) - 1, 6, dtype=int)).tolist()
        if not np.iterable(against) or any(
            j not in range(len(labels)) for j in against
        ):
            wanted = f"a sequence of indices below {len(labels)}"
            raise BadArgument("against", wanted, against)
        order = list(range(len(values)))
        if all(map(is_number, values)):
            order.sort(key=values.__getitem__)
        curves: dict[str, ArrayLike] = {}
        for index in map(int, against):
            label = show_value(labels[index])
            label = f"{label} ({index})" if label in curves else label
            curves[label] = game.payoffs[order, index]
        return cls(
            [values[i] for i in order],
            curves,
            xlabel=name,
            legend_title=name_opponents(game, other_name),
        ).plot(ax)

    def plot(self, ax: Axes | None = None, *, mark_best: bool = True) -> Self:
        """Draw on `ax`, or on a new figure; `mark_best` dots each curve's maximum."""
        curves, errors = self._arrays("curves"), self._arrays("errors")
        if not curves or not errors.keys() <= curves.keys():
            raise ValueError("curves must not be empty, nor lack a label of errors.")
        ax = axes(ax)
        x = place(list(self.x), ax)
        from matplotlib import colormaps

        colours = colormaps["viridis"](np.linspace(0, 0.8, len(curves)))
        # On a flat curve the dot goes to the first choice, not to a rounding error.
        sizes = np.abs(np.nan_to_num(list(curves.values())))
        tolerance = 1e-12 * np.median(sizes)
        self.lines_ = []
        for (label, y), colour, dash in zip(curves.items(), colours, cycle(DASHES)):
            self.lines_ += ax.plot(x, y, dash, color=colour, label=_text(label))
            if label in errors:
                band = y - errors[label], y + errors[label]
                ax.fill_between(x, *band, color=colour, alpha=0.2, linewidth=0)
            known = np.flatnonzero(np.isfinite(y))
            if mark_best and known.size:
                best = known[best_responses(y[known, None], tolerance).argmax()]
                ax.plot(x[best], y[best], "o", color=colour, markersize=5)
        ax.set(xlabel=literal(self.xlabel), ylabel=literal(self.ylabel))
        ax.legend(
            self.lines_,
            [_text(label) for label in curves],
            title=literal(self.legend_title),
            handlelength=3,
            fontsize="small",
            title_fontsize="small",
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _arrays(self, name: str) -> dict[Any, np.ndarray]:
        """Return the attribute `curves` or `errors` as arrays that fit `x`."""
        given = getattr(self, name)
        pairs = () if given is None else given.items()
        arrays = {label: np.asarray(y, dtype=float) for label, y in pairs}
        for label, y in arrays.items():
            if y.shape != (len(self.x),):
                raise ValueError(
                    f"{name}[{label!r}] must have one value for each x, in one "
                    f"dimension; got shape {y.shape} beside {len(self.x)} choices."
                )
        return arrays


def _text(label: object) -> str:
    """Return a label as typed, but for floats, which are cut to four figures."""
    if isinstance(label, _Opponent):
        return f"bias {label.bias:.3g}, std {label.std:.3g}"
    if isinstance(label, tuple):
        return ", ".join(map(_text, label))
    return f"{label:.4g}" if isinstance(label, float) else literal(label)
