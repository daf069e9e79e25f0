"""Cancels keystrokes and drops streams, then compares memory and live tasks with those after a warm-up.

Exits with 1 if memory grew by more than a tenth, or a task is left running.
"""

import asyncio
import random
import sys
import time

import grpc
import uvloop
from served import cases, keystrokes, open_preview, parser, served

from altquery.api.methods import SERVICE
from altquery.v1 import query_pb2 as pb

LONGEST_GAP = 0.006  # seconds between keys: about the time that a whole answer takes
KEYS_A_STREAM = 10  # on average
MOST_GROWTH = 0.1


async def abandon(address, queries, count, streams):
    """Types until `count` keys have had no final reply. Returns how many streams were dropped."""
    seeded, boxes = random.Random(count), keystrokes(queries, count)
    cancelled = dropped = 0

    async def read(call):
        nonlocal cancelled
        async for reply in call:
            cancelled -= reply.final

    async def drop_streams(channel):
        nonlocal cancelled, dropped
        suggest = channel.unary_unary(f"/{SERVICE.full_name}/Suggest", pb.SuggestRequest.SerializeToString)
        while cancelled < count:
            call = open_preview(channel)
            reading = asyncio.create_task(read(call))
            for _ in range(seeded.randrange(1, 2 * KEYS_A_STREAM)):
                await call.write(pb.PreviewRequest(prefix=next(boxes)))
                cancelled += 1
                await asyncio.sleep(seeded.uniform(0, LONGEST_GAP))
            # A crowded Preview sheds its decoding. Suggest never does, so it is cut short inside the model.
            suggesting = suggest(pb.SuggestRequest(prefix=next(boxes)))
            await asyncio.sleep(seeded.uniform(0, LONGEST_GAP))
            suggesting.cancel()
            call.cancel()
            await asyncio.wait([reading])
            dropped += 1

    async with grpc.aio.insecure_channel(address) as channel:
        await asyncio.gather(*(drop_streams(channel) for _ in range(streams)))
    return dropped


def state(running):
    """Megabytes of each process with its children, once work has had time to end."""
    time.sleep(2)
    processes = {"Server, MB": running.server, "Triton, MB": running.triton}
    return {
        name: sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / 2**20
        for name, process in processes.items()
        if process
    }


def main():
    options = parser(__doc__)
    options.add_argument("--keystrokes", type=int, default=100_000, help="to cancel")
    options.add_argument("--warm-up", type=int, default=5000, help="keystrokes")
    options.add_argument("--streams", type=int, default=4, help="open at once")
    args = options.parse_args()
    queries = [query for _, query in cases(args)]
    with served(args) as running:
        uvloop.run(abandon(running.address, queries, args.warm_up, args.streams))
        before, tasks_before = state(running), running.live_tasks()
        dropped = uvloop.run(abandon(running.address, queries, args.keystrokes, args.streams))
        after, tasks_after = state(running), running.live_tasks()
    print(f"{args.keystrokes:,} keystrokes cancelled, {dropped:,} streams dropped.\n")
    print("| | After warm-up | At the end |\n|---|---|---|")
    for name in before:
        print(f"| {name} | {before[name]:.0f} | {after[name]:.0f} |")
    print(f"| Live tasks | {tasks_before} | {tasks_after} |")
    grew = any(after[name] > (1 + MOST_GROWTH) * before[name] for name in before)
    sys.exit(1 if grew or tasks_after > tasks_before else 0)


if __name__ == "__main__":
    main()
