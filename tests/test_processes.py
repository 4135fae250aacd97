"""Tests of runs that are killed, interrupted, concurrent or distributed."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import hinexp
from hinexp.execution import runner
from hinexp.execution.runner import JobRunner
from tests.support import BOOKS, HINEXP, read_metrics, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books")
METHODS = {
    "P": "popularity",
    "N": {"method": "nmf", "search": {"factors": [2, 4, 6]}},
    "U": "user_cf",
}
BLOCKING_PLUGIN = """\
import os, pathlib, time
import numpy as np
import hinexp

class Waiting(hinexp.Method):
    directory: str

    def scorer(self, state, training):
        def score(queries):
            (pathlib.Path(self.directory) / f"{os.getpid()}.pid").touch()
            while not (pathlib.Path(self.directory) / "go").exists():
                time.sleep(0.02)
            return np.tile(training.links.sum(axis=0), (len(queries), 1))

        return score
"""


@contextmanager
def start_process(*command, **options):
    # A shell's background job ignores SIGINT, and its children would inherit that.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        list(map(str, command)), start_new_session=True, text=True, **options
    )
    signal.signal(signal.SIGINT, previous_handler)
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition):
    for _ in range(60_000):
        if result := condition():
            return result
        time.sleep(0.002)
    raise TimeoutError


def write_blocking_plugin():
    Path("waiting.py").write_text(BLOCKING_PLUGIN)
    return {"W": {"method": "waiting:Waiting", "directory": str(Path.cwd())}}


def wait_for_blocked_worker():
    return int(wait_until(lambda: next(Path().glob("*.pid"), None)).stem)


def test_rerun_after_five_kills_matches_uninterrupted_run():
    config = write_config(methods=METHODS, seeds=list(range(12)))
    run_cli("run", config, "--out", "uninterrupted", "--no-report")
    total, rng = len(list(Path("uninterrupted/.jobs").iterdir())), np.random.default_rng(0)
    for job_count in [*np.sort(rng.choice(np.arange(1, total - 8), 4, replace=False)), total]:
        with start_process(*HINEXP, "run", config, "--no-report") as process:
            wait_until(
                lambda job_count=job_count: (
                    len(list(Path("results/.jobs").glob("*.npz"))) >= job_count
                )
            )
            time.sleep(rng.random() / 200)
            process.kill()
    run_cli("run", config, "--no-report")
    assert (
        Path("results/books/metrics.csv").read_bytes()
        == Path("uninterrupted/books/metrics.csv").read_bytes()
    )


@pytest.mark.parametrize(
    ("signal_number", "jobs", "status"),
    [(signal.SIGINT, 1, 130), (signal.SIGTERM, 2, 143), (signal.SIGKILL, 1, -9)],
)
def test_signal_stops_all_workers(signal_number, jobs, status):
    config = write_config(methods=write_blocking_plugin(), seeds=[0, 1])
    with start_process(
        *HINEXP, "run", config, "--jobs", jobs, "--no-report", stderr=subprocess.PIPE
    ) as process:
        wait_for_blocked_worker()
        # Ctrl-C reaches all processes, and the other signals only the driver.
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        # The workers share the pipe, so it closes only after they have all exited.
        message = process.communicate(timeout=60)[1]
    assert process.returncode == status and "Traceback" not in message
    assert (message.startswith("Stopped.") and "--resume" in message) == (
        signal_number != signal.SIGKILL
    )


def test_resume_after_sigkill_reuses_the_finished_plugin_jobs():
    methods = write_blocking_plugin()
    Path("done").mkdir()
    Path("done/go").touch()
    config = write_config(methods={"Done": methods["W"] | {"directory": "done"}} | methods)
    with start_process(*HINEXP, "run", config) as process:
        wait_for_blocked_worker()
        process.kill()
    Path("go").touch()
    assert "Reused 1 of 2 jobs" in run_cli("run", config, "--resume", "--no-report").stderr


def test_worker_processes_match_serial_run():
    config = write_config(methods=METHODS | {"D": "div_heterec", "H": "heteblend"}, seeds=[0, 1])
    for jobs in (1, 2):
        run_cli("run", config, "--jobs", jobs, "--out", jobs, "--no-report")
    assert read_metrics("1/books").equals(read_metrics("2/books"))


@pytest.mark.parametrize(("seconds", "counts"), [(1e6, []), (-1, [2])])
def test_small_network_uses_processes_only_for_slow_jobs(seconds, counts, monkeypatch):
    pool_sizes = []

    def create_pool(source, count):
        pool_sizes.append(count)
        return runner.InProcessPool(source)

    monkeypatch.setattr(runner, "ProcessPool", create_pool)
    monkeypatch.setattr(runner, "get_thread_count", lambda: 2)
    monkeypatch.setattr(runner, "get_memory_limit", lambda: 2**33)
    monkeypatch.setattr(runner, "MIN_SERIAL_SECONDS", seconds)
    run_cli("run", write_config(methods={"P": "popularity"}, seeds=[0, 1, 2]), "--no-report")
    assert pool_sizes == counts


def test_sliced_ranking_matches_unsliced(monkeypatch):
    config = BOOKS | {"methods": METHODS | {"R": "ppr"}, "metrics": ["auc", "map", "gini@5"]}
    expected = hinexp.run(config).table
    monkeypatch.setattr(JobRunner, "_choose_slice_count", lambda *_: 3)
    assert hinexp.run(config).table.equals(expected)


SLICED_PLUGIN = """\
import os, pathlib, time
import numpy as np
import hinexp

