"""Which column of an input is which column of the training file."""

from dataclasses import dataclass, replace

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.source import Source
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables import imagery, naming
from nearwise.tables.labels import match_classes
from nearwise.tables.recipe import ColumnSpec, Recipe
from nearwise.wording import counted


@dataclass(frozen=True)
class Match:
    pairs: dict[str, str]
    """For each of the input's columns that training had, its name there."""
    label: str | None
    recipe: Recipe
    """The recipe to encode the rows by. Pictures of another size than in training have one of their own."""


def match_columns(source: Source, recipe: Recipe, reading: ReadOptions, options: ColumnOptions) -> Match:
    """Match the columns by name where both files have names, and otherwise by position."""
    by_name = source.named and recipe.named
    wanted = list(dict.fromkeys(filter(None, [*recipe.names, recipe.label])))
    pairs = naming.pair_by_name(source.names, wanted) if by_name else {}
    label = source.label or _label_among(pairs, recipe) or _renamed_label(source, recipe, options, pairs)
    names = [name for name in source.names if name not in (label, source.id)]
    paired = set(pairs.values())
    missing = [used.name for used in recipe.used if used.name not in paired]
    if source.sparse and by_name and all(name.startswith("column") for name in missing):
        return Match(pairs, label, recipe)
    spare = {naming.find(one, source.names) for one in (options.id, *options.keep) if one is not None}
    bare = [name for name in names if name not in spare and not naming.says_key(name, source)]
    if recipe.image and (other := _other_size(source, recipe, reading, bare, label)):
        return other
    if not missing:
        return Match(pairs, label, recipe)
    pixels_renamed = recipe.image and len(missing) == len(recipe.used) == len(bare)
    if not by_name or source.sparse or pixels_renamed:
        match = _by_position(source, recipe, names, label) or _by_position(source, recipe, bare, label)
        if match:
            return match
        count = sum(name != recipe.label for name in recipe.names)
        way_out = f", or its own size with {progress.option('image_size')}" if recipe.image else ""
        raise InputError(
            f"{source.name} has {counted(len(names), 'column')}, but the training data has "
            f"{count:,} besides its label. Give it the same columns{way_out}."
        )
    unknown = [name for name in names if name not in pairs]
    instead = f", and has {naming.listing(unknown, 4)} instead" if unknown else ""
    raise InputError(
        f"{source.name} lacks {naming.listing(missing)} of the training data's columns{instead}. "
        f"Give it the same columns, or leave some out of training with {progress.option('drop')}."
    )


def _label_among(pairs: dict[str, str], recipe: Recipe) -> str | None:
    return next((own for own, name in pairs.items() if name == recipe.label), None)


def _renamed_label(
    source: Source, recipe: Recipe, options: ColumnOptions, pairs: dict[str, str]
) -> str | None:
    if not source.named or (len(source.names) == len(recipe.used) and not recipe.image):
        return None
    label = options.label if isinstance(options.label, str) and options.label in source.names else None
    if label is None and (recipe.image or not recipe.named or recipe.label not in recipe.names):
        label = naming.evident_label(source)
    return None if label in pairs else label


def _by_position(source: Source, recipe: Recipe, names: list[str], label: str | None) -> Match | None:
    """Match the columns to all of the training file's, or to all but its label, or to those that are used."""
    unlabelled = [name for name in recipe.names if name != recipe.label]
    layouts = [unlabelled, [used.name for used in recipe.used]]
    for layout in layouts if label else [list(recipe.names), *layouts]:
        if len(layout) == len(names) or (source.sparse and len(names) < len(layout)):
            if source.named != recipe.named and not recipe.image:
                progress.note(f"The columns of {source.name} are matched to the training data's by position.")
            pairs = dict(zip(names, layout, strict=False))
            return Match(pairs, label or _label_among(pairs, recipe), recipe)
    if label is None and len(names) == len(unlabelled) + 1 and (end := _label_end(source, recipe, names)):
        return _by_position(source, recipe, [name for name in names if name != end], end)
    return None


def _other_size(
    source: Source, recipe: Recipe, reading: ReadOptions, names: list[str], label: str | None
) -> Match | None:
    """The match for pictures of another size than in training, or None if the input holds none such."""
    given = reading.size
    if source.image is None and len(names) - len(recipe.used) in range(3) and given in (None, recipe.image):
        return None
    for count in [len(names)] if label or source.named or source.image else [len(names), len(names) - 1]:
        size = source.image or (given if given and given[0] * given[1] == count else imagery.square(count))
        if size is None or size == recipe.image or (source.sparse and size != given):
            continue
        if count < len(names) and not (label := _label_end(source, recipe, names)):
            return None
        progress.note(f"The pictures in {source.name} are {size[0]}x{size[1]}, unlike those of training.")
        pixels = [name for name in names if name != label]
        own = replace(recipe, specs=tuple(map(ColumnSpec, pixels)), image=size)
        return Match({name: name for name in pixels}, label, own)
    return None


def _label_end(source: Source, recipe: Recipe, names: list[str]) -> str | None:
    """The first or the last column, whichever is more like the training file's label. None in a tie."""
    sample = source.sample(frozenset([names[0], names[-1]]))

    def fit(name: str) -> float:
        classes, labels = match_classes(sample, name, recipe.classes)
        known = labels[(labels >= 0) & (labels < len(recipe.classes))]
        return len(np.unique(known)) / len(classes) if 2 * len(known) > len(labels) else 0

    first, last = fit(names[0]), fit(names[-1])
    return None if first == last else names[0 if first > last else -1]
