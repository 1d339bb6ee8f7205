"""Every address is replaced by a server on this machine."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import pytest
from huggingface_hub import constants as hub

from metric_impl.errors import CannotRun
from metric_impl.weights import download
from metric_impl.weights.checkpoints import CHECKPOINTS, HubSource, cache_folder, locate
from metric_impl.weights.download import pull
from tests.weights.support import lookalike, publish, put

PLUGIN = """
from metric_impl import Calibration, Metric, Network, Pass, Stage
from metric_impl.weights.checkpoints import Checkpoint

STAGE = Stage("depth", "", network=Network(print, lambda _: ["depth"]))
FILE = Checkpoint("Depth", ("depth.bin",), "{address}", 1, "MIT")
PASSES = [Pass("depth", (STAGE,), print, {{"depth": FILE}})]
SCALE = Calibration(anchors=[0.0, 1.0], scores=[0.0, 1.0])
METRICS = [Metric(name="z", title="Z", stage="depth", measure=print, unit="", summary="", calibration=SCALE)]
"""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path)
        self.send_response(self.server.refusal or (404 if content is None else 200))
        self.send_header("Content-Length", str(len(content or b"")))
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("X-Repo-Commit", "c" * 40)
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.server.requests.append(self.path)
        self.wfile.write(self.do_HEAD()[: self.server.cut_after])

    def log_message(self, *_):
        pass


def path_of(name, file=None):
    source, file = CHECKPOINTS[name].source, file or CHECKPOINTS[name].file_names[0]
    return (
        f"/{source.repository}/resolve/{source.revision}/{file}"
        if isinstance(source, HubSource)
        else f"/{file}"
    )


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """A mirror of the Hub and the publisher of the rest, with small stand-ins for every checkpoint."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.cut_after = {}, [], None
    server.refusal = None
    server.address = address = f"http://127.0.0.1:{server.server_port}"
    for name, checkpoint in CHECKPOINTS.items():
        content = lookalike(name) if checkpoint.landmarks else name.encode() * 100
        server.files[path_of(name)] = content
        server.files |= {path_of(name, file): b"{}" for file in checkpoint.companions}
        if not isinstance(checkpoint.source, HubSource):
            monkeypatch.setitem(CHECKPOINTS, name, replace(checkpoint, source=address + path_of(name)))
        elif checkpoint.hashes:
            publish(monkeypatch, name, content)
        else:
            monkeypatch.setitem(CHECKPOINTS, name, replace(checkpoint, size=len(content)))
    settings = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "AGENT_HARNESSES_PATH": str(tmp_path / "registry.json"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_ETAG_TIMEOUT": 10,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for setting, value in settings.items():
        monkeypatch.setattr(hub, setting, value, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *rest, **options):
        assert host == "127.0.0.1"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_download_from_the_publisher_is_trusted_until_it_changes(server):
    file = pull("bootstapir")
    assert file.published
    assert file.path.read_bytes() == server.files[path_of("bootstapir")]
    assert pull("bootstapir") == file
    assert len(server.requests) == 1
    put(file.path, b"edited")
    assert not locate("bootstapir").published


def test_sam_comes_with_its_configuration():
    file = pull("sam2_tiny")
    assert file.published
    assert file.path.with_name("config.json").read_bytes() == b"{}"


@pytest.mark.parametrize("from_publisher", [True, False])
def test_a_mirror_cannot_vouch_for_a_file_without_a_known_hash(server, monkeypatch, from_publisher):
    if from_publisher:
        monkeypatch.setattr(download, "PUBLISHERS_HUB", server.address)
    assert pull("chronometer").published == from_publisher


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("sea_raft", lookalike("sea_raft", 1), "SHA-256"), ("chronometer", b"short", "has 5 bytes")],
    ids=["hash", "size"],
)
def test_a_wrong_file_is_not_kept(server, name, content, message):
    right, server.files[path_of(name)] = server.files[path_of(name)], content
    with pytest.raises(CannotRun, match=message):
        pull(name)
    assert locate(name) is None
    server.files[path_of(name)] = right
    assert pull(name).path.read_bytes() == right


