"""Every download here is from a server on loopback that the test starts."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.recordings import download
from streamdet.recordings.dwells import DWELLS

CONTENT = bytes(range(256)) * 1000
NAME = "19931107_135603_starea.cdf"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, length, body = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.asked, httpd.answer = [], (200, len(CONTENT), CONTENT)
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def fetch(server, tmp_path, monkeypatch):
    mirror = f"http://127.0.0.1:{server.server_port}/ipix/"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "MCMASTER_URL", mirror)
    monkeypatch.setitem(DWELLS, 17, replace(DWELLS[17], sha256=hashlib.sha256(CONTENT).hexdigest()))
    return lambda *words: CliRunner().invoke(
        main, ["fetch", *words, "--mirror", mirror, "--out", tmp_path]
    )


def test_it_downloads_once_with_credit_and_repairs_a_damaged_file(fetch, server, tmp_path):
    done = fetch("#17")
    assert done.stdout == f"{tmp_path / NAME}\n"
    assert "McMaster" in done.stderr
    assert fetch("17").exit_code == 0
    assert server.asked == [f"/ipix/{NAME}"]
    (tmp_path / NAME).write_bytes(b"half")
    assert fetch("17").exit_code == 0
    assert (tmp_path / NAME).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, 0, b""), "answered 404"),
        ((200, 6, b"<html>"), "wrong SHA-256"),
        ((200, len(CONTENT), CONTENT[:999]), "IncompleteRead"),
    ],
    ids=["missing", "foreign", "cut"],
)
def test_a_broken_download_leaves_no_file(fetch, server, tmp_path, answer, cause):
    server.answer = answer
    done = fetch("17")
    assert done.exit_code == 1
    assert cause in done.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_a_download_that_is_too_long_is_stopped(fetch, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 1000)
    assert "more than a dwell" in fetch("17").stderr
    assert not list(tmp_path.iterdir())


def test_listing_and_a_wrong_number_ask_for_nothing(fetch, server):
    assert "19931118_174259_stareC0000" in fetch().stdout
    assert "choose from benchmark, all, 17" in fetch("17", "16").stderr
    assert not server.asked
