"""Results that read well printed and in a notebook."""

from collections.abc import Sequence
from html import escape
from numbers import Real
from textwrap import fill
from typing import Any

import pandas as pd


def show_value(value: Any) -> str:
    """Return a number to four figures, and anything else on one line."""
    if isinstance(value, dict):
        return ", ".join(f"{k}={show_value(v)}" for k, v in value.items()) or "defaults"
    if isinstance(value, Real) and not isinstance(value, int):
        text = f"{float(value):.4g}"
        return f"{float(text):,.0f}" if 1e3 <= abs(float(text)) < 1e6 else text
    return " ".join(str(value).split())


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(show_value).rename(index=show_value)


class Printable:
    """Shows a sequence of sentences and tables, as text or as HTML."""

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            fill(part, 88) if isinstance(part, str) else _shown(part).to_string()
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            body = "".join(
                f"<p>{escape(part)}</p>"
                if isinstance(part, str)
                else _shown(part).to_html()
                for part in self._parts()
            )
        # The classes keep a notebook from reading "$x$" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
