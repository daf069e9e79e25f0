import asyncio
import json
import re
import struct
from pathlib import Path

import aiohttp
import pytest
from connectrpc.code import Code
from google.protobuf.json_format import MessageToDict
from starlette.datastructures import Headers

from altquery.api.codes import CODES
from altquery.api.http_guard import refusal
from altquery.api.methods import LEFT_OUT, METHODS, SERVICE
from altquery.api.server import MAX_REQUEST_BYTES
from altquery.api.service import QueryService
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb

DOC = Path(__file__).parents[3] / "docs/http.md"
END_OF_STREAM = 2


def post(url, method, body, kind="application/json", **headers):
    headers = {"Content-Type": kind} | headers
    return aiohttp.request("POST", f"{url}/{SERVICE.full_name}/{method}", data=body, headers=headers)


async def call(url, method, request, **headers):
    body = request if isinstance(request, str) else json.dumps(request)
    async with post(url, method, body, **headers) as response:
        return response.status, await response.json()


def open_stream(url, method, *requests):
    messages = [json.dumps(request).encode() for request in requests]
    body = b"".join(struct.pack(">BI", 0, len(message)) + message for message in messages)
    return post(url, method, body, "application/connect+json")


async def read_frame(response):
    flags, length = struct.unpack(">BI", await response.content.readexactly(5))
    return flags, json.loads(await response.content.readexactly(length))


async def stream(url, method, *requests):
    """The replies, and the message that ends the stream."""
    replies = []
    async with open_stream(url, method, *requests) as response:
        while (frame := await read_frame(response))[0] != END_OF_STREAM:
            replies.append(frame[1])
    return replies, frame[1]


async def test_search_answers_as_grpc_does(url, client):
    status, answer = await call(url, "Search", {"query": "telly", "page_size": 3})
    expected = MessageToDict(client.call(pb.SearchRequest(query="telly", page_size=3)))
    assert status == 200
    assert len(answer["hits"]) == 3
    assert (answer["hits"], answer["total"]) == (expected["hits"], expected["total"])


async def test_binary_messages_are_understood(url, shop):
    async with post(url, "Info", b"", "application/proto") as response:
        assert pb.InfoResponse.FromString(await response.read()).bundle_id == shop.bundle.id


async def test_every_rpc_is_served_and_only_by_post(url):
    for method in METHODS.values():
        async with aiohttp.request("GET", f"{url}/{SERVICE.full_name}/{method.name}") as response:
            assert (method.name, response.status) == (method.name, 405)


async def test_expand_streams_what_grpc_does(url, client):
    replies, end = await stream(url, "Expand", {"query": "telly"})
    expected = {reply.text for reply in client.stream(pb.ExpandRequest(query="telly"))}
    assert {reply["text"] for reply in replies} == expected != set()
    assert end == {}


async def test_a_stream_names_what_was_left_out(start, dead_address):
    _, end = await stream(await start(triton=dead_address), "Expand", {"query": "telly"})
    assert end["metadata"][LEFT_OUT][0]


@pytest.mark.parametrize("prefixes", [["tel"], ["g", "gr", "tel"]])
async def test_preview_finishes_the_last_keystroke(url, prefixes):
    replies, end = await stream(url, "Preview", *({"prefix": prefix} for prefix in prefixes))
    last = replies[-1]
    assert (last["keystroke"], last["final"], end) == (str(len(prefixes)), True, {})
    assert last["suggestions"][0]["text"].startswith("tel")
    assert last["hits"]


@pytest.mark.parametrize(
    ("request_", "status", "code", "cause"),
    [
        ({"query": ""}, 400, "invalid_argument", "query"),
        ({"query": "tv", "tenant": "north"}, 400, "failed_precondition", "tenants"),
        ({"query": "tv", "filter": []}, 400, "invalid_argument", '"filter"'),
        ({"query": "\ud800"}, 400, "invalid_argument", "surrogate"),
        ({"\ud800": "tv"}, 400, "invalid_argument", "unmarshal"),
        ("{", 400, "invalid_argument", "JSON"),
        ({"query": "a" * MAX_REQUEST_BYTES}, 429, "resource_exhausted", str(MAX_REQUEST_BYTES)),
    ],
    ids=["empty", "tenant", "unknown field", "bad text", "bad key", "not JSON", "too large"],
)
async def test_a_bad_request_gets_its_code_and_cause(url, request_, status, code, cause):
    got, answer = await call(url, "Search", request_)
    assert (got, answer["code"]) == (status, code)
    assert cause in answer["message"]


