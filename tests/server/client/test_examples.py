import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

import example_builds as builds
from altquery.v1 import query_pb2 as pb
from commands import running
from harness import PATIENT
from messages import expand, ids, search

QUERY = "desk lamp"
SECRET = "the secret of the examples"


@pytest.fixture(scope="module")
def guarded(shop, tmp_path_factory):
    """The variables that lead to a server with TLS and a token."""
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    ca, own, tokens = folder / "ca.pem", folder / "server.pem", folder / "tokens.toml"
    authority.cert_pem.write_to_path(ca)
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(own)
    issued.private_key_pem.write_to_path(key := folder / "server.key")
    tokens.write_text(f'[[token]]\nsecret = "{SECRET}"')
    options = ["--port", 0, "--opensearch", shop.cluster.opensearch, "--tokens", tokens]
    options += ["--tls-cert", own, "--tls-key", key, "--source-budget", PATIENT, "--deadline", 5 * PATIENT]
    with running("serve", shop.folder / "bundle", *options) as server:
        address = server.first_line.split()[-1].rstrip(".")
        roots = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(ca))
        yield {"ALTQUERY_SERVER": address, "ALTQUERY_TLS": "1", "ALTQUERY_TOKEN": SECRET, **roots}


@pytest.fixture(params=["python", "typescript", "go"])
def example(request):
    if request.param == "python":
        return [sys.executable, builds.ROOT / "examples/python/main.py"]
    if request.param == "go" and not builds.debian_mirror() and not os.environ.get("CI"):
        pytest.skip("Go's libraries come from Debian, through apt's lists.")
    return getattr(builds, request.param)()


def test_an_example_prints_what_the_server_answers(example, client):
    printed = builds.run(*example, QUERY, ALTQUERY_SERVER=client.address).splitlines()
    expected = {
        "hit": ids(search(client, QUERY, page_size=3)),
        "alternative": [each.text for each in expand(client, QUERY)],
        "suggestion": [
            each.text for each in client.suggest(pb.SuggestRequest(prefix=QUERY, limit=3)).suggestions
        ],
    }
    assert all(expected.values())
    assert sorted(printed) == sorted(f"{kind}: {each}" for kind in expected for each in expected[kind])


def test_an_example_uses_tls_and_fails_without_its_token(example, guarded):
    assert "suggestion: desk lamp" in builds.run(*example, QUERY, **guarded)
    with pytest.raises(AssertionError, match="valid token"):
        builds.run(*example, QUERY, **guarded | {"ALTQUERY_TOKEN": ""})


def test_the_grpcurl_lines_run(client, guarded):
    builds.install_tools()
    script = builds.ROOT / "examples/grpcurl.sh"
    assert "desk lamp" in builds.run(script, **guarded)
    printed = builds.run(script, ALTQUERY_SERVER=client.address)
    for part in (ids(search(client, "telly"))[0], expand(client, "telly")[0].text, "desk lamp"):
        assert json.dumps(part) in printed


@pytest.mark.parametrize(
    ("field", "breaks"),
    [
        ("bool ids_only = 3; bool added = 999;", False),
        ("", True),
        ("bool only_ids = 3;", True),
        ("string ids_only = 3;", True),
    ],
)
def test_lint_refuses_a_change_that_breaks_clients(tmp_path, field, breaks):
    shutil.copytree(builds.ROOT / "protos", tmp_path / "protos")
    shutil.copy(builds.ROOT / "buf.yaml", tmp_path)
    proto = tmp_path / "protos/altquery/v1/query.proto"
    proto.write_text(proto.read_text().replace("bool ids_only = 3;", field))
    make = ["make", "--file", builds.ROOT / "Makefile", "--old-file=.venv/installed-dev"]
    command = [*make, "lint" if breaks else "breaking", f"BIN={Path(sys.executable).parent}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (bool(done.returncode), "ids_only" in done.stdout) == (breaks, breaks), done.stdout + done.stderr
