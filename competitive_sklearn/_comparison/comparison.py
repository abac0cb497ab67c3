"""Should you ship the competitive choice? A nested, held-out answer."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from .._engine.progress import Progress
from .._exceptions import BadArgument, Unplayable
from .._inputs.checks import draw_entropy
from .._inputs.encoders import make_lenient, strict_encoders
from .._inputs.logged import logged_columns
from .._printing import Printable, show_value
from .._rules.responses import Floats
from .._rules.samples import Fold
from .._rules.uncertainty import error_factor, standard_error
from .._search.base import CompetitiveSearch
from .._search.inputs import prepare
from .._search.summary import CHOICES, both_choices, side_by_side
from .trials import REWARDS, Trial, Trials, choices_by_reward, wanted_params

CONFIDENCE = 0.95


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printable):
    """What `compare_tuning` found. Every measure is from held-out rows.

    Attributes
    ----------
    table : DataFrame
        In the columns "monopoly" and "competitive": the parameters chosen on all the
        data, then the mean payoff, win rate, tie rate, ordinary score and loss of the
        choices made in the trials. ``bias2`` (with noise) and ``variance`` are over
        resamples of each trial's training rows; for numbers they split squared error.
    gain : float
        The competitive choice's mean payoff less the monopoly choice's.
    gain_interval : tuple of float
        Its 95% interval.
    verdict : str
        One sentence.
    rival_response : DataFrame or None
        Both payoffs with the rival "unchanged", and after it "best-responds" to the
        competitive choice from our own grid. Each ``gain`` is over the monopoly choice
        against the unchanged rival, with its interval from ``low`` to ``high``. Of
        several trained rivals the first responds; with none this is None.
    reward_sweep : DataFrame
        By reward: the parameters that pay best on all the data, whatever `refit` is,
        and the held-out gain of choosing so, with its interval.
    trials : DataFrame
        The parameters and measures of each choice in each trial.
    reward : float
        The reward, fixed once from all of `y`.
    search : search
        A clone of the search, fitted on all the data.
    """

    table: pd.DataFrame
    gain: float
    gain_interval: tuple[float, float]
    verdict: str
    rival_response: pd.DataFrame | None
    reward_sweep: pd.DataFrame
    trials: pd.DataFrame
    reward: float
    search: Any

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        chosen = [
            self.search.cv_results_["params"][i] for i in both_choices(self.search)[0]
        ]
        alike = [
            sum(
                show_value(own) == show_value(params)
                for own in self.trials.params[i::2]
            )
            for i, params in enumerate(chosen)
        ]
        method = (
            f"The parameters were chosen on all the data. The rest are means over "
            f"{len(self.trials) // 2} trials, which each chose afresh and fitted on about "
            f"{self.trials.n_train.mean():,.0f} rows; {alike[0]} made this monopoly choice "
            f"and {alike[1]} this competitive one."
        )
        if any(strict_encoders(self.search)):
            method += " In the trials, encoders let pass a category they had not seen."
        parts = [self.verdict, self.table, method]
        if self.rival_response is not None:
            parts += [
                "If the rival best-responds (both gains are over the first monopoly payoff):",
                self.rival_response,
            ]
        changes = [_changes(params, chosen[0]) for params in self.reward_sweep.params]
        sweep = self.reward_sweep.assign(params=changes)
        return [*parts, "At other rewards, with what changes from the monopoly:", sweep]


def _changes(params: dict[str, Any], base: dict[str, Any]) -> Any:
    changed = {
        k: v for k, v in params.items() if k not in base or repr(v) != repr(base[k])
    }
    return changed or "nothing"


def compare_tuning(
    search: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    opponent_predictions: Any = None,
    **params: Any,
) -> Comparison:
    """Compare monopoly and competitive tuning on rows that neither has seen.

    Each outer training fold is dealt out among us and the trained rivals, so that no
    two players share a row. We run the search on our part and refit both of its
    choices there; the rivals tune and fit on theirs; all face the outer test rows.
    Then the parts change hands, for a second trial. Against one rival, the results
    therefore describe players with half of a training fold each.

    Parameters
    ----------
    search : CompetitiveGridSearchCV or CompetitiveRandomizedSearchCV
        It is cloned, and its `cv` makes the inner folds.
    X, y : array-like
        The data.
    cv : int, splitter or iterable, default=None
        At least two outer splits. None takes the search's own `cv`.
    opponent_predictions : array-like of shape (n_rows[, n_rivals]), default=None
        Logged predictions of rivals, as in the search's `fit`.
    **params : dict
        `groups`, `sample_weight` and other parameters of the search's `fit`.

    Returns
    -------
    Comparison
        It reads well printed and in a notebook.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import CompetitiveGridSearchCV, compare_tuning
    >>> search = CompetitiveGridSearchCV(Ridge(), {"alpha": [0.001, 0.01, 0.1, 1]})
    >>> comparison = compare_tuning(search, *load_diabetes(return_X_y=True))
    >>> "no detectable gain" in comparison.verdict
    True
    """
    search = _repeatable(search)
    # A part of a fold can lack a category that the search on all the rows never misses.
    lenient = make_lenient(search)
    outer = clone(lenient).set_params(cv=search.cv if cv is None else cv)
    inner_params, outer_params = (wanted_params(s, params) for s in (search, outer))
    if get_config()["enable_metadata_routing"]:
        # What nothing asks for goes in all the same, to meet scikit-learn's own error.
        outer_params |= {k: v for k, v in params.items() if k not in inner_params}
    job = prepare(outer, X, y, opponent_predictions, outer_params)
    if job.unplayable:
        raise Unplayable(job.unplayable)
    if job.game is None:
        raise ValueError("search has no opponents, so it has one choice only.")
    folds = job.folds
    if len(folds) < 2:
        raise ValueError(
            "cv must make at least 2 splits, for the interval of the gain."
        )
    logged = None
    if opponent_predictions is not None:
        logged = logged_columns(opponent_predictions, X, y)[0]

    fitted = search.fit(X, y, opponent_predictions=opponent_predictions, **inner_params)
    trials = Trials(lenient, job, logged, params)
    progress = Progress(len(folds) * job.game.fits_per_fold, search.verbose)
    by_fold = []
    try:
        for fold in folds:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Found unknown categories")
                by_fold.append(list(trials.on(fold)))
            progress.advance(job.game.fits_per_fold)
    finally:
        progress.close()
    return _report(fitted, by_fold, folds)


def _repeatable(search: Any) -> Any:
    """Return a clone that has the same candidates on whichever rows it is fitted."""
    if not isinstance(search, CompetitiveSearch):
        wanted = "a CompetitiveGridSearchCV or CompetitiveRandomizedSearchCV"
        raise BadArgument("search", wanted, search)
    cv = search.cv
    if isinstance(cv, PredefinedSplit) or not (
        isinstance(cv, Integral | None) or hasattr(cv, "split")
    ):
        raise ValueError(
            "The search's cv lists fixed rows, so it cannot split a part of the data. "
            "Give the search a number or a splitter, and pass those splits as "
            "compare_tuning's cv."
        )
    twin = clone(search)
    return twin.set_params(random_state=draw_entropy(twin.random_state))


def _interval(gains: Floats, folds: Sequence[Fold]) -> dict[str, Floats]:
    """Summarise `gains` (n_folds, ...): Student's t, with Nadeau and Bengio's error."""
    gains = np.moveaxis(gains, 0, -1)
    width = stats.t.ppf((1 + CONFIDENCE) / 2, len(folds) - 1)
    mean, margin = (
        gains.mean(axis=-1),
        width * standard_error(gains, error_factor(folds)),
    )
    return {"gain": mean, "low": mean - margin, "high": mean + margin}


def _report(
    search: Any, by_fold: list[list[Trial]], folds: Sequence[Fold]
) -> Comparison:
    indices, metric = both_choices(search)
    candidates = search.cv_results_["params"]
    trials = pd.DataFrame(
        {"fold": fold, "trial": number, "choice": choice, "n_train": trial.n_train}
        | row
        for fold, own in enumerate(by_fold)
        for number, trial in enumerate(own)
        for choice, row in zip(CHOICES, trial.choices, strict=True)
    )
    trials["params"] = [candidates[index] for index in trials["params"]]
    measures = trials.loc[:, "payoff":]
    means = {
        name: own.to_numpy().reshape(-1, 2).mean(axis=0)
        for name, own in measures.items()
    }
    rows = {metric if name == "score" else name: own for name, own in means.items()}
    table = side_by_side([candidates[index] for index in indices], rows)

    # The trials of one fold share their test rows, so only folds count as evidence.
    payoffs = [trials.payoff.to_numpy().reshape(len(folds), -1, 2).mean(axis=1)]
    if by_fold[0][0].answered is not None:
        payoffs.append(
            np.array([[t.answered for t in own] for own in by_fold]).mean(axis=1)
        )
    both = np.stack(payoffs, axis=1)
    response = pd.DataFrame(
        dict(zip(CHOICES, both.mean(axis=0).T, strict=True))
        | _interval(both[..., 1] - both[:, :1, 0], folds),
        index=pd.Index(["unchanged", "best-responds"][: len(payoffs)], name="rival"),
    )
    swept = np.array([[t.gains_by_reward for t in own] for own in by_fold]).mean(axis=1)
    sweep = pd.DataFrame(
        {
            "params": [
                candidates[index]
                for index in choices_by_reward(search.cv_results_, search.reward_)
            ]
        }
        | _interval(swept, folds),
        index=pd.Index(search.reward_ * np.array(REWARDS), name="reward"),
    )
    gain, low, high = response.iloc[0][["gain", "low", "high"]].tolist()
    return Comparison(
        table,
        gain,
        (low, high),
        _verdict(response, means["ordinary_loss"], search.reward_),
        response if len(payoffs) > 1 else None,
        sweep,
        trials,
        search.reward_,
        search,
    )


def _verdict(response: pd.DataFrame, losses: Floats, reward: float) -> str:
    base, _, gain, low, high = response.iloc[0].tolist()

    def size(value: float) -> str:
        return f"{value / base:+.1%}" if base > 0 else f"{value:+.3g}"

    figures = (
        f"{size(gain)} in payoff, {CONFIDENCE:.0%} interval {size(low)} to {size(high)}"
    )
    rounding = 1e-9 * max(abs(reward), abs(base))
    if high < -rounding:
        return f"Competitive tuning loses on held-out rows ({figures})."
    if not low > rounding:
        return (
            f"Competitive tuning shows no detectable gain on held-out rows ({figures})."
        )
    sentence = f"Competitive tuning gains on held-out rows ({figures})"
    if losses[0] > 0:
        rise = losses[1] / losses[0] - 1
        sentence += (
            f" with {abs(rise):.1%} {'more' if rise > 0 else 'less'} ordinary loss"
        )
    if len(response) > 1:
        after = response.iloc[1]
        doubt = "" if after.low > rounding else ", which is no sure gain"
        sentence += f"; once the rival best-responds, that is {size(after.gain)}{doubt}"
    return sentence + "."
