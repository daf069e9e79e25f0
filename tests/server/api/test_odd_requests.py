import asyncio
import logging
from collections import Counter

from altquery.api.methods import METHODS
from altquery.client import AsyncClient
from altquery.errors import AltqueryError, BadInput, Forbidden, NotTrained, Overloaded
from altquery.v1 import query_pb2 as pb
from harness import serving
from odd_requests import QUERIES, Oddities

AT_ONCE = 16
FORGED = 800
SENT = {
    "search": 1200,
    "rewrite": 400,
    "expand": 300,
    "suggest": 1100,
    "preview": 400,
    "classify": 2300,
    "segment_tasks": 1700,
    "record_event": 1790,
    "info": 10,
}
# UNAVAILABLE is not among them: it would mean that a request made OpenSearch or a model fail.
REFUSALS = (BadInput, Forbidden, NotTrained)


async def send(client, name, request):
    if name == "preview":
        *_, last = [reply async for reply in client.preview([request])]
        assert last.final
        if last.error:
            raise BadInput(last.error)
    elif name == "expand":
        async for _ in client.expand(request):
            pass
    else:
        await client.call(request)


async def send_until_admitted(client, name, request):
    """On a busy machine the server rightly turns calls away, but then they have not been tried."""
    while True:
        try:
            return await send(client, name, request)
        except Overloaded:
            await asyncio.sleep(0.2)


async def test_ten_thousand_odd_requests_are_answered_or_refused(shop, tmp_path, caplog):
    assert SENT.keys() == METHODS.keys()
    odd, answered, faults = Oddities(seed=0), Counter(), {}

    async def keep_sending(client, requests):
        for name, request in requests:
            try:
                await send_until_admitted(client, name, request)
                answered[name] += 1
            except REFUSALS:
                pass
            except AltqueryError as error:
                faults[name, repr(error)[:200]] = str(request)[:1000]

    with serving(shop.bundle, shop.cluster, record=tmp_path) as server:
        requests = [(name, odd.request(METHODS[name].request)) for name in SENT for _ in range(SENT[name])]
        firsts = [pb.SearchRequest(query=query, page_size=1, operators=True) for query in QUERIES]
        paged = [(first, server.search(first).next_page_token) for first in firsts]
        requests += [("forged", odd.with_forged_token(*paged[n % len(paged)])) for n in range(FORGED)]
        assert len(requests) == 10_000
        async with AsyncClient(server.address, timeout=120) as client:
            mixed = iter(odd.shuffled(requests))
            await asyncio.gather(*(keep_sending(client, mixed) for _ in range(AT_ONCE)))
        assert server.search(pb.SearchRequest(query="telly")).hits

    assert not faults
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
    for name, count in SENT.items():
        assert answered[name] > count / 5, f"Too few {name} requests got past the first checks."
