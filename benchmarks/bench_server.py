"""A bounded load test of `nearwise serve` on loopback. The clients share the server's cores."""

import io
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import httpx
import numpy as np
import polars as pl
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


def digit_jobs():
    digits = mnist()[2]
    return {
        "`/predict`, one digit": [encoded("/predict", json=[digit.tolist()]) for digit in digits[:640]],
        "`/predict`, 100 digits": [
            encoded("/predict", json=part.tolist()) for part in np.split(digits[:6400], 64)
        ],
        "`/read`, a five-digit code": [envelope(five) for five in np.split(digits[:640], 128)],
    }


def table_jobs(frame):
    records = frame.head(256).to_dicts()
    many = [frame.sample(1000, seed=seed).write_csv() for seed in range(32)]
    return {
        "`/predict`, one row of a table": [encoded("/predict", json=[row]) for row in records],
        "`/predict`, 1,000 rows of a table": [encoded("/predict", files={"file": rows}) for rows in many],
        "`/explain`, one row of a table": [encoded("/explain", json=row) for row in records[:128]],
    }


def invented_table(count):
    """Eight numbers and four categories, with a label that depends on a few of them."""
    random = np.random.default_rng(0)
    numbers, codes = random.normal(size=(8, count)).round(3), random.integers(0, 6, (4, count))
    score = numbers[0] * numbers[1] + numbers[2] + (codes[0] > 2) + random.normal(0, 0.5, count)
    columns = {f"number{at}": column for at, column in enumerate(numbers)}
    columns |= {f"category{at}": np.array(list("abcdef"))[column] for at, column in enumerate(codes)}
    return pl.DataFrame(columns | {"label": np.where(score > 0.5, "yes", "no")})


def served(source, jobs):
    command = [*NEARWISE, "serve", *source, "--port", "0", "--json", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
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


def rows():
    yield from served([], digit_jobs())
    frame = invented_table(7000)
    with TemporaryDirectory() as folder:
        frame.head(5000).write_csv(training := f"{folder}/training.csv")
        yield from served([training], table_jobs(frame.tail(2000).drop("label")))
