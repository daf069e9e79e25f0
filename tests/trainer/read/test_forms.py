"""One log, saved in many ways, gives the same rows."""

import bz2
import gzip
import json
import lzma
from datetime import datetime

import polars as pl
import pytest

from altquery.errors import BadInput, NotFound
from altquery_trainer.read.log import combine, read_logs
from altquery_trainer.read.rows import SCHEMA
from altquery_trainer.read.settings import ReadSettings

CSV = (
    "user,time,query,doc_id\n"
    "u1,2024-01-31 10:00:00,Café  Table,0071\n"
    "u2,2024-02-01 11:30:05,null,\n"
    'u3,2024-02-02 08:00:00,"36"" tv",12\n'
)
ROWS = [
    ("u1", datetime(2024, 1, 31, 10), "café table", "0071"),
    ("u2", datetime(2024, 2, 1, 11, 30, 5), "null", None),
    ("u3", datetime(2024, 2, 2, 8), '36" tv', "12"),
]
COLUMNS = ["user", "time", "query", "doc_id"]
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]


def json_lines(records):
    return "".join(json.dumps(record, default=str) + "\n" for record in records)


FORMS = {
    "plain.csv": CSV,
    "semicolons.csv": CSV.replace(",", ";"),
    "spaces.csv": CSV.replace(",", ", "),
    "tabs.tsv": CSV.replace(",", "\t"),
    "unescaped.tsv": CSV.replace(",", "\t").replace('"36"" tv"', '36" tv'),
    "bom.csv": "\ufeff" + CSV,
    "windows.csv": CSV.replace("\n", "\r\n"),
    "mixed ends [1].CSV": CSV.replace("\n", "\r\n", 2),
    "title.csv": "Search terms\nSite,example\n\n" + CSV,
    "gaps.csv": CSV.replace("\nu2", "\n\n,,,\n  \nu2"),
    "joined.csv": CSV.replace("\nu2", "\nuser,time,query,doc_id\nu2"),
    "short.csv": CSV.replace("null,", "null"),
    "spelled_null.csv": CSV.replace("null,", "null,NULL"),
    "names.csv": CSV.replace("user,time,query,doc_id", "Client ID,Timestamp (UTC),Search Term,SKU"),
    "log.csv.gz": gzip.compress(CSV.encode()),
    "log.csv.bz2": bz2.compress(CSV.encode()),
    "log.csv.xz": lzma.compress(CSV.encode()),
    "log.jsonl": json_lines(RECORDS),
    "nested.ndjson": json_lines({"_id": "x", "_source": record} for record in RECORDS),
    "array.json": json.dumps(RECORDS, default=str, indent=1),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(read, name):
    log = read(FORMS[name], name)
    assert log.rows.schema == SCHEMA
    assert log.rows.select(COLUMNS).rows() == ROWS
    assert log.skipped == {}


def test_parquet_with_zones_structs_and_lists(tmp_path):
    rows = pl.DataFrame(RECORDS).select(
        "query",
        "doc_id",
        pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        user=pl.struct(id="user"),
        results=pl.lit(["12", "0071"]),
    )
    rows.write_parquet(tmp_path / "log [1].parquet")
    log = read_logs([tmp_path / "log [1].parquet"], ReadSettings())
    assert log.rows.select(COLUMNS).rows() == ROWS
    assert log.rows["position"].to_list() == [2, None, 1]


def test_a_folder_is_read_in_order_without_its_other_files(save, tmp_path):
    save(json_lines(RECORDS[1:]), "logs/2.jsonl")
    first = save("\n".join(CSV.split("\n")[:2]), "logs/1.csv")
    for name in ("README.txt", "_SUCCESS", ".hidden.csv"):
        save("some words", f"logs/{name}")
    save("", "logs/quiet_day.csv")
    save('{\n "type": "object"\n}', "logs/schema.json")
    assert read_logs([tmp_path / "logs", first], ReadSettings()).rows.select(COLUMNS).rows() == ROWS


def test_a_plain_list(read):
    log = read('red sofa\nsofa, red\nsearch\n"exact" words\nNA\nred sofa\n', "queries.txt")
    assert log.rows["query"].to_list() == [
        "red sofa",
        "sofa, red",
        "search",
        '"exact" words',
        "na",
        "red sofa",
    ]


def test_a_quote_left_open_does_not_swallow_the_file(read):
    log = read('query\tdoc_id\n"harry potter\t1\nsofa\t2\nlamp\t3\n', "log.tsv")
    assert log.rows["query"].to_list() == ['"harry potter', "sofa", "lamp"]


def test_a_header_alone_is_an_empty_log(read):
    log = read("user,time,query,doc_id,count,results\n")
    assert log.rows.is_empty() and log.rows.schema == SCHEMA


def test_skipped_rows_are_counted_by_reason(read):
    lines = [
        "u4,2024-02-03,,1",
        "u4,soon,sofa,1",
        "u4,2024-02-03,a,b,1",
        f"u4,,{'x' * 513},",
        "u4,,jo@example.org,",
    ]
    log = read(CSV + "\n".join(lines))
    assert log.rows.height == 3
    assert log.skipped == {
        "no query": 1,
        "unreadable time": 1,
        "malformed line": 1,
        "over 512 characters": 1,
        "e-mail address, phone or card number": 1,
    }


def test_json_with_a_broken_line_and_a_key_that_comes_late(read):
    log = read('{"q": "sofa"}\n' * 3000 + '{"q": "lam\n{"q": 501, "doc_id": [7, "08"]}\n', "log.jsonl")
    assert log.rows.select("query", "doc_id").tail(2).rows() == [("501", "7"), ("501", "08")]
    assert log.skipped == {"malformed line": 1}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(BadInput, match="--encoding"):
        read(CSV.encode(encoding))
    assert read(CSV.encode(encoding), encoding=encoding).rows.select(COLUMNS).rows() == ROWS


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("", "log.csv", {}, "is empty"),
        ("a;b\n1;2\n", "log.csv", {}, "--column query=NAME: a, b"),
        (CSV, "log.csv", {"column": ("user=usr",)}, "names no column"),
        (CSV, "log.csv", {"column": ("colour=red",)}, "ROLE=NAME"),
        (CSV, "log.csv", {"tenant_column": "shop"}, "--tenant-column"),
        (CSV, "log.csv", {"encoding": "martian"}, "--encoding martian"),
        (CSV, "log.xlsx", {}, "save it as CSV"),
        (CSV, "log.parquet", {}, "cannot be read"),
        (gzip.compress(CSV.encode())[:-12], "log.csv.gz", {}, "cannot be read"),
        ("query,time\nsofa,00:01:40\n", "log.csv", {}, "--column time="),
    ],
)
def test_errors_name_the_fix(read, content, name, options, message):
    with pytest.raises(BadInput, match=message):
        read(content, name, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(NotFound, match=r"nowhere\.csv"):
        read_logs([tmp_path / "nowhere.csv"], ReadSettings())


def test_combining_logs_adds_up_what_was_skipped(read):
    log = combine([read(CSV + "u4,,,1\n"), read("query,count\nsofa,2\n,9\n")])
    assert (log.rows.height, log.skipped, log.columns["count"]) == (4, {"no query": 2}, "count")
