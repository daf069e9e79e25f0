"""Classify and SegmentTasks: what queries are for, with no search."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from altquery import allowance
from altquery.errors import NotFound, NotTrained, Unavailable
from altquery.parse.query import parse
from altquery.parse.words import normalise, words
from altquery.pipeline import Pipeline
from altquery.request import MAX_QUERY_LENGTH, Page, PastQuery, Request, at_most
from altquery.tasks.segment import check_history_length, segment
from altquery.understand.broder_cues import Broder
from altquery.understand.intent import Intent
from altquery.vet.admission import AdmissionCheck

MAX_URL_LENGTH = 4096


@dataclass(frozen=True)
class Classification:
    intents: list[Intent]
    broder: tuple[Broder, float] | None


async def classify(pipeline: Pipeline, request: Request, url: str = "") -> Classification:
    models, text = pipeline.models, parse(request.query).text
    at_most("The URL's length", len(url), MAX_URL_LENGTH)
    if not models.intent and not models.broder:
        raise NotTrained("This bundle has no intent model. Train it with --intents or --log.")
    pipeline.gate(request)
    intents = await models.intent.classify(text) if models.intent else []
    intents = [
        intent
        for intent in intents
        if pipeline.bundle.parts.privacy.shows_label(intent.label, request.tenant)
    ]
    if request.filters and intents:
        intents = await _of_admitted_documents(pipeline, request, intents)
    return Classification(intents, await models.broder.classify(text, url) if models.broder else None)


async def _of_admitted_documents(pipeline: Pipeline, request: Request, intents: list[Intent]) -> list[Intent]:
    """Labels that are no field's values are the team's own, and no filter hides them."""
    if not (main := pipeline.targets.main) or not main.category_field:
        return intents
    try:
        with allowance.only(pipeline.settings.source_budget):
            scope = await pipeline.scope(request, None, Page())
            checks = [AdmissionCheck(scope, category=intent.label) for intent in intents]
            answers = await pipeline.cluster.search(main.index, *(check.bodies()[0] for check in checks))
    except (Unavailable, NotFound):  # what cannot be checked is not shown
        return []
    return [
        i for i, check, answer in zip(intents, checks, answers, strict=True) if check.read([answer]).category
    ]


async def segment_tasks(pipeline: Pipeline, queries: Sequence[PastQuery]) -> list[list[int]]:
    check_history_length(len(queries))
    at_most("The query's length", max((len(query.text) for query in queries), default=0), MAX_QUERY_LENGTH)
    model, thinker = pipeline.bundle.parts.tasks, pipeline.models.thinker
    if not model or not thinker:
        raise NotTrained("This bundle has no task model. Train it with --tasks or --log.")
    if not queries:
        return []
    thoughts = await thinker.thoughts([words(normalise(query.text)) for query in queries])
    return await asyncio.to_thread(segment, model, queries, thoughts)
