import polars as pl
import pytest

from altquery_trainer.clean.clicks import resolve_clicks

IDS = ["007", "2", "98765", "guide", "relative"]
URLS = {"https://www.shop.example/help/?topic=sofas&lang=en": 3, "/about us": 4}


@pytest.mark.parametrize(
    ("doc_id", "url", "document"),
    [
        ("007", None, 0),
        ("7", None, None),
        (None, None, None),
        (None, "http://shop.example/help?lang=en&utm_source=x&topic=sofas#top", 3),
        (None, "shop.example/help?topic=sofas&lang=en&gclid=1", 3),
        (None, "/help?topic=sofas&lang=en", 3),
        (None, "https://other.example/help?topic=sofas&lang=en", None),
        (None, "https://shop.example/help?topic=lamps&lang=en", None),
        (None, "https://shop.example/about%20us?x=1", 4),
        (None, "https://shop.example/p/98765/reviews/2", 2),
        (None, "https://shop.example/p/98765.html", 2),
        (None, "https://shop.example/item?sku=007", 0),
        (None, "https://shop.example/list?page=2", None),
        (None, "http://[broken", None),
        ("gone", "/p/007", 0),
        ("https://shop.example/p/007", None, 0),
    ],
)
def test_resolve(doc_id, url, document):
    rows = pl.DataFrame([(doc_id, url)], schema={"doc_id": pl.String, "url": pl.String}, orient="row")
    resolved = resolve_clicks(rows, IDS, URLS)["document"]
    assert (resolved.item(), resolved.dtype) == (document, pl.Int32)


def test_an_empty_index():
    rows = pl.DataFrame({"doc_id": ["1"], "url": ["/p/1"]})
    assert resolve_clicks(rows, [], {})["document"].to_list() == [None]
