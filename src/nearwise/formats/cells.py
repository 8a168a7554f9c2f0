"""How people write numbers and gaps, and which text a spreadsheet takes for a formula."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse

import numpy as np
import polars as pl
from numpy.typing import NDArray

ERRORS = frozenset({"#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"})
"""What a spreadsheet shows for a formula that has no value."""
BLANKS = ERRORS | {"", "?", "na", "n/a", "nan", "<na>", "null", "\\n"}
GAPS = BLANKS | {"none", "unknown", "missing", "nil", "-", "--", "\u2013", "\u2014", "."}
"""What stands for a missing value in a column of numbers, in any letter case."""
_IS_GAP = pl.first().str.to_lowercase().is_in(GAPS)
TRUTHS = {"true": "1", "false": "0"}

# These patterns serve both Python's and Polars' regular expressions.
_DRESS = "[\\s$\u00a2-\u00a5\u0e3f\u20a0-\u20c0]"  # spaces and currency signs
_DRESSED = f"^{_DRESS}+|({_DRESS}|%)+$"
_PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_SPACES = " '\u00a0\u202f\u2019"
_POINTED = rf"[+-]?[1-9][0-9]{{0,2}}([,{_SPACES}][0-9]{{3}})+(\.[0-9]+)?"
_COMMAED = rf"[+-]?([1-9][0-9]{{0,2}}([.{_SPACES}][0-9]{{3}})+(,[0-9]+)?|[0-9]*,[0-9]+([eE][+-]?[0-9]+)?)"
_SIGN = f"^[-\u2212]{_DRESS}*"
_DEBIT = rf"^{_DRESS}*\(([^()]*)\)$|^([0-9.,]*[.,][0-9]+)-$"  # accountants write -5.00 as (5.00) or 5.00-
_WORDLESS = "^[^A-Za-z]*[0-9]([^A-Za-z]|[eE])*$"
CODE = r"0[0-9]+|[0-9]{16,}"

is_plain = re.compile(_PLAIN).fullmatch
is_code = re.compile(CODE).fullmatch
"""Whether a number would lose some of these digits: leading zeros, or more than a float holds."""
_sign, _debit, _dressed = map(re.compile, (_SIGN, _DEBIT, _DRESSED))
_is_pointed = re.compile(f"{_PLAIN}|{_POINTED}").fullmatch
_is_list = re.compile("[0-9][0-9.,]+").fullmatch
_is_commaed = re.compile(_COMMAED).fullmatch
looks_like_date = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}\b|\d{4}-\d\d-\d\dT|[A-Za-z]{3,9} \d{1,2},? \d{4}"
).match


def _undressed(cell: str) -> str:
    return _sign.sub("-", _dressed.sub("", _debit.sub(r"-\1\2", cell))) if len(cell) < 64 else cell


def is_number(cell: str) -> bool:
    return bool(is_plain(cell) or _is_pointed(bare := _undressed(cell)) or _is_commaed(bare))


def is_gap(cell: str) -> bool:
    return cell.lower() in GAPS


def are_gaps(cells: pl.Series) -> NDArray[np.bool_]:
    return cells.to_frame().select(_IS_GAP).to_series().to_numpy()


def is_value(cell: str) -> bool:
    """Whether this is a number, a date or a truth value."""
    return is_number(cell) or bool(looks_like_date(cell)) or cell.lower() in TRUTHS


def not_numbers(texts: Iterable[str]) -> set[str]:
    return set(filterfalse(is_number, filterfalse(is_plain, texts)))  # the plain ones cost no call in Python


def _shown_mark(number: str) -> str | None:
    """The decimal mark that this number must have, or None if it reads with either, as 1,234 does."""
    if "," not in number and "." not in number:
        return None
    bare = number if is_plain(number) else _undressed(number)
    return "," if not _is_pointed(bare) else None if _is_commaed(bare) else "."


def are_numbers(column: set[str]) -> bool:
    """Whether most of a column's different cells are numbers, judged on about ten of them."""
    filled = [cell for cell in sorted(column)[:: 1 + len(column) // 10] if not is_gap(cell)]
    return len(filled) < 2 * sum(map(is_number, filled))


def decimal_mark(columns: Iterable[Iterable[object]], settled: str | None) -> str | None:
    """The mark that the columns of numbers show. 1,234 and 1.234 show none: `settled` then decides."""
    texts = ({cell.strip() for cell in column if isinstance(cell, str)} for column in columns)
    # Most cells being numbers is enough, for a footer may be among them. Lists such as 1,2,3 are not.
    numbers = []
    marks: Counter[str] = Counter()
    for column in texts:
        if marks.total() > 50 and len(marks) == 1:  # no doubt is left
            break
        if re.search("[.,]", "".join(column)) and are_numbers(column):
            others = not_numbers(column)
            if not any(map(_is_list, others)):
                numbers.append(column - others)
                marks.update(filter(None, map(_shown_mark, numbers[-1])))
    if marks or settled:
        return marks.most_common(1)[0][0] if marks else settled
    # Where many cells are like 1,234 and many others are whole numbers, the mark parts thousands.
    for column in numbers:
        whole = sum(cell.lstrip("-").isdecimal() for cell in column)
        for thousands, decimal in (",.", ".,"):
            if min(whole, sum(thousands in cell for cell in column)) >= 5:
                return decimal
    return None


def to_numbers(cells: pl.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The values of trimmed cells, and which are neither a number nor a gap. Those and gaps are NaN.

    With no `decimal`, 1.234 has a decimal point and 1,234 is not read.
    """
    values = cells.cast(pl.Float64, strict=False)
    unread = values.is_null().to_numpy()
    unsettled = cells if decimal == "," else cells.filter(unread)
    if len(unsettled) and unsettled.str.contains(_WORDLESS).any():  # what follows is slow to set up
        bare = cells.str.replace(_DEBIT, "-$1$2").str.replace_all(_DRESSED, "").str.replace(_SIGN, "-")
        pointed = bare.str.contains(f"^({_PLAIN}|{_POINTED})$")
        commaed = bare.str.contains(f"^{_COMMAED}$")
        by_point = bare.str.replace_all(f"[,{_SPACES}]", "").cast(pl.Float64, strict=False)
        by_comma = bare.str.replace_all(f"[.{_SPACES}]", "").str.replace(",", ".").cast(float, strict=False)
        # What either mark could read, such as 1,234 or 1.234
        settled = ~bare.str.contains(",") | (decimal == ".")
        doubtful = by_comma if decimal == "," else pl.when(settled).then(by_point)
        read = pl.when(pointed & commaed).then(doubtful).when(commaed).then(by_comma)
        unit = pl.when(cells.str.contains("%", literal=True)).then(100).otherwise(1)
        values = pl.select(read.when(pointed).then(by_point).otherwise(values) / unit).to_series()
        unread = values.is_null().to_numpy()
    return values.to_numpy(), unread & ~are_gaps(cells) if unread.any() else unread


def spell(values: NDArray[np.generic]) -> pl.Series:
    """Numbers as text: whole ones without a fraction, NaN as a blank."""
    series = pl.Series(values)
    if series.dtype.is_float():
        return (series + 0.0).fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    return series.cast(pl.String)


def escaped(column: pl.Series) -> pl.Series:
    """Put an apostrophe before each text that a spreadsheet would run."""
    rows = _formulas(column)
    return column.clone().scatter(rows, "'" + column.gather(rows)) if len(rows) else column


def unescaped(column: pl.Series) -> pl.Series:
    """Undo `escaped`."""
    rows = _formulas(column)
    return column.clone().scatter(rows, column.gather(rows).str.strip_prefix("'")) if len(rows) else column


def _formulas(column: pl.Series) -> pl.Series:
    """The rows that hold a formula, after any apostrophes. A number or a lone sign is none."""
    rows = column.str.contains(r"(?s)^'*\s*(=.|[-+@].*[\w(])").arg_true()
    return rows.filter(to_numbers(column.gather(rows).str.strip_chars_start("'"), ".")[1])
