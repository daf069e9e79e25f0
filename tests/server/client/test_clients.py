import asyncio
import inspect
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import get_type_hints

import grpc
import pytest
import trustme

from altquery import errors
from altquery.api.methods import METHODS, SERVICE
from altquery.client import AsyncClient, Client
from altquery.v1 import query_pb2 as pb
from commands import invoke

UNARY = {
    "search": pb.SearchRequest(query="telly"),
    "rewrite": pb.RewriteRequest(query="telly"),
    "suggest": pb.SuggestRequest(prefix="desk l"),
    "classify": pb.ClassifyRequest(query="telly"),
    "segment_tasks": pb.SegmentTasksRequest(queries=[pb.PastQuery(text="telly")]),
}


@contextmanager
def refusing(credentials=None):
    """A server whose Classify fails with the code that the query names, and quotes the authorization."""

    def refuse(request, call):
        call.abort(grpc.StatusCode[request.query], dict(call.invocation_metadata()).get("authorization", ""))

    handlers = {"Classify": grpc.unary_unary_rpc_method_handler(refuse, pb.ClassifyRequest.FromString)}
    server = grpc.server(ThreadPoolExecutor(1))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    anywhere = "127.0.0.1:0"
    port = (
        server.add_secure_port(anywhere, credentials) if credentials else server.add_insecure_port(anywhere)
    )
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize("name", METHODS)
def test_every_rpc_has_a_method_of_its_types(kind, name):
    hints = get_type_hints(getattr(kind, name))
    assert METHODS[name].response.__name__ in str(hints["return"])
    assert name == "info" or METHODS[name].request.__name__ in str(inspect.signature(getattr(kind, name)))


async def test_both_clients_get_the_same_answers(client):
    async with AsyncClient(client.address) as other:
        for name, request in UNARY.items():
            answers = [getattr(client, name)(request), await getattr(other, name)(request)]
            if name == "search":
                answers = [[hit.id for hit in answer.hits] for answer in answers]
            assert answers[0] == answers[1]
            assert str(answers[0]) not in ("", "[]")
        assert (await other.info()).bundle_id == client.info().bundle_id
        request = pb.ExpandRequest(query="telly")
        assert (
            {each.text async for each in other.expand(request)}
            == {each.text for each in client.expand(request)}
            != set()
        )
        keys = [pb.PreviewRequest(prefix="desk l")]
        for replies in (list(client.preview(keys)), [reply async for reply in other.preview(keys)]):
            assert replies[-1].final
            assert replies[-1].suggestions[0].text == "desk lamp"
        with pytest.raises(errors.BadInput):
            await anext(other.expand(pb.ExpandRequest()))
        with pytest.raises(errors.NotTrained, match="--record"):
            await other.record_event(pb.RecordEventRequest())


async def test_leaving_a_stream_cancels_its_call(client):
    cancelled = asyncio.Event()

    async def keystrokes():
        yield pb.PreviewRequest(prefix="desk l")
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async with AsyncClient(client.address) as other:
        replies = other.preview(keystrokes())
        await anext(replies)
        await replies.aclose()
        await asyncio.wait_for(cancelled.wait(), 20)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("RESOURCE_EXHAUSTED", errors.Overloaded),
        ("UNAUTHENTICATED", errors.Unauthenticated),
        ("PERMISSION_DENIED", errors.Forbidden),
        ("DEADLINE_EXCEEDED", errors.TooLate),
        ("UNAVAILABLE", errors.Unavailable),
        ("DATA_LOSS", errors.DamagedBundle),
        ("INTERNAL", errors.AltqueryError),
    ],
)
def test_codes_become_errors(code, error):
    with refusing() as address, Client(address) as client, pytest.raises(error, match=code) as raised:
        client.classify(pb.ClassifyRequest(query=code))
    assert raised.type is error


def test_a_silent_server_is_too_late_and_an_absent_one_is_named():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with Client(address, timeout=0.05) as client, pytest.raises(errors.TooLate):
            client.info()
    with socket.socket() as absent:
        absent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{absent.getsockname()[1]}"
        with Client(address) as client, pytest.raises(errors.Unavailable, match=f"answers at {address}"):
            client.info()


def test_tls_trusts_the_given_authority_or_the_systems(tmp_path, monkeypatch):
    authority, ca, both = trustme.CA(), tmp_path / "ca.pem", tmp_path / "client.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("caller").private_key_and_cert_chain_pem.write_to_path(both)
    own = authority.issue_cert("127.0.0.1")
    pair = (own.private_key_pem.bytes(), own.cert_chain_pems[0].bytes())
    with refusing(grpc.ssl_server_credentials([pair], ca.read_bytes(), require_client_auth=True)) as address:

        def ask(**options):
            with Client(address, token="s3cret\n", **options) as client:
                client.classify(pb.ClassifyRequest(query="NOT_FOUND"))

        with pytest.raises(errors.NotFound, match=r"^Bearer s3cret$"):
            ask(ca=ca, cert=both)
        with pytest.raises(errors.NotFound, match=r"^Bearer s3cret$"):
            options = ["--server", address, "--server-ca", ca, "--client-cert", both, "--client-key", both]
            invoke("classify", "NOT_FOUND", *options, ALTQUERY_TOKEN="s3cret")
        for options in ({}, {"cert": both}):
            with pytest.raises(errors.Unavailable, match="TLS options"):
                ask(**options)
        monkeypatch.setenv("SSL_CERT_FILE", str(ca))
        with pytest.raises(errors.NotFound):
            ask(cert=both)


def test_bad_credentials_are_named_before_any_call(tmp_path):
    (junk := tmp_path / "junk.pem").write_text("junk")
    for options, message in [
        ({"ca": tmp_path / "missing.pem"}, "no file"),
        ({"ca": junk}, "holds no certificate"),
        ({"cert": junk}, "not a PEM certificate"),
        ({"key": junk}, "needs its certificate"),
        ({"token": "s3\ncret"}, r"^A token must be printable ASCII\.$"),
    ]:
        with pytest.raises((errors.BadInput, errors.NotFound), match=message):
            Client("127.0.0.1:1", **options)


def test_help_does_not_print_a_configured_token(tmp_path):
    (config := tmp_path / "altquery.toml").write_text('token = "s3cret"')
    assert "s3cret" not in invoke("search", "--config", config, "--help")


def test_the_clients_and_their_commands_load_nothing_heavy():
    code = "import sys, altquery.cli.main, altquery.cli.replies, altquery.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "grpc" in loaded
    assert not loaded & {"torch", "numpy", "polars", "opensearchpy", "pydantic", "faiss"}
