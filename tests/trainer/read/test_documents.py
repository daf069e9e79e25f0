import pytest

from altquery.errors import BadInput
from altquery_trainer.read.documents import read_documents
from altquery_trainer.read.settings import ReadSettings


def test_csv_columns_get_their_types(save):
    text = "Products\n\nID;title;price;stock;zip;count\n"
    text += '007;"Two\nlines";12,99;TRUE;01234;3\n8;null;5;false;99;\n'
    assert list(read_documents(save(text), ReadSettings(), None)) == [
        (
            "007",
            {"ID": "007", "title": "Two\nlines", "price": 12.99, "stock": True, "zip": "01234", "count": 3},
        ),
        ("8", {"ID": "8", "title": "null", "price": 5.0, "stock": False, "zip": "99"}),
    ]


@pytest.mark.parametrize(
    "text", ['\ufeff{"code": 5, "a": {"b": [1]}}\r\n\n', '[{"code": 5, "a": {"b": [1]}}]']
)
def test_json_stays_nested(save, text):
    documents = read_documents(save(text, "docs.json"), ReadSettings(), "code")
    assert list(documents) == [("5", {"code": "5", "a": {"b": [1]}})]


def test_an_underscore_id_is_not_a_field(save):
    assert list(read_documents(save('{"_id": "a", "n": 1}'), ReadSettings(), None)) == [("a", {"n": 1})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": 1}\n{"id": 2}\n{"id": "1"}', "Documents 1 and 3"),
        ('{"id": 1}\n{"title": "x"}', "Document 2 .* no id"),
        ('{"id": 1}\n{"id": ', "Line 2"),
        ("code,title\n1,x\n", "--id-field: code, title"),
        ("id,title\n1,x,y\n2,z\n", "malformed"),
        ("id,title,title\n1,x,y\n", "two columns"),
        ("id,title\n", "no documents"),
    ],
)
def test_errors_come_before_any_document(save, text, message):
    with pytest.raises(BadInput, match=message):
        read_documents(save(text), ReadSettings(), None)
