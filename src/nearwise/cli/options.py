"""A command's declared options as Click's. Values stay as typed: the Python function parses them."""

import os
import sys
from collections.abc import Callable, Iterator

import click

from nearwise import progress
from nearwise.cli.terminal import Terminal, show
from nearwise.options.command_line import flag
from nearwise.options.declaration import CommandOptions, Options
from nearwise.report.document import Result
from nearwise.runtime.pool import POOL_SIZES

_SECTIONS = (
    "Options",
    "The model",
    "Cutting and setting aside",
    "Validation",
    "Columns",
    "Where a file is ambiguous",
    "Running",
)


class Command(click.Command):
    """Listens while `run` works, and shows the result that it returns."""

    def __init__(self, options: type[CommandOptions], run: Callable[..., Result | None]) -> None:
        parameters = [
            *vars(run).get("__click_params__", [])[::-1],
            *_parameters(options),
            click.Option(["-q", "--quiet"], is_flag=True, help="Print only results, warnings and errors."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document."),
        ]
        super().__init__(options.command, params=parameters, help=run.__doc__)
        self.options, self.run = options, run

    def invoke(self, ctx: click.Context) -> None:
        given = dict(ctx.params)
        ctx.obj = Terminal(self.options, given.pop("quiet"), given.pop("as_json"))
        with progress.listening(ctx.obj):
            threads = self.options.parse_each({"threads": given["threads"]}).get("threads")
            if threads and "polars" not in sys.modules:
                os.environ.update(dict.fromkeys(POOL_SIZES, str(min(threads, os.cpu_count() or 1))))
            if (result := self.run(**given)) is not None:
                show(result)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The command's own options come first, then the shared ones under their headings."""
        titles = {name: declared.section for name, declared in self.options.declared().items()}
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _SECTIONS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[titles.get(parameter.name or "", "Running")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def _parameters(options: type[Options]) -> Iterator[click.Option]:
    for name, declared in options.declared().items():
        option, help = declared.option, declared.option.explained(flag)
        spellings = [*(option.flags or [flag(name)]), name]
        if option.flags == []:
            continue
        if option.repeated:
            help += " May be repeated."
            yield click.Option(spellings, metavar=option.metavar, help=help, multiple=True, callback=_joined)
        elif option.metavar:
            yield click.Option(spellings, metavar=option.metavar, help=help, required=option.required)
        else:
            yield click.Option(spellings, help=help, is_flag=True, default=None)


def _joined(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    return ",".join(values) or None
