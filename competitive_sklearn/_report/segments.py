"""Reading `by` and `bins`: which segment each row is in."""

from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from .._exceptions import BadArgument
from .._rules.responses import Floats, Indices
from ..paths.matrices import column_names
from .players import distinct

#: Numbers with more values than this are cut into `N_BINS` bins, unless `bins` says.
MOST_VALUES = 12
N_BINS = 5
MOST_BINS = 1000


def read_segments(by: Any, bins: Any, X: Any, n_rows: int) -> tuple[Indices, pd.Index]:
    """Return each row's segment, and the segments' labels in order; gaps come last."""
    column = _column(by, X, n_rows)
    numeric = pd.api.types.is_any_real_numeric_dtype(column)
    if bins is not None and not numeric:
        raise BadArgument(f"bins needs numbers in by, which holds {column.dtype}.")
    if numeric and (bins is not None or column.nunique() > MOST_VALUES):
        values = column.to_numpy(np.float64, na_value=np.nan)
        codes, labels = _cut(values, N_BINS if bins is None else bins)
    else:
        try:
            codes, found = pd.factorize(column, sort=True)
        except TypeError as error:
            raise BadArgument(f"by must hold labels or numbers. {error}") from error
        labels = list(found)
    if (codes < 0).any():
        codes = np.where(codes < 0, len(labels), codes)
        labels = distinct([*labels, "(missing)"])
    name = "segment" if column.name in (None, "", "model") else column.name
    return codes, pd.Index(labels, name=name, tupleize_cols=False)


def _column(by: Any, X: Any, n_rows: int) -> pd.Series:
    name = getattr(by, "name", None)
    if not pd.api.types.is_list_like(by):
        names, name = column_names(X), by
        if names.count(by) != 1:
            wanted = f"a label for each row, or one of X's column names, {names[:20]}"
            raise BadArgument("by", wanted, by)
        by = _safe_indexing(X, names.index(by), axis=1)
    if isinstance(by, pd.DataFrame) and by.shape[1] == 1:
        name, by = by.columns[0], by.iloc[:, 0]
    if not isinstance(by, pd.Series | pd.Index | pd.Categorical | list):
        by = np.asarray(by)
        by = by[:, 0] if by.shape[1:] == (1,) else by
    by = by.to_flat_index() if isinstance(by, pd.MultiIndex) else by
    shape = (len(by),) if isinstance(by, list) else by.shape
    if shape != (n_rows,):
        raise ValueError(
            f"by has shape {shape}, but needs one label for each of the {n_rows} rows."
        )
    return pd.Series(by, name=name).infer_objects()


def _cut(values: Floats, bins: Any) -> tuple[Indices, list[str]]:
    """Cut at the given points, or into that many bins with about as many rows each."""
    known = values[np.isfinite(values)]
    if isinstance(bins, Integral) and 2 <= int(bins) <= MOST_BINS:
        levels = np.arange(1, int(bins)) / int(bins)
        cuts = np.quantile(known, levels, method="higher") if len(known) else [0.0]
        # A cut at the lowest value would part nothing, so it moves to the next one up.
        above = known[known > known.min(initial=np.inf)]
        cuts = np.unique(np.maximum(cuts, above.min() if len(above) else -np.inf))
        cuts = _rounded(cuts, known)
    else:
        cuts = np.asarray(bins)
        if not (
            cuts.ndim == 1
            and cuts.dtype.kind in "iuf"
            and 0 < len(cuts) < MOST_BINS
            and np.isfinite(cuts).all()
            and (cuts[1:] > cuts[:-1]).all()
        ):
            wanted = f"a count from 2 to {MOST_BINS}, or rising points to cut at"
            raise BadArgument("bins", wanted, bins)
    texts = [f"{cut:,.15g}" for cut in cuts]
    between = [f"{low} to {high}" for low, high in pairwise(texts)]
    labels = [f"under {texts[0]}", *between, f"{texts[-1]} and over"]
    codes = np.searchsorted(cuts, values, side="right")
    return np.where(np.isnan(values), -1, codes), distinct(labels)


def _rounded(cuts: Floats, values: Floats) -> Floats:
    """Round the cuts as far as moves only a few rows, so that labels are short and true."""
    ordered = np.sort(values)
    below = np.searchsorted(ordered, cuts)
    for figures in range(2, 16):
        short = np.array([float(f"{cut:.{figures}g}") for cut in cuts])
        moved = np.abs(np.searchsorted(ordered, short) - below).max()
        if moved <= 0.1 * len(values) / (len(cuts) + 1):
            return np.unique(short)
    return cuts
