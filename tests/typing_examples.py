"""Logs, and calls of Suggest and Preview, for the tests of suggestions."""

from altquery.v1 import query_pb2 as pb


def searched(query, people=3, **columns):
    return [{"user": f"{query} {person}", "query": query, **columns} for person in range(people)]


def suggested(client, prefix, **fields):
    return [each.text for each in client.call(pb.SuggestRequest(prefix=prefix, **fields)).suggestions]


def previewed(client, *prefixes, **fields):
    """Every reply to these keystrokes, which are sent without waiting."""
    requests = [pb.PreviewRequest(prefix=prefix, **fields) for prefix in prefixes]
    with client.translating():
        return list(client.stubs[pb.PreviewRequest](iter(requests), timeout=60))


def ever_shown(client, prefix, **fields):
    """By Suggest, or in any reply of Preview."""
    streamed = {each.text for reply in previewed(client, prefix, **fields) for each in reply.suggestions}
    return streamed.union(suggested(client, prefix, **fields))


def equal_to(field, text):
    return [pb.Filter(field=field, term=pb.Filter.Term(values=[pb.Value(text=text)]))]
