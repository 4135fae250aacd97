"""The option `-v`, which prints the log of the stages to standard error."""

import logging

import click
from tqdm import tqdm

from hinexp.support.timing import LOGGER


class _ProgressBarHandler(logging.StreamHandler):  # type: ignore[type-arg]
    """Writes above a progress bar instead of through it."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=self.stream)
        self.flush()


def enable_logging(context: click.Context) -> None:
    """Print the logger's INFO records until `context` closes."""
    handler, previous_level = _ProgressBarHandler(), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    context.call_on_close(lambda: LOGGER.removeHandler(handler))
    context.call_on_close(lambda: LOGGER.setLevel(previous_level))
