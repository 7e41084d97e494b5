import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import flicker
from tests.support.commands import call, reply_of, spawn, wait_for
from tests.support.films import encode, walkers
from tests.support.results import assert_same


@pytest.fixture
def cluster(plugins, tmp_path_factory):
    """The address of a scheduler on loopback, and its two workers' processes."""
    home = tmp_path_factory.mktemp("dask")
    contact = home / "scheduler.json"

    def launch(role, *options):
        common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *common, *options]
        return subprocess.Popen([*command, f"--scheduler-file={contact}"], cwd=home)

    processes = [launch("scheduler", "--port=0")]
    processes += [launch("worker", "--nthreads=1", "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file=str(contact), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(contact.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_every_film_is_done_though_a_worker_is_killed(cluster):
    address, (victim, _) = cluster
    films = [encode(f"films/{seed}.mp4", walkers(150, seed)) for seed in range(3)]
    Path("films/bad.mp4").write_text("not a film")
    process = spawn("run", "films", "-o", "out", "--detector=squares", "--scheduler", address, "-q")

    def is_at_work():
        held = [Path(file.path) for file in psutil.Process(victim.pid).open_files()]
        return any(path.suffix == ".partial" and path.stat().st_size > 9000 for path in held)

    wait_for(is_at_work)
    victim.kill()
    reply = reply_of(process)
    assert reply.refused("bad.mp4", "not a video")
    assert "3 done, 1 failed" in reply.out
    for film in films:
        here = flicker.run(film, detector="squares", workers=0)
        assert_same(flicker.open_results(f"out/{film.stem}.poses.h5"), here)


def test_workers_can_be_asked_of_a_cluster_that_may_have_no_children():
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
        (outcome,) = flicker.run_all(encode("a.mp4", walkers(2)), workers=1, scheduler=address)
    assert (outcome.problem, outcome.frames) == (None, 2)


def test_a_scheduler_that_does_not_answer(sample, monkeypatch):
    monkeypatch.setattr("flicker.pipeline.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert call("run", sample, "--scheduler", address).refused("no Dask scheduler answers")
