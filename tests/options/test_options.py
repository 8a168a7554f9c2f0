import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.settings import Settings
from nearwise.options.keywords import FitKeywords, Options, names, wholes
from nearwise.runtime.pool import thread_count


@pytest.mark.parametrize(
    ("name", "typed", "written", "meant"),
    [
        ("k", " 7", np.int64(7), 7),
        ("k", "Auto", "auto", "auto"),
        ("band", "-1:0.5", [-1, 0.5], (-1, 0.5)),
        ("classes", "2, 7,", np.array([2, 7]), ("2", "7")),
        ("max_error", "0.1%", 0.001, ((None, 0.001),)),
        ("max_error", "a=b=0.01,0.5", {"a=b": 0.01, None: 0.5}, (("a=b", 0.01), (None, 0.5))),
        ("label", "3", 3, "3"),
        ("cutoff", "0", 0, 0.0),
    ],
)
def test_the_shell_and_python_mean_the_same(name, typed, written, meant):
    assert Options({name: typed}, FitKeywords) == Options({name: written}, FitKeywords) == {name: meant}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("k", value) for value in ("0", "-1", "2.5", 2.5, True, "1,3", "", "9" * 30)),
        *(("band", value) for value in ("5:4", "4", "4:5:6", "a:b")),
        *(("max_error", value) for value in ("0", "1", "e=", "nan", "")),
        ("cutoff", "inf"),
        ("model", "svm"),
        ("threads", "0"),
        ("seed", -1),
        ("scale", "no"),
        ("drop", ","),
    ],
)
def test_a_bad_value_names_its_option(name, value):
    with pytest.raises(InputError, match=f"^--{name.replace('_', '-')} takes"):
        Options({name: value}, FitKeywords)


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(TypeError, match="Did you mean 'metric'"):
        Options({"metrik": "cosine"}, FitKeywords)


def test_options_fill_a_dataclass_and_none_is_not_given():
    given = Options({"k": "3", "metric": None, "label": "y"}, FitKeywords)
    assert given.as_(Settings) == Settings(k=3)


def test_ranges_are_inclusive():
    assert wholes("k", "1:7:2,3,10") == (1, 3, 5, 7, 10)
    assert wholes("k", range(2, 4)) == wholes("k", "2:3") == (2, 3)
    assert wholes("top", "4,all", words=("all",)) == (4, "all")


@pytest.mark.parametrize("value", ["5:1", "1:5:0", "1:2:3:4", "1:", "1:2000000000", range(1, 10**12), []])
def test_a_bad_or_endless_range_is_refused(value):
    with pytest.raises(InputError, match="--k takes"):
        wholes("k", value)


def test_a_name_may_hold_a_comma():
    assert names("drop", '"size, cm", age') == names("drop", ["size, cm", "age"]) == ("size, cm", "age")


def test_threads_are_limited_only_while_running():
    before = thread_count()
    with Options({"threads": 1}, FitKeywords).running():
        assert thread_count() == 1
    assert thread_count() == before
