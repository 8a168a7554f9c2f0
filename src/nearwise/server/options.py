"""The options of `serve`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.options import LearningOptions
from nearwise.commands.read.options import OcrOptions
from nearwise.options.declaration import Option
from nearwise.options.parsers import name, names, switch, whole


@dataclass(frozen=True, kw_only=True)
class ServeOptions(LearningOptions):
    command = "serve"

    recognising: OcrOptions
    port: Annotated[int, Option(whole(0, 65535), "N", "Default: 8000. With 0, any free port.")] = 8000
    host: Annotated[str, Option(name, "ADDRESS", "Default: 127.0.0.1, this machine only.")] = "127.0.0.1"
    allow_host: Annotated[
        tuple[str, ...], Option(names, "NAME", "Also answer to this name.", repeated=True)
    ] = ()
    neighbours: Annotated[
        bool | None,
        Option(
            switch,
            "",
            "Show training rows and pictures. Default: only if no other machine can ask.",
            ["--neighbours/--no-neighbours"],
        ),
    ] = None
    max_body: Annotated[int, Option(whole(), "MB", "The largest request. Default: 64.")] = 64
    max_rows: Annotated[int, Option(whole(), "N", "The most rows in a request. Default: 100000.")] = 100_000
