"""What the report accepts, what it refuses, and how it reads."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from competitive_sklearn import LowestQuote, market_report

from .test_report import noisy

OURS, Y, THEIRS = noisy(60)
FRAME = pd.DataFrame(
    {"x": OURS["a"], "kind": list("abc") * 20}, np.arange(60)[::-1] + 7
)


def report(models=OURS, X=None, y=Y, **options):
    return market_report(models, X, y, **{"opponent_predictions": THEIRS} | options)


def segments(by, **options):
    found = report(by=by, **options).by_segment.xs("a", level="model")
    return found.n_rows.to_dict()


@pytest.mark.parametrize(
    "index",
    [FRAME.index, ["p", "q"] * 30, pd.date_range("2020", periods=60)],
    ids=["shuffled", "repeated", "dates"],
)
def test_points_keep_the_index(index):
    X = FRAME.set_axis(index)
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), Ridge())
    found = report(
        {"a": X.x, "fit": model.fit(X, Y)}, X, pd.Series(Y, index), by="kind"
    )
    assert found.points.index.equals(X.index)
    assert_allclose(found.points["loss", "a"], (OURS["a"] - Y) ** 2)
    assert_allclose(found.points["loss", "fit"], (model.predict(X) - Y) ** 2)


@pytest.mark.parametrize(
    "name", ["y", "by", "groups", "sample_weight", "opponent_predictions", "models"]
)
def test_a_series_in_another_order_is_refused(name):
    wrong = pd.Series(Y, FRAME.index).sort_index()
    with pytest.raises(ValueError, match=f"index of {name}.* is not aligned"):
        report(X=FRAME, **{name: {"a": wrong} if name == "models" else wrong})


def test_series_are_checked_against_each_other_where_X_has_no_index():
    with pytest.raises(ValueError, match="opponent_predictions is not aligned"):
        report({"a": FRAME.x}, opponent_predictions=FRAME.x.sort_index())


def test_other_containers_give_the_same_table():
    expected = report().table
    columns = {name: values[:, None] for name, values in OURS.items()}
    lists = {name: values.tolist() for name, values in OURS.items()}
    for models in (columns, lists, pd.DataFrame(OURS).astype("Float64")):
        assert_allclose(report(models, y=Y[:, None]).table, expected)
    assert_allclose(
        report(y=Y.tolist(), X=sparse.coo_matrix(np.eye(60))).table, expected
    )
    polars = pytest.importorskip("polars")
    X = polars.DataFrame({"kind": FRAME.kind.tolist()})
    found = report(
        {k: polars.Series(v) for k, v in OURS.items()}, X, polars.Series(Y), by="kind"
    )
    assert_allclose(found.by_segment, report(X=FRAME, by="kind").by_segment)


def test_a_constant_target():
    found = report(y=np.full(60, 10))
    assert found.reward == 1
    assert np.isfinite(found.table.loc[:, :"high"]).all(axis=None)


@pytest.mark.parametrize("names", [[0, 1, 2], ["x", "y", "z"]])
@pytest.mark.parametrize("loss", ["auto", "log_loss"])
def test_classifiers_and_their_plain_predictions(names, loss):
    X, codes = load_iris(return_X_y=True)
    X, y = X[:, :2], np.array(names)[codes]
    ours, theirs = LogisticRegression().fit(X, y), GaussianNB().fit(X[::7], y[::7])
    plain = ours.predict(X) if loss == "auto" else ours.predict_proba(X)
    expected = 1 - ours.score(X, y) if loss == "auto" else log_loss(y, plain)
    tables = [
        market_report({"m": each}, X, y, opponents=theirs, loss=loss).table
        for each in (ours, plain)
    ]
    assert_allclose(*tables)
    assert tables[0].loss.item() == pytest.approx(expected)


def test_a_predicted_class_that_the_rows_lack():
    found = market_report(
        {"m": list("abcb")}, None, list("abab"), opponent_predictions=list("bbaa")
    )
    assert found.table.loss.item() == 0.25


def test_the_second_class_alone_gives_binary_probabilities():
    chance = 1 / (1 + np.exp(10 - OURS["a"]))
    found = report(
        {"one": chance, "both": np.column_stack([1 - chance, chance])},
        y=np.where(Y > 10, "yes", "no"),
        opponent_predictions=np.full(60, 0.5),
        loss="brier",
    )
    assert_allclose(found.table.loss, np.mean((chance - (Y > 10)) ** 2))


def test_several_outputs():
    X, y = FRAME[["x"]], pd.DataFrame({"u": Y, "v": -Y}, FRAME.index)
    ours, theirs = Ridge().fit(X, y), Ridge(100).fit(X, y)
    plain = pd.DataFrame(ours.predict(X), y.index, y.columns)
    found = market_report({"fit": ours, "plain": plain}, X, y, opponents=theirs)
    closer = ((plain - y) ** 2).sum(axis=1) < ((theirs.predict(X) - y) ** 2).sum(axis=1)
    assert_allclose(found.table.market_share, closer.mean())
    assert_allclose(found.table.loss, mean_squared_error(y, plain))
    with pytest.raises(ValueError, match=r"models\['plain'\].*same order"):
        market_report({"plain": plain[["v", "u"]]}, X, y, opponents=theirs)


def test_opponents_are_named_and_never_refitted():
    X = FRAME[["x"]]
    model = Ridge().fit(X[:9], Y[:9])
    before = model.coef_.copy()
    logs = pd.DataFrame({"Acme": THEIRS, "Ridge": THEIRS + 1}, X.index)
    found = report(
        X=X, opponents=[model, FrozenEstimator(model)], opponent_predictions=logs
    )
    assert list(found.by_opponent) == ["Ridge", "Ridge 2", "Acme", "Ridge 3"]
    assert_allclose(found.by_opponent["Ridge"], found.by_opponent["Ridge 2"])
    assert_allclose(model.coef_, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": {"z": Ridge()}}, r"opponents\['z'\] is not fitted"),
        ({"opponents": FrozenEstimator(Ridge())}, "is not fitted"),
        ({"opponents": "monopoly"}, "opponents must be a fitted model"),
        ({"opponents": {"z": THEIRS}}, "go in opponent_predictions"),
        ({"opponent_predictions": None}, "needs opponents"),
        ({"opponent_predictions": Y}, "has seen y"),
        (
            {"opponent_predictions": Y * np.nan, "missing_predictions": "unknown"},
            "No row",
        ),
        ({"models": {"z": Ridge()}}, r"models\['z'\] is not fitted"),
        ({"models": {}}, "models must be"),
        ({"models": [Y]}, "models must be"),
        ({"models": {"z": 3}}, r"models\['z'\] must be"),
        ({"models": {"z": Y[:5]}}, r"models\['z'\].*60 rows"),
        ({"models": {"z": Y * np.nan}}, r"models\['z'\].*missing"),
        ({"models": {"z": Y * np.inf}}, r"models\['z'\].*infinity"),
        (
            {"loss": lambda y, p: np.where(p == OURS["b"][0], np.nan, p), "reward": 1},
            "'b'.*NaN",
        ),
        ({"y": Y * np.nan}, "y contains NaN"),
        ({"y": Y[:5]}, "inconsistent"),
        ({"market": LowestQuote(), "reward": 1}, "no use for reward"),
        ({"sample_weight": -Y}, "sample_weight"),
        ({"groups": [1, 2]}, "groups"),
        ({"by": "absent"}, "by must be"),
        ({"by": ["x", "kind"]}, "by has shape"),
        ({"by": "kind", "bins": 3}, "bins needs numbers"),
        ({"by": "x", "bins": [3, 1]}, "bins must be"),
        ({"by": "x", "bins": 10**9}, "bins must be"),
        ({"by": {"a", "b"}}, "by has shape"),
        ({"bins": 3}, "without by"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        report(**{"X": FRAME} | options)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_gaps_make_a_segment(dtype):
    by = pd.Series(["b", None, "a"] * 20, dtype=dtype)
    assert list(segments(by).items()) == [("a", 20), ("b", 20), ("(missing)", 20)]


def test_labels_may_have_several_levels():
    by = pd.MultiIndex.from_arrays([["a", "b"] * 30, [1] * 60])
    assert segments(by) == {("a", 1): 30, ("b", 1): 30}
    logs = pd.DataFrame({("Acme", 1): THEIRS, ("Acme", 2): THEIRS + 1})
    assert list(report(opponent_predictions=logs).by_opponent) == list(logs)


def test_categories_keep_their_order():
    by = pd.Categorical(["low", "high"] * 30, ["low", "middle", "high"])
    assert list(segments(by)) == ["low", "high"]


def test_bins():
    ages = np.arange(60.0)
    assert segments(ages // 30) == {0: 30, 1: 30}
    assert list(segments(ages).values()) == [12] * 5
    assert list(segments(1e9 + ages / 1000).values()) == [12] * 5
    assert segments(ages, bins=2) == {"under 30": 30, "30 and over": 30}
    assert segments(np.maximum(ages - 50, 0), bins=3) == {
        "under 1": 51,
        "1 and over": 9,
    }
    assert segments(ages * np.nan, bins=3) == {"(missing)": 60}
    ages[0] = np.nan
    expected = {"under 18": 17, "18 to 40": 22, "40 and over": 20, "(missing)": 1}
    assert segments(ages, bins=[18, 40]) == expected


@pytest.mark.filterwarnings("error")
def test_a_segment_of_one_row_or_no_weight_has_no_interval():
    found = report(by=["one", "void", *["rest"] * 58], sample_weight=np.arange(60) != 1)
    table = found.by_segment.xs("b", level="model")
    assert table.payoff["one"] == found.points["payoff", "b"][0]
    assert table.low.isna().to_dict() == {"one": True, "rest": False, "void": True}
    assert np.isnan(table.payoff["void"])
    assert "n/a: too few rows" in repr(found)
    assert "nan" not in repr(found)


def test_it_reads_in_percentages_with_the_share_first():
    ours, y, theirs = noisy(500)
    dollars = {name: values * 1e5 for name, values in ours.items()}
    found = report(dollars, y=y * 1e5, opponent_predictions=theirs * 1e5, by=y)
    text, best = repr(found), found.table.loc["b"]
    assert text.startswith(f"“b” wins {best.market_share:.1%} of the customers")
    assert f"{best.relative_gain:+.1%}" in found.headline
    assert "e+" not in text
    assert "chance" not in text
    assert max(map(len, text.splitlines())) <= 88
    assert repr(pickle.loads(pickle.dumps(found))) == text
    assert "could be chance" in report({"a": OURS["a"], "same": OURS["a"]}).headline


def test_only_the_largest_segments_are_printed():
    found = report(by=[f"s{max(row, 9)}" for row in range(60)])
    assert len(found.by_segment) == 2 * 51
    assert "the largest 12 of 51" in repr(found)
    assert "s9 " in repr(found)


def test_names_stay_text_in_html():
    html = report(
        {"<b>": OURS["a"], "<i>": OURS["b"]},
        opponent_predictions=pd.DataFrame({"<u>": THEIRS, "<s>": THEIRS + 1}),
        by=pd.Series(["<q>", "$x$"] * 30, name="<a>"),
    )._repr_html_()
    for tag in "biusqa":
        assert f"<{tag}>" not in html
        assert f"&lt;{tag}&gt;" in html
