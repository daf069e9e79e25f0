"""Times suggestions beside OpenSearch's completion suggester, then under many people typing at once.

Exits with 1 if a target is missed.
"""

import asyncio
import gc
import sys
import uuid
from collections import defaultdict
from contextlib import contextmanager
from queue import SimpleQueue
from time import perf_counter, process_time

import grpc
import numpy as np
import uvloop
from opensearchpy import OpenSearch, helpers
from served import cases, keystrokes, open_preview, parser, past_queries, served

from altquery.client import Client
from altquery.v1 import query_pb2 as pb

SUGGESTER, FIRST, COMPLETE = "Completion suggester", "Preview, first non-empty reply", "Suggest, complete"
WARM_UP = 3000  # calls of the suggester, whose JVM starts slow
ROUND = 100  # prefixes that each system answers in its turn
COMPLETE_WITHIN = 4  # times the suggester's p50
P99_MS = 25


@contextmanager
def completion_suggester(url, weights):
    index, least = f"altquery-benchmark-{uuid.uuid4().hex}", min(weights.values())

    def complete(prefix):
        completion = {"field": "query", "size": 10, "skip_duplicates": True}
        body = {"_source": False, "size": 0, "suggest": {"s": {"prefix": prefix, "completion": completion}}}
        engine.search(index=index, body=body)

    with OpenSearch(url, timeout=120) as engine:
        mapping = {"properties": {"query": {"type": "completion", "analyzer": "keyword"}}}
        engine.indices.create(index=index, body={"mappings": mapping})
        try:
            documents = (
                {"query": {"input": text, "weight": min(round(weight / least), 2**31 - 1)}}
                for text, weight in weights.items()
            )
            helpers.bulk(engine, documents, index=index)
            engine.indices.refresh(index=index)
            engine.indices.forcemerge(index=index, max_num_segments=1)
            yield complete
        finally:
            engine.indices.delete(index=index)


def timed(call, *arguments):
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


def first_reply(keys, replies, prefix):
    """Seconds until there is something to show, or it is known that there is nothing."""
    start, first = perf_counter(), None
    keys.put(pb.PreviewRequest(prefix=prefix))
    for reply in replies:
        if first is None and (reply.suggestions or reply.final):
            first = perf_counter() - start
        if reply.final:
            return first
    sys.exit("The stream ended early.")


def one_at_a_time(address, suggester, prefixes):
    keys, seconds = SimpleQueue(), defaultdict(list)
    with Client(address) as client:
        replies = client.stubs[pb.PreviewRequest](iter(keys.get, None))
        systems = {
            SUGGESTER: lambda prefix: timed(suggester, prefix),
            FIRST: lambda prefix: first_reply(keys, replies, prefix),
            COMPLETE: lambda prefix: timed(client.call, pb.SuggestRequest(prefix=prefix, no_cache=True)),
        }
        for call in range(WARM_UP):
            suggester(prefixes[call % len(prefixes)])
        for system in systems.values():
            list(map(system, prefixes[:ROUND]))
        for start in range(0, len(prefixes), ROUND):
            for name, system in systems.items():
                seconds[name] += map(system, prefixes[start : start + ROUND])
        keys.put(None)
    return seconds


async def typist(channel, boxes, times):
    """Each key's wait for a reply, from when it was due, and how many keys got their final one."""
    call, waits, finals = open_preview(channel), [], 0

    async def press():
        for due in times:
            await asyncio.sleep(due - perf_counter())
            await call.write(pb.PreviewRequest(prefix=next(boxes)))
        await call.done_writing()

    pressing = asyncio.create_task(press())
    async for reply in call:
        now = perf_counter()
        # A key that was overtaken waited until a later one was answered.
        waits += [now - due for due in times[len(waits) : reply.keystroke]]
        finals += reply.final
    await pressing
    return waits, finals


async def crowd(address, queries, users, rate, seconds):
    async with grpc.aio.insecure_channel(address) as channel:
        await channel.channel_ready()
        starts = perf_counter() + 0.5 + np.random.default_rng(0).random(users)
        ticks = np.arange(round(seconds * rate)) / rate
        typists = (
            typist(channel, keystrokes(queries, user), (start + ticks).tolist())
            for user, start in enumerate(starts)
        )
        waits, finals = zip(*await asyncio.gather(*typists), strict=True)
    return np.concatenate(waits), sum(finals)


def row(name, seconds):
    p50, p99 = 1000 * np.percentile(seconds, [50, 99])
    print(f"| {name} | {p50:.2f} ms | {p99:.2f} ms |", flush=True)
    return p50, p99


def main():
    options = parser(__doc__)
    options.add_argument(
        "--prefixes", type=int, default=1500, help="timed beside the suggester; 0 skips that"
    )
    options.add_argument("--users", type=int, default=100, help="typing at once; 0 skips that")
    options.add_argument("--rate", type=float, default=8, help="keys a second from each")
    options.add_argument("--seconds", type=float, default=30)
    args = options.parse_args()
    prefixes, queries = zip(*cases(args), strict=True)
    met = []
    with served(args) as running:
        gc.freeze()
        print("| | p50 | p99 |\n|---|---|---|")
        if args.prefixes:
            with completion_suggester(args.opensearch, past_queries(args.bundle)) as suggester:
                distinct = list(dict.fromkeys(prefixes))[: args.prefixes]
                seconds = one_at_a_time(running.address, suggester, distinct)
            p50 = {name: row(name, each)[0] for name, each in seconds.items()}
            met += [p50[FIRST] <= p50[SUGGESTER], p50[COMPLETE] <= COMPLETE_WITHIN * p50[SUGGESTER]]
        if args.users:
            uvloop.run(crowd(running.address, queries, 4, args.rate, 2))
            server, client = sum(running.server.cpu_times()[:2]), process_time()
            waits, finals = uvloop.run(crowd(running.address, queries, args.users, args.rate, args.seconds))
            server, client = sum(running.server.cpu_times()[:2]) - server, process_time() - client
            met.append(row(f"Preview, first reply, {args.users} typing", waits)[1] < P99_MS)
            count = len(waits)
            print(f"\n{count:,} keystrokes, {finals / count:.0%} answered in full before the next.")
            print(
                f"CPU for each: server {1000 * server / count:.2f} ms, client {1000 * client / count:.2f} ms."
            )
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
