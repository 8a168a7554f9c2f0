import itertools

import pytest

from nearwise import progress


@pytest.fixture
def csv(tmp_path):
    """Writes a file of lines, or of columns given by keyword."""
    numbers = itertools.count()

    def write(*lines, **columns):
        if columns:
            lines = [",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]]
        path = tmp_path / f"file{next(numbers)}.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


class Recorder(progress.Listener):
    def __init__(self):
        self.notes = self.warnings = ""

    def note(self, message):
        self.notes += message + "\n"

    def warn(self, message):
        self.warnings += message + "\n"


@pytest.fixture(autouse=True)
def said():
    with progress.listening(recorder := Recorder()):
        yield recorder
