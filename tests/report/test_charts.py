"""What the charts draw is what was measured."""

import re
import warnings
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.charts import comparison_panels, reliability_panel
from nearwise.commands.compare.validation import compare_models
from nearwise.commands.describe.charts import count_bars, picture_panels
from nearwise.commands.rank.charts import ranking_panels
from nearwise.commands.rank.ranking import rank_columns
from nearwise.models.splits import Validation
from nearwise.report.canvas import FORMATS, WIDTH, render, save_chart
from tests.made import blobs, examples_of


def drawn(panel):
    panel.draw(axes := Figure(layout="constrained").subplots())
    return axes


def lines(panel):
    return {
        line.get_label(): line.get_ydata().tolist()
        for line in drawn(panel).lines
        if "_" not in line.get_label()
    }


def test_a_comparison_shows_error_against_k_the_models_and_the_share_answered():
    comparison = compare_models(blobs(), Experiment(["knn", "linear"], (1, 3, 9)), blobs(seed=1))
    against_k, models, coverage = comparison_panels(comparison)
    swept, chosen = comparison.results[:3], comparison.chosen
    assert lines(against_k) == {
        "training": [trial.train_error for trial in swept],
        "validation ± 1 SD": [trial.error for trial in swept],
        "test": [trial.test_error for trial in swept],
    }
    assert drawn(models).patches[0].get_width() == chosen.error
    assert [errors[-1] for errors in lines(coverage).values()] == pytest.approx(
        [chosen.error, chosen.test_error]
    )


def test_one_split_and_one_k_leave_out_what_they_cannot_show():
    comparison = compare_models(blobs(), Experiment(["knn"], (3,), validation=Validation(splits=1)))
    chart = render(comparison_panels(comparison), "svg").decode()
    assert "Error against share answered" in chart
    assert "against k" not in chart
    assert "SD" not in chart


def test_characters_that_the_font_lacks_give_one_warning_with_the_way_out():
    panels = [count_bars("Rows", {"日本語": 2, "中文": 1})]
    with pytest.warns(UserWarning, match=r"\.svg") as caught:
        render(panels)
    assert len(caught) == 1
    assert "日本語" in render(panels, "svg").decode()


def test_the_heat_map_and_mean_pictures_have_each_pixel_in_its_place():
    labels = np.arange(40) % 2
    pictures = np.zeros((40, 3, 5), np.uint8)
    pictures[:, 1, 3] = 200 * labels
    examples = examples_of(pictures, labels, image=(3, 5))
    (heat,) = drawn(ranking_panels(rank_columns(examples), examples)[0]).images
    assert np.argwhere(heat.get_array()).tolist() == [[1, 3]]
    means = drawn(picture_panels(examples.features, examples.labels, examples.classes)[1]).images
    np.testing.assert_array_equal([mean.get_array() for mean in means], pictures[:2])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_chart_is_the_same_whatever_the_users_settings_and_leaves_them_alone(tmp_path, kind):
    panels = ranking_panels(rank_columns(blobs()), blobs())[:1]
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        save_chart(panels, tmp_path / f"chart.{kind}")
        assert mpl.rcParams["font.size"] == 30
    assert (tmp_path / f"chart.{kind}").read_bytes() == render(panels, kind)


def test_the_reliability_curve_tells_true_probabilities_from_bold_ones():
    examples = blobs(2000, apart=1)

    def excess(models, ks=()):
        panel = reliability_panel(compare_models(examples, Experiment(models, ks)))
        stated, right = drawn(panel).lines[0].get_data()
        return stated - right

    assert np.abs(honest := excess(["logistic"])).max() < 0.08
    assert len(honest) == 10
    (bold,) = excess(["knn"], (1,))  # every answer has all the votes
    assert bold > 0.2


def test_charts_show_the_score_that_made_the_choice():
    examples = blobs(600, apart=0.9)
    examples = examples.take((examples.labels == 0) | (np.arange(600) < 80))
    comparison = compare_models(examples, Experiment(["knn", "linear"], (1, 31), score="balanced"))
    against_k, models, _ = comparison_panels(comparison)
    assert lines(against_k) == {"validation": [each.balanced_accuracy for each in comparison.results[:2]]}
    widths = [bar.get_width() for bar in drawn(models).patches]
    assert widths[0] == max(widths) == comparison.chosen.balanced_accuracy
    assert models.title == "Validation balanced accuracy of each model"


@pytest.mark.parametrize("word", ["Customer renewed the contract ", "契約を更新した優良顧客グループ"])
def test_long_names_stay_inside_a_chart(word):
    examples = blobs()
    examples = replace(examples, classes=tuple(f"{place}{word}{word}" for place in range(2)))
    panel = ranking_panels(rank_columns(examples), examples)[1]
    figure = Figure((WIDTH, panel.height), layout="constrained")
    panel.draw(figure.subplots())
    with warnings.catch_warnings(action="ignore"):  # that the font lacks these characters
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
    assert 0 <= box.x0 < box.x1 <= WIDTH
    assert tuple(panel.shortened) == examples.classes


@pytest.mark.parametrize(
    "name", ["ग्राहक की औसत मासिक आय रुपये में", "รายได้เฉลี่ยต่อเดือนของลูกค้า", "顧客が最後に店舗を訪問した日"]
)
def test_a_name_in_a_script_that_the_font_lacks_leaves_room_for_itself_and_for_the_bars(name):
    chart = render([count_bars("Rows", {name: 20, "other": 10}, 30)], "svg", titles=False).decode()
    left, right = map(float, re.search(r'"M ([\d.]+) [\d.]+ \nL ([\d.]+) [^>]*fill: #0072b2', chart).groups())
    assert left > 130
    assert right - left > 50
