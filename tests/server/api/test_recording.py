import json
import shutil

import pytest

from altquery.errors import BadInput, Unavailable
from altquery.v1 import query_pb2 as pb
from harness import serving, train_small
from messages import ids, search


def test_the_next_training_learns_from_recorded_clicks(shop, tmp_path):
    record = tmp_path / "record"
    with serving(shop.bundle, shop.cluster, record=record) as client:
        wanted = ids(search(client, "sofa", no_record=True))[4]
        for person in "abc":
            response = search(client, "snug sofa", client_id=person)
            client.call(pb.RecordEventRequest(query_id=response.query_id, object_id=wanted, position=5))
        with pytest.raises(BadInput, match="query_id"):
            client.call(pb.RecordEventRequest(object_id=wanted))
        # On disk while the server still runs.
        records = [json.loads(line) for path in record.iterdir() for line in path.read_text().splitlines()]
    assert [each.get("user_query") or each["action_name"] for each in records] == ["snug sofa", "click"] * 3
    assert ids(response)[0] != wanted

    bundle = train_small(shop.cluster, tmp_path, index=shop.bundle.parts.target.index, log=(record,))
    assert list(bundle.parts.past.texts) == ["snug sofa"]
    with serving(bundle, shop.cluster) as client:
        assert ids(search(client, "snug sofa"))[0] == wanted


def test_an_event_that_cannot_be_written_is_not_acknowledged(shop, tmp_path):
    with serving(shop.bundle, shop.cluster, record=tmp_path / "record") as client:
        shutil.rmtree(tmp_path / "record")
        response = search(client, "sofa")
        assert response.hits and list(response.left_out) == ["recording"]
        with pytest.raises(Unavailable, match="recorded"):
            client.call(pb.RecordEventRequest(query_id=response.query_id, object_id="p110"))