class Sliced(hinexp.Method):
    directory: str

    def log(self, *words):
        with open(pathlib.Path(self.directory) / "log", "a") as log:
            print(os.getpid(), *words, file=log)

    def learn(self, training, seed):
        self.log("learn", 0)
        rng = np.random.default_rng(seed)
        return {"factors": [rng.random((n, 50), np.float32) for n in training.links.shape]}

    def scorer(self, state, training):
        self.log("scorer", 0)
        blocks = []

        def score(queries):
            self.log("block", queries[0])
            blocks.append(queries)
            # Each worker finishes one slice, and waits in its second.
            while len(blocks) > 1 and not (pathlib.Path(self.directory) / "go").exists():
                time.sleep(0.02)
            return state["factors"][0][queries] @ state["factors"][1].T

        return score
"""


def read_log(event):
    """Return the process id and the first query of each `event` in the log of `Sliced`."""
    lines = Path("log").read_text().splitlines() if Path("log").exists() else []
    return [(int(pid), int(query)) for pid, kind, query in map(str.split, lines) if kind == event]


def test_cluster_slices_job_and_reruns_only_killed_workers_slice(tmp_path_factory):
    """The workers run in another directory, and see neither the data nor the plug-in's file."""
    from distributed import Client

    dask, cluster_directory = (
        Path(sys.executable).with_name("dask"),
        tmp_path_factory.mktemp("cluster"),
    )
    Path("sliced.py").write_text(SLICED_PLUGIN)
    pairs = "".join(f"{user},{(user + 7 * n) % 90}\n" for user in range(1000) for n in range(5))
    Path("bought.csv").write_text("user,item\n" + pairs)
    bought = {"from": "user", "to": "item", "file": "bought.csv"}
    config = write_config(
        schema={"nodes": {"user": "U", "item": "I"}, "relations": {"bought": bought}},
        task={"relation": "bought"},
        methods=METHODS
        | {"S": {"method": "sliced:Sliced", "directory": str(Path.cwd())}, "R": "ppr"},
        seeds=[0],
    )
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:
        file = cluster_directory / "scheduler.json"
        stack.enter_context(
            start_process(
                dask,
                "scheduler",
                *local,
                "--port",
                0,
                "--scheduler-file",
                file,
                cwd=cluster_directory,
            )
        )
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        worker = dask, "worker", address, *local, "--nthreads", 1, "--no-nanny"
        for _ in range(2):
            stack.enter_context(start_process(*worker, cwd=cluster_directory))
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        cluster_options = "--scheduler", address, "--out", "cluster", "--no-report"
        run = stack.enter_context(
            start_process(*HINEXP, "run", config, "--only", "S", *cluster_options)
        )
        wait_until(lambda: len(read_log("block")) == 4)
        killed_pid = read_log("learn")[0][0]
        lost_query = [query for pid, query in read_log("block") if pid == killed_pid][-1]
        os.kill(killed_pid, signal.SIGKILL)
        Path("go").touch()
        assert run.wait(120) == 0
        assert len(read_log("learn")) == 1
        assert len(read_log("scorer")) == len(set(read_log("scorer"))) == 2
        scored = sorted(query for _, query in read_log("block"))
        assert scored == sorted([*range(0, 1000, 128), lost_query])
        run_cli("run", config, *cluster_options)
        assert not client.list_datasets()
    run_cli("run", config, "--no-report")
    expected = read_metrics("results/books")
    assert read_metrics("cluster/books").equals(expected)
    (single_method_directory,) = Path("cluster").glob("books+*")
    assert (
        read_metrics(single_method_directory)["mean"].tolist()
        == expected.query("method == 'S'")["mean"].tolist()
    )


PROGRESS_BAR_PLUGIN = """
from tqdm.auto import tqdm
from hinexp.methods.popularity import Popularity

class WithABar(Popularity):
    def learn(self, training, seed):
        return {"steps": sum(tqdm(range(3), disable=True))}
"""


def test_plugin_progress_bar_leaks_no_semaphore():
    Path("bar.py").write_text(PROGRESS_BAR_PLUGIN)
    command = [*HINEXP, "run", write_config(methods={"Bar": "bar:WithABar"}), "--no-report"]
    completed = subprocess.run(command, capture_output=True, text=True)
    assert completed.returncode == 0 and "leaked" not in completed.stderr, completed.stderr
