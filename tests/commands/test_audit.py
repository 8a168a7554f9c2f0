import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.commands.audit.spacing import Spacing, linked_groups
from nearwise.commands.audit.suspects import suspects
from nearwise.errors import InputError
from nearwise.models.base import ModelOutput
from nearwise.search.metric import Metric
from tests.invented import houses, plants, strokes

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(300) % 3
VALUES = RANDOM.normal(size=(300, 6)) + 7 * np.eye(3, 6)[CLASSES]


def frame(values, classes):
    table = pl.from_numpy(values, list("uvwxyz"), orient="row")
    return table.with_columns(
        id=pl.Series([f"r{row}" for row in range(len(values))]), label=np.array(list("abc"))[classes]
    )


@pytest.fixture(scope="module")
def spoilt():
    """Rows count from 0 here, and from 1 in the findings. Row 1 has no label, so the others' places shift."""
    values, classes = VALUES.copy(), CLASSES.copy()
    classes[[30, 60, 90]] = 1
    values[150], values[153], values[154] = values[120], values[123] + 1e-4, values[124]
    classes[154], values[200, 5] = 2, 60
    table = frame(values, classes)
    table[1, "label"] = None
    test = np.vstack([RANDOM.normal(size=(20, 6)), values[40], values[41] + 1e-4])
    return nearwise.audit(table, test=frame(test, np.zeros(22, int)).drop("label"))


def test_wrong_labels_are_found_likeliest_first_with_the_right_one(spoilt):
    found = {(each.row, each.id, each.label, each.suggested) for each in spoilt.suspects}
    assert found == {
        (31, "r30", "b", "a"),
        (61, "r60", "b", "a"),
        (91, "r90", "b", "a"),
        (155, "r154", "c", "b"),
    }
    confidences = [each.confidence for each in spoilt.suspects]
    assert confidences == sorted(confidences, reverse=True)


def test_duplicates_are_grouped_with_conflicts_first(spoilt):
    groups = [(group.rows, group.identical, group.conflict) for group in spoilt.duplicates]
    assert groups == [((125, 155), True, True), ((121, 151), True, False), ((124, 154), False, False)]


def test_the_farthest_outlier_is_the_mistyped_row(spoilt):
    assert spoilt.outliers[0].row == 201
    assert spoilt.outliers[0].score > 10
    assert all(each.score < 4 for each in spoilt.outliers[1:])


def test_test_rows_that_repeat_a_training_row_leak(spoilt):
    assert [(each.row, each.training_row, each.identical) for each in spoilt.leaks] == [
        (21, 41, True),
        (22, 42, False),
    ]


def test_the_table_the_document_and_the_chart_hold_the_findings(spoilt):
    counts = dict(spoilt.frame["finding"].value_counts().rows())
    assert counts == {
        "suspect": 4,
        "duplicate": 4,
        "near-duplicate": 2,
        "outlier": len(spoilt.outliers),
        "leak": 2,
    }
    assert spoilt.to_dict()["suspects"][0].keys() >= {"row", "label", "suggested", "confidence"}
    assert spoilt.panels()[0].title.startswith(f"Row {spoilt.suspects[0].row} is labelled")


def test_clean_rows_give_no_findings_but_whole_outputs(tmp_path):
    found = nearwise.audit(VALUES, CLASSES, output=tmp_path / "found.csv", plot=tmp_path / "found.png")
    assert (found.suspects, found.duplicates, found.leaks) == ([], [], [])
    assert (tmp_path / "found.csv").read_text().startswith("finding,row,label,suggested,confidence")
    assert (tmp_path / "found.png").stat().st_size


def test_a_price_with_a_slipped_digit_is_found_with_its_likely_value(tmp_path):
    values = VALUES.copy()
    values[150], values[200, 5] = values[120], 60
    true = np.round(900 * np.exp(values[:, 0] / 5 + np.random.default_rng(3).normal(0, 0.1, 300)))
    prices = true.copy()
    prices[[10, 20, 30]] = true[10] * 10, true[20] / 10, -1
    found = nearwise.audit(values, prices, test=values[:1], plot=tmp_path / "found.svg")
    suggested = {each.row - 1: each.suggested for each in found.suspects}
    assert suggested == {10: true[10], 20: true[20], 30: pytest.approx(true[30], rel=0.3)}
    assert (found.duplicates[0].rows, found.outliers[0].row, len(found.leaks)) == ((121, 151), 201, 1)
    assert found.frame["label"][0] == found.to_dict()["suspects"][0]["label"] in prices
    assert f"{prices[10]:,.0f}" in str(found)
    assert "Held-out answer" in (tmp_path / "found.svg").read_text()


@pytest.mark.parametrize("zeros", [0, 0.7])
def test_a_heavy_tail_or_many_zeros_are_no_slips(zeros):
    random = np.random.default_rng(4)
    claims = np.exp(VALUES[:, 0] / 5) * (1 + random.pareto(1.5, 300)) * (random.random(300) > zeros)
    assert nearwise.audit(VALUES, claims, task="regress").suspects == []


