"""A pool of local worker processes. Each has its own pipe, so that a crash affects no other.

A loky executor would not detect a worker's exit while a child of that worker is running, and leaks
its semaphores when the driver is killed.
"""

import os
import pickle
import signal
import threading
import time
from multiprocessing.connection import Connection, Pipe, wait

import cloudpickle
from tqdm import tqdm

from hinexp.execution.jobs import Job, JobFailure, JobSuccess, get_fit_job, run_job
from hinexp.execution.pools import JobProgressCallback, pack_job, throttle_callback, unpack_job
from hinexp.splitter.source import SplitSource
from hinexp.support.resources import get_thread_count, thread_limit

_POLL_SECONDS = 0.1


class Worker:
    """A worker process, its pipe and its current job."""

    def __init__(self, thread_count: int) -> None:
        from loky.backend import get_context

        self.pipe, worker_pipe = Pipe()
        limits = {f"{name}_NUM_THREADS": str(thread_count) for name in ("OMP", "OPENBLAS", "MKL")}
        # Unlike multiprocessing's, loky's processes do not run the caller's script again.
        self.process = get_context("loky").Process(
            target=_run_worker_loop, args=(worker_pipe, os.getpid(), thread_count), env=limits
        )
        self.process.start()
        worker_pipe.close()
        self.has_source = False
        self.job: Job | None = None

    def stop(self) -> None:
        """Kill the process, and close the pipe."""
        if self.process.is_alive():
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()
        self.pipe.close()

    def describe_exit_status(self) -> str:
        """Return the exit status or the signal that ended the process, as a message."""
        self.process.join(1)
        status = self.process.exitcode or 0
        if status >= 0:
            return f"its process died with exit status {status}."
        name = signal.Signals(-status).name
        advice = " It may have run out of memory: try --jobs 1." if name == "SIGKILL" else ""
        return f"its process died of {name}.{advice}"


class ProcessPool:
    """A `Pool` of `count` processes, which replaces those that crash."""

    splits_ranking = False

    def __init__(self, source: SplitSource, count: int) -> None:
        self.capacity = count
        self._source = source
        self._workers: list[Worker] = []
        self._failed: list[tuple[Job, JobFailure]] = []

    def submit(self, job: Job) -> None:
        while len(self._workers) < self.capacity:  # all at once, as startup is slow
            self._workers.append(Worker(max(get_thread_count() // self.capacity, 1)))
        try:
            packed = pack_job(job, with_code=get_fit_job(job).has_class_object)
        except Exception as error:
            self._failed.append((job, JobFailure(f"it cannot be sent to a worker: {error}")))
            return
        worker = next(worker for worker in self._workers if worker.job is None)
        worker.job = job
        try:
            if not worker.has_source:
                worker.pipe.send(self._source)
                worker.has_source = True
            worker.pipe.send_bytes(packed)
        except OSError:
            self._failed.append(self._remove_failed_worker(worker))

    def wait_for_job(self, on_progress: JobProgressCallback) -> tuple[Job, JobSuccess | JobFailure]:
        while not self._failed:
            busy_workers = [worker for worker in self._workers if worker.job]
            wait([worker.pipe for worker in busy_workers], _POLL_SECONDS)
            for worker in busy_workers:
                assert worker.job
                try:
                    # A process that the plug-in started can keep an exited worker's pipe open.
                    is_alive = worker.process.is_alive()
                    if not worker.pipe.poll():
                        if is_alive:
                            continue
                        return self._remove_failed_worker(worker)
                    message = worker.pipe.recv()
                except (EOFError, OSError):
                    return self._remove_failed_worker(worker)
                if isinstance(message, float):
                    on_progress(worker.job, message)
                else:
                    job, worker.job = worker.job, None
                    return job, message
        return self._failed.pop()

    def _remove_failed_worker(self, worker: Worker) -> tuple[Job, JobFailure]:
        assert worker.job
        failure = JobFailure(worker.describe_exit_status())
        worker.stop()
        self._workers.remove(worker)
        return worker.job, failure

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()


def _run_worker_loop(pipe: Connection, driver_pid: int, thread_count: int) -> None:
    """Run a worker's main loop: receive the source from `pipe` once, and then each job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver handles Ctrl-C
    os.dup2(2, 1)  # a plug-in may print on import, and standard output holds the table
    threading.Thread(target=_exit_with_driver, args=(driver_pid,), daemon=True).start()
    thread_limit.set(thread_count)
    # A method's progress bar would create a semaphore, which is reported as leaked after a kill.
    tqdm.set_lock(threading.RLock())
    send_lock = threading.Lock()

    def send_progress(fraction: float) -> None:
        with send_lock:
            pipe.send(fraction)

    on_progress = throttle_callback(_POLL_SECONDS, send_progress)
    try:
        source = pipe.recv()
        while True:
            job = unpack_job(pipe.recv_bytes())
            response = job if isinstance(job, JobFailure) else run_job(job, source, on_progress)
            del job  # its scorer must not occupy memory while the worker is idle
            print(end="", flush=True)  # a killed worker would lose the method's output
            with send_lock:
                pipe.send_bytes(_pickle_response(response))
    except (EOFError, OSError):
        pass  # the driver has exited


def _pickle_response(response: JobSuccess | JobFailure) -> bytes:
    try:
        return bytes(cloudpickle.dumps(response))
    except Exception as error:
        return pickle.dumps(JobFailure(f"its state cannot leave its process: {error}"))


def _exit_with_driver(driver_pid: int) -> None:
    """Exit when the process `driver_pid` has exited, so that no worker is orphaned."""
    while os.getppid() == driver_pid:
        time.sleep(_POLL_SECONDS)
    os._exit(1)
