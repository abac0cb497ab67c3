"""The calls whose results release 0.1.0 stored. They use public names only.

The models are ridge and neighbours on continuous data, whose numbers do not move with
the libraries' versions. Every option whose default may change is given.
"""

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import competitive_sklearn as cs

N_ROWS = 90
SLOPES = np.array([1.0, -0.5, 0.25])
random = np.random.RandomState(0)
X, X_NEW, X_OTHER = random.normal(size=(3, N_ROWS, 3))
Y, Y_NEW, Y_OTHER = np.array([X, X_NEW, X_OTHER]) @ SLOPES + random.normal(
    scale=0.7, size=(3, N_ROWS)
)
OUTPUTS = np.c_[Y, X[:, 1] + random.normal(size=N_ROWS)]
LABELS, LABELS_NEW, LABELS_OTHER = (
    np.where(y > 0, "yes", "no") for y in (Y, Y_NEW, Y_OTHER)
)
WEIGHTS = random.uniform(0.5, 2, N_ROWS)
GROUPS = np.arange(N_ROWS) // 3
LOGS = X @ SLOPES + random.normal(scale=0.5, size=N_ROWS)
GAPPED_LOGS = np.where(np.arange(N_ROWS) % 4 == 0, np.nan, LOGS)
LOGGED_LABELS = np.where(LOGS > 0, "yes", "no")

ALPHAS = {"alpha": [0.1, 10.0, 100.0]}
NEIGHBORS = {"n_neighbors": [1, 5, 11]}
SAMPLES = {"n_resamples": 4, "resampling": "distinct_bootstrap"}


def truth(X):
    return X @ SLOPES


def generate(n_samples, rng):
    X = rng.uniform(-1, 1, size=(n_samples, 3))
    return X, truth(X) + rng.uniform(-1, 1, size=n_samples)


def frozen_regressor():
    return FrozenEstimator(Ridge(alpha=30).fit(X_OTHER, Y_OTHER))


def frozen_classifier():
    return FrozenEstimator(RidgeClassifier().fit(X_OTHER, LABELS_OTHER))


def search(estimator=None, grid=ALPHAS, **options):
    estimator = Ridge() if estimator is None else estimator
    return cs.CompetitiveGridSearchCV(estimator, grid, **SAMPLES | {"cv": 3} | options)


def scorer(opponents, **options):
    return cs.CompetitiveScorer(opponents, **SAMPLES | options)


def game(estimator=None, grid=ALPHAS, y=Y, **options):
    estimator = Ridge() if estimator is None else estimator
    return cs.empirical_game(estimator, grid, X, y, **SAMPLES | {"cv": 3} | options)


def decomposition(estimator, *data, **options):
    options = {"n_resamples": 8, "resampling": "bootstrap"} | options
    return cs.bias_variance_decomposition(estimator, *data, **options)


def curve(*data, **options):
    options = {"n_resamples": 8, "resampling": "bootstrap"} | options
    return cs.bias_variance_curve(
        Ridge(), *data, param_name="alpha", param_range=[0.1, 3.0, 30.0], **options
    )


#: Functions that return a fitted search.
SEARCHES = {
    "monopoly": lambda: search().fit(X, Y),
    "bootstrap": lambda: search(resampling="bootstrap").fit(X, Y),
    "subsample": lambda: search(resampling="subsample").fit(X, Y),
    "equilibrium": lambda: search(opponents="equilibrium").fit(X, Y),
    "trained": lambda: search(
        opponents={"near": KNeighborsRegressor(), "flat": Ridge(alpha=50)}
    ).fit(X, Y),
    "frozen": lambda: search(opponents=frozen_regressor()).fit(X, Y),
    "frozen_unsampled": lambda: search(
        opponents=frozen_regressor(), resampling=None
    ).fit(X, Y),
    "logged": lambda: search().fit(X, Y, opponent_predictions=LOGS),
    "no_bid": lambda: search(opponents=Ridge(), missing_predictions="no_bid").fit(
        X, Y, opponent_predictions=GAPPED_LOGS
    ),
    "less_data": lambda: search(opponents=Ridge(), opponent_data=0.5).fit(X, Y),
    "more_data": lambda: search(opponent_data=2.0).fit(X, Y),
    "choice_scale": lambda: search(choice_scale=0.2).fit(X, Y),
    "weights": lambda: search().fit(X, Y, sample_weight=WEIGHTS),
    "groups": lambda: search(cv=GroupKFold(3, shuffle=True, random_state=0)).fit(
        X, Y, groups=GROUPS
    ),
    "absolute_error": lambda: search(
        KNeighborsRegressor(), NEIGHBORS, loss="absolute_error", reward=2.0
    ).fit(X, Y),
    "classifier": lambda: search(RidgeClassifier()).fit(X, LABELS),
    "brier": lambda: search(KNeighborsClassifier(), NEIGHBORS, loss="brier").fit(
        X, LABELS
    ),
    "outputs": lambda: search().fit(X, OUTPUTS),
    "randomized": lambda: cs.CompetitiveRandomizedSearchCV(
        Ridge(), {"alpha": [0.1, 1, 10, 100]}, n_iter=3, cv=3, random_state=0, **SAMPLES
    ).fit(X, Y),
}

