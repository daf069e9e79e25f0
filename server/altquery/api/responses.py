"""From plain values to protobuf responses."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import orjson
from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

from altquery.classify import Classification
from altquery.execute.results import Hit
from altquery.pipeline import Pipeline
from altquery.rewrite import Rewritten
from altquery.search import Results
from altquery.v1 import query_pb2 as pb

LARGEST_EXACT = 2**53
VERSION = version("altquery")


def search_response(results: Results, explain: bool) -> pb.SearchResponse:
    rewritten = results.rewritten
    response = pb.SearchResponse(
        degraded=bool(rewritten.trace.left_out),
        left_out=rewritten.trace.left_out,
        total=results.total,
        query_id=results.query_id,
        next_page_token=results.next_page_token,
        explanation=_explanation(rewritten) if explain else None,
        bundle_id=rewritten.bundle_id,
        index=rewritten.planned.scope.target.index,
    )
    add_hits(response.hits, results.hits)
    for facet in results.facets:
        buckets = [pb.Facet.Bucket(value=value, count=count) for value, count in facet.counts]
        response.facets.add(field=facet.field, buckets=buckets)
    return response


def add_hits(messages: RepeatedCompositeFieldContainer[pb.Hit], hits: Iterable[Hit]) -> None:
    for hit in hits:
        message = messages.add(id=hit.id, score=hit.score)
        if hit.source:
            message.source.update(_exact(hit.source))
        if hit.highlights:
            for field, fragments in hit.highlights.items():
                message.highlights[field].fragments.extend(fragments)


def rewrite_response(rewritten: Rewritten, explain: bool) -> pb.RewriteResponse:
    return pb.RewriteResponse(
        query_json=orjson.dumps(rewritten.query).decode(),
        degraded=bool(rewritten.trace.left_out),
        left_out=rewritten.trace.left_out,
        explanation=_explanation(rewritten) if explain else None,
        bundle_id=rewritten.bundle_id,
        index=rewritten.planned.scope.target.index,
    )


def classify_response(found: Classification) -> pb.ClassifyResponse:
    kind, confidence = found.broder or (None, 0.0)
    return pb.ClassifyResponse(
        intents=[pb.Intent(label=intent.label, confidence=intent.confidence) for intent in found.intents],
        broder=pb.Broder.Value(f"BRODER_{kind.name}") if kind else pb.BRODER_UNSPECIFIED,
        broder_confidence=confidence,
    )


def info_response(pipeline: Pipeline) -> pb.InfoResponse:
    bundle = pipeline.bundle
    response = pb.InfoResponse(
        bundle_id=bundle.id,
        models=sorted(bundle.models),
        host="triton" if pipeline.settings.triton else "embedded",
        counts=bundle.report.counts,
        held_out=bundle.report.held_out,
        version=VERSION,
    )
    response.created.FromDatetime(bundle.created)
    if target := pipeline.targets.main:
        response.index, response.title_field = target.index, target.title_field
        response.fields.extend(target.fields)
    return response


def _explanation(rewritten: Rewritten) -> pb.Explanation:
    plan, candidates = rewritten.planned.plan, rewritten.planned.draft.candidates
    return pb.Explanation(
        alternatives=[
            pb.Explanation.Alternative(text=c.text, source=c.source, confidence=c.confidence, weight=c.weight)
            for c in sorted(plan.clauses, key=lambda clause: -clause.weight)
        ],
        refusals=[
            pb.Explanation.Refusal(text=refusal.text, source=refusal.source, reason=refusal.reason)
            for refusal in dict.fromkeys(rewritten.trace.refusals)
        ],
        boosts=[pb.Explanation.Boost(ids=boost.ids, weight=boost.weight) for boost in plan.boosts],
        boost_sources=list(candidates.features) if candidates and plan.boosts else [],
        intent=plan.category.label if plan.category else "",
        query_json=orjson.dumps(rewritten.query).decode(),
        timings_ms=rewritten.trace.timings_ms,
    )


def _exact(value: Any) -> Any:
    """A Struct's numbers are doubles, which would round a long id."""
    if isinstance(value, dict):
        return {key: _exact(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_exact(inner) for inner in value]
    return str(value) if isinstance(value, int) and abs(value) > LARGEST_EXACT else value
