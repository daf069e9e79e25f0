import asyncio
from contextlib import aclosing
from functools import partial
from queue import SimpleQueue
from types import SimpleNamespace

from altquery.request import Page, Request
from altquery.suggest import load, preview
from altquery.suggest.load import Load
from altquery.suggest.preview import Typist, newest_only
from altquery.v1 import query_pb2 as pb
from typing_examples import previewed, suggested


def test_suggestions_come_first_and_hits_last(client):
    *early, last = previewed(client, "desk l", hit_count=2, source_fields=["title"])
    assert early and all(reply.suggestions and not reply.hits and not reply.final for reply in early)
    assert last.final and [each.text for each in last.suggestions] == suggested(client, "desk l")
    found = client.call(pb.SearchRequest(query="desk lamp", page_size=2, source_fields=["title"]))
    assert last.hits == found.hits and len(last.hits) == 2
    assert not previewed(client, "desk l", hit_count=0)[-1].hits


def test_no_stale_reply_follows_a_newer_one(client):
    prefixes = ["lawn sprinkler"[:end] for end in range(1, 15)] * 20
    replies = previewed(client, *prefixes)
    order = [(reply.keystroke, reply.final) for reply in replies]
    assert order == sorted(order) and order[-1] == (len(prefixes), True)


def test_a_refused_keystroke_leaves_the_stream_open(client):
    keys = SimpleQueue()
    replies = client.stubs[pb.PreviewRequest](iter(keys.get, None), timeout=60)
    keys.put(pb.PreviewRequest(prefix="d", hit_count=21))
    refusal = next(replies)
    assert refusal.final and "limit is 20" in refusal.error
    keys.put(pb.PreviewRequest(prefix="d"))
    keys.put(None)
    assert {(reply.keystroke, reply.error) for reply in replies} == {(2, "")}


def test_dropped_streams_leave_no_task(client):
    async def tasks(at_most):
        for _ in range(3000):
            if len(asyncio.all_tasks()) <= at_most:
                break
            await asyncio.sleep(0.01)
        return len(asyncio.all_tasks())

    before = asyncio.run_coroutine_threadsafe(tasks(at_most=1000), client.loop).result()
    for prefix in ("d", "purple desk l", "qq") * 5:
        keys = SimpleQueue()
        replies = client.stubs[pb.PreviewRequest](iter(keys.get, None))
        keys.put(pb.PreviewRequest(prefix=prefix))
        next(replies)
        replies.cancel()
        keys.put(None)
    assert asyncio.run_coroutine_threadsafe(tasks(before), client.loop).result() <= before


async def test_a_slow_reader_gets_only_the_newest_and_nothing_piles_up():
    made, ended, stalled, all_sent = [], [], asyncio.Event(), asyncio.Event()

    async def keys():
        for key in range(1000):
            yield key
            await stalled.wait()
            await asyncio.sleep(0)
        all_sent.set()

    async def answer(number, _):
        try:
            for part in range(3):
                made.append(part)
                yield number, part
        finally:
            ended.append(number)

    async with aclosing(newest_only(keys(), answer)) as replies:
        await anext(replies)
        stalled.set()
        await all_sent.wait()
        assert set(made) == {0}
        assert [reply async for reply in replies] == [(1000, 0), (1000, 1), (1000, 2)]
    assert len(ended) == 1000


def test_a_crowded_server_answers_at_once_and_leaves_the_rest_for_a_pause(client, monkeypatch):
    happened = []

    async def pause(_):
        happened.append("pause")

    async def type_one(prefix):
        crowded = Load()
        crowded.admits = lambda: False
        async for reply in Typist(crowded).answer(client.pipeline, Request(prefix), 10, Page(1)):
            happened.append("hits" if reply.hits else "suggestions")

    monkeypatch.setattr(preview, "sleep", pause)
    asyncio.run_coroutine_threadsafe(type_one("desk l"), client.loop).result()
    assert happened[:2] == ["suggestions", "pause"] and happened.count("pause") == 1
    assert happened[-1] == "hits"


def test_costly_work_is_rationed_while_busy_or_starved_and_comes_back(monkeypatch):
    clock, timers = {"wall": 0.0, "cpu": 0.0}, []
    loop = SimpleNamespace(call_later=lambda _, *call: timers.append(partial(*call)))
    monkeypatch.setattr(load, "get_running_loop", lambda: loop)
    monkeypatch.setattr(load, "monotonic", lambda: clock["wall"])
    monkeypatch.setattr(load, "process_time", lambda: clock["cpu"])
    gauge = Load()

    def admitted_in_a_window(cpu, wall):
        admitted = sum(gauge.admits() for _ in range(5))
        clock["wall"] += wall * load.WINDOW
        clock["cpu"] += cpu * load.WINDOW
        timers.pop()()
        return admitted

    busy, calm, starved = (1, 1), (0, 1), (0, 2)
    with gauge.answering():
        with gauge.answering():
            windows = (busy, busy, calm, calm, calm, calm, starved, busy)
            assert [admitted_in_a_window(*window) for window in windows] == [2, 1, 0, 1, 2, 3, 4, 2]
        assert admitted_in_a_window(*busy) == 5
