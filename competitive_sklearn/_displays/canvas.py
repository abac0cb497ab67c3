"""What every Display needs from matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import fill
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


def legend_above(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend over the axes, in as many columns as fit their width."""
    shapes = [(n_columns, 80) for n_columns in range(min(len(labels), 6), 0, -1)]
    for n_columns, line_length in [*shapes, (1, 36), (1, 24)]:
        legend = ax.legend(
            handles,
            [" "] * len(labels),  # matplotlib would drop a label that starts with "_"
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=n_columns,
            frameon=False,
            fontsize=9,
            handlelength=1.2,
            handletextpad=0.5,
            columnspacing=1.2,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(literal(fill(label, line_length)))
        if legend.get_window_extent().width <= 1.05 * ax.bbox.width:
            break
    # In a figure with no layout engine, nothing else makes room for it.
    box = ax.get_position()
    top = legend.get_window_extent().transformed(ax.figure.transSubfigure.inverted()).y1
    if top > 1 and ax.figure.canvas.figure.get_layout_engine() is None:
        height = max(box.height - (top - 0.99), box.height / 2)
        ax.set_position((box.x0, box.y0, box.width, height))
        ax.set_in_layout(True)
