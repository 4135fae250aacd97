"""Report progress on standard error: a bar in a terminal, and periodic lines in a log."""

import sys
import threading
import time

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30.0
_SECONDS_BETWEEN_TICKS = 1.0
_BAR_FORMAT = "{desc:<32.32} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class ProgressReporter:
    """Reports progress. A timer thread refreshes it even if `update` is never called."""

    def __init__(self, show_bar: bool = True) -> None:
        """Start the timer. Disable `show_bar` if results go to the same terminal."""
        self._fraction, self._total_label, self._task = 0.0, "the work", ""
        self._start_time = self._last_line_time = time.monotonic()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._bar = None
        if show_bar and sys.stderr and sys.stderr.isatty():
            self._bar = tqdm(total=1, bar_format=_BAR_FORMAT, leave=False, miniters=0, smoothing=0)
        self._timer = threading.Thread(target=self._refresh_until_closed, daemon=True)
        self._timer.start()

    def update(self, fraction: float, total_label: str, task: str) -> None:
        """Set the completed `fraction`. A line reads "25% of `total_label` (`task`)"."""
        self._fraction, self._total_label, self._task = fraction, total_label, task
        self._refresh()

    def close(self) -> None:
        """Stop the timer, and remove the bar."""
        self._closed.set()
        self._timer.join()
        if self._bar is not None:
            self._bar.close()

    def _refresh_until_closed(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_TICKS):
            self._refresh()

    def _refresh(self) -> None:
        with self._lock:
            now = time.monotonic()
            if self._bar is not None:
                self._bar.set_description_str(self._task, refresh=False)
                self._bar.update(self._fraction - self._bar.n)
            elif sys.stderr and now - self._last_line_time >= SECONDS_BETWEEN_LINES:
                self._last_line_time, elapsed = now, tqdm.format_interval(now - self._start_time)
                line = (
                    f"{self._fraction:.0%} of {self._total_label} ({self._task}), after {elapsed}"
                )
                print(line, file=sys.stderr, flush=True)
