"""Logging of each stage with its time, through the logger `hinexp`."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hinexp.support.escape import escape_control_characters

LOGGER = logging.getLogger("hinexp")


def log_duration(stage: str, seconds: float) -> None:
    """Log at the level INFO that `stage` took `seconds`."""
    LOGGER.info("%7.2f s  %s", seconds, escape_control_characters(stage))


@contextmanager
def log_stage(stage: str) -> Iterator[None]:
    """Log the wall-clock time of the block under the name `stage`, unless the block raises."""
    start_time = time.perf_counter()
    yield
    log_duration(stage, time.perf_counter() - start_time)
