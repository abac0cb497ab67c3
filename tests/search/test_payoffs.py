"""The searches' payoffs, against the game played by brute force."""

import math
import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from competitive_sklearn import CompetitiveGridSearchCV
from tests import brute_force as brute
from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

KS = [1, 2, 6]
N_RESAMPLES = 3
WEIGHTS = np.random.default_rng(1).integers(0, 4, 45).astype(float)


def pinball(truth, guess):
    return np.maximum(0.8 * (truth - guess), 0.2 * (guess - truth))


def missed_positive_costs_five(truth, guess):
    return np.where(truth == 1, 5.0, 1.0) * (truth != guess)


def case(name, target="real", loss=brute.squared, **options):
    return pytest.param(target, loss, options, id=name)


CASES = [
    case("defaults"),
    case("bootstrap", resampling="bootstrap"),
    case("subsample", resampling="subsample"),
    case("paper's reward", reward=1),
    case("absolute", loss=brute.absolute, scoring="neg_mean_absolute_error"),
    case("named loss", loss=brute.absolute, named="absolute_error"),
    case("callable", loss=pinball, named=pinball, reward=3),
    case("ties", "whole"),
    case("weights", "whole", weights=WEIGHTS),
    case("two outputs", "two outputs", weights=WEIGHTS),
    case(
        "two outputs, absolute", "two outputs", brute.absolute, named="absolute_error"
    ),
    case("zero-one", "three classes", brute.zero_one),
    case("two labels", "two labels", brute.zero_one, named="zero_one"),
    case("balanced", "three classes", brute.zero_one, scoring="balanced_accuracy"),
    case(
        "balanced, weights",
        "binary",
        brute.zero_one,
        scoring="balanced_accuracy",
        weights=WEIGHTS + 1,
    ),
    case("brier", "three classes", brute.brier, named="brier"),
    case(
        "costs of labels",
        "binary",
        missed_positive_costs_five,
        named=missed_positive_costs_five,
        reward=6,
    ),
    case("one opponent", trained=[3]),
    case("three opponents who tie", "whole", trained=[1, 1, 2]),
    case("opponent classifiers", "binary", brute.zero_one, trained=[1, 3]),
    case("frozen", "whole", frozen=[1]),
    case("frozen, brier", "binary", brute.brier, named="brier", frozen=[4]),
    case("no resampling", "whole", frozen=[1], logged=1, resampling=None),
    case("logged", "whole", logged=2),
    case("logged labels", "three classes", brute.zero_one, logged=2),
    case("logged outputs", "two outputs", logged=2),
    case("logged probabilities", "three classes", brute.brier, named="brier", logged=2),
    case("no bid", "whole", logged=2, missing_predictions="no_bid"),
    case(
        "no label bid", "binary", brute.zero_one, logged=1, missing_predictions="no_bid"
    ),
    case("every kind", "whole", trained=[1], frozen=[2], logged=1, weights=WEIGHTS),
    case("logit", choice_scale=0.5),
    case(
        "logit, absolute", loss=brute.absolute, named="absolute_error", choice_scale=2
    ),
    case(
        "logit, every kind",
        trained=[1, 3],
        logged=1,
        missing_predictions="no_bid",
        choice_scale=0.3,
    ),
    case("logit, no bid", logged=1, missing_predictions="no_bid", choice_scale=0.3),
    case("richer opponent", trained=[2], opponent_data=3),
    case("poorer monopoly", opponent_data=0.5),
]


def automatic_reward(loss, y, weights):
    if loss not in (brute.squared, brute.absolute):
        return 1
    variances = [
        np.cov(column, aweights=weights, ddof=0) for column in y.reshape(len(y), -1).T
    ]
    return loss(np.zeros(len(variances)), 3 * np.sqrt(variances))


def logs(n_opponents, y, loss, gaps):
    """Return each logged opponent's list of predictions, with None for no bid."""
    rng = np.random.default_rng(2)
    opponents = []
    for _ in range(n_opponents):
        values = np.where(rng.random(y.shape) < 0.5, y, rng.permutation(y))
        if loss is brute.brier:
            values = rng.dirichlet(np.ones(3), len(y))
        opponents.append([None if gaps and rng.random() < 0.4 else v for v in values])
    return opponents


