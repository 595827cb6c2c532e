"""Downloads, with the real huggingface_hub, from a stand-in hub on this machine."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "a" * 40
WEIGHTS = bytes(2_500_000)
FILES = {
    "config.json": b'{"a": 1}',
    "tokenizer_config.json": b'{"b": 2}',
    "spiece.model": b"pieces",
    "model.safetensors": WEIGHTS,
    "pytorch_model.bin": b"a pickle",
}
CODE = f"""
import sys
from engine.errors import ModelError
from engine.model import bases, download
download.REPORT_EVERY = 1_000_000
sys.stderr.isatty = lambda: sys.argv[1] == "terminal"
try:
    folder = bases.base_folder(bases.BaseModel("someone/small", "{COMMIT}"), print)
    print(*sorted(path.name for path in folder.iterdir()))
except ModelError as error:
    print(error)
"""


def digest(data):
    return hashlib.sha1(data).hexdigest()


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = None if self.server.empty else self.content(self.path.partition("?")[0])
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("ETag", digest(body or b""))
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body or b""

    def content(self, path):
        if "/resolve/" in path:
            return FILES.get(path.rpartition("/")[2])
        if "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)} for name, data in FILES.items()
            ]
            return json.dumps(tree).encode()
        if "/revision/" in path:
            siblings = [{"rfilename": name} for name in FILES]
            return json.dumps({"id": "someone/small", "sha": COMMIT, "siblings": siblings}).encode()
        return None

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.empty = [], False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(hub, tmp_path):
    def run(stderr="pipe", **variables):
        ours = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "STYLECAP_"))}
        ours |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "*"}
        done = subprocess.run(
            [sys.executable, "-c", CODE, stderr], env=ours | variables, capture_output=True, text=True
        )
        assert done.stderr == ""
        return done.stdout.splitlines()

    return run


def test_it_fetches_no_pickle_and_only_once(fetch, hub):
    listing = "config.json model.safetensors spiece.model tokenizer_config.json"
    assert fetch() == ["Downloading someone/small (first use only)...", listing]
    hub.requests.clear()
    assert fetch() == [listing]
    assert hub.requests == []


def test_a_terminal_sees_progress_and_a_killed_downloads_part_is_removed(fetch, tmp_path):
    part = tmp_path / "hub" / "models--someone--small" / "blobs" / f"{digest(WEIGHTS)}.0123abcd.incomplete"
    part.parent.mkdir(parents=True)
    part.write_bytes(WEIGHTS[:100])
    progress = [line for line in fetch("terminal") if line.endswith(" MB")]
    assert progress and len(progress) == len(set(progress))
    assert not part.exists()


@pytest.mark.parametrize("variables", [{}, {"HF_HUB_OFFLINE": "1"}])
def test_a_model_that_cannot_be_had_says_what_to_do(fetch, hub, variables):
    hub.empty = True
    message = fetch(**variables)[-1]
    assert "could not be downloaded" in message
    assert "STYLECAP_BASES" in message
