"""When an iterative solver may start warm, and how its warnings stay few."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

#: With a looser `tol`, where a solver stops depends too much on where it started.
LOOSEST_TOL = 1e-3


@contextmanager
def quiet(silent: bool, category: type[Warning] = Warning) -> Iterator[None]:
    """If `silent`, hold back the warnings that would only repeat earlier ones."""
    # The filters are global, so threads that took turns at them could leave one in place.
    if not silent or threading.current_thread() is not threading.main_thread():
        yield
        return
    with warnings.catch_warnings(action="ignore", category=category):
        yield


def warn_unconverged(estimator: Any) -> None:
    """Give one warning for all the candidates of a resample."""
    warnings.warn(
        f"{type(estimator).__name__} did not converge on a resample within "
        f"max_iter={estimator.max_iter}. Scale the features or raise max_iter.",
        ConvergenceWarning,
        stacklevel=1,
    )
