"""Breaks things under steady load: two replicas, a Triton and a store, each a real process on loopback.

Every search reads three pages. They must be what OpenSearch gives for the first page's query in one piece,
and a full answer must be the one that its bundle gives alone. Exits with 1 if a check fails.
"""

import asyncio
import json
import random
import shlex
import shutil
import signal
import sys
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import grpc
import psutil
import uvloop
from served import cases, parser

from altquery.api.methods import SERVICE
from altquery.bundle.shelf import publish, rollback
from altquery.bundle.store import read_bundle
from altquery.execute.cluster import Cluster
from altquery.local.process import free_port
from altquery.request import Page, Request
from altquery.search import search
from altquery.serve import open_pipeline
from altquery.settings import ClusterSettings, ServeSettings
from altquery.v1 import query_pb2 as pb

ALTQUERY = Path(sys.executable).with_name("altquery")
PAGES, PAGE_SIZE, QUERIES = 3, 5, 60
DEADLINE, PATIENCE = 5, 120  # seconds for a call, and for a step
# As a Service does, the client sends nothing new to a replica that is not ready. It never retries.
BALANCING = [
    (
        "grpc.service_config",
        json.dumps({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}),
    ),
    ("grpc.max_reconnect_backoff_ms", 500),
]


@dataclass
class Traffic:
    channel: grpc.aio.Channel
    cluster: Cluster
    expected: dict  # by bundle id and query: the first page's ids
    step: str = ""
    counts: dict = field(default_factory=lambda: defaultdict(Counter))
    slowest: Counter = field(default_factory=Counter)
    latest: list = field(
        default_factory=list
    )  # for each search: when it began, its bundle, and if it was full

    async def run(self, rate):
        seeded, queries = random.Random(0), sorted({query for _, query in self.expected})
        async with asyncio.TaskGroup() as searches:
            while self.step:
                searches.create_task(self._search(seeded.choice(queries)))
                await asyncio.sleep(1 / rate)

    async def until_full(self, bundle_id):
        """When the run of full answers from this bundle began."""
        since = monotonic()
        async with asyncio.timeout(PATIENCE):
            while True:
                run = [
                    each for each in self.latest[-10:] if each[0] > since and each[1:] == (bundle_id, True)
                ]
                if len(run) == 10:
                    return min(run)[0]
                await asyncio.sleep(0.02)

    async def _search(self, query):
        step, began, pages = self.step, monotonic(), []
        counts = self.counts[step]
        call = self.channel.unary_unary(
            f"/{SERVICE.full_name}/Search", pb.SearchRequest.SerializeToString, pb.SearchResponse.FromString
        )
        request = pb.SearchRequest(query=query, page_size=PAGE_SIZE, ids_only=True, explain=True)
        while len(pages) < PAGES and (not pages or request.page_token):
            counts["Calls"] += 1
            sent = monotonic()
            try:
                pages.append(await call(request, timeout=DEADLINE))
            except grpc.RpcError as error:
                print(f"{step}: {error.code().name}: {error.details()}", file=sys.stderr)
                counts["Failed"] += 1
                return
            self.slowest[step] = max(self.slowest[step], monotonic() - sent)
            request.page_token = pages[-1].next_page_token
        first, ids = pages[0], [hit.id for page in pages for hit in page.hits]
        self.latest.append((began, first.bundle_id, not first.degraded))
        whole = {
            "query": json.loads(first.explanation.query_json),
            "size": PAGES * PAGE_SIZE,
            "_source": False,
        }
        (answer,) = await self.cluster.search(first.index, whole)
        counts["Degraded"] += first.degraded
        counts["Wrong pages"] += ids != [hit["_id"] for hit in answer["hits"]["hits"]]
        counts["Mixed"] += any(page.bundle_id != first.bundle_id for page in pages) or (
            not first.degraded and ids[:PAGE_SIZE] != self.expected[first.bundle_id, query]
        )


class Site:
    """The processes, by name."""

    def __init__(self, store, args):
        self.ports = {name: free_port(name, 0) for name in ("triton", "a", "b")}
        self._bundle, self._running = store / "current", {}
        self._options = ["--opensearch", args.opensearch, *shlex.split(args.serve)]

    async def start(self, name):
        serving = ["--triton", f"127.0.0.1:{self.ports['triton']}", *self._options]
        command = ["triton"] if name == "triton" else ["serve", *serving, "--drain-delay", "1"]
        process = self._running[name] = await asyncio.create_subprocess_exec(
            ALTQUERY,
            *command,
            str(self._bundle),
            f"--port={self.ports[name]}",
            stdout=asyncio.subprocess.PIPE,
        )
        if not await process.stdout.readline():
            sys.exit(f"{name} did not start.")

    async def stop(self, name):
        process = self._running.pop(name)
        with suppress(ProcessLookupError):
            process.terminate()
        return await process.wait()

    def signal_triton(self, number):
        family = psutil.Process(self._running["triton"].pid).children(recursive=True)
        next(each for each in family if each.name() == "tritonserver").send_signal(number)

    async def close(self):
        await asyncio.gather(*map(self.stop, list(self._running)))