def test_a_broken_connection_leaves_nothing(server):
    server.cut_after = 10
    with pytest.raises(CannotRun, match="after 10 of 1000 bytes"):
        pull("bootstapir")
    assert not list(cache_folder().iterdir())


@pytest.mark.parametrize("name", ["sea_raft", "bootstapir"])
def test_a_server_that_is_down_gives_the_way_round(server, name):
    server.shutdown()
    server.server_close()
    with pytest.raises(CannotRun, match="WORLDATLAS_WEIGHTS"):
        pull(name)


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize(
    ("name", "publisher", "remedy"),
    [
        ("sea_raft", True, "hf auth login"),
        ("sea_raft", False, "Unset HF_ENDPOINT"),
        ("bootstapir", True, "proxy"),
    ],
)
def test_a_refusal_gives_the_cause_and_the_remedy(server, monkeypatch, status, name, publisher, remedy):
    server.refusal = status
    if publisher:
        monkeypatch.setattr(download, "PUBLISHERS_HUB", server.address)
    with pytest.raises(CannotRun, match=f"(?s)refused access.*HTTP {status}.*{remedy}.*WORLDATLAS_WEIGHTS"):
        pull(name)


@pytest.mark.parametrize("name", ["sea_raft", "bootstapir"])
def test_offline_stops_every_download(server, monkeypatch, name):
    monkeypatch.setattr(hub, "HF_HUB_OFFLINE", True)
    with pytest.raises(CannotRun, match="HF_HUB_OFFLINE"):
        pull(name)
    assert not server.requests


def test_pull_goes_on_after_a_failure_and_shows_the_terms(server, cli):
    del server.files[path_of("sea_raft")], server.files[path_of("bootstapir")]
    result = cli("weights", "pull", "--json")
    assert result.exit_code == 1
    assert {row["name"]: row["state"] for row in result.rows} == {
        "sea_raft": "absent",
        "sam2_base_plus": "published",
        "bootstapir": "absent",
        "track_autoencoder": "published",
        "chronometer": "unverified",
    }
    assert "Do not redistribute" in result.stderr
    assert "404" in result.stderr


def test_pull_takes_a_protocol_and_refuses_an_unknown_name_before_it_starts(server, cli):
    assert cli("weights", "pull", "bootstapir", "raft").exit_code == 2
    assert not server.requests
    result = cli("weights", "--json", "pull", "--protocol", "preview")
    assert (result.exit_code, [row["name"] for row in result.rows]) == (0, ["sam2_tiny"])


def test_a_workspaces_plug_in_brings_its_checkpoint(server, cli, tmp_path, monkeypatch):
    server.files["/depth.bin"] = b"weights"
    (tmp_path / "depth.py").write_text(PLUGIN.format(address=f"{server.address}/depth.bin"))
    settings = 'predictions = "videos"\nprotocol = "preview"\nplugins = ["depth.py"]\n'
    (tmp_path / "worldatlas.toml").write_text(settings)
    monkeypatch.chdir(tmp_path)
    with patch.dict(CHECKPOINTS):
        assert {row["name"]: row["state"] for row in cli("weights", "--json").rows}["depth"] == "absent"
        pulled = cli("weights", "pull", "-w", tmp_path, "--json")
    assert {row["name"]: row["state"] for row in pulled.rows} == {
        "sam2_tiny": "published",
        "depth": "published",
    }


def test_the_mirror_is_taken_from_the_environment_and_held_to_the_real_file(server, tmp_path):
    settings = {"HF_ENDPOINT": server.address, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    settings["HF_HUB_ETAG_TIMEOUT"] = "10"
    settings |= dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"), str(tmp_path))
    code = "from metric_impl.weights.download import pull; pull('sam2_tiny')"
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, capture_output=True, text=True
    )
    assert path_of("sam2_tiny") in server.requests
    assert "the published file has 155908064" in result.stderr