@pytest.mark.filterwarnings("ignore::competitive_sklearn.CompetitionWarning")
@pytest.mark.parametrize(("target", "loss", "options"), CASES)
def test_results_equal_brute_force(target, loss, options):
    options = dict(options)
    X, y = numbered_rows(target)
    model = Classifier if y.dtype.kind == "i" else Regressor
    method = "predict_proba" if loss is brute.brier else "predict"
    weights = options.pop("weights", None)
    trained = [
        model(k, f"opponent {n}") for n, k in enumerate(options.pop("trained", []))
    ]
    frozen = [
        model(k, "frozen").fit(*numbered_rows(target, seed=9))
        for k in options.pop("frozen", [])
    ]
    logged = logs(options.pop("logged", 0), y, loss, "missing_predictions" in options)
    if trained or frozen:
        options["opponents"] = [*trained, *map(FrozenEstimator, frozen)]
    params = {} if weights is None else {"sample_weight": weights}
    if logged:
        params["opponent_predictions"] = list(zip(*logged, strict=True))
    splits = list(KFold(3, shuffle=True, random_state=0).split(X))
    search = CompetitiveGridSearchCV(
        model(),
        {"k": KS},
        loss=options.pop("named", "auto"),
        n_resamples=N_RESAMPLES,
        cv=splits,
        refit=False,
        **options,
    ).fit(X, y, **params)
    fits, results = list(FITS), search.cv_results_

    monopoly = int(np.argmax(results["mean_test_score"]))
    reward = options.get("reward") or automatic_reward(loss, y, weights)
    weights = np.ones(len(y)) if weights is None else weights
    by_fold, ordinary = [], []
    for train, test in splits:
        ours = [brute.resampled_fits(fits, "ours", k, train, test, method) for k in KS]
        opponents = [
            brute.resampled_fits(fits, opponent.name, opponent.k, train, test, method)
            for opponent in trained
        ]
        opponents += [
            [(None, getattr(opponent, method)(X[test]))] for opponent in frozen
        ]
        opponents += [[(None, [opponent[row] for row in test])] for opponent in logged]
        if not opponents and "opponent_data" in options:
            shared = [sample for sample, _ in ours[monopoly - 1]]
            opponents = [[fit for fit in ours[monopoly] if fit[0] not in shared]]
            ours[monopoly] = [fit for fit in ours[monopoly] if fit[0] in shared]
        opponents = opponents or [ours[monopoly]]
        n_samples = 1 if options.get("resampling", "auto") is None else N_RESAMPLES
        assert [len(own) for own in ours] == [n_samples] * len(KS)
        w = weights[test]
        if options.get("scoring") == "balanced_accuracy":
            w = w / [w[y[test] == label].sum() for label in y[test]]
        scale = options.get("choice_scale", 0)
        by_fold.append(
            [
                brute.play_fold(own, opponents, y[test], w, loss, reward, scale)
                for own in ours
            ]
        )
        guesses = [
            getattr(model(k).fit(X[train], y[train]), method)(X[test]) for k in KS
        ]
        losses = [list(map(loss, y[test], own)) for own in guesses]
        ordinary.append(np.average(losses, axis=1, weights=w))

    assert search.reward_ == pytest.approx(reward)
    assert search.monopoly_index_ == monopoly
    assert_allclose(results["mean_test_ordinary_loss"], np.mean(ordinary, axis=0))
    for key in by_fold[0][0]:
        values = [[own[key] for own in fold] for fold in by_fold]
        assert_allclose(
            results[f"mean_test_{key}"],
            np.mean(values, axis=0),
            atol=1e-12,
            err_msg=key,
        )
    payoffs = np.array([[own["payoff"] for own in fold] for fold in by_fold])
    for number, own in enumerate(payoffs):
        assert_allclose(results[f"split{number}_test_payoff"], own)
    assert_allclose(results["std_test_payoff"], payoffs.std(axis=0))
    means = payoffs.mean(axis=0)
    ranks = rankdata(-means.round(10), method="min")
    assert_array_equal(results["rank_test_payoff"], ranks)
    gains = (payoffs - payoffs[:, [monopoly]]).T
    errors = [statistics.stdev(own) * math.sqrt(1 / 3 + 15 / 30) for own in gains]
    assert_allclose(results["payoff_gain"], gains.mean(axis=1), atol=1e-12)
    assert_allclose(results["payoff_gain_se"], errors, atol=1e-12)
    if results["eligible"].all():
        losses = np.mean(ordinary, axis=0)
        if y.ndim == 1:  # with several outputs the cap holds on each
            assert_allclose(
                results["loss_increase"], losses / losses[monopoly] - 1, atol=1e-12
            )
        ranks[results["loss_increase"] > 0.25] = len(KS) + 1
        best = monopoly if ranks[monopoly] == ranks.min() else ranks.argmin()
        assert search.best_index_ == best
        assert search.best_payoff_ == pytest.approx(means[best])


class SlowRidge(Ridge):
    """No path takes a subclass."""


@pytest.mark.parametrize("opponent", ["monopoly", "ridge"])
def test_ridge_path_plays_the_same_game(opponent):
    X, y = linear_rows(45)
    searches = [
        CompetitiveGridSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", model())]),
            {"model__alpha": [0.1, 10, 100]},
            opponents=model(alpha=3) if opponent == "ridge" else opponent,
            n_resamples=3,
            cv=2,
        ).fit(X, y, model__sample_weight=WEIGHTS)
        for model in (Ridge, SlowRidge)
    ]
    assert (searches[0].get_paths().drop(columns="reason") == "ridge").all(axis=None)
    assert searches[1].get_paths().ordinary.eq("generic").all()
    for key in ("score", "payoff", "win_rate", "bias2", "variance", "ordinary_loss"):
        assert_allclose(*(s.cv_results_[f"mean_test_{key}"] for s in searches))


def test_monopoly_against_itself_takes_half_the_market():
    X, y = numbered_rows("whole")
    search = CompetitiveGridSearchCV(Regressor(), {"k": KS}).fit(X, y)
    plain = GridSearchCV(Regressor(), {"k": KS}).fit(X, y)
    assert search.monopoly_params_ == plain.best_params_
    share = search.cv_results_["mean_test_market_share"][plain.best_index_]
    assert share == pytest.approx(0.5)


def test_logit_choice_runs_from_winner_take_all_to_a_coin():
    X, y = linear_rows()

    def results(scale):
        search = CompetitiveGridSearchCV(
            Ridge(), {"alpha": [1, 50]}, choice_scale=scale
        )
        return search.fit(X, y).cv_results_

    assert_allclose(results(1e-9)["mean_test_payoff"], results(0)["mean_test_payoff"])
    assert_allclose(results(1e9)["mean_test_market_share"], 0.5)


def test_opponent_with_less_data_is_easier_to_beat():
    X, y = linear_rows(150)
    shares = [
        CompetitiveGridSearchCV(Ridge(), {"alpha": [1]}, opponent_data=size)
        .fit(X, y)
        .cv_results_["mean_test_market_share"][0]
        for size in (0.03, 1)
    ]
    assert shares[0] > 0.55 > shares[1]
