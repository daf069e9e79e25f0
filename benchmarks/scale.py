"""Trains on a simulated site, and serves the bundle: time and memory by stage, recall and Expand's latency.

The log, the index and the bundle are kept, and a later run of the same size reuses the first two.
Peak memory is read from Linux's /proc.
"""

import argparse
import asyncio
import logging
import multiprocessing
import re
import shutil
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from served import past_queries, served
from simulated_site import Site

from altquery.bundle.store import read_bundle
from altquery.client import Client
from altquery.execute.load import load_documents
from altquery.parse.words import words
from altquery.settings import ClusterSettings
from altquery.v1 import query_pb2 as pb

LAST_OF_MINING = "pairs"
QUERIES = 1000
NEIGHBOURS = 10


def simulate(args):
    site = Site(args.rows)
    asyncio.run(load_documents(ClusterSettings(args.opensearch), args.index, site.documents()))
    site.log().write_csv(args.folder / "log.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")
    (args.folder / "new_queries.txt").write_text("\n".join(site.new_queries(QUERIES)))


class StageTable(logging.Handler):
    """Prints a row whenever the trainer logs the end of a stage."""

    def __init__(self, stop_after):
        super().__init__()
        self._stop_after, self._peak = stop_after, 0
        self._start = self._last = np.array([time.monotonic(), time.process_time()])
        print("| Stage | Wall (s) | CPU (s) | Peak memory (GB) |\n|---|--:|--:|--:|")

    def emit(self, record):
        stage, now = record.getMessage(), np.array([time.monotonic(), time.process_time()])
        peak = peak_memory("self")
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
        self._row(stage, now - self._last, peak)
        self._last, self._peak = now, max(self._peak, peak)
        if stage == LAST_OF_MINING:
            self.total("read and mined")
        if stage == self._stop_after:
            sys.exit()

    def total(self, name):
        self._row(f"**{name}**", self._last - self._start, self._peak)

    def _row(self, name, seconds, peak):
        print(f"| {name} | {seconds[0]:.1f} | {seconds[1]:.1f} | {peak:.2f} |", flush=True)


def peak_memory(process):
    """Resident, mapped files included, in units of 10**9 bytes."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024 / 1e9


def train(args):
    from altquery.cli.main import altquery

    shutil.rmtree(args.folder / ".bundle.checkpoint", ignore_errors=True)  # or stages would be skipped
    table = StageTable(LAST_OF_MINING if args.until == "mined" else None)
    stages = logging.getLogger("altquery_trainer.progress")
    stages.addHandler(table)
    stages.setLevel(logging.DEBUG)
    stages.propagate = False
    options = {"index": args.index, "log": args.folder / "log.csv", "out": args.folder / "bundle"}
    options |= {"opensearch": args.opensearch, "time-budget": args.time_budget}
    altquery(["train", *(f"--{name}={value}" for name, value in options.items())], standalone_mode=False)
    table.total("all of training")


def recall(index, queries):
    """The share of the neighbours found that are as near as exact search's tenth. Ties count."""
    vectors, found = index[np.arange(index.index.ntotal)], []
    for some in np.array_split(queries, 20):
        for query, cosines in zip(some, some @ vectors.T, strict=True):
            tenth = np.partition(cosines, -NEIGHBOURS)[-NEIGHBOURS]
            found.append((cosines[index.nearest(query, NEIGHBOURS)[0]] >= tenth).sum() / NEIGHBOURS)
    return np.mean(found)


def recalls(folder, queries):
    import torch

    from altquery.arrays import unit
    from altquery.hosts.torchscript import deprecations_silenced

    bundle = read_bundle(folder)
    parts, split = bundle.parts, [words(query) for query in queries]
    with deprecations_silenced():
        encoder = torch.jit.load(bundle.models["encoder"].cpu)
    thoughts = encoder(torch.from_numpy(parts.pieces.encoder_input(split)))[0].numpy()
    vocabulary = parts.documents.vocabulary
    terms = [found for found in map(vocabulary.content, split) if len(found)]
    topics = unit(np.array([vocabulary.idf[each] @ vocabulary.topics[each] for each in terms]))
    return recall(parts.past.thoughts, thoughts), recall(parts.documents.topics, topics)


