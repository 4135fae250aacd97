"""Tests of downloads, against a mock server on loopback."""

import hashlib
import io
import ssl
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from hinexp.loader.download import DownloadSource, download_missing_files, load_download_sources
from hinexp.support.errors import MissingDataError
from tests.support import get_cli_error, run_cli

CONTENT = b"user,item\n1,2\n"
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()
DIRECTORY = Path("data/set")


class MockServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.responses = {}
        self.requested_paths = []

    def add_route(self, name, *responses):
        """Serve `responses` in order at `name`, repeating the last, and return the URL.

        A response is a body, a status code, a status code with a Retry-After value, or None to
        close the connection.
        """
        self.responses[f"/{name}"] = list(responses)
        return self.url + name


class MockHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        responses = self.server.responses.get(self.path, [404])
        match responses.pop(0) if len(responses) > 1 else responses[0]:
            case int(status):
                self.send_error(status)
            case (status, retry_after):
                self.send_response(status)
                self.send_header("Retry-After", retry_after)
                self.end_headers()
            case bytes(body):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def delays(monkeypatch):
    """Record the arguments of `time.sleep` instead of sleeping."""
    recorded = []
    monkeypatch.setattr(time, "sleep", recorded.append)
    return recorded


@pytest.fixture
def server(monkeypatch, delays):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("hinexp.loader.http_client._retry_timestamps", {})
    with MockServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def build_archive(*members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def download_and_read(*urls, names=("a.csv",), **options):
    """Download `names` from `urls`, and return the content of the first."""
    source = DownloadSource(urls, dict.fromkeys(names, CHECKSUM), **options)
    download_missing_files([source], DIRECTORY, offline=False)
    return (DIRECTORY / names[0]).read_bytes()


def test_download_stores_plain_files_and_archive_members(server):
    server.add_route("in/a%281%29.csv", CONTENT)
    members = ("set/b.csv", CONTENT), ("__MACOSX/set/b.csv", b"junk"), ("other.txt", b"")
    sources = [
        DownloadSource([server.url], {"in/a(1).csv": CHECKSUM}),
        DownloadSource([server.add_route("x.zip", build_archive(*members))], {"b.csv": CHECKSUM}),
    ]
    download_missing_files(sources, DIRECTORY, offline=False)
    actual = {path.name: path.read_bytes() for path in DIRECTORY.rglob("*") if path.is_file()}
    assert actual == {"a(1).csv": CONTENT, "b.csv": CONTENT}


def test_download_retries_server_error_and_checksum_mismatch(server, delays):
    server.add_route("a.csv", 500, CONTENT[:5], CONTENT)
    assert download_and_read(server.url) == CONTENT
    assert delays == [1, 2]


def test_download_does_not_retry_client_error(server, delays):
    with pytest.raises(MissingDataError, match="HTTP status 404"):
        download_and_read(server.url)
    assert (server.requested_paths, delays) == (["/a.csv"], [])


@pytest.mark.parametrize("status", [429, 503])
def test_download_waits_for_retry_after_seconds(server, delays, capsys, status):
    server.add_route("a.csv", (status, "120"), (status, "300"), (status, "0"), CONTENT)
    assert download_and_read(server.url) == CONTENT
    assert delays == [120, 300, 1]
    assert f"a.csv: HTTP status {status}. Retrying in 120 seconds." in capsys.readouterr().err


@pytest.mark.parametrize(("offset", "expected"), [(90, 90), (-90, 1)])
@pytest.mark.parametrize("date_format", ["%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"])
def test_download_waits_for_retry_after_date(
    server, delays, monkeypatch, date_format, offset, expected
):
    now = 1_800_000_000
    monkeypatch.setattr(time, "time", lambda: now)
    date = time.strftime(date_format, time.gmtime(now + offset))
    server.add_route("a.csv", (429, date), CONTENT)
    assert download_and_read(server.url) == CONTENT
    assert delays == [expected]


@pytest.mark.parametrize("response", [429, 503, (429, "soon"), (429, "-5"), (429, "²")])
def test_download_backs_off_exponentially_without_valid_retry_after(server, delays, response):
    server.add_route("a.csv", response)
    with pytest.raises(MissingDataError, match=r"HTTP status (429|503)"):
        download_and_read(server.url)
    assert delays == [5, 10, 20, 40, 80]


@pytest.mark.parametrize(
    "retry_after",
    ["3600", "9" * 5000, "Fri, 31 Dec 9999 23:59:59 GMT"],
    ids=["hour", "huge", "date"],
)
def test_retry_after_above_limit_fails_and_blocks_further_requests(server, delays, retry_after):
    server.add_route("a.csv", (429, retry_after))
    for name in ("a.csv", "b.csv"):
        with pytest.raises(MissingDataError, match=r"Retry-After.*limit of 300 seconds"):
            download_and_read(server.url, names=[name])
    assert (server.requested_paths, delays) == (["/a.csv"], [])


def test_next_download_waits_for_retry_after_of_last_attempt(server, delays):
    server.add_route("a.csv", *[(429, "200")] * 6, CONTENT)
    with pytest.raises(MissingDataError, match="HTTP status 429"):
        download_and_read(server.url)
    assert delays == [200] * 5
    assert download_and_read(server.url) == CONTENT
    assert len(delays) == 6 and 0 < delays[-1] <= 200


def test_progress_bar_names_file(server, capsys):
    server.add_route("a.csv", CONTENT)
    download_and_read(server.url)
    download_and_read(server.add_route("x.zip", build_archive(("b.csv", CONTENT))), names=["b.csv"])
    output = capsys.readouterr().err
    assert "a.csv: " in output and "x.zip: " in output


def test_download_falls_back_to_second_url(server):
    altered_url = server.add_route("x.zip", build_archive(("a.csv", b"altered")))
    valid_url = server.add_route("y.zip", build_archive(("a.csv", CONTENT)))
    assert download_and_read(altered_url, valid_url) == CONTENT


def test_second_url_is_asked_only_for_remaining_files(server):
    server.add_route("first/a.csv", CONTENT)
    server.add_route("second/b.csv", CONTENT)
    download_and_read(f"{server.url}first/", f"{server.url}second/", names=["a.csv", "b.csv"])
    assert server.requested_paths == ["/first/a.csv", "/first/b.csv", "/second/b.csv"]


@pytest.mark.parametrize(
    ("response", "options", "expected"),
    [
        (build_archive(("a.csv", CONTENT))[:-9], {}, "cannot be unpacked"),
        (build_archive(("a.csv", b"altered")), {}, "checksum"),
        (build_archive(("a.csv", CONTENT)), {"sha256": CHECKSUM}, "checksum"),
        (build_archive(("a.csv", CONTENT), ("../x", b"")), {}, "points outside"),
        (build_archive(("b.csv", CONTENT)), {}, "has no a.csv"),
        (403, {}, "HTTP status 403"),
        (None, {}, "no network or the server is down"),
    ],
    ids=["truncated", "altered member", "altered", "traversal", "no member", "status", "closed"],
)
def test_failed_download_reports_cause_and_writes_nothing(server, response, options, expected):
    with pytest.raises(MissingDataError, match=f"{expected}.*put them in data"):
        download_and_read(server.add_route("x.zip", response), **options)
    assert not Path("data").exists()


def test_download_reports_invalid_certificate(server, monkeypatch):
    def raise_ssl_error(*arguments, **options):
        cause = ssl.SSLCertVerificationError("[SSL: CERTIFICATE_VERIFY_FAILED] it has expired")
        raise requests.exceptions.SSLError(cause)

    monkeypatch.setattr(requests, "get", raise_ssl_error)
    with pytest.raises(MissingDataError, match="certificate could not be verified"):
        download_and_read(server.url)


def test_unwritable_directory_is_rejected_before_any_request(server):
    Path("data").write_text("a file, not a directory")
    with pytest.raises(MissingDataError, match=r"not writable.*HINEXP_DATA"):
        download_and_read(server.url)
    assert server.requested_paths == []


def test_rerun_after_failure_downloads_only_unverified_files(server):
    for name in ("a.csv", "b.csv"):
        server.add_route(name, CONTENT)
    server.add_route("c.csv", CONTENT[:5])
    sources = [
        DownloadSource([server.url], {"a.csv": CHECKSUM}),
        DownloadSource([server.url], {"b.csv": CHECKSUM, "c.csv": CHECKSUM}),
    ]
    with pytest.raises(MissingDataError, match=r"checksum\. Get c\.csv from"):
        download_missing_files(sources, DIRECTORY, offline=False)
    assert sorted(path.name for path in DIRECTORY.iterdir()) == ["a.csv", "b.csv"]

    server.add_route("c.csv", CONTENT)
    server.requested_paths.clear()
    download_missing_files(sources, DIRECTORY, offline=False)
    assert server.requested_paths == ["/c.csv"]
    assert (DIRECTORY / "c.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("command", "name", "offline_status"),
    [("reproduce", "restaurant", 0), ("leaderboard", "youshu", 2)],
)
def test_suite_distinguishes_failed_download_from_offline_mode(
    server, monkeypatch, command, name, offline_status
):
    mock_sources = {name: [DownloadSource([server.url], {"a.csv": CHECKSUM})]}
    monkeypatch.setattr("hinexp.loader.store.load_download_sources", lambda: mock_sources)
    assert "download failed" not in run_cli(command, "--only", name, status=offline_status).stderr
    assert server.requested_paths == []

    monkeypatch.delenv("HINEXP_OFFLINE")
    assert f"Error: the download failed for {name}." in get_cli_error(command, "--only", name)
    assert server.requested_paths == ["/a.csv"]


def test_every_known_file_has_checksum():
    for sources in load_download_sources().values():
        for source in sources:
            assert all(len(sha256 or source.sha256) == 64 for sha256 in source.files.values())


def test_offline_error_names_url_files_and_directory():
    message = get_cli_error("run", "restaurant")
    assert all(part in message for part in ("uci.edu", "rating_final.csv", "data/restaurant"))
