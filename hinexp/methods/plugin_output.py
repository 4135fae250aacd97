"""Redirect what a plug-in prints to standard error, since standard output holds the results."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

_STDOUT_DESCRIPTOR, _STDERR_DESCRIPTOR = 1, 2

# The redirection is process-wide, and a Dask worker may run overlapping jobs in threads.
_lock = threading.Lock()
_active_redirection = ExitStack()
_holder_count = 0


@contextmanager
def redirect_prints() -> Iterator[None]:
    """Send the standard output of Python, C code and subprocesses to standard error.

    Contexts may nest or overlap. Standard output is restored when the last one exits.
    """
    global _holder_count
    with _lock:
        if not _holder_count:
            _active_redirection.enter_context(_redirect_descriptor())
            _active_redirection.enter_context(redirect_stdout(sys.stderr))
        _holder_count += 1
    try:
        yield
    finally:
        with _lock:
            _holder_count -= 1
            if not _holder_count:
                _active_redirection.close()


@contextmanager
def _redirect_descriptor() -> Iterator[None]:
    _flush_stdout()
    saved_descriptor = os.dup(_STDOUT_DESCRIPTOR)
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    try:
        yield
    finally:
        _flush_stdout()
        os.dup2(saved_descriptor, _STDOUT_DESCRIPTOR)
        os.close(saved_descriptor)


def _flush_stdout() -> None:
    sys.stdout.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # the C library has a buffer of its own