async def break_things(site, traffic, store, bundles, args):
    """The seconds until full answers resumed, by step."""
    resumed, (first, second) = {}, bundles
    traffic.step = "Calm"
    await traffic.until_full(first)
    await asyncio.sleep(args.pause)

    traffic.step = "Triton killed, then restarted"
    site.signal_triton(signal.SIGKILL)
    await asyncio.sleep(args.pause)
    await site.stop("triton")
    await site.start("triton")
    resumed[traffic.step] = -monotonic() + await traffic.until_full(first)

    traffic.step = "Triton frozen, then thawed"
    site.signal_triton(signal.SIGSTOP)
    try:
        await asyncio.sleep(args.pause)
    finally:
        site.signal_triton(signal.SIGCONT)
    resumed[traffic.step] = -monotonic() + await traffic.until_full(first)

    traffic.step = f"{args.swaps} swaps"
    for swap in range(args.swaps):
        change = (rollback, store) if swap % 2 else (publish, bundles[second], store)
        serving = await asyncio.to_thread(*change)
        await traffic.until_full(serving)

    traffic.step = "A corrupt bundle"
    good = (store / "current").readlink()
    corrupt = shutil.copytree(bundles[first if serving == second else second], store / "corrupt")
    with max((corrupt / "tables").iterdir(), key=lambda path: path.stat().st_size).open("r+b") as table:
        table.write(b"corrupt")
    for target in (corrupt, good):
        (store / "link").symlink_to(target)
        (store / "link").replace(store / "current")
        await asyncio.sleep(args.pause)
        await traffic.until_full(serving)

    traffic.step = "Both replicas rolled"
    for name in ("a", "b"):
        if status := await site.stop(name):
            sys.exit(f"A replica ended with status {status}.")
        await site.start(name)
        await asyncio.sleep(args.pause)
    await traffic.until_full(serving)
    return resumed


async def answers_alone(folder, queries, cluster):
    bundle = read_bundle(folder)
    async with open_pipeline(bundle, cluster, ServeSettings(source_budget=PATIENCE)) as pipeline:
        found = [await search(pipeline, Request(query), Page(PAGE_SIZE)) for query in queries]
    return {
        (bundle.id, query): [hit.id for hit in each.hits] for query, each in zip(queries, found, strict=True)
    }


async def train_another(args, out):
    """From the index alone, so that its vocabulary, vectors and models all differ."""
    index = read_bundle(args.bundle).parts.target.index
    options = ["--opensearch", args.opensearch, "--effort=0.05", "--seed=1", "--pretrained=none"]
    training = await asyncio.create_subprocess_exec(
        ALTQUERY, "train", "--index", index, "--out", str(out), *options, stdout=asyncio.subprocess.DEVNULL
    )
    if await training.wait():
        sys.exit("The second bundle could not be trained.")
    return out


async def measure(args, scratch):
    cluster, store = ClusterSettings(args.opensearch), scratch / "store"
    folders = [args.bundle, args.other or await train_another(args, scratch / "other")]
    bundles = {read_bundle(folder).id: folder for folder in folders}
    queries, expected = list(dict.fromkeys(query for _, query in cases(args)))[:QUERIES], {}
    for folder in folders:
        expected |= await answers_alone(folder, queries, cluster)
    publish(args.bundle, store)
    site = Site(store, args)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(site.close)
        await site.start("triton")
        await asyncio.gather(site.start("a"), site.start("b"))
        replicas = f"ipv4:127.0.0.1:{site.ports['a']},127.0.0.1:{site.ports['b']}"
        channel = await stack.enter_async_context(grpc.aio.insecure_channel(replicas, BALANCING))
        traffic = Traffic(channel, await stack.enter_async_context(Cluster(cluster)), expected, "Calm")
        load = asyncio.create_task(traffic.run(args.rate))
        try:
            resumed = await break_things(site, traffic, store, bundles, args)
        finally:
            traffic.step = ""
            await load
    return traffic, resumed


def main():
    options = parser(__doc__)
    options.add_argument("--other", type=Path, help="a bundle to swap with; by default, one is trained")
    options.add_argument("--swaps", type=int, default=20)
    options.add_argument("--rate", type=float, default=15, help="searches a second, of three pages each")
    options.add_argument("--pause", type=float, default=8, help="seconds that a fault lasts")
    args = options.parse_args()
    with TemporaryDirectory() as scratch:
        traffic, resumed = uvloop.run(measure(args, Path(scratch)))
    columns = ("Calls", "Failed", "Mixed", "Wrong pages", "Degraded")
    print(f"| Step | {' | '.join(columns)} | Slowest, ms | Full again after, s |\n|{'---|' * 8}")
    for step, counts in traffic.counts.items():
        cells = " | ".join(f"{counts[name]:,}" for name in columns)
        again = f"{resumed[step]:.1f}" if step in resumed else ""
        print(f"| {step} | {cells} | {1000 * traffic.slowest[step]:.0f} | {again} |")
    wrong = any(counts[name] for counts in traffic.counts.values() for name in columns[1:4])
    # With Triton away answers must say so, and otherwise they must be full.
    misreported = any(
        bool(counts["Degraded"]) != (step in resumed) for step, counts in traffic.counts.items()
    )
    sys.exit(1 if wrong or misreported else 0)


if __name__ == "__main__":
    main()
