"""Who may ask, and for how much."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TypeVar
from urllib.parse import urlsplit

import anyio
from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from nearwise.server.options import ServeOptions

Answer = TypeVar("Answer")

PATIENCE = 30
"""Seconds that a body may stall, and that the headers may take in all."""
MOST_WAITING = 256
_SHEET_BYTES = 1 << 18
"""The largest body for /sheet, which is parsed in this process and may take 1,000 times its size."""
_PROXY_HEADER = re.compile(r"forwarded|via|x-forwarded-.*|.*-ip")


@dataclass(frozen=True)
class Access:
    names: frozenset[str] = frozenset()
    """Host names to answer to besides localhost, in lower case."""
    neighbours: bool = True
    most_bytes: int = ServeOptions.max_body << 20
    most_rows: int = ServeOptions.max_rows
    through_proxy: bool = False
    """Whether a request that a proxy has forwarded is shown the neighbours too."""

    def knows(self, host: str) -> bool:
        """Whether to answer to this host. An address is safe: another site can only point a name here."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name == "localhost" or name in self.names or bool(ip_address(name))
        except ValueError:
            return False


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses what it can by the headers, and ends a body that stalls or runs too long."""

    app: ASGIApp
    access: Access
    proxied: ASGIApp
    """The app for requests that a proxy has forwarded."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, most = 0, self.access.most_bytes
        if scope["path"] == "/sheet":
            most = min(most, _SHEET_BYTES)

        async def bounded() -> Message:
            nonlocal received
            with anyio.move_on_after(PATIENCE):
                message = await receive()
                received += len(message.get("body", b""))
                _check_size(received, most)
                return message
            raise HTTPException(408, f"No more of the body came for {PATIENCE} seconds.")

        try:
            self._check(Headers(scope=scope), most)
        except HTTPException as refusal:
            await JSONResponse({"detail": refusal.detail}, refusal.status_code)(scope, receive, send)
        else:
            headers = MutableHeaders(scope=scope)
            kind, mark, rest = headers.get("content-type", "").partition(";")
            headers["content-type"] = kind.lower() + mark + rest  # Starlette knows a form in lower case only
            # Left to itself, nginx adds no header, but speaks HTTP/1.0.
            forwarded = scope["http_version"] == "1.0" or any(map(_PROXY_HEADER.fullmatch, headers))
            await (self.proxied if forwarded else self.app)(scope, bounded, send)

    def _check(self, headers: Headers, most: int) -> None:
        host = headers.get("host", "")
        if not self.access.knows(host):
            raise HTTPException(400, "The Host header is not this server's. Start it with --allow-host NAME.")
        origin = headers.get("origin", host).rpartition("//")[2]
        if origin != host and origin.partition(":")[0] not in self.access.names:
            raise HTTPException(403, "Pages of other sites may not use this server.")
        _check_size(int(headers.get("content-length", 0)), most)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(413, f"A body may be at most {most / 2**20:g} MB. Send less at a time.")


class Connection(H11Protocol):
    """Closes if the next request's headers never finish. uvicorn's own timer stops at their first byte."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(PATIENCE, self._close_unless_answering)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(PATIENCE, self._close_unless_answering)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _close_unless_answering(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


class Lanes:
    """Large jobs queue apart from small ones, so that they neither hold those up nor fill the memory."""

    def __init__(self) -> None:
        self._small, self._large = anyio.CapacityLimiter(4), anyio.CapacityLimiter(2)

    async def run(self, work: Callable[[], Answer], *, large: bool) -> Answer:
        lane = self._large if large else self._small
        if lane.statistics().tasks_waiting >= MOST_WAITING:
            retry = {"Retry-After": "1"}
            raise HTTPException(503, "Too many requests are waiting. Try again shortly.", retry)
        return await anyio.to_thread.run_sync(work, limiter=lane)
