import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from opensearchpy import OpenSearch

from altquery.errors import BadInput, NotFound, Unavailable
from altquery.local.opensearch import local_opensearch
from altquery.local.triton import local_triton

# Triton's side of the process handling does not depend on the model, and this one starts without torch.
CONFIG = """backend: "python" instance_group { kind: KIND_CPU }
input { name: "x" data_type: TYPE_FP32 dims: [1] } output { name: "y" data_type: TYPE_FP32 dims: [1] }"""
MODEL = "class TritonPythonModel:\n    def execute(self, requests): ..."

SERVE = """
import pathlib, sys
from altquery.local.triton import local_triton
import altquery.local.opensearch
assert "torch" not in sys.modules
with local_triton(pathlib.Path(sys.argv[1]), port=0) as server:
    print(server.pid, flush=True)
    server.wait()
"""


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "idle" / "1").mkdir(parents=True)
    (tmp_path / "idle" / "config.pbtxt").write_text(CONFIG)
    (tmp_path / "idle" / "1" / "model.py").write_text(MODEL)
    return tmp_path


class Footprint:
    """A running Triton's processes, scratch folder and shared memory."""

    def __init__(self, pid):
        triton = psutil.Process(pid)
        self.processes = [triton.parent(), triton, *triton.children(recursive=True)]
        scratch = Path(triton.cwd())
        self.files = [scratch, *Path("/dev/shm").glob(f"{scratch.name}*")]
        assert len(self.processes) > 2
        assert len(self.files) > 1

    def assert_gone(self):
        deadline = time.monotonic() + 60
        while any(map(is_alive, self.processes)) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not list(filter(is_alive, self.processes))
        assert not list(filter(Path.exists, self.files))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_triton_listens_on_one_loopback_port_and_leaves_nothing(repository):
    with local_triton(repository, port=0) as server:
        footprint = Footprint(server.pid)
        sockets = psutil.Process(server.pid).net_connections()
        listening = [f"{s.laddr.ip}:{s.laddr.port}" for s in sockets if s.status == psutil.CONN_LISTEN]
        assert [address.removeprefix("::ffff:") for address in listening] == [server.address]
    footprint.assert_gone()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_triton_does_not_outlive_its_parent(repository, ending):
    with subprocess.Popen([sys.executable, "-c", SERVE, repository], stdout=subprocess.PIPE) as parent:
        footprint = Footprint(int(parent.stdout.readline()))
        parent.send_signal(ending)
    footprint.assert_gone()


def test_a_crash_is_reported_and_cleared_up(repository):
    with local_triton(repository, port=0) as server:
        footprint = Footprint(server.pid)
        os.kill(server.pid, signal.SIGKILL)
        with pytest.raises(Unavailable, match="Triton stopped with exit status 137"):
            server.wait()
    footprint.assert_gone()


def test_a_failed_start_shows_the_cause(repository):
    (repository / "idle" / "1" / "model.py").write_text("import no_such_module")
    with (
        pytest.raises(Unavailable, match=r"(?s)failed to start.*no_such_module"),
        local_triton(repository, port=0),
    ):
        pass


def test_a_missing_repository_is_named(tmp_path):
    with pytest.raises(NotFound, match="absent"), local_triton(tmp_path / "absent"):
        pass


def test_a_missing_extra_is_named(repository, monkeypatch):
    monkeypatch.setitem(sys.modules, "pytriton", None)
    with pytest.raises(Unavailable, match=r'pip install "\.\[triton\]"'), local_triton(repository):
        pass


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BadInput, match=f"port {port}: Address already in use"), local_opensearch(port):
            pass


def test_a_version_is_a_number():
    with pytest.raises(BadInput, match="not an OpenSearch version"), local_opensearch(0, version="latest"):
        pass


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs OpenSearch as another user")
def test_root_does_not_give_away_a_folder_with_files_in_it():
    with TemporaryDirectory() as folder:
        Path(folder, "notes.txt").touch()
        with pytest.raises(BadInput, match="runs as nobody"), local_opensearch(0, Path(folder)):
            pass
        assert Path(folder).owner() == "root"


@pytest.mark.skipif("ALTQUERY_TEST_OPENSEARCH" in os.environ, reason="the cluster is not a local one")
def test_opensearch_is_on_loopback_and_ignores_a_full_disk(opensearch_url):
    with OpenSearch(opensearch_url) as client:
        (node,) = client.nodes.info()["nodes"].values()
    bound = node["http"]["bound_address"] + node["transport"]["bound_address"]
    assert {address.rpartition(":")[0] for address in bound} == {"127.0.0.1"}
    assert node["settings"]["cluster"]["routing"]["allocation"]["disk"]["threshold_enabled"] == "false"
