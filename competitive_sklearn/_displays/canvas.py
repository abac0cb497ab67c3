"""What every Display needs from matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(ax: Axes | None, **figure: Any) -> Axes:
    """Return `ax`, or the axes of a new figure made with the options `figure`."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which this package's 'plot' extra installs."
        ) from error
    return pyplot.subplots(layout="constrained", **figure)[1]


def literal(value: object) -> str:
    """Return a label that matplotlib shows as typed, never as mathematics."""
    return str(value).replace("$", r"\$")
