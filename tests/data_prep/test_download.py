"""Downloads and the cache, against a local HTTP server and a local directory."""

import hashlib
import http.server
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from mtm import InputError
from mtm.data_prep import retries
from mtm.data_prep.download import fetch_file

CONTENT = b"word\n" * 50_000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MTM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    """The seconds before each retry, which are recorded instead of slept."""
    delays = []
    monkeypatch.setattr(retries, "time", SimpleNamespace(sleep=delays.append))
    return delays


@pytest.fixture
def handler(monkeypatch):
    """The request handler of a local mirror. A test can change its `body` and `status`.

    The first responses are its `failures`: pairs of a status and a Retry-After, with no body.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        body, status, n_requests, failures = CONTENT, 200, 0, []

        def do_GET(self):
            Handler.n_requests += 1
            is_failure = bool(self.failures)
            status, retry_after = self.failures.pop(0) if is_failure else (self.status, None)
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(b"" if is_failure else self.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MTM_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield Handler
        server.shutdown()


def test_file_is_downloaded_once(handler):
    for _ in range(2):
        assert fetch_file("a/b.txt", SHA256).read_bytes() == CONTENT
    assert handler.n_requests == 1


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("body", CONTENT[:1000], "Could not download"),
        ("body", CONTENT.upper(), "checksum differs"),
        ("status", 404, "HTTP status 404"),
    ],
    ids=["truncated", "modified", "missing"],
)
def test_failed_download_raises_and_leaves_no_file(
    handler, cache_directory, attribute, value, message
):
    setattr(handler, attribute, value)
    with pytest.raises(InputError, match=message):
        fetch_file("a/b.txt", SHA256)
    assert not [path for path in cache_directory.rglob("*") if path.is_file()]


def test_transient_failures_are_retried(handler, delays, capsys):
    handler.failures = [(429, "7"), (500, None), (503, "soon"), (200, None)]
    handler.failures.append((503, formatdate(time.time() + 200, usegmt=True)))
    assert fetch_file("a/b.txt", SHA256).read_bytes() == CONTENT
    assert delays == [7, 2, 4, 8, pytest.approx(170, abs=30)]
    assert "HTTP status 429, Retry-After 7 s. Retrying in 7 s." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("failure", "request_count", "message"),
    [
        ((502, None), 6, "HTTP status 502"),
        ((403, "1"), 1, "HTTP status 403"),
        ((429, "3600"), 1, "HTTP status 429, Retry-After 3600 s"),
    ],
)
def test_retries_are_limited(handler, failure, request_count, message):
    handler.failures = [failure] * 10
    with pytest.raises(InputError, match=message):
        fetch_file("a/b.txt", SHA256)
    assert handler.n_requests == request_count


@pytest.mark.parametrize("mirror", ["~/mirror", "file://~/mirror/"])
def test_tilde_in_cache_and_mirror_is_the_home_directory(tmp_path, monkeypatch, mirror):
    home = tmp_path / "home"
    (home / "mirror/a").mkdir(parents=True)
    (home / "mirror/a/b.txt").write_bytes(CONTENT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))  # Windows
    monkeypatch.setenv("MTM_CACHE", "~/cache")
    monkeypatch.setenv("MTM_MIRROR", mirror)
    assert fetch_file("a/b.txt", SHA256).samefile(home / "cache/files/b.txt")
    assert not (tmp_path / "~").exists()
