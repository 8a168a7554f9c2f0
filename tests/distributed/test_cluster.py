"""A real scheduler and worker processes, on loopback."""

import os
import pickle
import socket
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster

import nearwise
from nearwise import progress
from nearwise.distributed import cluster as reaching
from nearwise.distributed.cluster import _own_version, _task
from nearwise.errors import InputError
from tests.invented import houses, plants, strokes

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def client():
    with (
        patch.dict(os.environ),  # Dask would leave later tests with one thread
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 4000)
    monkeypatch.setattr("nearwise.models.streaming._MOST_BATCHES", 2)


def tied(rows, seed):
    """Few distinct rows, so that ties at the last place straddle every cut between shards."""
    values = np.random.default_rng(seed).integers(4, size=(rows, 4))
    return pl.from_numpy(values, ["a", "b", "c", "label"], orient="row")


JOBS = {
    "ties": (tied(3000, 0), tied(1500, 1), {"k": 60, "weights": "distance", "class_weight": "balanced"}),
    "gaps": (plants(700), plants(400, 1), {"model": "knn", "max_error": 0.04}),
    "shape": (strokes(300), strokes(70, 1), {"model": "shape"}),
}


def answers(source, later, **options):
    prediction = nearwise.predict(source, later, output="out.csv", proba=True, **options)
    return Path("out.csv").read_bytes(), prediction.to_json()


def test_the_blend_gives_the_local_bytes(client):
    fitted = nearwise.fit(plants(200))
    assert answers(fitted, plants(90, 1), votes=True, client=client) == answers(
        fitted, plants(90, 1), votes=True
    )


@pytest.mark.parametrize(("model", "shards"), [("blend", None), ("logistic", None), ("knn", 2)])
def test_the_reasons_are_the_local_ones(client, model, shards):
    fitted = nearwise.fit(plants(200), model=model)
    local = answers(fitted, plants(90, 1), why=True)
    assert answers(fitted, plants(90, 1), why=True, client=client, shards=shards) == local
    assert pl.read_csv(local[0])["like"].null_count() == 0


@pytest.mark.parametrize("job", JOBS)
def test_any_number_of_shards_gives_the_local_bytes(client, job):
    training, later, options = JOBS[job]
    fitted = nearwise.fit(training, output="model.nw", **options)
    later.write_csv("later.csv")
    local = answers("model.nw", "later.csv", votes=True)
    for source, shards in [
        ("model.nw", None),
        (fitted, None),
        ("model.nw", 2),
        (fitted, 3),
        ("model.nw", 13),
    ]:
        assert answers(source, "later.csv", votes=True, client=client, shards=shards) == local, shards


@pytest.mark.parametrize(("model", "shards"), [("blend", None), ("knn", 3)])
def test_numbers_and_their_intervals_are_the_local_ones(client, model, shards):
    fitted, asked = nearwise.fit(houses(300), "price", model=model), {"interval": 0.9, "why": True}
    local, spread = (
        fitted.predict(houses(90, 1), **asked, **how) for how in ({}, {"client": client, "shards": shards})
    )
    assert spread.frame.equals(local.frame)
    assert spread.errors == pytest.approx(local.errors)


def test_shards_may_hold_fewer_rows_than_k(client):
    assert answers(tied(9, 0), tied(50, 1), k=6, client=client, shards=50) == answers(
        tied(9, 0), tied(50, 1), k=6
    )


@pytest.mark.parametrize("name", ["later.parquet", "later.csv.gz", None])
def test_other_inputs_and_models_give_the_local_bytes(client, name):
    later = plants(600, 1).drop("id").sort("label")
    if name == "later.parquet":
        later.write_parquet(name, row_group_size=100)
    elif name:
        later.write_csv(name, compression="gzip")
    nearwise.fit(plants(100), model="forest", output="model.nw")
    options = {"classes": "reed", "keep": "soil", "band": "0.2:0.8"}
    local = answers("model.nw", name or later, **options)
    assert answers("model.nw", name or later, scheduler=client.scheduler.address, **options) == local


def test_workers_read_the_files_that_they_can_reach(client, monkeypatch):
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 500_000)
    nearwise.fit(strokes(9000), k=1, output="model.nw")
    strokes(9000, 1).write_csv("later.csv")
    sent, submit = [], client.submit

    def watched(*arguments, **options):
        sent.append(len(pickle.dumps(arguments)))
        return submit(*arguments, **options)

    monkeypatch.setattr(client, "submit", watched)
    assert nearwise.predict("model.nw", "later.csv", client=client).accuracy == 1
    assert len(sent) > 3
    assert max(sent) < 50_000


def test_a_model_file_replaced_after_loading_is_not_used(client):
    nearwise.fit(tied(50, 0), k=1, output="model.nw")
    loaded = nearwise.load("model.nw")
    nearwise.fit(tied(50, 2), k=1, output="model.nw")
    assert answers(loaded, tied(50, 1), client=client) == answers(loaded, tied(50, 1))


def test_a_bad_row_on_a_worker_is_named_and_leaves_the_old_output(client):
    Path("later.csv").write_text(tied(2000, 1).write_csv() + "1,2\n")
    Path("out.csv").write_text("before")
    with pytest.raises(InputError, match=r"later\.csv, line 2002"):
        answers(tied(50, 0), "later.csv", k=1, client=client)
    assert Path("out.csv").read_text() == "before"


