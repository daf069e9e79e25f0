"""Compares feedback recipes across collections, and checks the choice by leaving each collection out.

    python benchmarks/feedback.py BUNDLE=FOLDER BUNDLE=FOLDER ...

Each bundle was trained with --index alone. Each folder holds queries.csv and qrels.txt.
"""

import asyncio
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import ir_measures
import numpy as np
from scipy import stats

from altquery.bundle.store import read_bundle
from altquery.propose.feedback import RECIPES
from altquery.request import Mode, Page, Request
from altquery.search import search
from altquery.serve import open_pipeline
from altquery.settings import ClusterSettings, ServeSettings
from altquery_trainer.read.labels import read_queries
from altquery_trainer.read.settings import ReadSettings

DEFAULT = RECIPES["guarded"]
TRIED = {
    "default": DEFAULT,
    "5 documents": replace(DEFAULT, documents=5),
    "20 documents": replace(DEFAULT, documents=20),
    "10 words": replace(DEFAULT, words=10),
    "twice the aspect weight": replace(DEFAULT, aspect_weight=2 * DEFAULT.aspect_weight),
    "plain": RECIPES["plain"],
    "paper": RECIPES["paper"],
}


async def average_precisions(cluster, bundle, folder, mode=Mode.EXPAND):
    queries = dict(read_queries(folder / "queries.csv", ReadSettings()).iter_rows())
    run = {}
    async with open_pipeline(bundle, cluster, ServeSettings(source_budget=60)) as pipeline:
        for key, query in queries.items():
            results = await search(pipeline, Request(query, mode=mode), Page(100, ids_only=True))
            run[key] = {hit.id: -float(rank) for rank, hit in enumerate(results.hits)}
    judgments = ir_measures.read_trec_qrels(str(folder / "qrels.txt"))
    found = {m.query_id: m.value for m in ir_measures.iter_calc([ir_measures.AP @ 100], judgments, run)}
    return np.array([found.get(key, 0.0) for key in queries])


async def main(args):
    cluster = ClusterSettings(args.opensearch)
    collections = [
        (read_bundle(Path(bundle)), Path(folder)) for bundle, folder in (s.split("=") for s in args.sets)
    ]
    plain = [await average_precisions(cluster, *each, Mode.OFF) for each in collections]
    print("| Recipe |", " | ".join(folder.name for _, folder in collections), "|")
    gains = {}
    for name, recipe in TRIED.items():
        RECIPES["guarded"] = recipe
        found = [await average_precisions(cluster, *each) for each in collections]
        gains[name] = np.array([ours.mean() / base.mean() for ours, base in zip(found, plain, strict=True)])
        print(f"| {name} |", " | ".join(map(cell, found, plain)), "|", flush=True)
    for left_out, (_, folder) in enumerate(collections):
        chosen = max(gains, key=lambda name: np.delete(gains[name], left_out).mean())
        change = gains[chosen][left_out] / gains["default"][left_out] - 1
        print(
            f"Without {folder.name}, the choice is '{chosen}': {change:+.1%} MAP there against the default."
        )


def cell(ours, base):
    """MAP@100, its gain with a 95% interval, and the share of queries hurt."""
    gain = ours - base
    margin = stats.sem(gain) * stats.t.ppf(0.975, len(gain) - 1)
    return f"{ours.mean():.3f} ({gain.mean():+.3f} ± {margin:.3f}), {(gain < -0.01).mean():.0%}"


if __name__ == "__main__":
    options = ArgumentParser(description=__doc__)
    options.add_argument("sets", nargs="+", metavar="BUNDLE=FOLDER")
    options.add_argument("--opensearch", default=ClusterSettings.opensearch)
    asyncio.run(main(options.parse_args()))
