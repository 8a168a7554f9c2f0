"""The notes, warnings and errors of one request, worded for whoever sent it."""

import re
from collections.abc import Collection

from nearwise import progress
from nearwise.wording import capitalised

SETTINGS = ("sheet", "header", "footer", "delimiter", "decimal", "encoding", "length")
"""The options that the page has a control for. Each is labelled with its name."""
_OF_THE_MODEL = {"max_error": "the model's limit on mistakes"}
"""Plain words for the options that messages state as facts. A clause with one of these is kept."""
_OUT_OF_REACH = "\uffff"  # marks an option that the sender cannot give; Unicode keeps it for private use
_CLAUSES = re.compile(r"(?=, or |; )|(?<=\.)(?= [A-Z])")


class Messages(progress.Listener):
    """Keeps each message once, and spells an option as in a URL's query."""

    def __init__(self, offered: Collection[str]) -> None:
        self._offered = offered
        self._notes: dict[str, None] = {}
        self._warnings: dict[str, None] = {}

    def note(self, message: str) -> None:
        self._notes[self.worded(message)] = None

    def status(self, message: str) -> None:
        """Drop it: the sender would learn of the wait only when it is over."""

    def warn(self, message: str) -> None:
        self._warnings[self.worded(message)] = None

    def option(self, name: str, value: object) -> str:
        if name in self._offered:
            return self._spelt(name, value)
        return _OF_THE_MODEL.get(name, f"{_OUT_OF_REACH}{name}")

    def _spelt(self, name: str, value: object) -> str:
        if value is None:
            return f'"{name}"'
        return f"{name}={str(value).lower() if isinstance(value, bool) else value}"

    def worded(self, message: str) -> str:
        """Leave out any advice to give an option that the sender cannot give."""
        first, *rest = _CLAUSES.split(message)
        kept = "".join([first, *(clause for clause in rest if _OUT_OF_REACH not in clause)])
        if message.endswith(".") and not kept.endswith("."):
            kept += "."
        kept = re.sub(r"(^|\. )the ", r"\1The ", kept)  # a file's name keeps its case
        # JSON can spell half of a surrogate pair, which UTF-8 cannot.
        return kept.replace(_OUT_OF_REACH, "").encode(errors="replace").decode()

    def to_dict(self) -> dict[str, list[str]]:
        return {"notes": list(self._notes), "warnings": list(self._warnings)}

    def if_any(self) -> dict[str, list[str]]:
        """Only the lists that hold something, for a document that is otherwise a command's own."""
        return {kind: said for kind, said in self.to_dict().items() if said}


class PageMessages(Messages):
    """Names an option as the page labels it."""

    def __init__(self, offered: Collection[str]) -> None:
        super().__init__([name for name in offered if name in SETTINGS])

    def _spelt(self, name: str, value: object) -> str:
        label = capitalised(name)
        if isinstance(value, bool):
            value = "yes" if value else "no"
        return f"the setting “{label}”" if value is None else f"the setting “{label}: {value}”"
