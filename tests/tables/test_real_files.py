import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.options.columns import ColumnOptions
from nearwise.tables.apply.input import load_input
from nearwise.tables.infer.loading import load_training
from nearwise.tables.labels import unmatched


@pytest.mark.parametrize(
    ("name", "label", "shape", "categories", "classes"),
    [
        ("kaggle-digits/train.csv", None, (500, 784), 0, 10),
        ("mnist/t10k-images-idx3-ubyte.gz", None, (10_000, 784), 0, 10),
        ("other-digits/optdigits/optdigits.tes", None, (1797, 64), 0, 10),
        ("other-digits/pendigits/pendigits.tes", None, (3498, 16), 0, 10),
        ("mushroom/mushrooms.csv", None, (8124, 21), 21, 2),
        ("mushroom/agaricus-lepiota.data", 1, (8124, 21), 21, 2),
        ("mushroom-secondary/secondary_data.csv.gz", None, (61_069, 20), 17, 2),
        ("tables/bank/bank.csv", None, (4521, 16), 9, 2),
        ("tables/car/car.data", 7, (1728, 6), 6, 4),
        ("tables/letter/letter-recognition.data", None, (20_000, 16), 0, 26),
        ("tables/parquet/bank-full.parquet", None, (41_188, 20), 10, 2),
        ("tables/penguins/penguins.csv", "species", (344, 7), 2, 3),
        ("tables/penguins/penguins_raw.csv", "species", (344, 11), 4, 3),
        ("tables/sparse-arff/oh0.wc.arff", None, (1003, 3182), 0, 10),
        ("tables/weka-arff/credit-g.arff", None, (1000, 20), 13, 2),
        ("tables/weka-arff/soybean.arff", None, (683, 35), 35, 19),
        ("tables/weka-arff/vote.arff", None, (435, 16), 16, 2),
        ("tables/wine-quality/winequality-white.csv", "quality", (4898, 11), 0, 7),
    ],
)
def test_a_real_file_loads_and_reads_the_same_later(data, name, label, shape, categories, classes):
    dataset = load_training(data / name, options=ColumnOptions(label=label))
    features = dataset.features
    assert (features.values.shape, features.categorical.sum(), len(dataset.classes)) == (
        shape,
        categories,
        classes,
    )
    assert (features.image is not None) == (shape[1] in (64, 784))
    again = load_input(data / name, dataset.recipe)
    assert np.array_equal(again.features.values, features.values, equal_nan=True)
    assert np.array_equal(again.labels, dataset.labels)


def test_zip_codes_are_pictures_whose_labels_match_by_value(data, usps):
    training = load_training(data / "usps/zip.train.gz", options=ColumnOptions.parse({"classes": "2,7"}))
    test = load_input(
        data / "usps/zip.test.gz", training.recipe, options=ColumnOptions.parse({"classes": "2,7"})
    )
    assert (np.bincount(training.labels).tolist(), training.features.image) == ([731, 645], (16, 16))
    assert (test.classes, test.row_names.title) == (("2", "7"), "ImageId")
    assert np.array_equal(test.features.values, usps[2][np.isin(usps[3], [2, 7])])


def test_adult_test_is_read_but_cannot_be_scored(data):
    recipe = load_training(data / "tables/adult/adult.data.gz").recipe
    test = load_input(data / "tables/adult/adult.test.gz", recipe)
    assert test.features.values.shape == (16_281, 14)
    assert "(<=50K., >50K.) match none of the training file's" in unmatched(test)


def test_titanic_is_named_by_its_id_and_its_label_is_not_guessed(data, said):
    train, test = data / "tables/titanic/train.csv", data / "tables/titanic/test.csv"
    dataset = load_training(train, input=test)
    assert dataset.recipe.label_title == "Survived"
    assert "Left out: PassengerId (an ID); Name, Ticket, Cabin (free text)" in said.notes
    assert load_input(test, dataset.recipe).row_names.frame().row(0, named=True) == {"PassengerId": "892"}
    assert (
        load_training(data / "tables/parquet/titanic.parquet", input=test).recipe.specs
        == dataset.recipe.specs
    )
    with pytest.raises(InputError, match=r"candidates are Survived \(2 values\), Sex"):
        load_training(train)


def test_an_r_row_index_is_left_out_and_names_the_rows(data, said):
    dataset = load_training(data / "tables/heart-r-index/Heart.csv", options=ColumnOptions(label="AHD"))
    assert (dataset.features.columns[0].name, dataset.row_names.ids[-1]) == ("Age", "303")
    assert "a row index" in said.notes


def test_the_workbook_and_its_export_with_decimal_commas_agree(data):
    book = load_training(data / "tables/raisin-xlsx/Raisin_Dataset.xlsx")
    export = load_training(data / "tables/raisin-decimal-comma/Raisin_Dataset.csv")
    assert book.recipe.specs == export.recipe.specs
    assert book.features.values == pytest.approx(export.features.values, rel=1e-8)
