import errno
import itertools
import os
import subprocess
import sys
from functools import partial

import pytest

from nearwise import files
from nearwise.errors import InputError


@pytest.fixture(params=["nameless", "named"])
def old(request, tmp_path, monkeypatch):
    """An existing output, with each kind of draft."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path = tmp_path / "out.csv"
    path.write_text("old")
    return path


def test_the_file_is_replaced_at_the_end_and_keeps_its_permissions(old):
    old.chmod(0o600)
    mode = old.stat().st_mode
    with files.writing(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_text() == "old"
    assert (old.read_text(), old.stat().st_mode) == ("new", mode)
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "Full"), InputError, "Free some"),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(old, fault, raised, message):
    def fail():
        with files.writing(old) as file:
            file.write(b"half")
            raise fault

    with pytest.raises(raised, match=message):
        fail()
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs files without a name")
def test_a_killed_process_leaves_nothing(tmp_path):
    script = (
        "import os\nfrom nearwise.files import writing\nwith writing('out') as f: f.write(b'x'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert list(tmp_path.iterdir()) == []


def test_an_input_is_never_written_over_under_any_name(old):
    link = old.with_name("link.csv")
    link.hardlink_to(old)
    with old.open("rb") as stream:
        for steps in itertools.permutations(
            [partial(files.check_output, link), partial(files.reading, stream)]
        ):
            with files.tracking():
                steps[0]()
                with pytest.raises(InputError, match=r"link\.csv is one of the inputs"):
                    steps[1]()
    files.check_output(link)  # in another run


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdout")
def test_standard_output_that_appends_to_a_file_is_appended_to(old):
    script = "from nearwise.files import writing\nwith writing('/dev/stdout') as f: f.write(b' new')"
    with old.open("ab") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert old.read_text() == "old new"


@pytest.mark.skipif(sys.platform == "win32", reason="only an administrator may make a link")
def test_a_link_is_written_through(old):
    link = old.with_name("link.csv")
    link.symlink_to(old)
    with files.writing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert old.read_text() == "new"


def test_a_bad_destination_is_refused_with_the_cause(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="is a folder"):
        files.check_output(tmp_path)
    with pytest.raises(InputError, match="Make its folder first"):
        files.check_output(tmp_path / "absent" / "out.csv")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(InputError, match="Permission denied"):
        files.check_output(tmp_path / "out.csv")
