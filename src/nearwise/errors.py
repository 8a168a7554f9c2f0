"""The errors that are the user's to fix."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input or usage. The message says what, where and what to do; the command line exits with 2."""


class RowError(InputError):
    """A fault in `row` (from 0) of some features. A caller that knows its file and line can name those."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"Row {self.row + 1}, {self.cause}"


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless the modules of an optional part are there."""
    if not all(map(find_spec, modules)):
        raise InputError(
            f'This needs the "{extra}" extra. In the nearwise checkout, run: pip install ".[{extra}]"'
        )
