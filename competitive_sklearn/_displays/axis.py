"""Laying a parameter's values out along the x axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.checks import is_number
from .._printing import show_value
from .canvas import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: An axis names at most this many of its values.
MAX_LABELS = 15


def place(values: Sequence[Any], ax: Axes) -> NDArray[Any]:
    """Return the values' positions, and give the x axis the scale that suits them."""
    if not all(map(is_number, values)):
        shown = range(0, len(values), -(-len(values) // MAX_LABELS))
        labels = [literal(show_value(values[i])) for i in shown]
        long = sum(map(len, labels)) > 50
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if long else {}
        ax.set_xticks(shown, labels, **slant)
        return np.arange(len(values))
    x = np.array(values, dtype=float)
    positive = np.unique(x[x > 0])
    if len(positive) > 2 and x.min() >= 0 and positive[-1] >= 20 * positive[0]:
        steps, ratios = np.diff(positive), np.diff(np.log(positive))
        if steps.max() / steps.min() > ratios.max() / ratios.min():
            if x.min() > 0:
                ax.set_xscale("log")
            else:
                ax.set_xscale("symlog", linthresh=positive[0])
    elif not (x % 1).any():
        ax.locator_params(axis="x", integer=True)
    return x
