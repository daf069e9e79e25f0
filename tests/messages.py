"""Short ways to write requests and to read responses."""

from google.protobuf.json_format import ParseDict

from altquery.v1 import query_pb2 as pb


def search(client, query, **fields):
    return client.call(ParseDict({"query": query, **fields}, pb.SearchRequest()))


def rewrite(client, query, **fields):
    return client.call(ParseDict({"query": query, **fields}, pb.RewriteRequest()))


def expand(client, query, **fields):
    return list(client.stream(ParseDict({"query": query, **fields}, pb.ExpandRequest())))


def ids(response):
    return [hit.id for hit in response.hits]


def titles(response):
    return [hit.source["title"].lower() for hit in response.hits]


def term(field, *values, negate=False):
    kinds = {str: "text", bool: "boolean", int: "integer", float: "number"}
    return {"field": field, "term": {"values": [{kinds[type(v)]: v} for v in values]}, "negate": negate}


def clicks(query, doc_id, users=4, **columns):
    """Log rows in which several people click one document for one query."""
    return [{"user": f"{query}-{n}", "query": query, "doc_id": doc_id, **columns} for n in range(users)]
