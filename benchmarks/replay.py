"""Replays a file's queries in order, from an empty cache, beside sending them straight to OpenSearch.

Exits with 1 if Search has under a third of the plain queries' throughput, or refuses a call.
"""

import gc
import random
import sys
from contextlib import AsyncExitStack
from functools import partial

import uvloop
from load import HEADINGS, drive, print_headings, print_row
from opensearchpy import AsyncOpenSearch
from peers import plain_search
from rpcs import over_grpc
from served import cases, parser, served

from altquery.bundle.store import read_bundle
from altquery.client import AsyncClient
from altquery.parse.words import normalise
from altquery.v1 import query_pb2 as pb

LEAST_SHARE = 1 / 3
PLAIN_WARM_UPS = 5  # for each one through the server: the JVM compiles a path after thousands of calls


def other_queries(queries, count):
    """Made of the same words, and none of them in the file, so that warming leaves nothing in its cache."""
    seeded, taken = random.Random(0), set(map(normalise, queries))
    words = [word for query in sorted(taken) for word in query.split()]
    made = (" ".join(seeded.choices(words, k=seeded.randint(2, 3))) for _ in range(count))
    return [query for query in made if query not in taken]


async def replay(args, running, target, queries, clients):
    """The plain queries go before and after, and the faster pass counts."""

    def requests(texts):
        return [pb.SearchRequest(query=text, page_size=args.hits, ids_only=True) for text in texts]

    async with AsyncExitStack() as stack:
        bare = await stack.enter_async_context(plain_search(args.opensearch, target, args.hits))
        engine = await stack.enter_async_context(AsyncOpenSearch(args.opensearch, maxsize=clients))

        async def official(query):
            body = {"query": target.base_query(query), "size": args.hits, "_source": False}
            return (await engine.search(index=target.index, body=body))["timed_out"]

        peers = {"Plain, bare aiohttp": [bare.send] * clients, "Plain, opensearch-py": [official] * clients}
        connected = [await stack.enter_async_context(AsyncClient(running.address)) for _ in range(clients)]
        ours, others = [partial(over_grpc, each) for each in connected], other_queries(queries, args.warm_up)
        await drive([bare.send] * clients, others * PLAIN_WARM_UPS)
        await drive(ours, requests(others))
        before = {name: await drive(senders, queries) for name, senders in peers.items()}
        searched = await drive(ours, requests(queries))
        after = {name: await drive(senders, queries) for name, senders in peers.items()}
    faster = {name: max(before[name], after[name], key=lambda each: each.throughput) for name in peers}
    return faster, searched


def main():
    options = parser(__doc__)
    options.add_argument("--clients", type=int, nargs="+", default=[8], help="each count gets a new server")
    options.add_argument("--hits", type=int, default=10, help="ids that a search returns")
    options.add_argument("--warm-up", type=int, default=1000, help="other queries to send first")
    args = options.parse_args()
    queries, target, met = [query for _, query in cases(args)], read_bundle(args.bundle).parts.target, []
    if not target:
        sys.exit("The bundle has no index to search.")
    gc.freeze()
    print(f"{len(queries):,} queries, {len(set(queries)):,} of them distinct.\n")
    print_headings("", "Clients", *HEADINGS, "Search's share", "Peak MB")
    for clients in args.clients:
        with served(args) as running:
            plain, ours = uvloop.run(replay(args, running, target, queries, clients))
            for name, peer in plain.items():
                print_row(name, clients, *peer.cells(), f"{ours.throughput / peer.throughput:.2f}", "")
                met.append(ours.throughput >= LEAST_SHARE * peer.throughput and not ours.refused)
            print_row("Search", clients, *ours.cells(), "", f"{running.peak_megabytes():.0f}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