GAMES = {
    "symmetric": game,
    "asymmetric": lambda: game(opponent=KNeighborsRegressor(), opponent_grid=NEIGHBORS),
    "disjoint": lambda: game(resampling="disjoint"),
    "weights": lambda: game(sample_weight=WEIGHTS, choice_scale=0.2, opponent_data=0.5),
    "classifier": lambda: game(RidgeClassifier(), y=LABELS),
}

TEST = {"X_test": X_NEW[:12], "y_test": Y_NEW[:12]}
GENERATED = {"generate": generate, "n_samples": 30, "n_test": 12, "resampling": "auto"}
DECOMPOSITIONS = {
    "cv": lambda: decomposition(Ridge(), X, Y, cv=3),
    "X_test": lambda: decomposition(Ridge(), X, Y, **TEST),
    "generate": lambda: decomposition(Ridge(), truth=truth, **GENERATED),
    "weights": lambda: decomposition(
        Ridge(), X, OUTPUTS, cv=3, params={"sample_weight": WEIGHTS}
    ),
    "zero_one": lambda: decomposition(RidgeClassifier(), X, LABELS, cv=3),
    "brier": lambda: decomposition(
        KNeighborsClassifier(), X, LABELS, cv=3, loss="brier"
    ),
}

CURVES = {
    "cv": lambda: curve(X, Y, cv=3),
    "X_test": lambda: curve(X, Y, **TEST),
    "generate": lambda: curve(truth=truth, **GENERATED),
}

THEORY_CHECKS = {
    "ridge": lambda: cs.check_theory(
        curve(X, Y, n_resamples=20, keep_predictions=True, **TEST)
    )
}

#: Functions that return a fitted scorer.
SCORERS = {
    "trained": lambda: scorer([Ridge(alpha=20), KNeighborsRegressor()]).fit(X, Y),
    "weights": lambda: scorer(Ridge(), choice_scale=0.2, opponent_data=2.0).fit(
        X, Y, sample_weight=WEIGHTS, groups=GROUPS
    ),
    "frozen": lambda: scorer(frozen_regressor()).fit(X, Y),
    "logged": lambda: scorer([], missing_predictions="no_bid").fit(
        X, Y, opponent_predictions=GAPPED_LOGS
    ),
    "trained_classifier": lambda: scorer(RidgeClassifier()).fit(X, LABELS),
    "brier_classifier": lambda: scorer(KNeighborsClassifier(), loss="brier").fit(
        X, LABELS
    ),
    "frozen_classifier": lambda: scorer(frozen_classifier()).fit(X, LABELS),
    "logged_classifier": lambda: scorer([]).fit(
        X, LABELS, opponent_predictions=LOGGED_LABELS
    ),
}

COMPARISONS = {
    "monopoly": lambda: cs.compare_tuning(
        search(KNeighborsRegressor(), {"n_neighbors": [1, 4]}, cv=2), X, Y, cv=2
    ),
    "logged": lambda: cs.compare_tuning(
        search(cv=2), X, Y, cv=2, opponent_predictions=LOGS
    ),
}


def scores(name, scorer):
    """Score a model on rows that the scorer was fitted on, and on new rows."""
    if name.endswith("classifier"):
        model, y, y_new = KNeighborsClassifier(7), LABELS, LABELS_NEW
    else:
        model, y, y_new = Ridge(), Y, Y_NEW
    model.fit(X[30:], y[30:])
    found = {"known_rows": scorer(model, X[:30], y[:30]), "reward": scorer.reward_}
    if not name.startswith("logged"):
        found["new_rows"] = scorer(model, X_NEW, y_new)
    return found
