"""Runs the benchmarks in turn, on a folder of data sets or on a simulated shop. This is `make bench`.

A set is a folder with some of these files:

    docs.jsonl, queries.csv, qrels.txt    documents, test queries in order, and their judgments
    log.csv                               the log to train on
    prefixes.csv                          `prefix` and `query`, for suggestions
    intents.csv, intents_test.csv         labels to train on, and queries to classify
    tasks.csv, tasks_test.csv             labelled histories

Exits with 1 if a script failed or missed a target. The others still run.
"""

import asyncio
import os
import shlex
import subprocess
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from contextlib import ExitStack
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from opensearchpy import OpenSearch
from served import served

from altquery.bundle.store import read_bundle
from altquery.execute.load import load_documents
from altquery.local.opensearch import local_opensearch
from altquery.settings import ClusterSettings
from altquery_trainer.read.documents import read_documents
from altquery_trainer.read.settings import ReadSettings

HERE = Path(__file__).parent
SCRIPTS = [
    *["rpcs", "replay", "startup", "rescue", "keystrokes", "soak", "overload", "faults"],
    *["decoding", "feedback", "tasks", "scale"],
]
BESIDE_PEERS = [
    "--only",
    "BM25",
    "BM25+MiniLM",
    "Search",
    "--clients",
    "1",
    "--hits",
    "100",
    "--seconds",
    "5",
]
SIMULATED_TEST_SHARE = 0.2


def write_simulated(folder):
    """The demo's shop as a set. The last of its log's searches are the tests."""
    import polars as pl

    from altquery_trainer.demo.catalogue import catalogue
    from altquery_trainer.demo.simulate import simulated_log

    folder.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(catalogue()).write_ndjson(folder / "docs.jsonl")
    log = simulated_log().sort("time")
    cut = round((1 - SIMULATED_TEST_SHARE) * len(log))
    log[:cut].write_csv(folder / "log.csv")
    tests = log[cut:].with_row_index("id")
    tests.select("id", "query").write_csv(folder / "queries.csv")
    clicks = tests.drop_nulls("doc_id").select("id", "doc_id").iter_rows()
    (folder / "qrels.txt").write_text("".join(f"{key} 0 {document} 1\n" for key, document in clicks))
    prefix = pl.col("query").str.head(1 + pl.col("id") % pl.col("query").str.len_chars())
    tests.select(prefix.alias("prefix"), "query").write_csv(folder / "prefixes.csv")


