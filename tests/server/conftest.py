from contextlib import ExitStack
from functools import cache
from threading import Thread

import httpx
import numpy as np
import pytest

import nearwise
from nearwise.models.sample import sample_digits
from nearwise.server.access import Access
from nearwise.server.options import ServeOptions
from nearwise.server.running import http_server, listen
from nearwise.server.service import Service


@pytest.fixture(scope="session")
def client():
    """`client(service, **access)` talks to a real server on loopback."""

    @cache
    def start(service, **access):
        listener, server = listen("127.0.0.1", 0), http_server(service, Access(**access))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))

    with ExitStack() as stack:
        yield start


def served(source):
    return Service.of(source, ServeOptions.parse({}))


@pytest.fixture(scope="session")
def digits():
    return served(None)


@pytest.fixture(scope="session")
def table():
    """Small things are `<b>small</b>`; large ones are `=1+1`."""
    rows = [
        {
            "size": size + 0.5,
            "colour": ["red", "blue"][size % 2],
            "label": "=1+1" if size > 20 else "<b>small</b>",
        }
        for size in np.random.default_rng(0).integers(0, 40, 80).tolist()
    ]
    return served(nearwise.fit(rows, k=3))


@pytest.fixture(scope="session")
def symbols():
    """Rings and bars."""
    pictures = sample_digits().features.values[:1000:5].reshape(-1, 28, 28)
    return served(nearwise.fit(pictures, ["ring"] * 100 + ["bar"] * 100, model="shape"))
