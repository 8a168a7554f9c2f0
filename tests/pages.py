"""Run the commands that a docs page shows."""

import json
import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from nearwise.cli.app import app

DOCS = Path(__file__).parents[1] / "docs"


def page_text(name, section=None):
    """A whole page, or its part under one second-level heading."""
    text = (DOCS / name).read_text("utf-8")
    return text.split(f"\n## {section}\n")[1].split("\n## ")[0] if section else text


def run_page(name, section=None):
    """Each `nearwise` command of the page's sh blocks in turn, here and with --json: their documents."""
    documents = []
    for block in re.findall(r"```sh\n(.*?)```", page_text(name, section), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("nearwise "):
                result = CliRunner().invoke(
                    app, [*shlex.split(line, comments=True)[1:], "--json"], catch_exceptions=False
                )
                assert result.exit_code == 0, f"{line}\n{result.stderr}"
                documents.append(json.loads(result.stdout))
    return documents
