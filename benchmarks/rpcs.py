"""Times each RPC, embedded and through Triton, from 1 to 64 clients, beside OpenSearch without altquery.

Uncached rows go through all the queries with no_cache. Cached rows repeat a few that were just sent.
"""

import gc
from argparse import Namespace
from contextlib import AsyncExitStack
from functools import partial
from itertools import cycle
from tempfile import TemporaryDirectory

import orjson
import uvloop
from google.protobuf.json_format import MessageToDict
from load import HEADINGS, drive, print_headings, print_row
from peers import http_session, hybrid, plain_search
from served import cases, parser, served

from altquery.api.methods import METHODS, SERVICE
from altquery.bundle.store import read_bundle
from altquery.client import AsyncClient
from altquery.errors import NotTrained, Overloaded, TooLate, Unavailable
from altquery.v1 import query_pb2 as pb

BM25, HYBRID, HTTP = "BM25", "BM25+MiniLM", "HTTP"
RPCS = [method.name for method in METHODS.values()]
CACHED = ("Search", HTTP, "Rewrite", "Expand")
WITHOUT_MODELS = ("RecordEvent", "Info")  # not timed again through Triton
HOT = 32  # queries of a cached row
FILLS = 8  # connections that send them first, as each worker has a cache of its own
HISTORY = 10  # queries to split into tasks
WARM_UP = 0.25  # of a cell's time, before each row
COLD_JVM = 4  # cells' time, before the first row
HTTP_REFUSALS = {429: Overloaded, 503: Unavailable, 504: TooLate}


def requests(name, typed, hits, no_cache):
    """One for each pair of a prefix and a query."""
    history = [pb.PastQuery(text=query) for _, query in typed[:HISTORY]]
    make = {
        "Search": lambda _, query: pb.SearchRequest(
            query=query, page_size=hits, ids_only=True, no_cache=no_cache, no_record=True
        ),
        "Rewrite": lambda _, query: pb.RewriteRequest(query=query, no_cache=no_cache),
        "Expand": lambda _, query: pb.ExpandRequest(query=query, no_cache=no_cache),
        "Suggest": lambda prefix, _: pb.SuggestRequest(prefix=prefix, no_cache=no_cache),
        "Preview": lambda prefix, _: pb.PreviewRequest(prefix=prefix),
        "Classify": lambda _, query: pb.ClassifyRequest(query=query, no_cache=no_cache),
        "SegmentTasks": lambda _, query: pb.SegmentTasksRequest(
            queries=[*history[1:], pb.PastQuery(text=query)]
        ),
        "RecordEvent": lambda *_: pb.RecordEventRequest(query_id="benchmark", object_id="benchmark"),
        "Info": lambda *_: pb.InfoRequest(),
    }["Search" if name == HTTP else name]
    made = [make(*pair) for pair in typed]
    return [orjson.dumps(MessageToDict(each)) for each in made] if name == HTTP else made


async def over_grpc(client, request):
    """A stream is read to its end. Preview's has one keystroke, as a browser's does."""
    if isinstance(request, pb.PreviewRequest):
        return [reply async for reply in client.preview([request])][-1].degraded
    if isinstance(request, pb.ExpandRequest):
        left_out = []
        async for _ in client.expand(request, left_out.append):
            pass
        return bool(left_out)
    return getattr(await client.call(request), "degraded", False)


async def over_http(session, url, body):
    async with session.post(f"{url}/{SERVICE.full_name}/Search", data=body) as response:
        if refusal := HTTP_REFUSALS.get(response.status):
            raise refusal
        response.raise_for_status()
        return orjson.loads(await response.read()).get("degraded", False)


async def time_peers(args, target, queries):
    async with plain_search(args.opensearch, target, args.hits) as plain:
        items = cycle(queries)
        await drive([plain.send] * 4, items, COLD_JVM * args.seconds)
        for count in args.clients if BM25 in args.only else ():
            measured = await drive([plain.send] * count, items, args.seconds)
            print_row(BM25, "", "", count, *measured.cells(), "")
        # It computes in this process, so more clients would only take turns.
        if HYBRID in args.only and (send := await hybrid(plain)):
            await drive([send], items, WARM_UP * args.seconds)
            print_row(HYBRID, "", "", 1, *(await drive([send], items, args.seconds)).cells(), "")


async def time_server(args, running, host, typed):
    async def time_row(name, cached):
        senders = http if name == HTTP else grpc
        made = requests(name, typed[:HOT] if cached else typed, args.hits, no_cache=not cached)
        items = cycle(made)
        await drive(senders[:1], items, WARM_UP * args.seconds)
        for count in args.clients:
            for send in senders[: min(count, FILLS)] if cached else ():
                await drive([send], made)
            measured = await drive(senders[:count], items, args.seconds)
            cache = "cached" if cached else "uncached" if name in CACHED else ""
            print_row(name, host, cache, count, *measured.cells(), f"{running.peak_megabytes():.0f}")

    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(AsyncClient(running.address)) for _ in range(max(args.clients))
        ]
        for client in clients:
            await client.info()  # connects
        grpc = [partial(over_grpc, client) for client in clients]
        http = [partial(over_http, await stack.enter_async_context(http_session()), running.http)] * len(
            clients
        )
        for name in args.only:
            if name in (BM25, HYBRID) or (host == "triton" and name in WITHOUT_MODELS):
                continue
            try:
                for cached in (False, True) if name in CACHED else (False,):
                    await time_row(name, cached)
            except NotTrained as error:
                print_row(name, host, "", "", str(error))


def main():
    options, names = parser(__doc__), [BM25, HYBRID, RPCS[0], HTTP, *RPCS[1:]]
    options.add_argument(
        "--embedded", action="store_true", help="only without Triton; --triton is only with it"
    )
    options.add_argument("--only", nargs="+", choices=names, default=names, help="HTTP is Search as JSON")
    options.add_argument("--clients", type=int, nargs="+", default=[1, 8, 32, 64])
    options.add_argument("--seconds", type=float, default=0.8, help="for each cell")
    options.add_argument("--hits", type=int, default=10, help="ids that a search returns")
    args = options.parse_args()
    typed, target = cases(args), read_bundle(args.bundle).parts.target
    if not target:
        args.only = [name for name in args.only if name != HTTP]
    gc.freeze()
    print_headings("Call", "Host", "Cache", "Clients", *HEADINGS, "Peak MB")
    if target:
        uvloop.run(time_peers(args, target, [query for _, query in typed]))
    for host in [host for host in ("embedded", "triton") if getattr(args, host)] or ["embedded", "triton"]:
        hosted = Namespace(**vars(args) | {"triton": host == "triton"})
        with (
            TemporaryDirectory() as events,
            served(hosted, "--http-port", "0", "--record", events) as running,
        ):
            uvloop.run(time_server(args, running, host, typed))


if __name__ == "__main__":
    main()
