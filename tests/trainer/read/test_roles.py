"""What each column is taken to mean."""

from datetime import datetime

import pytest


def test_named_ignored_and_tenant_columns(read):
    log = read(
        "Begriff,Markt,user\nSofa,NA,u1\nLampe,,u2\n",
        column=("query=begriff", "user="),
        tenant_column="Markt",
    )
    assert log.rows.select("query", "tenant", "user").rows() == [("sofa", "NA", None), ("lampe", "", None)]
    assert log.columns == {"query": "Begriff", "tenant": "Markt"}


@pytest.mark.parametrize(
    "spelling", ["25806", '"25,806"', "25.806", "25 806", "25'806", "25806.0", "２５８０６"]
)
def test_counts(read, spelling):
    log = read(f"Search Term,Total Unique Searches\njobs,{spelling}\ntax,31\nTotal,25837\nnone,0\n")
    assert log.rows.select("query", "count").rows() == [("jobs", 25806), ("tax", 31)]
    assert log.skipped == {"row of totals": 1, "count of zero": 1}


def test_counts_that_all_have_decimals_are_not_thousands(read):
    assert read("query,count\nsofa,1.000\nlamp,2.000\n").rows["count"].to_list() == [1, 2]


@pytest.mark.parametrize("name", ["PopularityScore", "clicks", "hits", "results"])
def test_other_numbers_are_not_counts_or_results(read, name):
    assert read(f"query,{name}\nsofa,40\n").rows.select("count", "results").row(0) == (None, None)


def test_clicks_per_query_and_document_are_a_count(read):
    assert read("query,doc_id,clicks\nsofa,7,40\n").rows["count"].to_list() == [40]


def test_only_flagged_impressions_are_clicks(read):
    log = read("query,doc_id,position,clicked\nsofa,7,1,0\nsofa,8,2,1\n")
    assert log.rows.select("doc_id", "position").rows() == [(None, None), ("8", 2)]


def test_a_column_named_clicked_may_hold_the_ids(read):
    assert read("query,clicked\nsofa,A7\nlamp,\n").rows["doc_id"].to_list() == ["A7", None]


def test_positions_from_zero_and_ids_that_went_through_floats(read):
    log = read("query,doc_id,rank\nsofa,7.0,0\nlamp,80.0,3\nrug,,0\n")
    assert log.rows.select("doc_id", "position").rows() == [("7", 1), ("80", 4), (None, None)]


def test_date_and_clock_in_two_columns(read):
    assert read("Date,Time,Query\n31/01/2024,9:05,sofa\n").rows["time"].item() == datetime(2024, 1, 31, 9, 5)


def test_declared_bots_go_and_shared_ids_are_nobody(read):
    log = read("query,user,user_agent\nsofa,u1,Googlebot/2.1\nlamp,anonymous,Mozilla/5.0 (Android; CUBOT)\n")
    assert (log.rows.select("query", "user").rows(), log.skipped) == ([("lamp", None)], {"bots": 1})
