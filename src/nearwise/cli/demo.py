"""`python -m nearwise.cli.demo FOLDER`: Kaggle's Digit Recognizer job on the digits in the package."""

from pathlib import Path

import click
import numpy as np
import polars as pl

from nearwise.cli.app import app
from nearwise.models.sample import sample_digits
from nearwise.models.scoring import Confusion
from nearwise.options.command_line import quoted
from nearwise.report.blocks import confusion_tables
from nearwise.report.text import as_text
from nearwise.wording import percent

_RUNS = {
    "Plain Euclidean neighbours": ("out.csv", "--k", "10"),
    "With no options, nearwise chooses the model": ("best.csv",),
}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path) -> None:
    """Write train.csv and test.csv into FOLDER, label the test digits, and score the answers."""
    digits = sample_digits()
    order = np.random.default_rng(0).permutation(len(digits))
    train, test = digits.take(order[1000:]), digits.take(order[:1000])
    names = [column.name for column in digits.features.columns]
    files = folder / "train.csv", folder / "test.csv"
    frames = [pl.from_numpy(part.features.values, names, orient="row") for part in (train, test)]
    frames[0].insert_column(0, pl.Series("label", train.labels))
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in zip(files, (frame.write_csv().encode() for frame in frames), strict=True):
        if file.exists() and file.read_bytes() != text:
            raise click.UsageError(f"{file} is not the demo's. Give another folder.")
        file.write_bytes(text)
    click.echo(
        f"Wrote {len(train):,} labelled MNIST digits to {files[0]} and {len(test):,} others to {files[1]}."
    )

    for title, (output, *options) in _RUNS.items():
        arguments = ["predict", *map(str, files), *options, "-o", str(folder / output)]
        click.echo(f"\n{title}:\n$ nearwise {' '.join(map(quoted, arguments))}")
        if status := app(arguments, "nearwise", standalone_mode=False):
            raise SystemExit(status)
        confusion = Confusion.of(test.labels, pl.read_csv(folder / output)["Label"].to_numpy(), test.classes)
        click.echo(f"Accuracy {percent(confusion.accuracy)}: {confusion.wrong} wrong of {confusion.rows:,}.")
    click.echo("\n" + as_text(list(confusion_tables(confusion.classes, confusion.counts))[1:]))


if __name__ == "__main__":
    demo()
