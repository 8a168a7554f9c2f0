"""From training files to a data set and its recipe."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import arrays, cells
from nearwise.formats.opening import is_folder, listed, open_source, read_labels
from nearwise.formats.options import ReadOptions
from nearwise.formats.source import Expected, Source, column_names
from nearwise.formats.table import Table
from nearwise.tables import encoding, imagery, label_column, naming, treatments
from nearwise.tables.dataset import NO_LABEL, Dataset, name_rows
from nearwise.tables.labels import learn_classes
from nearwise.tables.options import ColumnOptions
from nearwise.tables.pooling import pooled
from nearwise.tables.recipe import Recipe, Treatment
from nearwise.tables.roles import Roles

_KEYS = (treatments.ID, treatments.INDEX, treatments.REPEATED_ID)


def load_training(
    sources: Any,
    reading: ReadOptions = ReadOptions(),  # noqa: B008
    options: ColumnOptions = ColumnOptions(),  # noqa: B008
    *,
    later: Any = None,
    need_label: bool = True,
) -> Dataset:
    """Read and pool `sources`. `later` is the input to come, whose header may show which column is the label."""
    source = _open_all(sources, reading)
    roles = Roles.of(source, options, lenient=later is not None)
    label = roles.label or source.label
    seeking = label is None and options.labels is None
    ahead = None
    if seeking and later is not None and not is_folder(later):
        ahead = open_source(later, reading, _expected(source), again=True)
    keys = [name for name in source.names if naming.says_id(name) or naming.says_index(name, source)]
    suspects = label_column.suspects(source, ahead) if seeking else []
    table = source.read(frozenset(filter(None, [*roles.as_typed, *keys, *suspects, label])))
    if options.labels is not None:
        label = column_names([*table.names, "label"])[-1]
        column = read_labels(options.labels, reading, len(table))
        arrays.check_label_count(source.name, len(table), column)
        table = table.with_text(label, column)
        roles = replace(
            roles, apart=roles.apart | ({source.label: "replaced by --labels"} if source.label else {})
        )
    elif seeking:
        label = label_column.find_label(
            source, table, ahead, roles.apart, need_label or bool(options.classes)
        )

    span, positions = len(table), np.arange(len(table))
    classes: tuple[str, ...] = ()
    labels = None
    if label is not None:
        classes, labels = learn_classes(table, label, options.classes)
        if (labels == NO_LABEL).any():
            positions = np.flatnonzero(labels != NO_LABEL)
            table, labels = table.take(positions), labels[positions]

    recipe = _learn(source, table, label, roles, reading, options, lenient=later is not None)
    recipe = replace(recipe, classes=classes)
    _report(recipe, roles)
    row_names = name_rows(table, recipe.id, roles.keep, positions, span, images=recipe.image is not None)
    dataset = Dataset(source.name, recipe, encoding.encode(table, recipe), labels, classes, table, row_names)
    return replace(dataset, groups=_groups(table, roles.groups), times=_times(table, roles.time))


def _open_all(sources: Any, reading: ReadOptions) -> Source:
    first, *others = listed(sources)
    opened = [open_source(first, reading)]
    if opened[0].image:  # so that folders of pictures come at one size
        reading = replace(reading, image_size=opened[0].image)
    opened += [open_source(other, reading, _expected(opened[0])) for other in others]
    for source in opened:
        if source.remark:
            progress.note(source.remark)
    return pooled(opened)


def _expected(source: Source) -> Expected:
    return Expected(frozenset(name.casefold() for name in source.names if source.named))


def _learn(
    source: Source,
    table: Table,
    label: str | None,
    roles: Roles,
    reading: ReadOptions,
    options: ColumnOptions,
    lenient: bool,
) -> Recipe:
    names = [name for name in table.names if name != label]
    open_names = [
        name for name in names if name not in roles.apart and (not roles.columns or name in roles.columns)
    ]
    judge = treatments.Judge(source, table, roles.categorical, roles.columns, options.encode == "alphabet")
    found = {treatment.name: treatment for treatment in judge.treatments(open_names)}
    flat = (treatments.CONSTANT, treatments.EMPTY)
    pixels = [n for n, t in found.items() if t.kind != "ignored" or (t.why in flat and _is_numeric(table, n))]
    image = _image_size(source, table, pixels, reading, lenient) if not roles.categorical else None
    if image:
        found |= {name: Treatment(name) for name in pixels}
    elif all(treatment.kind == "ignored" for treatment in found.values()):
        # With nothing else to go on, a column of numbers that counts up is the data.
        kept = [n for n, t in found.items() if t.why == treatments.INDEX and not naming.says_index(n, source)]
        if not kept:
            why = naming.listing(f"{name} is {treatment.why}" for name, treatment in found.items())
            raise InputError(
                f"{source.name} has no column to learn from{': ' * bool(why)}{why}. Check --delimiter and --label, or choose some with --columns."
            )
        found |= {name: Treatment(name) for name in kept}
    key = roles.id or next((n for why in _KEYS for n, t in found.items() if t.why == why), None)
    every = tuple(
        found.get(n) or Treatment(n, "ignored", roles.apart.get(n, "not in --columns")) for n in names
    )
    own = tuple(name for name in source.names if name not in (source.label, source.id))
    return Recipe(every, own, source.named, label, id=key, image=image)


def _is_numeric(table: Table, name: str) -> bool:
    return name in table.slots or cells.is_number(table.distinct(name)[0][0])


def _image_size(
    source: Source, table: Table, pixels: Sequence[str], reading: ReadOptions, lenient: bool
) -> tuple[int, int] | None:
    if reading.image == "none":
        return None
    for size in (reading.image, source.image):
        if size and size[0] * size[1] == len(pixels):
            return size
    size = imagery.find_size(table, pixels)
    if reading.image and not (size and lenient):  # the option may be meant for the input alone
        height, width = reading.image
        raise InputError(
            f"--image-size {height}x{width} needs {height * width:,} columns of pixels, "
            f"but {source.name} has {len(pixels):,}. Check the size and --label."
        )
    return size


def _report(recipe: Recipe, roles: Roles) -> None:
    left_out = defaultdict(list)
    for treatment in recipe.treatments:
        if (
            treatment.kind == "ignored"
            and treatment.name not in roles.apart
            and (not roles.columns or treatment.name in roles.columns)
        ):
            left_out[treatment.why].append(treatment.name)
    if left_out:
        progress.note(
            f"Left out: {'; '.join(f'{naming.listing(names)} ({why})' for why, names in left_out.items())}."
        )
    if (repeated := left_out.get(treatments.REPEATED_ID)) and roles.groups is None:
        progress.warn(
            f'Values of "{repeated[0]}" repeat. Rows of one ID may leak across folds and flatter the '
            f'accuracy; --groups "{repeated[0]}" prevents that.'
        )


def _groups(table: Table, name: str | None) -> NDArray[np.int64] | None:
    if name is None:
        return None
    texts, positions = table.distinct(name)
    _refuse_gaps(table, name, "groups", (texts == "").to_numpy()[positions])
    return positions.astype(np.int64)


def _times(table: Table, name: str | None) -> NDArray[np.int64] | None:
    if name is None:
        return None
    texts, positions = table.distinct(name)
    values, unread = cells.to_numbers(texts, table.decimal)
    if unread.any():
        values = encoding.to_days(table, name, None)
    _refuse_gaps(table, name, "time", np.isnan(values)[positions])
    return np.asarray(np.unique(values, return_inverse=True)[1][positions], np.int64)


def _refuse_gaps(table: Table, name: str, option: str, gaps: NDArray[np.bool_]) -> None:
    if gaps.any():
        where = table.where(int(gaps.argmax()))
        raise InputError(f'{where}, column "{name}": --{option} needs a value in every row. Fill it in.')
