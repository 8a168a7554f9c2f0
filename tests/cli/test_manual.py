"""docs/commands.md and docs/python.md stay true to the program."""

import inspect
import re
import typing
from collections import defaultdict
from types import UnionType

import click
import pytest

import nearwise
from nearwise.cli.commands import COMMANDS
from tests.invented import plants
from tests.pages import DOCS, run_page


def sections():
    _, *parts = re.split(r"^## (.*)$", (DOCS / "commands.md").read_text(), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def rows(text, start):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if re.match(rf"\| `{start}", line)]


def real_options(name):
    return [option for option in COMMANDS[name].params if isinstance(option, click.Option)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plants(60).write_csv("train.csv")
    plants(9, 1).write_csv("test.csv")


def test_each_command_s_options_are_listed_and_no_others():
    listed = defaultdict(set)
    for title, text in sections().items():
        for flags, _, *users in rows(text, "-"):
            named = set(re.findall(r"\w+", users[0] if users else title))
            for command in set(COMMANDS) - named if "all" in named else named:
                listed[command].update(re.findall(r"`(-[\w-]+)", flags))
    assert listed == {
        name: {flag for option in real_options(name) for flag in option.opts + option.secondary_opts}
        for name in COMMANDS
    }


@pytest.mark.usefixtures("files")
def test_the_commands_shown_run_and_give_the_keys_listed():
    shown = re.findall(
        r"^nearwise (\w+)", "".join(re.findall(r"(?s)```sh\n(.*?)```", "".join(sections().values()))), re.M
    )
    keys = defaultdict(set)
    for name, document in zip(shown, run_page("commands.md"), strict=True):
        keys[name].update(document)
    for name in keys:
        paragraph = sections()[name].partition("JSON: ")[2]
        assert set() < set(re.findall(r"`(\w+)`", paragraph)) <= keys[name], name


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "serve"])
def test_every_option_is_a_keyword_and_help_explains_every_parameter(name):
    function = getattr(nearwise, name)
    parameters = inspect.signature(function).parameters
    assert {option.name for option in real_options(name)} - {"quiet", "as_json"} <= set(parameters)
    for parameter in parameters:
        assert re.search(rf"`{parameter}`|^{parameter} : .*\n    \w", function.__doc__, re.MULTILINE), (
            parameter
        )


def test_the_functions_and_their_results_are_as_listed():
    page = (DOCS / "python.md").read_text()
    assert all(f"`{name}" in page.replace("`nearwise.", "`") for name in nearwise.__all__)
    for call, kinds, members in rows(page, r"\w+\("):
        name, *arguments = re.findall(r"\w+", call)
        signature = inspect.signature(getattr(nearwise, name))
        assert set(arguments) <= set(signature.parameters)
        returned = signature.return_annotation
        for kind in (
            returned.__args__
            if isinstance(returned, UnionType)
            else [typing.get_origin(returned) or returned]
        ):
            assert f"`{kind.__name__}`" in kinds
            assert set(re.findall(r"`(\w+)`", members)) <= {*dir(kind), *kind.__annotations__}


@pytest.mark.usefixtures("files")
def test_the_python_examples_run(monkeypatch):
    monkeypatch.setattr("logging.basicConfig", lambda level: None)
    names = {}
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", (DOCS / "python.md").read_text())), names)
    assert names["answers"].accuracy > 0.8
    assert names["sizes"] == [9]
