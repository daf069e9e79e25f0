"""Where a query lies among the past ones, given the task that it belongs to."""

from dataclasses import dataclass

from altquery.arrays import Floats, Ints, unit
from altquery.bundle.contents import Parts
from altquery.parse.query import Query
from altquery.parse.words import normalise, words
from altquery.request import PastQuery, Request
from altquery.tasks.segment import current_task
from altquery.understand.thought import Thinker

NEIGHBOURS = 20
TASK_SHARE = 0.25  # of the thought vector
LATEST_OF_TASK = 3


@dataclass(frozen=True)
class Meaning:
    thought: Floats
    word_vectors: Floats
    task: tuple[str, ...]  # the caller's latest other queries of the same task, oldest first
    neighbours: Ints  # past queries, nearest first
    cosines: Floats


async def find_meaning(parts: Parts, thinker: Thinker, request: Request, query: Query) -> Meaning:
    recent = [normalise(past.text) for past in request.recent]
    thoughts, word_vectors = await thinker.encode([*map(words, recent), query.words])
    thought, task = thoughts[-1], []
    if recent and parts.tasks:
        # The query follows the last one at a time that is not known.
        same_task = current_task(parts.tasks, [*request.recent, PastQuery(query.text)], thoughts)
        task = [index for index in same_task if recent[index] not in ("", query.text)][-LATEST_OF_TASK:]
    if task:
        thought = unit(thought + TASK_SHARE * thoughts[task].mean(0))
    neighbours: Ints = thought[:0].astype(int)
    cosines = thought[:0]
    if parts.past:
        neighbours, cosines = parts.past.thoughts.nearest(
            thought, NEIGHBOURS, parts.past.rows(request.tenant)
        )
    return Meaning(thought, word_vectors[-1], tuple(recent[index] for index in task), neighbours, cosines)