@pytest.mark.parametrize("shards", [1, 4])
def test_a_worker_killed_midway_changes_nothing(client, shards):
    client.wait_for_workers(2)
    fitted = nearwise.fit(tied(500, 0), k=5)
    tied(6000, 1).write_csv("later.csv")
    frames = []

    def write(frame):
        frames.append(frame)
        if len(frames) == 2:
            holder = max(client.has_what().items(), key=lambda item: sum("held" in key for key in item[1]))[0]
            psutil.Process(client.run(os.getpid, workers=[holder])[holder]).kill()

    fitted.predict("later.csv", output=write, proba=True, client=client, shards=shards)
    assert len(frames) > 10
    assert pl.concat(frames).equals(fitted.predict("later.csv", proba=True).frame)
    client.wait_for_workers(2)


def test_a_model_is_sharded_when_it_must_be_and_refused_when_that_cannot_help(client, caplog):
    fitted = nearwise.fit(strokes(1000), k=3)  # 64,000 bytes of rows

    def limit(dask_scheduler, memory):
        for worker in dask_scheduler.workers.values():
            worker.memory_limit = memory

    caplog.set_level("INFO", "nearwise")
    try:
        client.run_on_scheduler(limit, memory=160_000)
        assert answers(fitted, strokes(9, 1), client=client) == answers(fitted, strokes(9, 1))
        assert "in 2 shards" in caplog.text
        client.run_on_scheduler(limit, memory=80_000)
        with pytest.raises(InputError, match="Use 4 or more workers"):
            fitted.predict(strokes(9, 1), client=client)
    finally:
        client.run_on_scheduler(limit, memory=0)


def test_a_worker_with_another_version_is_named(client, tmp_path):
    (tmp_path / "nearwise-0.0.1.dist-info").mkdir()
    (tmp_path / "nearwise-0.0.1.dist-info" / "METADATA").write_text("Name: nearwise\nVersion: 0.0.1\n")
    worker = min(client.nthreads())
    client.run(lambda: sys.path.insert(0, str(tmp_path)), workers=[worker])
    try:
        with pytest.raises(
            InputError, match=f"{worker} has nearwise 0.0.1, and this is {nearwise.__version__}"
        ):
            nearwise.predict(tied(9, 0), tied(9, 1), client=client)
    finally:
        client.run(lambda: sys.path.remove(str(tmp_path)), workers=[worker])


def test_an_unreachable_or_empty_cluster_is_explained(monkeypatch):
    monkeypatch.setattr(reaching, "PATIENCE", 1)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unheard.getsockname()[1]}", "nonsense://127.0.0.1:1"):
            with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
                nearwise.predict(tied(9, 0), tied(9, 1), scheduler=address)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        Client(empty, set_as_default=False) as idle,
        pytest.raises(InputError, match="has no workers"),
    ):
        nearwise.predict(tied(9, 0), tied(9, 1), client=idle)


def test_losing_the_scheduler_midway_is_explained():
    tied(6000, 1).write_csv("later.csv")
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster,
        pytest.raises(InputError, match="Lost the cluster"),
    ):
        nearwise.predict(
            tied(9, 0), "later.csv", scheduler=cluster.scheduler_address, output=lambda _: cluster.close()
        )


@pytest.mark.skipif(sys.platform == "win32", reason="Wine lists no sockets")
def test_a_local_cluster_is_private_and_ends_with_the_job(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    process, frames, addresses = psutil.Process(), [], set()
    others, environment = set(process.children()), dict(os.environ)

    def write(frame):
        frames.append(frame)
        for each in {process, *process.children()} - others:
            addresses.update(
                one.laddr.ip for one in each.net_connections() if one.status == psutil.CONN_LISTEN
            )

    fitted = nearwise.fit(tied(50, 0), k=3)
    fitted.predict(tied(50, 1), scheduler="local", threads=1, output=write)
    assert pl.concat(frames).equals(fitted.predict(tied(50, 1)).frame)
    assert addresses == {"127.0.0.1"}
    assert os.environ == environment
    assert all("resource_tracker" in child.cmdline()[-1] for child in set(process.children()) - others)


def test_an_error_on_a_worker_spells_its_option_as_the_caller_does():
    class Shell(progress.Listener):
        def option(self, name, value):
            return f"--{name} {value}"

    def work():
        raise InputError(f"Use {progress.option('metric', 'gower')}.")

    relay = pickle.loads(pickle.dumps(_task(_own_version(), work)))
    with progress.listening(Shell()), pytest.raises(InputError, match=r"^Use --metric gower\.$"):
        relay.result()


@pytest.mark.parametrize("limits", [{"k": 7}, {"radius": 1}])
@pytest.mark.parametrize("input", [None, tied(40, 1)], ids=["its own rows", "other rows"])
def test_neighbours_on_a_cluster_are_the_local_ones(client, input, limits):
    nearwise.fit(tied(300, 0), k=1, metric="euclidean", output="model.nw")
    local = nearwise.neighbours(tied(300, 0), input, **limits).frame
    for data, shards in [(tied(300, 0), None), ("model.nw", 3)]:
        assert nearwise.neighbours(data, input, client=client, shards=shards, **limits).frame.equals(local)
