"""Open the port, prepare the model, and answer until stopped."""

import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import uvicorn

from nearwise import progress
from nearwise.errors import InputError
from nearwise.progress import option
from nearwise.report.blocks import Block
from nearwise.report.document import Result
from nearwise.runtime.process import running
from nearwise.server.access import Access, Connection
from nearwise.server.app import create_app
from nearwise.server.options import ServeOptions
from nearwise.server.service import Service


@dataclass(frozen=True, repr=False)
class Listening(Result):
    url: str

    def blocks(self) -> Iterator[Block]:
        yield f"Serving on {self.url} (API docs at {self.url}/docs). Ctrl-C stops it."

    def to_dict(self) -> dict[str, Any]:
        return {"url": self.url}


def serve(source: object, options: ServeOptions, ready: Callable[[Listening], None]) -> None:
    host = options.host
    with listen(host, options.port) as listener, running(options.threads, options.device):
        address, port = listener.getsockname()[:2]
        names, private = host_names(host, address, options.allow_host)
        if not private:
            progress.warn("Anyone who can reach this server can use the model: it has no login and no TLS.")
        neighbours = private if options.neighbours is None else options.neighbours
        access = Access(names, neighbours, options.max_body << 20, options.max_rows, bool(options.neighbours))
        server = http_server(Service.of(source, options), access)
        shown = "localhost" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        ready(Listening(f"http://{shown}:{port}"))
        server.run([listener])


def http_server(service: Service, access: Access) -> uvicorn.Server:
    """A server of plain HTTP only, since the guard expects neither WebSockets nor lifespan events."""
    app = create_app(service, access)
    config = uvicorn.Config(
        app, http=Connection, ws="none", lifespan="off", log_level="warning", timeout_graceful_shutdown=2
    )
    return uvicorn.Server(config)


def host_names(host: str, address: str, allowed: Sequence[str]) -> tuple[frozenset[str], bool]:
    """The names to answer to, and whether only this machine can ask. A further name may be a proxy's."""
    loopback = ip_address(address).is_loopback
    names = [host, *allowed, *([] if loopback else [socket.gethostname()])]
    return frozenset(map(str.lower, names)), loopback and not allowed


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            f"Try another {option('port')} or {option('host')}."
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
