from datetime import datetime

from altquery_trainer.clean.log import clean
from altquery_trainer.read.summary import summarise

LOG = (
    "user,time,query,doc_id\na,2024-01-01,sofa,1\nb,2024-01-02,sofa,9\nb,2024-01-03,lamp,\nb,2024-01-04,*,\n"
)


def test_summary(read):
    summary = summarise(clean(read(LOG)), ["1"], {})
    assert (summary.rows, summary.users, summary.sessions, summary.clicks) == (3, 2, 3, 2)
    assert (summary.first_time, summary.last_time) == (datetime(2024, 1, 1), datetime(2024, 1, 3))
    assert summary.top_queries == [("sofa", 2), ("lamp", 1)]
    assert summary.top_queries_with_no_click == [("lamp", 1)]
    assert (summary.unknown_clicks, summary.top_unknown_clicks) == (1, [("9", 1)])
    assert summary.skipped == {"wildcards": 1}


def test_an_empty_log_and_no_index(read):
    summary = summarise(clean(read("query\n")), None, {})
    assert (summary.rows, summary.first_time, summary.unknown_clicks) == (0, None, None)
