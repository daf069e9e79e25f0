import pytest

from altquery.errors import BadInput
from altquery_trainer.read.labels import read_intents, read_queries, read_tasks
from altquery_trainer.read.rows import SCHEMA
from altquery_trainer.read.settings import ReadSettings


def test_intents(save):
    path = save("Labels\n\ntext;label\nMy Card;cards\nweather;\n;cards\nNA;none\n")
    rows = read_intents(path, ReadSettings(column=("query=Begriff",))).rows()
    assert rows == [("my card", "cards"), ("weather", ""), ("na", "none")]


def test_tasks_keep_file_order(save):
    rows = read_tasks(
        save("user,time,query,task\nb,2024-01-02,Sofa,01\na,2024-01-01,lamp,2\n"), ReadSettings()
    )
    assert rows.columns == [*SCHEMA, "task"]
    assert rows.select("user", "query", "task").rows() == [("b", "sofa", "01"), ("a", "lamp", "2")]


def test_queries_stay_as_typed(save):
    assert read_queries(save("qid,query\n01,Red Sofa\n"), ReadSettings()).rows() == [("01", "Red Sofa")]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_intents, "query,kind\na,b\n", "--column intent=NAME"),
        (read_tasks, "query,task\n", "no usable rows"),
        (read_queries, "id,query\n1,a\n1,b\n", "the id 1"),
    ],
)
def test_errors(save, reader, text, message):
    with pytest.raises(BadInput, match=message):
        reader(save(text), ReadSettings())
