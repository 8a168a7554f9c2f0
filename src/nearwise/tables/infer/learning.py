"""Making the recipe from the training table, and saying what was decided."""

from collections import defaultdict
from collections.abc import Sequence

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.table import Table
from nearwise.options.files import ReadOptions
from nearwise.tables import imagery, naming, spelling
from nearwise.tables.imagery import Size
from nearwise.tables.infer.column_types import CONSTANT, EMPTY, FREE_TEXT, LIKE_AN_ID, TypeInference
from nearwise.tables.naming import ID, INDEX, REPEATED_ID
from nearwise.tables.recipe import ColumnSpec, Recipe


def learn_recipe(inference: TypeInference, classes: tuple[str, ...], reading: ReadOptions) -> Recipe:
    source, table, roles = inference.source, inference.table, inference.roles
    names = [name for name in table.names if name != roles.label]
    found = inference.specs([name for name in names if name not in roles.apart])
    pixels = [name for name, spec in found.items() if _may_be_pixel(table, spec)]
    image = None if roles.categorical or reading.no_pictures else _image_size(inference, pixels, reading.size)
    if image:
        found |= {name: ColumnSpec(name) for name in pixels}
    elif all(spec.kind == "ignored" for spec in found.values()):
        found |= _last_resort(inference, found)
    whys = {name: naming.says_key(name, source) for name in roles.apart if name not in roles.taken}
    whys |= {name: spec.why for name, spec in found.items() if spec.kind == "ignored"}
    keys = (name for why in (ID, INDEX, REPEATED_ID) for name in names if whys.get(name) == why)
    specs = tuple(found.get(name) or ColumnSpec(name, "ignored", roles.apart[name]) for name in names)
    own = tuple(name for name in source.names if name not in (source.label, source.id))
    key = roles.id or next(keys, None)
    recipe = Recipe(specs, own, source.named, roles.label, classes, key, image, source.decimal)
    overruled = {spec.name: spec for spec in specs if spec.name in roles.columns and spec.name in roles.apart}
    _report_left_out(found | overruled, grouped=roles.groups is not None)
    _warn_of_near_duplicates(recipe)
    return recipe


def _may_be_pixel(table: Table, spec: ColumnSpec) -> bool:
    if spec.why in (CONSTANT, EMPTY):
        return spec.name in table.slots or cells.is_number(table.distinct(spec.name)[0][0])
    return spec.kind != "ignored"


def _image_size(inference: TypeInference, pixels: Sequence[str], given: Size | None) -> Size | None:
    """The size of the pictures in these columns: as `given`, as the format says, or as the values show."""
    source = inference.source
    for size in (given, source.image):
        if size and size[0] * size[1] == len(pixels):
            return size
    size = imagery.find_size(inference.table, pixels)
    if given and not (size and inference.roles.input_follows):
        height, width = given
        raise InputError(
            f"{progress.option('image_size', f'{height}x{width}')} needs {height * width:,} columns of "
            f"pixels, but {source.name} has {len(pixels):,}. Check the size and {progress.option('label')}."
        )
    return size


def _last_resort(inference: TypeInference, found: dict[str, ColumnSpec]) -> dict[str, ColumnSpec]:
    """Where every column was left out, take back free text, or else row indices, or else constants."""
    source = inference.source
    for why in (FREE_TEXT, INDEX, CONSTANT) if inference.reads_text else (INDEX, CONSTANT):
        if names := [name for name in found if found[name].why == why and not naming.says_key(name, source)]:
            if why == CONSTANT:
                progress.warn(
                    f"The rows of {source.name} are all alike, so nothing tells their labels apart."
                )
            inference.roles.columns.update(names)
            return inference.specs(names)
    reasons = naming.listing(f"{name} is {spec.why}" for name, spec in found.items())
    raise InputError(
        f"{source.name} has no column to learn from{f': {reasons}' if found else ''}. "
        f"Check {progress.option('delimiter')} and {progress.option('label')}, "
        f"or choose columns with {progress.option('columns')}."
    )


def _report_left_out(found: dict[str, ColumnSpec], *, grouped: bool) -> None:
    left_out = defaultdict(list)
    for name, spec in found.items():
        if spec.kind == "ignored" and not spec.text:
            left_out[spec.why].append(name)
    if left_out:
        reasons = [f"{naming.listing(names, 200)} ({why})" for why, names in left_out.items()]
        progress.note(f"Left out: {'; '.join(reasons)}.")
    if texts := [name for name, spec in found.items() if spec.text]:
        progress.note(f"Read as free text, by its words: {naming.listing(texts)}.")
    if doubtful := [name for name, spec in found.items() if spec.why == LIKE_AN_ID]:
        progress.warn(
            f"Used as numbers, though no value repeats: {naming.listing(doubtful)}. "
            f"Leave out any ID with {progress.option('drop')}."
        )
    if not grouped and (name := next((name for name in found if found[name].why == REPEATED_ID), "")):
        progress.warn(
            f'Values of "{name}" repeat. Rows of one ID may leak across folds and flatter the accuracy; '
            f"{progress.option('groups', name)} prevents that."
        )


def _warn_of_near_duplicates(recipe: Recipe) -> None:
    columns = [(used.name, used.categories) for used in recipe.used if not used.text]
    for name, texts in [(recipe.label, recipe.classes), *columns]:
        if pair := spelling.near_duplicates(texts):
            progress.warn(
                f'"{name}" has both "{pair[0]}" and "{pair[1]}", which count as different. '
                "If they are the same, spell them alike."
            )
