"""Offers uncached searches at multiples of the server's capacity, whether or not it keeps up."""

import asyncio
from collections import defaultdict
from itertools import cycle
from time import monotonic

import grpc
import numpy as np
import uvloop
from served import cases, parser, served

from altquery.api.methods import SERVICE
from altquery.v1 import query_pb2 as pb

CLIENTS = 16  # that find the capacity, each waiting for its answer
DEADLINE = 1.0


async def capacity(call, requests, seconds):
    """Full answers a second."""
    end = monotonic() + seconds

    async def client():
        full = 0
        while monotonic() < end:
            full += not (await call(next(requests))).degraded
        return full

    return sum(await asyncio.gather(*(client() for _ in range(CLIENTS)))) / seconds


async def offer(call, requests, rate, seconds):
    """Times by outcome, each counted from when the call was due."""
    times = defaultdict(list)

    async def send(due):
        try:
            outcome = "degraded" if (await call(next(requests), timeout=DEADLINE)).degraded else "full"
        except grpc.RpcError as error:
            outcome = "refused" if error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED else "failed"
        times[outcome].append(1000 * (monotonic() - due))

    async with asyncio.TaskGroup() as calls:
        for due in (monotonic() + np.arange(0, seconds, 1 / rate)).tolist():
            if due > monotonic():
                await asyncio.sleep(due - monotonic())
            calls.create_task(send(due))
    return times


async def measure(running, args):
    requests = cycle([pb.SearchRequest(query=query, no_cache=True) for _, query in cases(args)])
    async with grpc.aio.insecure_channel(running.address) as channel:
        call = channel.unary_unary(
            f"/{SERVICE.full_name}/Search", pb.SearchRequest.SerializeToString, pb.SearchResponse.FromString
        )
        await capacity(call, requests, args.seconds)  # a warm-up
        most = await capacity(call, requests, args.seconds)
        print(f"Capacity: {most:.0f} full answers a second. The deadline is {1000 * DEADLINE:.0f} ms.\n")
        print(
            "| Load | Answered/s | In full | Refused/s | Failed | p99, ms | Refusals' p50, ms | Memory, MB |"
        )
        print(f"|{'---|' * 8}")
        for multiple in args.multiples:
            times = await offer(call, requests, multiple * most, args.seconds)
            answered, refused = times["full"] + times["degraded"], times["refused"]
            cells = (
                f"{multiple:g}×",
                f"{len(answered) / args.seconds:.0f}",
                f"{len(times['full']) / len(answered):.0%}",
                f"{len(refused) / args.seconds:.0f}",
                f"{len(times['failed'])}",
                f"{np.percentile(answered, 99):.0f}",
                f"{np.median(refused):.0f}" if refused else "",
                f"{running.server.memory_info().rss / 2**20:.0f}",
            )
            print(f"| {' | '.join(cells)} |")
            await asyncio.sleep(2)


def main():
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, default=10, help="at each load")
    options.add_argument("--multiples", type=float, nargs="+", default=[0.5, 1, 2, 3, 4, 5])
    args = options.parse_args()
    with served(args) as running:
        uvloop.run(measure(running, args))


if __name__ == "__main__":
    main()
