"""Which column of a later file is which column of the training file."""

from dataclasses import dataclass, replace

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.options import ReadOptions
from nearwise.formats.source import Source
from nearwise.tables import imagery, naming
from nearwise.tables.labels import match_classes
from nearwise.tables.options import ColumnOptions
from nearwise.tables.pooling import own_label
from nearwise.tables.recipe import Recipe, Treatment


@dataclass(frozen=True)
class Match:
    pairs: dict[str, str]
    """From the later file's names to the recipe's."""
    label: str | None
    recipe: Recipe
    """What encodes the rows: for pictures of another size, not the training file's."""


def match_columns(source: Source, recipe: Recipe, reading: ReadOptions, options: ColumnOptions) -> Match:
    used = [treatment.name for treatment in recipe.used]
    by_name = source.named and recipe.named
    pairs = naming.pair_by_name(source.names, recipe.names) if by_name else {}
    label = source.label or next((own for own, name in pairs.items() if name == recipe.label), None)
    if label is None and source.named:
        label = _unpaired_label(source, recipe, options, pairs)
    names = [name for name in source.names if name not in (label, source.id)]
    paired = set(pairs.values())
    missing = [name for name in used if name not in paired]
    if source.sparse and by_name and all(name.startswith("column") for name in missing):
        return Match(pairs, label, recipe)
    spare = {naming.find(one, source.names) for one in (options.id, *options.keep) if one is not None}
    spare |= {name for name in names if naming.says_id(name) or naming.says_index(name, source)}
    bare = [name for name in names if name not in spare]
    if recipe.image and (other := _other_size(source, recipe, reading, bare, label)):
        return other
    if not missing:
        return Match(pairs, label, recipe)
    if by_name and not source.sparse and not (recipe.image and len(missing) == len(used) == len(bare)):
        unknown = [name for name in names if name not in pairs]
        raise InputError(
            f"{source.name} lacks the column{'s' * (len(missing) > 1)} {naming.listing(missing)} of the training "
            f"data{f', and has {naming.listing(unknown, 4)} instead' * bool(unknown)}. "
            "Give it the same columns, or leave some out of training with --drop."
        )
    return _by_position(source, recipe, [names, bare], label)


def _unpaired_label(
    source: Source, recipe: Recipe, options: ColumnOptions, pairs: dict[str, str]
) -> str | None:
    given = options.label if isinstance(options.label, str) and options.label in source.names else None
    label = given or (
        own_label(source) if recipe.image or not recipe.named or recipe.label not in recipe.names else None
    )
    return None if label in pairs else label


def _by_position(source: Source, recipe: Recipe, choices: list[list[str]], label: str | None) -> Match:
    unlabelled = [name for name in recipe.names if name != recipe.label]
    used = [treatment.name for treatment in recipe.used]
    for names in choices:
        for layout in [unlabelled, used] if label else [list(recipe.names), unlabelled, used]:
            if len(layout) == len(names) or (source.sparse and len(names) < len(layout)):
                pairs = dict(zip(names, layout, strict=False))
                if source.named != recipe.named and not recipe.image:
                    progress.note(
                        f"The columns of {source.name} were matched to the training data's by position."
                    )
                return Match(
                    pairs, label or next((o for o, n in pairs.items() if n == recipe.label), None), recipe
                )
        if label is None and len(names) == len(unlabelled) + 1 and (end := _label_end(source, recipe, names)):
            return Match(
                dict(zip((name for name in names if name != end), unlabelled, strict=True)), end, recipe
            )
    raise InputError(
        f"{source.name} has {len(choices[0]):,} columns, but the training data has {len(unlabelled):,} besides its "
        f"label. Give it the same columns{', or its own size with --image-size' * bool(recipe.image)}."
    )


def _other_size(
    source: Source, recipe: Recipe, reading: ReadOptions, names: list[str], label: str | None
) -> Match | None:
    """Pictures that are not of the training size."""
    given = reading.image if isinstance(reading.image, tuple) else None
    if source.image is None and len(names) - len(recipe.used) in range(3) and given in (None, recipe.image):
        return None
    for count in [len(names)] if label or source.named or source.image else [len(names), len(names) - 1]:
        size = source.image or (given if given and given[0] * given[1] == count else imagery.square(count))
        if size is None or size == recipe.image or (source.sparse and size != given):
            continue
        if count < len(names) and not (label := _label_end(source, recipe, names)):
            return None
        pixels = tuple(name for name in names if name != label)
        progress.note(
            "{} holds pictures of {}x{}, and the training data of {}x{}.".format(
                source.name, *size, *recipe.image or ()
            )
        )
        own = replace(recipe, treatments=tuple(map(Treatment, pixels)), image=size)
        return Match({name: name for name in pixels}, label, own)
    return None


def _label_end(source: Source, recipe: Recipe, names: list[str]) -> str | None:
    """The first or last column, if just that one holds a spread of the training classes."""
    ends = [names[0], names[-1]]
    sample = next(filter(len, (part() for part in source.parts(frozenset(ends), False))), None)
    if sample is None:
        raise source.empty()
    spreads = {}
    for name in ends:
        classes, labels = match_classes(sample, name, recipe.classes)
        known = labels[(labels >= 0) & (labels < len(recipe.classes))]
        spreads[name] = (
            len(set(known.tolist()))
            * (2 * len(known) > len(labels))
            / (1 + len(classes) - len(recipe.classes))
        )
    best = max(spreads, key=spreads.__getitem__)
    return best if spreads[best] > min(spreads.values()) else None
