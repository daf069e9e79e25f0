import json
from datetime import datetime

import pytest

from altquery.errors import BadInput
from altquery_trainer.read.log import read_logs, read_ubi_records
from altquery_trainer.read.rows import SCHEMA
from altquery_trainer.read.settings import ReadSettings

NOON = datetime(2024, 5, 1, 12)


def query(query_id, text, **fields):
    return {"query_id": query_id, "user_query": text, "client_id": "c1", "query": "{}", **fields}


def event(action, query_id, object_id=None, ordinal=None, **fields):
    attributes = object_id and {"object": {"object_id": object_id}, "position": {"ordinal": ordinal}}
    common = {"client_id": "c1", "session_id": "s1", "timestamp": 1714564805000}
    return {"action_name": action, "query_id": query_id, "event_attributes": attributes, **common, **fields}


SOFA = query(
    "a",
    "Sofa",
    timestamp="2024-05-01T12:00:00Z",
    query_response_hit_ids=["7", "08"],
    query_attributes={"shop": "uk"},
)
QUERIES = [SOFA, SOFA, query("b", "lamp", query_response_objects_ids=["5", "6"]), query("c", "rug")]
EVENTS = [
    event("click", "a", 7, 0),
    event("add_to_cart", "a", 7, 0),
    event("click", "a", "08", 1),
    event("click", "b", "6"),
    event("product_hover", "b", "5"),
    event("search", "d", message="desk"),
    event("impression", "d", "2", 1),
    event("impression", "d", "1", 0),
    event("click", "unlogged", "9"),
]
LATER = NOON.replace(second=5)
ROWS = [
    ("sofa", "s1", NOON, "7", 1, ["7", "08"]),
    ("sofa", "s1", NOON, "08", 2, ["7", "08"]),
    ("lamp", "s1", LATER, "6", 2, ["5", "6"]),
    ("rug", None, None, None, None, None),
    ("desk", "s1", LATER, None, None, ["1", "2"]),
]


def rows(log):
    return log.rows.select("query", "session", "time", "doc_id", "position", "results").rows()


def test_queries_and_events_are_joined():
    log = read_ubi_records(iter(QUERIES), iter(EVENTS), ReadSettings())
    assert rows(log) == ROWS
    assert log.skipped == {"UBI events other than searches, impressions and clicks": 1, "no query": 1}


def test_bulk_format(read):
    log = read(
        "".join(f'{{"index": {{"_id": "x"}}}}\n{json.dumps(one)}\n' for one in QUERIES + EVENTS), "u.ndjson"
    )
    assert rows(log) == ROWS
    assert sum(log.skipped.values()) == 2


def test_two_files_with_the_tenant_in_one(save):
    paths = [
        save("\n".join(json.dumps({"_source": record}) for record in records), name)
        for name, records in (("queries.json", QUERIES), ("events.json", EVENTS))
    ]
    log = read_logs(paths, ReadSettings(tenant_column="shop"))
    assert rows(log) == ROWS
    assert log.rows["tenant"].to_list() == ["uk", "uk", "", "", ""]
    with pytest.raises(BadInput, match="--tenant-column"):
        read_logs(paths, ReadSettings(tenant_column="site"))


def test_indices_with_little_in_them():
    assert read_ubi_records([], [], ReadSettings()).rows.schema == SCHEMA
    assert read_ubi_records([], EVENTS[:1], ReadSettings()).rows.is_empty()
    assert read_ubi_records([{"user_query": "a"}] * 2, [], ReadSettings()).rows.height == 2


def test_a_flat_log_may_borrow_the_names(read):
    assert read("query_id,user_query,doc_id\n1,sofa,7\n").rows["doc_id"].to_list() == ["7"]
