"""Downloads one file over HTTP, with checksum verification, retries and rate limiting."""

import math
import sys
import time
from calendar import timegm
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlsplit

from hinexp.support.files import hash_file

TIMEOUT_SECONDS = 10
RETRY_DELAYS_SECONDS = (1, 2)
"""The delay before each retry after a connection error, a server error or a checksum mismatch."""
RATE_LIMIT_DELAYS_SECONDS = (5, 10, 20, 40, 80)
"""The delay before each retry after a rate limit response without a valid Retry-After header."""
RATE_LIMIT_STATUSES = (429, 503)
MAX_RETRY_AFTER_SECONDS = 300
_CHUNK_BYTES = 2**16

_retry_timestamps: dict[str, float] = {}
"""Maps a host to the Unix time of a pending Retry-After, which applies to all of its files."""


class FetchError(Exception):
    """One URL did not yield the expected content."""


def fetch_file(url: str, sha256: str | None, path: Path) -> None:
    """Download a file, and retry after transient errors.

    Args:
        url: The URL to request.
        sha256: The expected checksum, or None to skip verification.
        path: A temporary file, valid only on success. Its name labels the progress bar.

    Raises:
        FetchError: If the error is permanent, the retries are exhausted, or the server's
            Retry-After exceeds `MAX_RETRY_AFTER_SECONDS`.
    """
    host = urlsplit(url).netloc
    retry_delays, rate_limit_delays = iter(RETRY_DELAYS_SECONDS), iter(RATE_LIMIT_DELAYS_SECONDS)
    pending_delay = _retry_timestamps.get(host, 0) - time.time()
    if pending_delay > 0:
        _wait_for_rate_limit(url, pending_delay, f"{path.name}: {host} is rate limited")
    while True:
        _retry_timestamps.pop(host, None)
        try:
            _request_file(url, sha256, path)
            return
        except (OSError, ValueError) as error:  # the exceptions of requests are OSErrors
            cause = f"{url}: {_describe_error(error)}."
            response = getattr(error, "response", None)
        status = response.status_code if response is not None else None
        if response is not None and status in RATE_LIMIT_STATUSES:
            retry_after = _parse_retry_after(response.headers.get("Retry-After", ""))
            if retry_after is not None:
                _retry_timestamps[host] = time.time() + retry_after
            if (backoff := next(rate_limit_delays, None)) is None:
                raise FetchError(cause)
            delay = backoff if retry_after is None else retry_after
            _wait_for_rate_limit(url, delay, f"{path.name}: HTTP status {status}")
            continue
        is_permanent = status is not None and status < 500 and status != 408
        if is_permanent or (backoff := next(retry_delays, None)) is None:
            raise FetchError(cause)
        time.sleep(backoff)


def _request_file(url: str, sha256: str | None, path: Path) -> None:
    """Make one attempt to download `url` to `path` and to verify it against `sha256`."""
    import requests
    from tqdm import tqdm

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        # The length of a compressed response is not the size of the file.
        is_compressed = "Content-Encoding" in response.headers
        size = 0 if is_compressed else int(response.headers.get("Content-Length", 0))
        progress_bar = tqdm(desc=path.name, total=size or None, unit="B", unit_scale=True)
        with progress_bar, path.open("wb") as file:
            for chunk in response.iter_content(_CHUNK_BYTES):
                progress_bar.update(file.write(chunk))
    if sha256 and hash_file(path) != sha256:
        raise ValueError("the file does not have the expected checksum")


def _parse_retry_after(header: str) -> float | None:
    """Return the delay in seconds that `header` gives as a number or a date, or None if invalid."""
    if header.isascii() and header.strip().isdigit():
        return float(header)
    try:
        return timegm(parsedate_to_datetime(header).utctimetuple()) - time.time()
    except (ValueError, OverflowError):
        return None


def _wait_for_rate_limit(url: str, delay: float, reason: str) -> None:
    """Print `reason` and sleep for `delay` seconds, or fail for `url` if that is too long."""
    if delay > MAX_RETRY_AFTER_SECONDS:
        raise FetchError(
            f"{url}: the server's Retry-After is {delay:,.0f} seconds, above the limit of "
            f"{MAX_RETRY_AFTER_SECONDS} seconds. Run the command again after that time."
        )
    seconds = max(1, math.ceil(delay))
    print(f"{reason}. Retrying in {seconds} seconds.", file=sys.stderr)
    time.sleep(seconds)


def _describe_error(error: Exception) -> str:
    """Return the cause of `error` as a clause for an error message."""
    from requests import exceptions

    match error:
        case exceptions.HTTPError(response=response) if response is not None:
            return f"the server responded with HTTP status {response.status_code}"
        case exceptions.SSLError() if "CERTIFICATE" in str(error):
            return "the server's certificate could not be verified"
        case exceptions.SSLError():
            return "the TLS handshake failed"
        case exceptions.ProxyError():
            return "the proxy is unreachable, or rejected the request"
        case exceptions.Timeout():
            return f"the request timed out after {TIMEOUT_SECONDS} seconds"
        case exceptions.ChunkedEncodingError():
            return "the connection closed before the file was complete"
        case exceptions.ConnectionError():
            return "the connection failed, so there is no network or the server is down"
        case _:
            return str(error)
