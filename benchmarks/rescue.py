"""What a running server makes of searches that plain search finds nothing for, and of gibberish.

python benchmarks/rescue.py QUERIES.csv QRELS.txt [HOST:PORT]
"""

import random
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import mean
from string import ascii_lowercase

import ir_measures

from altquery.client import Client
from altquery.v1 import query_pb2 as pb
from altquery_trainer.read.labels import read_queries
from altquery_trainer.read.settings import ReadSettings

GIBBERISH = 200


def main(queries, qrels, server="127.0.0.1:50051"):
    relevant = defaultdict(set)
    for judgment in ir_measures.read_trec_qrels(qrels):
        if judgment.relevance > 0:
            relevant[judgment.query_id].add(judgment.doc_id)
    with Client(server) as client:

        @cache
        def top_ten(query, mode=pb.MODE_EXPAND):
            return {
                hit.id for hit in client.call(pb.SearchRequest(query=query, mode=mode, ids_only=True)).hits
            }

        searches = read_queries(Path(queries), ReadSettings()).rows()
        empty = [(key, query) for key, query in searches if not top_ten(query, pb.MODE_OFF)]
        rescued = mean(bool(top_ten(query) & relevant[key]) for key, query in empty)
        print(f"Plain search finds nothing for {len(empty) / len(searches):.1%}. Rescued: {rescued:.1%}.")

        rng = random.Random(2027)
        made_up = [
            " ".join(
                "".join(rng.choices(ascii_lowercase, k=rng.randint(4, 7))) for _ in range(rng.randint(1, 3))
            )
            for _ in range(GIBBERISH)
        ]
        print(f"{mean(not top_ten(query) for query in made_up):.1%} of the gibberish finds nothing.")


if __name__ == "__main__":
    main(*sys.argv[1:])
