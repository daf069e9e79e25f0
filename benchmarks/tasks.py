"""Compares the ways to split histories into tasks: algorithms, families of features, and training signals.

Fits to one labelled file, scores on another, and prints Markdown tables.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import polars as pl

from altquery.parse.words import words
from altquery.request import PastQuery
from altquery.tasks.features import FAMILIES, FEATURES, Overlaps
from altquery.tasks.history import History
from altquery.tasks.model import similarity
from altquery.tasks.segment import ALGORITHMS, DEFAULT_ALGORITHM
from altquery_trainer.models.encoder_everyday import everyday_encoder
from altquery_trainer.models.pretrained import load_pretrained
from altquery_trainer.read.labels import read_tasks
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import ModelSettings
from altquery_trainer.tasks.concepts import build_concepts
from altquery_trainer.tasks.histories import encoded, in_windows, sample_windows, varied_windows
from altquery_trainer.tasks.measures import agreement, mean_agreement
from altquery_trainer.tasks.regression import sample_pairs
from altquery_trainer.tasks.training import fit_model, train_tasks

COLUMNS = ["F-measure", "Pairwise F1", "Jaccard index", "Pair error rate", "Pairs compared"]


def prepared(windows, concepts):
    return [(window, Overlaps.of(History.of(window.queries, window.vectors, concepts))) for window in windows]


def score_user(model, window, overlaps, algorithm):
    compared = []

    def compare(left, right):
        compared.append(len(left))
        return similarity(model, overlaps, left, right)

    history = overlaps.history
    labels = ALGORITHMS[algorithm](model, history, compare)[history.numbers]
    tasks = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return agreement(window, tasks) | {"compared": sum(compared)}


def print_row(name, model, users, algorithm=DEFAULT_ALGORITHM):
    each = [score_user(model, *user, algorithm) for user in users]
    mean = mean_agreement(each)
    error = stdev(figures["pairwise_f1"] for figures in each) / len(each) ** 0.5
    print(
        f"| {name} | {mean['f_measure']:.3f} | {mean['pairwise_f1']:.3f} ± {error:.2f} "
        f"| {mean['jaccard']:.3f} | {mean['pair_error_rate']:.3f} | {mean['compared']:,.0f} |"
    )


def print_header(title):
    print(f"\n| {title} | {' | '.join(COLUMNS)} |\n|{'---|' * (1 + len(COLUMNS))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="labelled queries: user, time, query, task")
    parser.add_argument("test", type=Path, help="the same, of other users")
    parser.add_argument("--concepts", type=Path, help="a WordNet folder or a file in Probase's form")
    arguments = parser.parse_args()
    training, test = (read_tasks(path, ReadSettings()) for path in (arguments.training, arguments.test))
    concepts, settings = build_concepts(arguments.concepts), ModelSettings()
    counts = Counter(word for query in training["query"].unique(maintain_order=True) for word in words(query))
    encode = everyday_encoder(counts, load_pretrained(settings.pretrained), settings).thoughts

    # Each test user's whole history at once, as SegmentTasks gets it.
    windows = list(encoded(varied_windows(in_windows(test).with_columns(window=pl.col("person"))), encode))
    users = prepared(windows, concepts)
    print(
        f"{len(users)} users, with {fmean(len(o.history) for _, o in users):.0f} distinct queries on average"
    )

    rng = np.random.default_rng(settings.seed)
    pairs = sample_pairs(sample_windows(training, encode, rng), "task", concepts, rng)
    model = fit_model(pairs, concepts)
    print_header("Algorithm")
    for algorithm in ALGORITHMS:
        print_row(algorithm, model, users, algorithm)

    print_header("Features")
    for family, names in FAMILIES.items():
        print_row(f"only {family}", fit_model(pairs, concepts, names), users)
    for family, names in FAMILIES.items():
        print_row(f"all but {family}", fit_model(pairs, concepts, set(FEATURES) - set(names)), users)

    print_header("Fitted to")
    for name, log in [("the same rows as a plain log", training.drop("task")), ("nothing", None)]:
        print_row(name, train_tasks(log, None, encode, concepts, settings.seed)[0], users)
    untimed = [replace(window, queries=[PastQuery(q.text) for q in window.queries]) for window in windows]
    print_row("labels, and asked without times", model, prepared(untimed, concepts))


if __name__ == "__main__":
    main()
