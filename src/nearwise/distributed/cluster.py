"""Reaching a Dask cluster, and running our functions on it. Dask schedules, retries and carries them."""

import asyncio
import ctypes
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from multiprocessing import resource_tracker
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, Nanny
from distributed.comm.core import CommClosedError

from nearwise import progress
from nearwise.errors import InputError
from nearwise.runtime.pool import POOL_SIZES, thread_count, threads
from nearwise.runtime.process import kept_environment
from nearwise.runtime.relay import Relay

PATIENCE = 10
"""Seconds to wait for the scheduler, and then for its first worker."""

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


@contextmanager
def connected(scheduler: str | Client) -> Iterator["Cluster"]:
    """`scheduler` is an address, "local" for a cluster that lasts as long as the block, or a client."""
    with ExitStack() as stack:
        # A model that the workers cannot read travels in the graph, from where Dask can send it again.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}))
        client = scheduler
        if not isinstance(client, Client):
            client = stack.enter_context(_client(client, stack))
        try:
            yield Cluster(client)
        except KilledWorker as error:
            raise InputError(
                "Several workers died on the same piece of work, most likely for want of memory. "
                f"Give them more, or split the model with {progress.option('shards')}."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise InputError(
                "Lost the cluster during the job. See the scheduler's log, and run it again."
            ) from error


def _client(address: str, stack: ExitStack) -> Client:
    if address == "local":
        with ThreadPoolExecutor(1) as starter:  # Ctrl-C lets the start finish, so that it can be undone
            cluster = starter.submit(_start_local, stack, thread_count()).result()
        return Client(cluster, set_as_default=False)
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786, or `local`."
        ) from error


def _start_local(stack: ExitStack, workers: int) -> LocalCluster:
    # A terminal sends Ctrl-C to the workers too. They inherit this thread's mask, and leave it to us.
    if hasattr(signal, "pthread_sigmask"):
        resource_tracker.ensure_running()  # starting it later would clear the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    stack.enter_context(kept_environment())  # Dask sets its workers' thread limits in ours, for good
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,  # throwaway keys: otherwise any user of this machine could run code as this one
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,  # Dask would count a mapped model, which the workers share, against each of them
        silence_logs=logging.CRITICAL,
        env=dict.fromkeys(POOL_SIZES, "1"),
    )
    stack.enter_context(cluster)
    stack.callback(cluster.sync, _dismiss, list(cluster.workers.values()))
    return cluster


async def _dismiss(nannies: list[Nanny]) -> None:
    """Stop the workers. A cluster that closes would wait seconds for work whose result nobody wants."""
    await asyncio.gather(*(nanny.close(timeout=0.5) for nanny in nannies), return_exceptions=True)


class Cluster:
    """Workers that all run this version of nearwise."""

    def __init__(self, client: Client) -> None:
        self._client, self._version = client, _own_version()
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(
                "The Dask scheduler has no workers. Start some with `dask worker ADDRESS`."
            ) from None

        def installed() -> str | None:  # local, so that it travels by value to a worker that lacks nearwise
            try:
                return version("nearwise")
            except PackageNotFoundError:
                return None

        for worker, found in client.run(installed).items():
            _check_version(f"The worker at {worker}", found, self._version)
        workers = client.scheduler_info(n_workers=-1)["workers"]
        self.workers: list[str] = sorted(workers)
        self.threads: int = sum(worker["nthreads"] for worker in workers.values())
        self.memory: float = min(worker["memory_limit"] or float("inf") for worker in workers.values())
        """The smallest worker's limit, in bytes."""

    def everywhere(self, test: Callable[[], bool]) -> bool:
        return all(self._client.run(test).values())

    def hold(self, value: object, worker: str | None = None) -> "Future[Any]":
        """Keep a value on the cluster. Unlike a scattered one, it outlives the worker that has it."""
        return self._client.submit(_held, value, pure=False, **_near(worker))

    def submit(
        self, work: Callable[..., Any], *arguments: object, worker: str | None = None
    ) -> "Future[Any]":
        """Start some work. Pass its future to `result`, which also repeats the work's messages here."""
        return self._client.submit(_task, self._version, work, *arguments, pure=False, **_near(worker))

    @staticmethod
    def result(future: "Future[Any]") -> Any:
        return future.result().result()


def _near(worker: str | None) -> dict[str, Any]:
    return {"workers": [worker], "allow_other_workers": True} if worker else {}


def _held(value: object) -> object:
    return value


def _task(wanted: str, work: Callable[..., Any], *arguments: object) -> Relay:
    """Do some work on one thread, since a worker runs as many tasks at once as it has threads."""
    _check_version("A worker that joined during the job", _own_version(), wanted)
    with threads(1), _reusing_memory():
        return Relay.of(partial(work, *arguments))


@contextmanager
def _reusing_memory() -> Iterator[None]:
    """Dask has glibc give back every freed array, which slows a search by a fifth. Suspend that."""
    eager = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not (eager.isdecimal() and sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt")):
        yield
        return
    libc.mallopt(_TRIM_THRESHOLD, 64 << 20)  # the most that glibc would reach by itself
    libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, int(eager))
        libc.mallopt(_MMAP_THRESHOLD, 128 << 10)


@cache
def _own_version() -> str:
    return version("nearwise")


def _check_version(worker: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        has = f"nearwise {found}" if found else "no nearwise"
        raise InputError(
            f"{worker} has {has}, and this is {wanted}. Install the same version on every worker."
        )
