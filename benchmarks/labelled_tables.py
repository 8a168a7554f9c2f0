"""The real tables that accuracy is measured on. Each has its label in the column `class`."""

import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.harness import DATA
from nearwise.options.columns import ColumnOptions
from nearwise.tables.infer.loading import load_training

UCI = sorted(path.name.removesuffix(".csv.gz") for path in (DATA / "uci").glob("*.csv.gz"))
BUSINESS = {
    "birds": "effect",
    "churn": "churn",
    "flights": "late",
    "hotel": "market_segment",
    "lend": "Class",
}
CLASSICS = {
    "adult": ("adult/adult.data.gz", "column15"),
    "bank": ("parquet/bank-full.parquet", "y"),
    "car": ("car/car.data", "column7"),
    "heart": ("heart-r-index/Heart.csv", "AHD"),
    "letter": ("letter/letter-recognition.data", "column1"),
    "a1a": ("libsvm/a1a", None),
    "penguins": ("penguins/penguins.csv", "species"),
    "raisin": ("raisin-xlsx/Raisin_Dataset.xlsx", "Class"),
    "oh0": ("sparse-arff/oh0.wc.arff", None),
    "titanic": ("titanic/train.csv", "Survived"),
    "credit-g": ("weka-arff/credit-g.arff", None),
    "soybean": ("weka-arff/soybean.arff", None),
    "vote": ("weka-arff/vote.arff", None),
    "wine": ("wine-quality/winequality-white.csv", "quality"),
}


def uci(name):
    return pd.read_csv(DATA / "uci" / f"{name}.csv.gz")


def business(name):
    """The training rows and the test rows."""
    files = (DATA / "business" / name / f"{part}.csv.gz" for part in ("train", "test"))
    parts = (pd.read_csv(file, keep_default_na=False, na_values=[""]) for file in files)
    return [part.rename(columns={BUSINESS[name]: "class"}) for part in parts]


def classic(name):
    """Read by nearwise, since pandas knows only some of the formats. The ID is dropped for all sides."""
    path, label = CLASSICS[name]
    dataset = load_training(DATA / "tables" / path, options=ColumnOptions.parse({"label": label}))
    table = dataset.table.frame().drop(filter(None, [dataset.recipe.id])).to_pandas()
    return table.rename(columns={dataset.recipe.label: "class"})


def thirds(table):
    """A third of each class held out, three times over for a table under 2,500 rows."""
    return [
        train_test_split(table, test_size=1 / 3, stratify=table["class"], random_state=seed)
        for seed in range(3 if len(table) < 2500 else 1)
    ]
