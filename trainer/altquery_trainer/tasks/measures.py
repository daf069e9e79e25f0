"""How well one person's found tasks match the true ones."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import comb
from statistics import fmean

from altquery_trainer.tasks.histories import Window


def agreement(window: Window, tasks: Sequence[Sequence[int]]) -> dict[str, float]:
    """Each distinct query counts once, with the labels of its last use."""
    found_by_index = {index: number for number, task in enumerate(tasks) for index in task}
    labels = {
        query.text: (window.columns["task"][index], found_by_index[index])
        for index, query in enumerate(window.queries)
    }.values()
    both, true, found = Counter(labels), Counter(t for t, _ in labels), Counter(f for _, f in labels)
    right, wanted, joined = (_pairs(counts.values()) for counts in (both, true, found))
    best_f: dict[Hashable, float] = {}
    for (t, f), shared in both.items():
        best_f[f] = max(best_f.get(f, 0), 2 * shared / (true[t] + found[f]))
    return {
        "pairwise_f1": 2 * right / (wanted + joined) if wanted + joined else 1.0,
        "f_measure": sum(found[f] * best_f[f] for f in found) / len(labels),
        "jaccard": right / (wanted + joined - right) if wanted + joined else 1.0,
        "pair_error_rate": (wanted + joined - 2 * right) / comb(len(labels), 2),
    }


def mean_agreement(each: Sequence[dict[str, float]]) -> dict[str, float]:
    return {measure: fmean(figures[measure] for figures in each) for measure in each[0]}


def _pairs(sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in sizes)
