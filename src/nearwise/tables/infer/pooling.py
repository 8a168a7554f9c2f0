"""Several files as one table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nearwise.errors import InputError
from nearwise.formats.source import Source
from nearwise.formats.table import Table, stacked
from nearwise.tables import naming
from nearwise.wording import counted


def pooled(sources: Sequence[Source]) -> Source:
    """A source with the columns of the first, or where all are sparse, of them all."""
    first = sources[0]
    if len(sources) == 1:
        return first
    if all(source.sparse for source in sources):
        names = {name for source in sources for name in source.names}
        first = replace(first, names=tuple(sorted(names, key=lambda name: (len(name), name))))
    pairings = [_pair(source, first) for source in sources]

    def tables(text: frozenset[str]) -> Iterator[Table]:
        for source, pairs in zip(sources, pairings, strict=True):
            table = source.read(frozenset(own for own, name in pairs.items() if name in text))
            yield table.renamed(pairs).arranged(first.names, text)

    name = f"{first.name} and {len(sources) - 1} more"
    return replace(first, name=name, whole=lambda text: stacked(tables(text)))


def _pair(source: Source, first: Source) -> dict[str, str]:
    if source.named and first.named and source.sparse == first.sparse:
        pairs = naming.pair_by_name(source.names, first.names)
        paired = set(pairs.values())
        if not source.sparse and (missing := [name for name in first.names if name not in paired]):
            raise InputError(
                f"{source.name} lacks {naming.listing(missing)}, which {first.name} has. "
                "Files that are pooled need the same columns."
            )
        return pairs
    orders = [list(source.names), list(first.names)]
    if source.label or first.label:  # a format that marks its label may hold it at the other end
        orders = [_label_last(source), _label_last(first)]
    if len(orders[0]) != len(orders[1]) or (source.image and first.image and source.image != first.image):
        raise InputError(
            f"{source.name} ({_shape(source)}) does not match {first.name} ({_shape(first)}). "
            "Files that are pooled need the same columns and label."
        )
    return dict(zip(*orders, strict=True))


def _label_last(source: Source) -> list[str]:
    label = naming.evident_label(source)
    if label is None:
        raise InputError(f"{source.name} has no column named label, so it cannot be pooled with these files.")
    return [*(name for name in source.names if name != label), label]


def _shape(source: Source) -> str:
    return "pictures of {}x{}".format(*source.image) if source.image else counted(len(source.names), "column")
