"""Data as users hold it gives the result of clean data, or an error with the cause."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tests.players import Classifier, Regressor, linear_rows, numbered_rows

from .entry_points import every_entry_point

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning", "ignore:A column-vector y"
)

X, Y = linear_rows()
ROWS = np.arange(len(Y))
WHOLE = (10 * Y).round() + 100
CODES = (Y > 0).astype(int)
FRAME = pd.DataFrame(X, columns=list("abc"))
ALPHAS = {"alpha": [0.1, 30]}
PIPED = {"ridge__alpha": ALPHAS["alpha"]}
SMOOTHING = {"var_smoothing": [1e-9, 1]}


def cases(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


@cache
def clean(run):
    return run(Ridge(), ALPHAS, X, WHOLE)


@every_entry_point()
@cases(
    "y",
    {
        "column": WHOLE[:, None],
        "list": WHOLE.tolist(),
        "uint8": WHOLE.astype(np.uint8),
        "float32": WHOLE.astype(np.float32),
        "object": WHOLE.astype(object),
        "nullable": pd.Series(WHOLE, dtype="Int64"),
        "arrow": pd.Series(WHOLE, dtype="float64[pyarrow]"),
        "frame": pd.DataFrame({"y": WHOLE}),
        "polars": pl.Series(WHOLE),
    },
)
def test_forms_of_a_target(run, y):
    assert_allclose(run(Ridge(), ALPHAS, X, y), clean(run), rtol=1e-6)


@every_entry_point()
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1, 1e9)])
def test_units_of_a_target(run, scale, offset):
    found = run(Ridge(), ALPHAS, X, WHOLE * scale + offset)
    assert_allclose(found / scale**2, clean(run), rtol=1e-5)


@every_entry_point()
def test_predictions_keep_the_targets_shape_and_type(run):
    class Column(Regressor):
        def predict(self, X):
            return self._nearest(X).reshape(-1, 1)

    expected = run(Regressor(), {"k": [1]}, X, WHOLE)
    for y in (WHOLE[:, None], WHOLE.astype(np.uint8)):
        assert_allclose(run(Column(), {"k": [1]}, X, y), expected)


@every_entry_point("outputs")
def test_outputs_are_averaged(run):
    outputs = pd.DataFrame({"up": WHOLE, "down": -WHOLE})
    assert_allclose(run(Ridge(), ALPHAS, X, outputs), clean(run))


@every_entry_point()
@pytest.mark.parametrize("value", [0.0, 1e9 + 0.1])
def test_constant_target(run, value):
    """No loss is left, and every row is a tie for a reward of 1."""
    found = run(Ridge(), ALPHAS, X, np.full(len(X), value))
    assert set(found.round(9)) <= {0, 0.5}


@every_entry_point()
@cases(
    "index",
    {
        "shuffled": np.random.default_rng(0).permutation(ROWS),
        "duplicated": ROWS // 4,
        "words": [f"row {n}" for n in ROWS[::-1]],
        "dates": pd.date_range("2020", periods=len(ROWS))[::-1],
    },
)
def test_rows_are_taken_by_position(run, index):
    found = run(Ridge(), ALPHAS, FRAME.set_axis(index), pd.Series(WHOLE, index))
    assert_allclose(found, clean(run))


@every_entry_point()
@cases("X", {"list": X.tolist(), "float32": X.astype("f4"), "polars": pl.DataFrame(X)})
def test_forms_of_numeric_features(run, X):
    assert_allclose(run(Ridge(), ALPHAS, X, WHOLE), clean(run), rtol=1e-4)


SHOPS = FRAME.assign(shop=np.array(["north", "south"])[ROWS % 2])


@cache
def encoded(run):
    return run(Ridge(), {"alpha": [1]}, np.c_[np.eye(2)[ROWS % 2], X[:, 0]], Y)


@every_entry_point()
@cases(
    "table",
    {
        "categorical": SHOPS.astype({"shop": "category"}),
        "nullable": SHOPS.convert_dtypes(),
        "arrow": SHOPS.convert_dtypes(dtype_backend="pyarrow"),
        "polars": pl.DataFrame(SHOPS.to_dict("list")),
    },
)
def test_tables_reach_the_estimator_unconverted(run, table):
    seen = set()

    def pick_by_name(table):
        seen.add((type(table), *map(str, table.dtypes)))
        shop = np.array(table["shop"].to_list())
        return np.c_[shop == "north", shop == "south", table["a"].to_list()]

    model = make_pipeline(FunctionTransformer(pick_by_name), Ridge())
    assert_allclose(run(model, {"ridge__alpha": [1]}, table, Y), encoded(run))
    assert seen == {(type(table), *map(str, table.dtypes))}


@every_entry_point("classes")
def test_list_of_texts(run):
    words = np.random.default_rng(0).choice(["good", "bad", "film", "plot"], (60, 200))
    texts, y = [" ".join(row) for row in words], (words == "good").sum(axis=1) > 50
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    counts = CountVectorizer().fit_transform(texts)
    found = run(model, {"multinomialnb__alpha": [1]}, texts, y)
    assert_allclose(found, run(MultinomialNB(), {"alpha": [1]}, counts, y))


@every_entry_point()
@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_sparse_features(run, form):
    assert_allclose(
        run(Ridge(tol=1e-12), ALPHAS, form(X), WHOLE), clean(run), rtol=1e-6
    )


@every_entry_point("kernels")
def test_kernel_is_cut_on_both_axes(run):
    model = KernelRidge(kernel="precomputed")
    found, expected = run(model, ALPHAS, X @ X.T, Y), run(KernelRidge(), ALPHAS, X, Y)
    # A best response learns its moves from `X`, so only the plain model's payoff is alike.
    alike = slice(1 if run.name == "best_response" else None)
    assert_allclose(found[alike], expected[alike])
    with pytest.raises(ValueError, match="square"):
        run(model, ALPHAS, X, Y)


@every_entry_point()
def test_missing_features_are_left_to_the_estimator(run):
    gaps = np.where(X > 1, np.nan, X)
    model = make_pipeline(SimpleImputer(strategy="constant"), Ridge())
    expected = run(Ridge(), ALPHAS, np.nan_to_num(gaps), Y)
    assert_allclose(run(model, PIPED, gaps, Y), expected)
    with pytest.raises(ValueError, match="Input X contains NaN"):
        run(Ridge(), ALPHAS, gaps, Y)


@cache
def coded(run, loss):
    return run(GaussianNB(), SMOOTHING, X, CODES, loss=loss)


@every_entry_point("classes")
@cases(
    ("y", "loss"),
    {
        "words": (np.array(["no", "yes"])[CODES], "zero_one"),
        "digits": (np.array(["1", "2"])[CODES].tolist(), "zero_one"),
        "signs": (2 * CODES - 1, "brier"),
        "booleans": (CODES == 1, "zero_one"),
        "categorical": (
            pd.Series(pd.Categorical.from_codes(CODES, ["no", "yes"])),
            "brier",
        ),
    },
)
def test_names_of_classes_do_not_matter(run, loss, y):
    assert_allclose(run(GaussianNB(), SMOOTHING, X, y, loss=loss), coded(run, loss))


@every_entry_point("classes", "resamples")
def test_no_sample_loses_a_class(run, fits):
    rows, y = numbered_rows("binary", 60)
    y[::8] = 2
    run(Classifier(), {"k": [1]}, rows, y, n_resamples=8, resampling="subsample")
    assert {len(set(y[list(fit.rows)])) for fit in fits} == {3}


@every_entry_point("resamples")
def test_samples_keep_a_rare_category(run):
    table = FRAME.assign(shop=np.where(ROWS % 15 == 0, "rare", "usual"))
    columns = make_column_transformer(
        (OneHotEncoder(), ["shop"]), remainder="passthrough"
    )
    model, options = make_pipeline(columns, Ridge()), {"resampling": "subsample"}
    found = run(model, {"ridge__alpha": [1]}, table, Y, n_resamples=5, **options)
    assert np.isfinite(found).all()


@every_entry_point()
@cases(
    ("data", "message"),
    {
        "nan": ({"y": np.where(ROWS == 3, np.nan, Y)}, "y contains NaN"),
        "null": ({"y": pd.Series([None, *ROWS[1:]], dtype="Int64")}, "y contains NaN"),
        "infinity": ({"y": np.where(ROWS == 3, np.inf, Y)}, "y contains infinity"),
        "lengths": ({"y": Y[1:]}, "X and y have inconsistent"),
        "empty": ({"X": X[:0], "y": Y[:0]}, "X is empty"),
        "short weights": ({"params": {"sample_weight": ROWS[1:]}}, "sample_weight"),
        "negative weights": ({"params": {"sample_weight": Y}}, "sample_weight"),
        "loss": ({"loss": "hinge"}, "loss"),
    },
)
def test_bad_input_is_named_before_any_fit(run, data, message, fits):
    with pytest.raises(ValueError, match=message):
        run(Regressor(), {"k": [1]}, **{"X": X, "y": Y} | data)
    assert not fits or run.name == "report"  # which is given fitted models


@every_entry_point("resamples")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("resampling", "jackknife"),
        ("n_resamples", 0),
        ("n_resamples", 2.5),
        ("random_state", "seed"),
    ],
)
def test_bad_option_is_named_before_any_fit(run, name, value, fits):
    with pytest.raises(ValueError, match=name):
        run(Regressor(), {"k": [1]}, X, Y, **{name: value})
    assert not fits


LOGS = pd.Series(WHOLE + np.random.default_rng(1).normal(0, 10, len(X)))


@every_entry_point("logs")
def test_logs_in_a_column(run):
    flat, column = (
        run(Ridge(), ALPHAS, FRAME, WHOLE, logs=logs)
        for logs in (LOGS, LOGS.to_numpy()[:, None])
    )
    assert_allclose(column, flat)


@every_entry_point("logs")
@cases(
    ("logs", "message"),
    {
        "reordered": (LOGS[::-1], "index of opponent_predictions"),
        "gaps": (LOGS.mask(ROWS == 3), "missing_predictions"),
        "short": (LOGS.to_numpy()[1:], "opponent_predictions"),
    },
)
def test_logs_that_do_not_line_up_are_refused(run, logs, message):
    with pytest.raises(ValueError, match=message):
        run(Ridge(), ALPHAS, FRAME, WHOLE, logs=logs)
