"""A bounded load test of `nearwise serve` on loopback. The clients share the server's cores."""

import io
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
from PIL import Image

from benchmarks.harness import Row, mnist
from benchmarks.processes import NEARWISE

CLIENTS, ROUNDS = 32, 4


def encoded(path, **content):
    request = httpx.Request("POST", path, **content)
    return path, request.read(), {"Content-Type": request.headers["Content-Type"]}


def envelope(digits):
    strip = Image.fromarray(255 - np.pad(np.hstack(digits.reshape(-1, 28, 28)), 6))
    strip.resize((2 * strip.width, 2 * strip.height)).save(file := io.BytesIO(), "PNG")
    return encoded("/read", files={"image": ("code.png", file.getvalue())})


def load(url, requests, clients):
    """The seconds in all, and each request's seconds and status. httpx would cost more than the server."""

    def client(share):
        results = []
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
            for request in share:
                start = time.perf_counter()
                connection.request("POST", *request)
                (response := connection.getresponse()).read()
                results.append((time.perf_counter() - start, response.status))
        return results

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        results = np.concatenate(list(pool.map(client, [requests[i::clients] for i in range(clients)])))
    return time.perf_counter() - start, *results.T


def rows():
    digits = mnist()[2]
    jobs = {
        "`/predict`, one digit": [encoded("/predict", json=[digit.tolist()]) for digit in digits[:640]],
        "`/predict`, 100 digits": [
            encoded("/predict", json=part.tolist()) for part in np.split(digits[:6400], 64)
        ],
        "`/read`, a five-digit code": [envelope(five) for five in np.split(digits[:640], 128)],
    }
    with subprocess.Popen([*NEARWISE, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(b"".join(server.stdout.readline() for _ in range(3)))["url"]
            for title, requests in jobs.items():
                alone = np.median(load(url, requests[:40], 1)[1])
                rounds = [
                    (*load(url, requests, CLIENTS), psutil.Process(server.pid).memory_info().rss / 1e6)
                    for _ in range(ROUNDS)
                ]
                seconds, latencies, statuses, megabytes = zip(*rounds, strict=True)
                median, slow = 1000 * np.quantile(latencies, [0.5, 0.99])
                remark = (
                    f"alone. {CLIENTS} clients: {np.size(statuses) / sum(seconds):.0f} a second, "
                    f"median {median:.0f} ms, 99th percentile {slow:.0f} ms, "
                    f"{np.sum(np.array(statuses) != 200)} errors in {np.size(statuses):,}; "
                    f"MB after each round: {', '.join(f'{each:.0f}' for each in megabytes)}"
                )
                yield Row(f"HTTP {title}", alone, remark=remark)
        finally:
            server.terminate()