async def test_a_bad_stream_ends_with_its_code(url):
    for method, request, code in [
        ("Expand", {"query": ""}, "invalid_argument"),
        ("Preview", {"prefx": "tel"}, "invalid_argument"),
        ("Preview", {"prefix": "a" * MAX_REQUEST_BYTES}, "resource_exhausted"),
    ]:
        replies, end = await stream(url, method, request)
        assert (replies, end["error"]["code"]) == ([], code)


async def test_a_dead_cluster_is_unavailable(start, dead_address):
    url = await start(cluster=ClusterSettings(f"http://{dead_address}"))
    status, answer = await call(url, "Search", {"query": "tv"})
    assert (status, answer["code"]) == (503, "unavailable")


def test_every_code_has_a_name_in_connect():
    assert {code.name for code in CODES.values()} <= set(Code.__members__)


async def test_an_unexpected_error_is_logged_and_not_told(start, caplog):
    class Broken(QueryService):
        async def info(self, message):
            raise ValueError("a private detail")

    status, answer = await call(await start(Broken), "Info", {})
    assert (status, answer["code"]) == (500, "internal")
    assert "private" not in answer["message"]
    assert "a private detail" in caplog.text


async def test_work_stops_when_the_client_leaves(start):
    started, stopped = asyncio.Queue(), asyncio.Queue()

    async def hang(name):
        started.put_nowait(name)
        try:
            await asyncio.Event().wait()
        finally:
            stopped.put_nowait(name)

    class Hung(QueryService):
        async def info(self, message):
            await hang("info")

        async def preview(self, messages, trailers):
            async for _ in messages:
                yield pb.PreviewResponse(keystroke=1)
            await hang("preview")

    url = await start(Hung)
    async with asyncio.timeout(20):
        calling = asyncio.create_task(call(url, "Info", {}))
        await started.get()
        calling.cancel()
        assert await stopped.get() == "info"

        async with open_stream(url, "Preview", {"prefix": "t"}) as response:
            assert await read_frame(response) == (0, {"keystroke": "1"})  # while the stream is open
            await started.get()
        assert await stopped.get() == "preview"


async def test_only_its_own_origin_and_loopback_names_may_call(url):
    port = url.rpartition(":")[2]
    allowed = [
        {"Origin": url},
        {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"},
        {"Host": f"[::1]:{port}"},
    ]
    refused = [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Host": f"rebound.example:{port}", "Origin": f"http://rebound.example:{port}"},
        {"Host": f"127.0.0.1.rebound.example:{port}", "Sec-Fetch-Site": "same-origin"},
        {"Host": "["},
    ]
    for headers in allowed:
        assert (await call(url, "Info", {}, **headers))[0] == 200, headers
    for headers in refused:
        status, answer = await call(url, "Info", {}, **headers)
        assert (status, answer["code"]) == (403, "permission_denied"), headers
    async with aiohttp.request("GET", url, headers={"Host": "rebound.example"}) as page:
        assert page.status == 403


def test_beyond_loopback_any_name_may_be_used_but_not_from_another_origin():
    def refused(**headers):
        return refusal(Headers({key.replace("_", "-"): value for key, value in headers.items()}), False)

    assert not refused(host="search.example", origin="https://search.example")
    assert not refused(host="pod:8080", origin="https://search.example", sec_fetch_site="same-origin")
    assert refused(host="search.example", origin="https://other.example", sec_fetch_site="cross-site")


async def test_the_documented_curl_lines_work(url):
    blocks = [block for block in re.findall(r"```sh\n(.*?)```", DOC.read_text(), re.S) if "curl" in block]
    assert len(blocks) == 2
    for block in blocks:
        script = block.replace("http://127.0.0.1:8080", url)
        shell = await asyncio.create_subprocess_shell(script, stdout=asyncio.subprocess.PIPE)
        assert b"television" in (await shell.communicate())[0].lower()
