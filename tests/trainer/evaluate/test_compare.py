import numpy as np
import pytest
from scipy import stats

from altquery.request import Request
from altquery_trainer.evaluate.compare import compare
from altquery_trainer.evaluate.runs import EMPTY, NDCG, Run
from altquery_trainer.evaluate.searches import Search, sample_slices

BEFORE, AFTER = [0.2, 0.5, 0.4, 0.9, 0.1], [0.6, 0.505, 0.3, 1.0, 0.5]


def compared(queries, before, after, weights=None, measure=NDCG):
    searches = [
        Search(str(number), Request(query), {"d": 1}, True, weights[number] if weights else 1.0)
        for number, query in enumerate(queries)
    ]
    runs = (Run({}, {measure: {str(n): value for n, value in enumerate(each)}}) for each in (before, after))
    return compare(searches, *runs, measure)


def test_without_repeats_it_is_the_paired_t_test():
    found, expected = compared("abcde", BEFORE, AFTER), stats.ttest_rel(AFTER, BEFORE)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert (found.queries, found.helped, found.hurt) == (5, 3, 1)


def test_repeating_every_query_adds_no_certainty():
    once, often = compared("abcde", BEFORE, AFTER), compared("abcdeABCDE" * 10, BEFORE * 20, AFTER * 20)
    assert often.p == pytest.approx(once.p)
    assert often.queries == 5


def test_a_count_is_the_same_as_its_repeats():
    counted = compared("abcde", BEFORE, AFTER, [3, 1, 1, 1, 1])
    repeated = compared("aaabcde", [0.2, 0.2, *BEFORE], [0.6, 0.6, *AFTER])
    assert counted.after == pytest.approx(np.average(AFTER, weights=[3, 1, 1, 1, 1]))
    assert counted.interval == pytest.approx(repeated.interval)


def test_one_query_proves_nothing():
    found = compared("aa", [0.0, 0.0], [1.0, 1.0])
    assert (found.change, found.p, found.interval) == (1.0, None, None)


def test_no_change_is_not_significant():
    assert compared("abcde", BEFORE, BEFORE).p == 1


def test_fewer_empty_results_count_as_help():
    found = compared("abc", [1.0, 1.0, 0.0], [0.0, 0.0, 0.0], measure=EMPTY)
    assert (found.helped, found.hurt) == (2, 0)


def test_a_sample_keeps_each_slice_at_its_share():
    searches = [Search(str(number), Request(str(number)), {}, seen=number < 90) for number in range(100)]
    chosen = sample_slices(searches, 10, seed=0)
    assert len(chosen) == 20
    assert sum(search.weight for search in chosen if search.seen) == pytest.approx(90)
