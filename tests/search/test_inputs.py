"""Data as users hold it gives the result of clean data, or an error with the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from competitive_sklearn import CompetitionWarning
from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

from .comparing import assert_same_game, fit_both, small

X, Y = linear_rows()
FRAME = pd.DataFrame(X, columns=list("abc"))
ALPHAS = {"alpha": [0.1, 10, 300]}
MODELS = pytest.mark.parametrize(
    ("model", "grid"),
    [(Ridge(), ALPHAS), (Regressor(), {"k": [1, 4]})],
    ids=["fast", "generic"],
)


class SlowRidge(Ridge):
    """No path takes a subclass."""


def mixed_table(kind):
    table = FRAME.assign(shop=np.array(["north", "south"])[np.arange(60) % 2])
    if kind == "polars":
        return pytest.importorskip("polars").DataFrame(table.to_dict("list"))
    types = {
        "plain": {},
        "categorical": {"shop": "category"},
        "nullable": {"a": "Float64", "shop": "string"},
        "arrow": {"a": "float64[pyarrow]", "shop": "string[pyarrow]"},
    }
    return table.astype(types[kind])


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_sparse_features(form):
    search, _ = fit_both(Ridge(tol=1e-12), ALPHAS, form(X), Y)
    assert_same_game(search, small(Ridge(), ALPHAS).fit(X, Y))


@pytest.mark.parametrize("resampling", ["auto", "bootstrap"])
def test_kernel_is_cut_on_both_axes(resampling):
    searches = []
    for kernel, features in [("precomputed", X @ X.T), ("linear", X)]:
        game = {"opponents": KernelRidge(kernel=kernel), "resampling": resampling}
        searches += fit_both(KernelRidge(kernel=kernel), ALPHAS, features, Y, game=game)
    assert_same_game(searches[0], searches[2])


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("loss", ["zero_one", "brier"])
def test_class_that_a_training_fold_lacks(loss):
    rows, y = numbered_rows("binary")
    y[0] = -1
    search, _ = fit_both(Classifier(), {"k": [1]}, rows, y, game={"loss": loss})
    # One neighbour's probabilities are 0 or 1: a miss is wrong on two of three classes.
    misses = 1 - search.cv_results_["mean_test_score"]
    expected = misses if loss == "zero_one" else misses * 2 / 3
    assert_allclose(search.cv_results_["mean_test_ordinary_loss"], expected)


def test_several_outputs():
    twice, _ = fit_both(Ridge(), ALPHAS, X, pd.DataFrame({"a": Y, "b": -Y}))
    assert_same_game(twice, small(Ridge(), ALPHAS).fit(X, Y))
    tree, grid, y = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}, Y > 0
    twice, _ = fit_both(tree, grid, X, np.column_stack([y, y]), game={"loss": "brier"})
    assert 0 < twice.best_payoff_ < 1


@MODELS
@pytest.mark.parametrize("value", [0.0, 0.1, 1e9])
def test_constant_target_is_all_ties(model, grid, value):
    search = small(model, grid).fit(X, np.full(60, value))
    assert search.reward_ == 1
    assert search.best_index_ == search.monopoly_index_
    assert_allclose(search.cv_results_["mean_test_payoff"], 0.5)
    assert_allclose(search.cv_results_["mean_test_tie_rate"], 1)


@pytest.mark.parametrize("resampling", ["auto", "bootstrap"])
def test_per_row_parameters_follow_their_rows(routing, resampling):
    rows, y = numbered_rows()
    ours, theirs = Regressor(), Regressor(name="opponent")
    if routing:
        ours.set_fit_request(sample_weight=True, extra=True)
        ours.set_score_request(sample_weight=True)
        theirs.set_fit_request(sample_weight=True, extra=False)
    search = small(ours, {"k": [1]}, opponents=theirs, resampling=resampling)
    search.fit(
        rows, y, sample_weight=rows[:, 0] + 1, extra=[f"#{n}" for n in range(45)]
    )
    assert {fit.name for fit in FITS} == {"ours", "opponent"}
    for fit in FITS:
        assert_array_equal(fit.weights - 1, fit.rows)
        assert fit.extra == (
            [f"#{n}" for n in fit.rows] if fit.name == "ours" else None
        )


def test_awkward_grids_make_a_table():
    values = [None, {"a": 1}, (1, 2), (1, 2, 3), np.arange(2), np.arange(3), "<b>"]
    for model, grid in [
        (Regressor(), [{"name": values}, {"k": [2]}]),
        (make_pipeline(Regressor()), {"regressor__name": values}),
    ]:
        search, _ = fit_both(model, grid, *numbered_rows())
        table = pd.DataFrame(search.cv_results_)
        assert table.mean_test_payoff[: len(values)].nunique() == 1


def shops():
    """Each half of the rows has a single one from the shop "rare"."""
    shop = np.array(["north", "south"])[np.arange(60) % 2]
    shop[[5, 50]] = "rare"
    return FRAME.assign(shop=shop)


@pytest.mark.parametrize("form", ["frame", "array", "list", "polars"])
@pytest.mark.parametrize("strict", ["ours", "theirs"])
def test_samples_keep_a_rare_category(form, strict):
    table = shops()[["shop"]]
    if form == "polars":
        table = pytest.importorskip("polars").DataFrame(table.to_dict("list"))
    elif form != "frame":
        table = table.to_numpy() if form == "array" else table.to_numpy().tolist()
    lenient = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    ours = make_pipeline(OrdinalEncoder() if strict == "ours" else lenient, Ridge())
    theirs = "monopoly" if strict == "ours" else make_pipeline(OneHotEncoder(), Ridge())
    game = {"opponents": theirs, "n_resamples": 3, "resampling": "subsample"}
    with pytest.warns(CompetitionWarning, match="missed a rare category"):
        search, _ = fit_both(ours, {"ridge__alpha": [1, 9]}, table, Y, game=game)
    assert search.n_redrawn_ > 0
    assert np.isfinite(search.cv_results_["mean_test_payoff"]).all()


def test_repeated_measurement_is_not_taken_for_a_category():
    table = mixed_table("plain")
    table.loc[59, ["a", "b", "c"]] = table.loc[0, ["a", "b", "c"]]
    columns = make_column_transformer(
        (OneHotEncoder(), ["shop"]), remainder="passthrough"
    )
    options = {
        "cv": [(np.arange(59), [59])],
        "n_resamples": 6,
        "resampling": "subsample",
    }
    search = small(make_pipeline(columns, Ridge()), {}, **options)
    assert search.set_params(scoring="neg_max_error").fit(table, Y).n_redrawn_ == 0


@pytest.mark.parametrize(
    "key", [["shop"], [0], slice(1), [True, False], make_column_selector("shop")]
)
@pytest.mark.parametrize("rare", ["shop", "age"])
@pytest.mark.filterwarnings("ignore::competitive_sklearn.CompetitionWarning")
def test_whole_numbers_are_categories_only_where_an_encoder_reads_them(key, rare):
    table = pd.DataFrame({"shop": np.arange(60) % 2, "age": np.arange(60) % 2})
    table.loc[[5, 50], rare] = 7
    columns = make_column_transformer((OneHotEncoder(), key), remainder="passthrough")
    opponent = make_pipeline(columns, Ridge())
    search = small(Ridge(), {}, opponents=opponent, resampling="subsample").fit(
        table, Y
    )
    assert (search.n_redrawn_ > 0) == (rare == "shop")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"error_score": "raise"},
        {"opponent_data": 0.9},
        {"opponents": "equilibrium"},
    ],
    ids=str,
)
def test_monopoly_choice_that_needs_every_row_of_a_rare_class(options):
    """Each fold has 8 rows of the class, and the weaker candidate needs only one."""
    y = np.arange(120) % 15 < 2
    X = np.random.default_rng(0).normal(size=(120, 2)) + 9 * y[:, None]
    models = [CalibratedClassifierCV(GaussianNB(), cv=8), DummyClassifier()]
    search = small(Pipeline([("m", models[0])]), {"m": models}, **options)
    with pytest.warns(CompetitionWarning, match="resamples were redrawn"):
        search.fit(X, y)
    assert search.best_index_ == search.monopoly_index_ == 0
    assert_allclose(search.cv_results_["mean_test_payoff"], [1 / 2, 13 / 30])


def test_rare_category_that_a_step_derives():
    initial = FunctionTransformer(lambda texts: [[text.split()[0]] for text in texts])
    texts = [f"{shop} {number}" for number, shop in enumerate(shops().shop)]
    model = make_pipeline(initial, OneHotEncoder(sparse_output=False), Ridge())
    with pytest.warns(CompetitionWarning, match="redrawn"):
        search = small(model, {"ridge__alpha": [1, 9]}, resampling="subsample").fit(
            texts, Y
        )
    assert np.isfinite(search.cv_results_["mean_test_payoff"]).all()


@pytest.mark.filterwarnings(
    "ignore::scipy.linalg.LinAlgWarning", "ignore:Singular matrix"
)
@pytest.mark.parametrize(
    ("features", "options"),
    [
        (np.column_stack([X, X[:, 0], np.ones(60)]), {}),
        (np.random.default_rng(1).normal(size=(60, 80)), {}),
        (X, {"positive": True}),
        (X, {"solver": "lsqr", "tol": 0.1}),
    ],
    ids=["collinear", "wide", "positive", "another solver"],
)
def test_fast_path_agrees_or_steps_aside(features, options):
    grid = {"alpha": [0, 1, 30]}
    search, _ = fit_both(Ridge(**options), grid, features, Y)
    assert_same_game(search, small(SlowRidge(**options), grid).fit(features, Y))


def test_subclass_is_fitted_in_its_own_way():
    class Doubled(Ridge):
        def fit(self, X, y):
            return super().fit(X, 2 * y)

    search, _ = fit_both(Doubled(), ALPHAS, X, Y)
    assert (search.get_paths().drop(columns="reason") == "generic").all(axis=None)