class Bench:
    def __init__(self, args, sets):
        self.failed, self._count = [], 0
        self._args, self._sets = args, sets
        self._cluster = ["--opensearch", args.opensearch]
        self._bundle = cache(self._prepare)

    def run(self, script):
        """On each set that it can use, or on the first shop: a set with documents, a log and tests."""
        shops = self._having("docs.jsonl", "log.csv", "queries.csv", "qrels.txt")
        typed, before = self._having("log.csv", "prefixes.csv"), self._count
        match script:
            case "rpcs":
                for folder in self._having("docs.jsonl", "queries.csv"):
                    self._serving(script, folder, "queries.csv", *BESIDE_PEERS)
                for folder in shops:
                    self._serving(script, folder, "queries.csv")
                for folder in self._having("intents.csv", "intents_test.csv"):
                    self._serving(script, folder, "intents_test.csv", "--only", "Classify")
            case "replay" | "startup" | "overload" | "faults" if shops:
                self._serving(script, shops[0], "queries.csv")
            case "rescue" if shops:
                args = Namespace(
                    bundle=self._bundle(shops[0], False), opensearch=self._args.opensearch, triton=False
                )
                with served(args) as running:
                    self._run(script, shops[0] / "queries.csv", shops[0] / "qrels.txt", running.address)
            case "keystrokes":
                for folder, host in product(typed, ([], ["--triton"])):
                    self._serving(script, folder, "prefixes.csv", *host, all_public=True)
            case "soak" if typed:
                self._serving(script, typed[-1], "prefixes.csv", "--triton", all_public=True)
            case "decoding":
                for folder in typed:
                    self._run(script, "--log", folder / "log.csv")
            case "feedback":
                if len(judged := set(self._having("docs.jsonl", "qrels.txt")) - set(shops)) > 1:
                    self._run(
                        script,
                        *(f"{self._bundle(each, False)}={each}" for each in sorted(judged)),
                        *self._cluster,
                    )
            case "tasks":
                for folder in self._having("tasks.csv", "tasks_test.csv"):
                    self._run(script, folder / "tasks.csv", folder / "tasks_test.csv")
            case "scale":
                self._run(script, *self._cluster)
        if self._count == before:
            print(f"\n## {script}.py was not run: it needs other sets.")

    def _having(self, *files):
        return [folder for folder in self._sets if all((folder / file).exists() for file in files)]

    def _serving(self, script, folder, queries, *options, all_public=False):
        bundle = self._bundle(folder, all_public)
        self._run(script, bundle, "--queries", folder / queries, *self._cluster, *options)

    def _run(self, script, *arguments):
        command = [os.path.relpath(HERE / f"{script}.py"), *map(str, arguments)]
        print(f"\n## python {shlex.join(command)}\n", flush=True)
        self._count += 1
        if subprocess.run([sys.executable, *command], check=False).returncode:
            self.failed.append(shlex.join(command))

    def _prepare(self, folder, all_public):
        """The set's bundle, which is trained unless it is there, with its index."""
        bundle = self._args.work / (f"{folder.name}-all-public" if all_public else folder.name)
        inputs = [
            f"--{name}={file}" for name in ("log", "intents") if (file := folder / f"{name}.csv").exists()
        ]
        if (folder / "docs.jsonl").exists():
            index = (
                read_bundle(bundle).parts.target.index if bundle.exists() else f"altquery-bench-{folder.name}"
            )
            self._load(folder / "docs.jsonl", index)
            inputs += ["--index", index]
        if not bundle.exists():
            privacy = ["--min-users", "1"] if all_public else []
            train(bundle, *inputs, *privacy, *self._cluster)
        return bundle

    def _load(self, documents, index):
        with OpenSearch(self._args.opensearch) as engine:
            if not engine.indices.exists(index=index):
                cluster = ClusterSettings(self._args.opensearch)
                asyncio.run(load_documents(cluster, index, read_documents(documents, ReadSettings(), None)))
                engine.indices.forcemerge(index=index, max_num_segments=1, request_timeout=600)


def train(bundle, *options):
    command, start = Path(sys.executable).with_name("altquery"), perf_counter()
    _, status, usage = os.wait4(
        os.posix_spawn(command, [command, "train", "--out", bundle, *options], os.environ), 0
    )
    if status:
        sys.exit(f"Training {bundle} failed.")
    print(
        f"\nTrained {bundle} in {perf_counter() - start:.0f} s and {usage.ru_maxrss / 2**20:.1f} GB.",
        flush=True,
    )


def main():
    options = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    options.add_argument("--data", type=Path, help="a folder of sets; by default, a simulated shop")
    options.add_argument("--sets", nargs="+", help="names of the sets to use; by default, all")
    options.add_argument("--only", nargs="+", choices=SCRIPTS, default=SCRIPTS)
    options.add_argument(
        "--work", type=Path, default=Path("bundles/bench"), help="keeps bundles for next time"
    )
    options.add_argument("--opensearch", help="a cluster to add indices to; by default, one is started")
    args = options.parse_args()
    if not args.data:
        print("The data is simulated. Name a folder of real sets with --data.")
        write_simulated((data := args.work / "data") / "simulated")
    elif not (data := args.data).is_dir():
        options.error(f"{data} is not a folder")
    sets = [data / name for name in args.sets] if args.sets else sorted(filter(Path.is_dir, data.iterdir()))
    if not sets or not all(map(Path.is_dir, sets)):
        options.error(f"{data} lacks the sets, which are folders")
    args.work.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if not args.opensearch:
            # Not in the work folder: under root OpenSearch runs as `nobody`, who may not reach that.
            indices = Path(stack.enter_context(TemporaryDirectory()))
            args.opensearch = stack.enter_context(local_opensearch(data=indices)).address
        bench = Bench(args, sets)
        for script in args.only:
            bench.run(script)
    if bench.failed:
        sys.exit("\nThese failed or missed a target:\n" + "\n".join(bench.failed))


if __name__ == "__main__":
    main()
