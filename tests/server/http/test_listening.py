import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from click.testing import CliRunner

from altquery.api.http_server import listening_http
from altquery.api.service import QueryService
from altquery.cli.demo import demo, holding_port
from altquery.errors import BadInput
from harness import front


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield taken.getsockname()[1]


def test_serve_prints_the_playground_and_stops_cleanly(shop):
    command = [Path(sys.executable).with_name("altquery"), "serve", shop.folder / "bundle"]
    options = ["--opensearch", shop.cluster.opensearch, "--port", "0", "--http-port", "0"]
    with subprocess.Popen(command + options, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            with urlopen(url) as page:
                assert b"altquery playground" in page.read()
                assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        finally:
            server.terminate()
    assert server.returncode == 0


def test_http_is_not_imported_until_it_is_asked_for():
    script = "import sys, altquery.cli.main, altquery.serve; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "altquery.serve" in modules
    assert not {"connectrpc", "starlette", "uvicorn", "altquery.playground"}.intersection(modules)


async def test_a_taken_port_names_its_flag(taken_port, client):
    with pytest.raises(BadInput, match="--http-port"):
        async with listening_http(front(QueryService(client.pipeline), http_port=taken_port)):
            pass


def test_the_demo_moves_off_a_usual_port_that_is_taken(taken_port):
    with holding_port(None, taken_port, "--port") as port:
        assert port != taken_port
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("127.0.0.1", port))
    with holding_port(None, port, "--port") as again:
        assert again == port


def test_the_demo_refuses_a_chosen_port_that_is_taken_before_it_starts(taken_port):
    result = CliRunner().invoke(demo, ["--port", "0", "--http-port", str(taken_port)])
    assert "another --http-port" in str(result.exception)
    assert result.output == ""
