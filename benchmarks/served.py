"""What the benchmarks share: a server of their own on loopback, and queries to send it.

Run as a script, this is the `altquery` command, but it prints its count of live tasks on SIGUSR1.
"""

import argparse
import asyncio
import csv
import random
import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from altquery.api.methods import SERVICE
from altquery.bundle.store import read_bundle, triton_repository
from altquery.cli.main import main
from altquery.v1 import query_pb2 as pb


@dataclass(frozen=True)
class Served:
    address: str
    server: psutil.Popen
    triton: psutil.Process | None
    http: str = ""  # the gateway's URL, with --http-port

    def peak_megabytes(self):
        """The most that each process has held so far, summed. Pages that they share count for each."""
        roots = filter(None, [self.server, self.triton])
        processes = [each for root in roots for each in (root, *root.children(recursive=True))]
        statuses = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in processes)
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) / 1024

    def live_tasks(self):
        self.server.send_signal(signal.SIGUSR1)
        return int(self.server.stdout.readline())


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("bundle", type=Path)
    made.add_argument("--triton", action="store_true", help="run the models in a local Triton")
    made.add_argument("--opensearch", default="http://127.0.0.1:9200")
    made.add_argument(
        "--queries", type=Path, help="CSV file with `query`, and maybe `prefix`; by default, the bundle's own"
    )
    made.add_argument(
        "--serve", default="", help="more options of `altquery serve`, as --serve='--workers 2'"
    )
    return made


@contextmanager
def served(args, *options):
    with ExitStack() as stack:
        command = ["serve", args.bundle, "--port", "0", "--opensearch", args.opensearch]
        command += [*options, *shlex.split(getattr(args, "serve", ""))]
        triton = None
        if args.triton:
            from altquery.local.triton import local_triton

            local = stack.enter_context(local_triton(triton_repository(args.bundle), port=0))
            command += ["--triton", local.address]
            triton = psutil.Process(local.pid)
        server = psutil.Popen([sys.executable, "-u", __file__, *command], stdout=subprocess.PIPE, text=True)
        stack.callback(server.wait)
        stack.callback(server.terminate)
        if not (announcement := server.stdout.readline()):
            sys.exit("The server did not start.")
        http = server.stdout.readline().split()[-1].rstrip("/") if "--http-port" in command else ""
        yield Served(announcement.split()[-1].rstrip("."), server, triton, http)


def past_queries(bundle):
    """The weight of each query that the bundle may suggest."""
    tables = read_bundle(bundle).parts.suggestions
    if not tables or not tables.queries.tenants:
        sys.exit("The bundle has no public query. Train it with --log.")
    return dict(zip(tables.queries.texts, tables.queries.weights.tolist(), strict=True))


def cases(args):
    """Pairs of a prefix and the query that was being typed."""
    seeded = random.Random(0)
    if args.queries:
        with args.queries.open(newline="", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["query"]]
    else:
        weights = past_queries(args.bundle)
        rows = [{"query": query} for query in seeded.choices(list(weights), list(weights.values()), k=2000)]
    return [
        (row.get("prefix") or row["query"][: seeded.randint(1, len(row["query"]))], row["query"])
        for row in rows
    ]


def keystrokes(queries, seed):
    """The search box after each key, without end."""
    seeded = random.Random(seed)
    while True:
        query = seeded.choice(queries)
        yield from (query[:end] for end in range(1, len(query) + 1))


def open_preview(channel):
    path = f"/{SERVICE.full_name}/Preview"
    return channel.stream_stream(path, pb.PreviewRequest.SerializeToString, pb.PreviewResponse.FromString)()


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: print(len(asyncio.all_tasks())))
    main()
