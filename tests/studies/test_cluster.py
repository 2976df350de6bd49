"""A real Dask scheduler and two worker processes, on loopback."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from markets import prices

import mtportfolio

distributed = pytest.importorskip("distributed", reason="Dask is not installed")
SLOW = """
import os, pathlib, time

def slow(returns, days=1):
    if len(returns) == 1:
        pathlib.Path(__file__).with_name(f"pid-{os.getpid()}").touch()
        time.sleep(0.03)
    return {returns.iloc[-days:].sum().idxmin(): 1}
"""
IMPATIENT = """
from mtportfolio import cli
from mtportfolio.util import parallel

parallel._CONNECT_SECONDS = 3
cli.main()
"""


@contextmanager
def started(folder, workers):
    file = folder / "scheduler.json"
    local = ["--host", "127.0.0.1", "--scheduler-file", file, "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--no-nanny", "--nthreads", "1"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *local, "--no-dashboard"],
            cwd=folder,
            stderr=subprocess.DEVNULL,
        )
        for words in (["scheduler", "--port", "0"], *[worker] * workers)
    ]
    try:
        with distributed.Client(
            scheduler_file=str(file), timeout=60, set_as_default=False
        ) as client:
            client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster"), 2) as found:
        yield found


def test_results_are_identical_on_a_cluster(cluster):
    table, grid, field = prices(200), {"b": "0,1,inf", "eta": "0.5:8:9"}, ["mt-eg", "pamr", "bcrp"]
    here, there = (
        mtportfolio.sweep(table, "mt-eg", grid, scheduler=at) for at in (None, cluster[0])
    )
    assert here.cells.equals(there.cells)
    assert here.summary == there.summary
    here, there = (mtportfolio.compare(table, field, scheduler=at) for at in (None, cluster[0]))
    assert here.summary == there.summary


def test_an_error_on_a_worker_keeps_its_message(cluster):
    with pytest.raises(mtportfolio.StrategyError, match="sum to 2"):
        mtportfolio.compare(prices(), {"mine": lambda returns: {"A": 2}}, scheduler=cluster[0])


def test_a_worker_killed_part_way_loses_nothing(cluster, tmp_path):
    address, (_, victim, survivor) = cluster
    (tmp_path / "mine.py").write_text(SLOW)
    arguments = prices(30), f"{tmp_path / 'mine.py'}:slow", {"days": "1:48:48"}

    def kill_once_busy():
        for _ in range(6000):
            if (tmp_path / f"pid-{victim.pid}").exists():
                return victim.kill()
            time.sleep(0.01)

    killer = threading.Thread(target=kill_once_busy)
    killer.start()
    there = mtportfolio.sweep(*arguments, scheduler=address)
    killer.join()
    assert victim.wait(10) != 0
    assert (tmp_path / f"pid-{survivor.pid}").exists()
    assert there.cells.equals(mtportfolio.sweep(*arguments).cells)


def test_a_lost_scheduler_is_one_line(tmp_path):
    (tmp_path / "mine.py").write_text(SLOW.replace("0.03", "5"))
    prices(30).to_csv(tmp_path / "prices.csv")
    words = "sweep prices.csv -s mine.py:slow --grid days=1:48:48 --no-report --out run"
    with started(tmp_path, 1) as (address, (scheduler, worker)):
        sweep = subprocess.Popen(
            [sys.executable, "-c", IMPATIENT, *words.split(), "--scheduler", address],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            while sweep.poll() is None and not (tmp_path / f"pid-{worker.pid}").exists():
                time.sleep(0.01)
            scheduler.kill()
            said = sweep.communicate(timeout=120)[1]
        finally:
            sweep.kill()
    line, *more = (line for line in said.splitlines() if not line.startswith("Compiling"))
    assert not more, said
    assert line.startswith(f"Error: The Dask scheduler at {address} was lost")
    assert sweep.returncode == 2
