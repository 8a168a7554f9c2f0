"""The `nearwise` program: its commands, and how a run ends."""

import errno
import gc
import io
import os
import signal
import sys
from typing import Any

import click
from click.exceptions import Exit

from nearwise.cli.commands import COMMANDS
from nearwise.cli.terminal import say
from nearwise.errors import InputError
from nearwise.wording import suggestion


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name == "neighbors":
            return COMMANDS["neighbours"]
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, COMMANDS)}")
        return COMMANDS[cmd_name]

    def invoke(self, ctx: click.Context) -> Any:
        """What the user can put right exits with 2. Anything else is our fault: a traceback, and 1."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            say("Stopped.")
            raise Exit(128 + signal.SIGINT) from None
        except InputError as error:
            say(f"Error: {error}")
        except MemoryError as error:
            say(f"Error: Out of memory. {error}".rstrip())
        except OSError as error:
            if error.errno in (None, errno.EPIPE):
                raise  # Click ends quietly when the reader of a pipe has gone
            say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror}.")
        raise Exit(2)


@click.group(
    "nearwise",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="nearwise", message="%(package)s %(version)s")
def app() -> None:
    """Predict classes and numbers for table rows, and label digits, by their nearest examples.

    \b
      nearwise predict train.csv test.csv -o out.csv
      nearwise study train.csv -o report.html
      nearwise read envelope.jpg
    """


def main() -> None:
    # A closed stream is None. Opened in this order, the stand-ins also keep other files off its descriptor.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of the user's text
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as for Ctrl-C, leaving no partial file
    # Numba and Polars bring many long-lived objects. Looking through them for garbage while they are
    # imported, and again at exit, would take a fifth of a short run.
    gc.set_threshold(100_000)
    try:
        app(prog_name="nearwise")
    finally:
        gc.freeze()
