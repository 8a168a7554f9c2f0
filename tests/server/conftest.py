from contextlib import ExitStack
from functools import cache
from threading import Thread

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import nearwise
from nearwise.models.sample import sample_digits
from nearwise.server.access import Access
from nearwise.server.options import ServeOptions
from nearwise.server.running import http_server, listen
from nearwise.server.service import Service

expect.set_options(timeout=30_000)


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


@pytest.fixture
def visit(browser):
    """Open a server's page. Afterwards, no script has failed and nothing was asked of any other host."""
    pages, faults = [], []

    def go(client, path="/", **options):
        pages.append(page := browser.new_page(**options))
        home = str(client.base_url)
        page.on("pageerror", faults.append)
        page.route(
            lambda url: not url.startswith(home),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.goto(home + path)
        return page

    yield go
    for page in pages:
        page.close()
    assert not faults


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
def customers():
    """The default model on every kind of column. Those who call often leave, and IDs start with "secret"."""
    random = np.random.default_rng(0)
    rows = [
        {
            "id": f"secret{place}",
            "calls": calls,
            "plan": ["basic", "<i>plus</i>"][place % 2],
            "town": f"town{place % 60}",
            "joined": f"2023-{place % 12 + 1:02}-{place % 27 + 1:02}",
            "note": " ".join(random.choice(["the", "bill", "was", "late", "slow", "very", "good"], 7)),
            "outcome": "leaves" if calls > 5 else "stays",
        }
        for place, calls in enumerate(random.integers(0, 10, 240).tolist())
    ]
    return served(nearwise.fit(rows, label="outcome"))


@pytest.fixture(scope="session")
def symbols():
    """Rings and bars."""
    pictures = sample_digits().features.values[:1000:5].reshape(-1, 28, 28)
    return served(nearwise.fit(pictures, ["ring"] * 100 + ["bar"] * 100, model="shape"))
