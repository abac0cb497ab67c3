"""The interface that every fast path shares."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

from numpy.typing import NDArray

from .._rules.responses import Floats
from .._rules.samples import Sample
from .._sklearn_private import has_valid_parameters
from .dataset import Dataset

Params = dict[str, Any]


class StepAside(Exception):
    """Raised by a path that cannot promise the answer of an ordinary fit.

    Its message is the reason that ``get_paths()`` shows.
    """


class Path(ABC):
    """Fits candidates that differ only in some parameters, all at once.

    A path is like an estimator whose outputs have a leading axis of candidates. Each
    sample is fitted on a shallow copy of it. For a classifier, set ``classes_`` in
    `fit`; define ``predict_proba`` and ``decision_function`` if they come cheaply.

    Before a path is used, one of its candidates is compared with a real fit. If they
    differ, or whenever `fit` or `predict` raises, each candidate is cloned and fitted in
    the ordinary way instead. So is any single candidate for which the path predicts NaN.

    Attributes
    ----------
    name : str
        What a fitted search's ``get_paths()`` calls this path.
    exact : bool
        True while fitting for the ordinary scores, which must be those of
        ``GridSearchCV`` to rounding. On resamples it is False, and a path may differ
        from an ordinary fit by the solver's own tolerance.
    approximates : bool
        Whether it works in another way when `exact` is False, which then needs a
        comparison of its own.
    """

    name: str
    exact: bool = False
    approximates: bool = True

    @abstractmethod
    def parameters(self, estimator: Any) -> Collection[str]:
        """Name the parameters that share work, or none if this is not your estimator.

        Match the exact type: a subclass may fit differently. For settings that you
        cannot serve, raise `StepAside`.
        """

    def accepts(self, estimator: Any, params: Params) -> bool:
        """Tell whether the path can take one candidate's values of its parameters."""
        return has_valid_parameters(estimator, params)

    def trial(self, candidates: Sequence[Params], exact: bool) -> list[int]:
        """Return the positions to fit for the comparison; the first is compared."""
        middle = (len(candidates) - 1) // 2
        return [*range(middle, len(candidates)), *range(middle)]

    @abstractmethod
    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        """Fit all the candidates.

        Parameters
        ----------
        estimator : estimator
            An unfitted clone, yours to change, that holds the other parameters.
        candidates : sequence of dict
            Each candidate's value of every name in `parameters`.
        X, y, **fit_params
            What the estimator's own `fit` would be given. Leave them unchanged.
        """

    @abstractmethod
    def predict(self, X: Any) -> NDArray[Any]:
        """Return predictions of shape (n_candidates, n_rows[, n_outputs])."""


class Responder(ABC):
    """Gives a path all three kinds of output, from one method."""

    @abstractmethod
    def respond(self, method: str, X: Any) -> NDArray[Any]:
        """Return every candidate's output for the estimator's `method`."""

    def predict(self, X: Any) -> NDArray[Any]:
        return self.respond("predict", X)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        return self.respond("predict_proba", X)

    def decision_function(self, X: Any) -> NDArray[Any]:
        return self.respond("decision_function", X)


class LinearPath(Path):
    """A path that can also fit many samples straight from the whole data's matrix.

    Its fits are kept as coefficients, so their size does not depend on the test rows.
    """

    approximates = False

    @abstractmethod
    def coefficients(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        data: Dataset,
        samples: Sequence[Sample],
        fit_params: Params,
    ) -> Floats:
        """Return (n_candidates, n_samples, n_outputs, n_features + 1), NaN if unsure.

        They apply to `Dataset.design`.
        """
