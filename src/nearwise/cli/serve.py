"""`nearwise serve`."""

from typing import Any

import click

from nearwise.cli import options
from nearwise.cli.terminal import show
from nearwise.errors import require_extra


@options.command("serve", short_help="Serve a model over HTTP, with a page to draw or upload on.")
@click.argument("source", required=False)
@click.option("--port", metavar="N", default="8000", help="Default: 8000. With 0, any free port.")
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", help="Default: 127.0.0.1, this machine only.")
@click.option(
    "--allow-host", metavar="NAME", multiple=True, help="Also answer to this name. May be repeated."
)
@options.switch(
    "--neighbours/--no-neighbours", "Show training pictures. Default: only if no other machine can ask."
)
@options.option("--max-body", "MB", "The largest request. Default: 64.")
@options.option("--max-rows", "N", "The most rows in a request. Default: 100000.")
@options.model
@options.decision
@options.groups
@options.data
@options.seed
@options.common
def command(source: str | None, **given: Any) -> None:
    """Answer GET /health, POST /predict and POST /read, and show a page at /.

    SOURCE is labelled data or a saved model. Without it, the embedded digits are served.
    """
    require_extra("serve", "fastapi", "fastapi_offline", "python_multipart", "uvicorn")
    from nearwise.server.running import serve

    serve(source, show, **given)