def test_a_mislabelled_picture_is_drawn_beside_its_neighbours(tmp_path):
    pictures = strokes(150)
    pictures[9, "label"] = 1
    found = nearwise.audit(pictures, plot=tmp_path / "found.svg")
    assert [(each.row, each.suggested) for each in found.suspects] == [(10, "0")]
    assert "row 10" in (tmp_path / "found.svg").read_text()


def test_rows_that_differ_only_in_their_free_text_are_no_duplicates():
    remarks = [f"seen on walk number {row}" for row in [*range(59), 0]]
    table = pl.DataFrame({"size": [1, 2] * 29 + [1, 1], "note": remarks, "label": ["a", "b"] * 30})
    assert [group.rows for group in nearwise.audit(table).duplicates] == [(1, 60)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("table", [plants(2), plants(7), plants(30).with_columns(label=pl.lit("fern"))])
def test_a_few_rows_or_one_class_can_be_audited(table):
    assert nearwise.audit(table).outliers == []


def test_an_output_never_replaces_the_test_file(tmp_path):
    plants(30).write_csv(tmp_path / "test.csv")
    with pytest.raises(InputError, match="input"):
        nearwise.audit(plants(30), test=tmp_path / "test.csv", output=tmp_path / "test.csv")


@pytest.mark.parametrize("columns", [1, 2, 5, 40])
def test_chance_makes_no_near_duplicates_in_any_number_of_columns(columns):
    rows = np.random.default_rng(columns).normal(size=(2000, columns))
    assert len(linked_groups(Spacing.of(rows, Metric()).links(), len(rows))) <= 1


def suspects_of(labels, second):
    """The suspects and their confidences, given the probabilities of the second class."""
    output = ModelOutput(np.column_stack([1 - second, second]), confidence=np.abs(second - 0.5))
    return suspects(labels, output)[:2]


def test_overlap_alone_makes_few_suspects_and_changed_labels_make_many_with_true_confidences():
    random = np.random.default_rng(1)
    second = 1 / (1 + np.exp(-random.normal(0, 5, 4000)))
    labels = (random.random(4000) < second).astype(np.int32)
    assert len(suspects_of(labels, second)[0]) < 40
    labels[:200] = 1 - labels[:200]
    found, confidences = suspects_of(labels, 0.05 + 0.9 * second)
    assert 2 * np.count_nonzero(found < 200) / (len(found) + 200) > 0.6
    for some in (confidences > 0.8, confidences <= 0.8):
        assert np.mean(found[some] < 200) == pytest.approx(confidences[some].mean(), abs=0.1)


@pytest.mark.parametrize("highest", [0.2, 1])
def test_an_unlucky_outcome_is_no_wrong_label(highest):
    """Even the safest rows fail at times, and the riskiest either mostly hold or always fail."""
    random = np.random.default_rng(5)
    values = random.normal(size=(3000, 3))
    failed = random.random(3000) < np.where(values[:, 0] > 1, highest, 0.025)
    assert len(nearwise.audit(values, failed).suspects) < 0.05 * failed.sum()


def test_a_class_of_one_row_is_suspect_among_others_but_not_apart_from_them():
    values, labels = VALUES.copy(), np.array(list("abc"))[CLASSES]
    values[0], labels[:2] = 30, ["x", "y"]
    found = nearwise.audit(values, labels)
    assert ([each.label for each in found.suspects], found.outliers[0].label) == (["y"], "x")


def test_rows_without_a_label_are_checked_for_duplicates_outliers_and_leaks(tmp_path):
    values = VALUES.copy()
    values[150], values[200, 5] = values[120], 60
    table = frame(values, CLASSES).drop("label")
    found = nearwise.audit(table, test=table[:1], output=tmp_path / "found.csv", plot=tmp_path / "found.png")
    assert (found.duplicates[0].rows, found.outliers[0].row, len(found.leaks)) == ((121, 151), 201, 1)
    assert (found.to_dict()["model"], found.error, found.suspects) == (None, None, [])
    assert "have no label" in str(found)


def test_labels_that_nothing_predicts_are_not_suspect():
    found = nearwise.audit(VALUES, np.random.default_rng(2).integers(2, size=300))
    assert found.suspects == []
    assert "The classes overlap" in found.sentences()[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_slipped_price_casts_no_suspicion_on_the_rows_around_it(seed):
    rows = houses(400, seed)
    rows[[5, 50], "price"] = rows["price"][[5, 50]] * 10
    assert sorted(each.row for each in nearwise.audit(rows, label="price").suspects) == [6, 51]


def test_a_column_that_gives_the_label_away_is_warned_of_but_not_again_in_a_study():
    table = plants(120).with_columns(bed=pl.col("label").str.to_uppercase())
    with pytest.warns(UserWarning, match='The label is given away by "bed"'):
        nearwise.audit(table, label="label")
    study = nearwise.study(table, label="label", models="knn", clusters=2)
    assert sum("given away" in finding.headline for finding in study.findings) == 1


def test_rows_of_categories_that_differ_in_one_cell_are_no_duplicates():
    """Each row has nine neighbours with one difference, and its tenth has two."""
    table = pl.DataFrame({f"c{at}": ["ab"[row >> at & 1] for row in range(512)] for at in range(9)})
    assert not nearwise.audit(table.with_columns(label="c0")).duplicates
