import shlex

import numpy as np
import pytest
from click.testing import CliRunner

import nearwise
from nearwise.cli.app import app
from nearwise.commands.compare.options import CompareOptions
from nearwise.commands.fit.options import FitOptions
from nearwise.errors import InputError
from nearwise.models.settings import Settings
from nearwise.options.command_line import command_line
from nearwise.options.parsers import names, wholes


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
        ("image_size", "20X28", [20, 28], (20, 28)),
        ("delimiter", "tab", "\t", "\t"),
        ("cutoff", "0", 0, 0.0),
    ],
)
def test_the_shell_and_python_mean_the_same(name, typed, written, meant):
    assert FitOptions.parse({name: typed}).as_given() == {name: meant}
    assert FitOptions.parse({name: written}).as_given() == {name: meant}
    _, _, _, _, text = shlex.split(command_line(FitOptions, "a.csv", {name: meant}))
    assert FitOptions.parse({name: text}).as_given() == {name: meant}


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
        ("delimiter", "ab"),
        ("decimal", ";"),
        ("encoding", "nonesuch"),
        ("image_size", "28"),
    ],
)
def test_a_bad_value_names_its_option(name, value):
    with pytest.raises(InputError, match=f"^{name}= takes"):
        FitOptions.parse({name: value})


@pytest.mark.parametrize(("name", "value"), [("folds", 1), ("splits", 0), ("holdout", 20), ("models", [int])])
def test_a_bad_value_for_validation_names_its_option(name, value):
    with pytest.raises(InputError, match=f"^{name}= takes"):
        CompareOptions.parse({name: value})


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(TypeError, match="Did you mean 'metric'"):
        FitOptions.parse({"metrik": "cosine"})


def test_options_fill_a_dataclass_and_none_is_not_given():
    given = FitOptions.parse({"k": "3", "metric": None, "label": "y"})
    assert (given.settings, given.table.label, given.given) == (Settings(k=3), "y", ("k", "label"))


def test_ranges_are_inclusive():
    assert wholes()("1:7:2,3,10") == (1, 3, 5, 7, 10)
    assert wholes()(range(2, 4)) == wholes()("2:3") == (2, 3)
    assert wholes(["all"])("4,all") == (4, "all")


@pytest.mark.parametrize("value", ["5:1", "1:5:0", "1:2:3:4", "1:", "1:2000000000", range(1, 10**12), []])
def test_a_bad_or_endless_range_is_refused(value):
    with pytest.raises(InputError, match="k= takes"):
        CompareOptions.parse({"k": value})


@pytest.mark.parametrize("typed", ["3", "1:30", "1:15:2", "1,3,4,5", "9,7,5,3", "auto"])
def test_values_of_k_are_written_back_as_typed(typed):
    assert command_line(CompareOptions, "a", CompareOptions.parse({"k": typed}).as_given()).endswith(
        f"--k {typed}"
    )


def test_a_name_may_hold_a_comma():
    assert names('"size, cm", age') == names(["size, cm", "age"]) == ("size, cm", "age")


def test_an_option_is_named_as_its_caller_spelt_it(tmp_path):
    (data := tmp_path / "a.csv").write_text("x,label\n1,a\n2,b\n")
    with pytest.raises(InputError, match=r"^k= is for knn, not for model='forest'"):
        nearwise.fit(data, model="forest", k=1)
    result = CliRunner().invoke(app, ["predict", str(data), str(data), "--model", "forest", "--k", "1"])
    assert "Error: --k is for knn, not for --model forest" in result.stderr
