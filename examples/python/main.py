"""Searches, expands and types the query that is its argument."""

import os
import sys

from altquery.client import Client
from altquery.v1 import query_pb2 as pb

query = sys.argv[1]
address = os.environ.get("ALTQUERY_SERVER", "127.0.0.1:50051")
token, tls = os.environ.get("ALTQUERY_TOKEN", ""), os.environ.get("ALTQUERY_TLS") == "1"

with Client(address, token=token, tls=tls) as client:
    for hit in client.search(pb.SearchRequest(query=query, page_size=3)).hits:
        print("hit:", hit.id)

    for alternative in client.expand(pb.ExpandRequest(query=query)):
        print("alternative:", alternative.text)

    keystrokes = (pb.PreviewRequest(prefix=query[:count], limit=3) for count in range(1, len(query) + 1))
    # A search box would draw every reply. This prints the last.
    for reply in client.preview(keystrokes):
        if reply.final and reply.keystroke == len(query):
            for suggestion in reply.suggestions:
                print("suggestion:", suggestion.text)