def time_serving(runs, opensearch):
    """For each run: seconds to start, peak memory, and uncached Expand's milliseconds at p50 and p99.

    The servers take turns, so that whatever else the machine does slows them alike.
    """
    with ExitStack() as stack:
        servers, starts = [], []
        for _, bundle, _ in runs:
            started = time.monotonic()
            options = argparse.Namespace(bundle=bundle, opensearch=opensearch, triton=False)
            servers.append(stack.enter_context(served(options)))
            starts.append(time.monotonic() - started)
        clients = [stack.enter_context(Client(server.address)) for server in servers]
        turns = list(zip(*(queries for *_, queries in runs), strict=True))
        times = np.array([list(map(time_expand, clients, queries)) for queries in turns])
        for queries in turns:  # for memory's sake: Search reads tables that Expand does not
            for client, query in zip(clients, queries, strict=True):
                client.search(pb.SearchRequest(query=query, no_cache=True))
        peaks = [peak_memory(server.server.pid) for server in servers]
    return zip(starts, peaks, *np.percentile(times, [50, 99], axis=0), strict=True)


def time_expand(client, query):
    sent = time.monotonic()
    list(client.expand(pb.ExpandRequest(query=query, no_cache=True)))
    return 1000 * (time.monotonic() - sent)


def serve(args):
    bundle = args.folder / "bundle"
    new = (args.folder / "new_queries.txt").read_text().splitlines()
    runs = [("simulated, new queries", bundle, new), ("simulated, past queries", bundle, popular(bundle))]
    if args.beside:
        runs.append((f"{args.beside.name}, past queries", args.beside, popular(args.beside)))
    print("\n| Bundle | Start (s) | Peak memory (GB) | Expand p50 (ms) | p99 (ms) |\n|---|--:|--:|--:|--:|")
    for (name, *_), figures in zip(runs, time_serving(runs, args.opensearch), strict=True):
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)
    past, documents = recalls(bundle, new)
    print(f"\nRecall@{NEIGHBOURS} of new queries: {past:.3f} of past queries, {documents:.3f} of documents.")


def popular(bundle):
    texts, weights = zip(*past_queries(bundle).items(), strict=True)
    drawn = np.random.default_rng(0).choice(len(texts), QUERIES, p=np.divide(weights, sum(weights)))
    return [texts[row] for row in drawn]


def apart(step, args):
    """In a new process, whose memory is the step's alone."""
    process = multiprocessing.get_context("spawn").Process(target=step, args=[args])
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"The step '{step.__name__}' failed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument(
        "--folder", type=Path, help="for the log and the bundle; by default bundles/scale-ROWS"
    )
    parser.add_argument("--opensearch", default="http://127.0.0.1:9200")
    parser.add_argument("--time-budget", type=float, default=60, help="as for `altquery train`")
    parser.add_argument("--until", choices=["mined", "served"], default="served")
    parser.add_argument("--serve-only", action="store_true", help="time the bundle of an earlier run")
    parser.add_argument("--beside", type=Path, help="another bundle, whose Expand is timed in the same run")
    args = parser.parse_args()
    args.index = f"scale-{args.rows}"
    args.folder = args.folder or Path("bundles", args.index)
    args.folder.mkdir(parents=True, exist_ok=True)
    print(f"Simulated: {args.rows:,} rows, {args.rows // 10:,} queries, {args.rows // 20:,} documents.\n")
    if not (args.folder / "new_queries.txt").exists():
        apart(simulate, args)
    if not args.serve_only:
        apart(train, args)
    if args.until == "served":
        serve(args)
