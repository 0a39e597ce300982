import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from blindner.catalog import corpus_info, fetch_corpus, load_corpus
from blindner.errors import BlindnerError


@pytest.fixture
def server(toy, tmp_path, monkeypatch):
    """Serves the mirror on the loopback interface. `fault` spoils test.conll."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path.rpartition("/")[2])
            fault = self.server.fault if self.path.endswith("test.conll") else None
            if fault == "busy" and self.server.asked.count("test.conll") < 3:
                self.send_error(503)
                return
            if fault == "missing":
                self.send_error(404)
                return
            content = (tmp_path / "mirror" / self.path.lstrip("/")).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"cut": content[:9], "changed": content.upper()}.get(fault, content))

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.fault = [], None
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        monkeypatch.setenv("BLINDNER_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield server
        server.shutdown()
        thread.join()


def cached(tmp_path):
    return [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_corpus_is_downloaded_once(server):
    progress = []
    fetch_corpus("toy", lambda *step: progress.append(step))
    assert list(load_corpus("toy").documents[-1].tokens()) == ["Oslo", "froze"]
    assert server.asked == ["train.conll", "test.conll"]
    assert progress == [(1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("cut", "broke off"), ("changed", "SHA-256 should be"), ("missing", "answered 404")],
)
def test_a_failed_transfer_leaves_nothing_and_can_be_resumed(server, tmp_path, fault, message):
    server.fault = fault
    with pytest.raises(BlindnerError, match=message) as caught:
        fetch_corpus("toy")
    assert "commit/test.conll" in str(caught.value)
    assert cached(tmp_path) == ["train.conll"]
    assert corpus_info("toy").status == "not fetched"

    server.asked, server.fault = [], None
    fetch_corpus("toy")
    assert server.asked == ["test.conll"]
    assert corpus_info("toy").status == "fetched"


def test_a_busy_server_is_asked_again(server):
    server.fault = "busy"
    assert fetch_corpus("toy").is_file()
    assert server.asked == ["train.conll", "test.conll", "test.conll", "test.conll"]


def test_a_damaged_download_is_replaced(server, tmp_path):
    fetch_corpus("toy").unlink()
    next((tmp_path / "cache").rglob("train.conll")).write_text("Eve B-person\n")
    assert next(load_corpus(fetch_corpus("toy")).documents[0].tokens()) == "Ada"


def test_offline_names_the_remedy_and_not_the_password(toy, monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        monkeypatch.setenv("BLINDNER_MIRROR", f"http://me:secret@127.0.0.1:{port}")
        with pytest.raises(BlindnerError, match="To work offline, set BLINDNER_MIRROR") as caught:
            load_corpus("toy")
    assert "secret" not in str(caught.value)


def test_a_mirror_folder_is_verified_too(toy, toy_files):
    (toy_files / "test.conll").write_text("Bergen B-place\n")
    with pytest.raises(BlindnerError, match=r"test\.conll is not the pinned file"):
        fetch_corpus("toy")
    (toy_files / "test.conll").unlink()
    with pytest.raises(BlindnerError, match=r"Cannot read .*test\.conll.* Set BLINDNER_MIRROR"):
        fetch_corpus("toy")


def test_a_mirror_may_be_a_file_url_but_not_any_url(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDNER_MIRROR", "nonsense://")
    with pytest.raises(BlindnerError, match="must be a folder or an http"):
        fetch_corpus("toy")
    monkeypatch.setenv("BLINDNER_MIRROR", (tmp_path / "mirror").as_uri())
    assert fetch_corpus("toy").is_file()
