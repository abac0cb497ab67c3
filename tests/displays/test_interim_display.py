"""The payoff curves, and the script that draws the paper's."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from competitive_sklearn import PayoffCurveDisplay, interim

ROOT = Path(__file__).parents[2]


def test_curves_show_the_payoffs():
    own = interim.StrategyClass([0, 0.6], [1, 0.8])
    display = PayoffCurveDisplay.from_ex_post(own, [2, 1], reward=5)
    assert_allclose(display.lines_[0].get_xydata()[1], [0.6, 4.01918462935849])
    again = PayoffCurveDisplay.from_expected(own, own, ax=display.ax_)
    assert again.figure_ is display.figure_
    assert_allclose(again.lines_[0].get_ydata(), [1 / np.pi, 0.302519718231761])
    assert again.lines_[1].get_label() == "bias 0.6, std 0.8"


def test_labels_stay_text_and_the_best_is_marked():
    curves = pd.DataFrame({r"$\bad$": [np.nan, 3, 2]})
    display = PayoffCurveDisplay([0, 10, 100], curves, errors=curves / 10).plot()
    display.figure_.canvas.draw()
    assert display.ax_.get_legend().get_texts()[0].get_text() == r"\$\bad\$"
    assert display.ax_.lines[1].get_xydata().tolist() == [[10, 3]]
    band = display.ax_.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose([band.min(), band.max()], [1.8, 3.3])


@pytest.mark.parametrize(
    ("curves", "errors"),
    [({}, None), ({"a": [1]}, None), ({"a": [1, 2]}, {"b": [1, 2]})],
)
def test_bad_curves(curves, errors):
    with pytest.raises(ValueError, match=r"^curves"):
        PayoffCurveDisplay([0, 1], curves, errors=errors).plot()


def test_the_script_prints_what_the_manual_reports(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["paper_interim.py", str(tmp_path)])
    names = runpy.run_path(str(ROOT / "examples" / "paper_interim.py"))
    assert len(list(tmp_path.glob("*.png"))) == 6
    assert names["before"] > names["after"]
    costly_wins, _ = quad(lambda x: (1 - x**2) * (1 - x / 1.4) / 2.8, 1, 1.4)
    assert names["curve"][0] - names["curve"][-1] == pytest.approx(costly_wins)
    page = (ROOT / "docs" / "explanation" / "paper.md").read_text(encoding="utf-8")
    _, table = capsys.readouterr().out.split("\n\n")
    assert table in page
