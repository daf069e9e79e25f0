"""The first round trip: the first results, and what the live index says of the alternatives' words."""

from collections.abc import Sequence
from dataclasses import dataclass

from altquery.compose.scope import Scope
from altquery.execute.cluster import Cluster, Json, is_partial
from altquery.execute.results import logged_id
from altquery.propose.context import Context
from altquery.propose.gather import Vetted
from altquery.trace import Trace
from altquery.vet.admission import AdmissionCheck, existence
from altquery.vet.gate import Gate

LEAST_CURRENCY = 0.02
MOST_UNKNOWN_WORDS = 8


@dataclass(frozen=True)
class Probed:
    alternatives: list[Vetted]  # those that the live index leaves standing
    first: dict[str, float]  # the first results' ids, and their scores as shares of `scale`
    scale: float
    currency: float  # falls as more of the query is words that the index has gained since training
    plainly_empty: bool
    verdicts: dict[str, bool]  # whether each word that was asked about matches a document


async def probe(
    cluster: Cluster,
    context: Context,
    gate: Gate,
    scope: Scope,
    query: Json,
    depth: int,
    vetted: Sequence[Vetted],
    trace: Trace,
) -> Probed:
    target, unknown = scope.target, context.unknown_words
    body = {"query": query, "size": depth, "_source": target.id_field or False, "track_total_hits": False}
    check = word_check(context, gate, scope, vetted, unknown[:MOST_UNKNOWN_WORDS])
    plain = _plain_check(context, scope)
    answer, *checked = await cluster.search(target.index, body, *check.bodies(), *plain)
    plainly_empty = bool(plain) and not checked.pop()["hits"]["total"]["value"]
    if is_partial(answer):
        trace.leave_out("shards")
    matching = check.read(checked).texts
    standing = []
    for each in vetted:
        if refusal := gate.vet_live(each.alternative, unknown, matching, scope.restricts):
            trace.refusals.append(refusal)
        else:
            standing.append(each)

    hits = answer["hits"]["hits"]
    scale = max(hits[0]["_score"] if hits else 0.0, context.parts.weights.least_scale) or 1.0
    first: dict[str, float] = {}
    for hit in hits:
        first.setdefault(logged_id(hit, target.id_field), hit["_score"] / scale)
    gained = len(matching.intersection(unknown)) / max(len(context.query.words), 1)
    documents = context.parts.documents
    if context.past_row is not None and documents and all(key in documents.ids for key in first):
        gained = 0  # nothing new was found, so the query's own clicks still hold
    verdicts = {word: word in matching for word in check.texts}
    return Probed(
        standing, first, scale, max(1 - 2 * gained, LEAST_CURRENCY), plainly_empty or not hits, verdicts
    )


def _plain_check(context: Context, scope: Scope) -> list[Json]:
    """Asks whether the base query finds anything, unless one known word is enough to be sure."""
    query, documents = context.query, context.parts.documents
    if (
        documents
        and not (scope.restricts or scope.target.template)
        and len(documents.vocabulary.content(query.words))
    ):
        return []
    return [existence(scope.around(scope.target.base_query(query.typed)))]


def word_check(
    context: Context, gate: Gate, scope: Scope, vetted: Sequence[Vetted], also: Sequence[str] = ()
) -> AdmissionCheck:
    """For the words that the gate's second look needs to know about."""
    alternatives = [each.alternative for each in vetted]
    corrected = [word for each in alternatives for word in each.corrects if word in context.unknown_words]
    shown = [word for each in alternatives for word in gate.new_words(each.text)] if scope.restricts else []
    return AdmissionCheck(scope, sorted({*corrected, *shown, *also}))
