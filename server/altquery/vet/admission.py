"""Asks the live index which words and documents a caller may see."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

from altquery.compose.scope import Scope, any_of
from altquery.execute.cluster import Json
from altquery.execute.results import logged_id


def existence(query: Json) -> Json:
    """The cheapest search that tells whether anything matches."""
    return {"query": query, "size": 0, "terminate_after": 1}


@dataclass(frozen=True)
class Admitted:
    texts: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()
    category: bool = False


@dataclass(frozen=True)
class AdmissionCheck:
    """Searches to send along with another, so that they cost no round trip of their own."""

    scope: Scope
    texts: Collection[str] = ()  # each is admitted when one document has all its words
    ids: Collection[str] = ()
    category: str = ""

    def bodies(self) -> list[Json]:
        target = self.scope.target
        exists = [target.all_words(text) for text in self.texts]
        exists += [target.in_category(self.category)] if self.category else []
        bodies: list[Json] = [existence(self._within(query)) for query in exists]
        if self.ids:
            query = self._within(target.having_ids(list(self.ids)))
            bodies.append({"query": query, **target.one_hit_each(len(self.ids))})
        return bodies

    def read(self, answers: list[Json]) -> Admitted:
        found = [answer["hits"]["total"]["value"] > 0 for answer in answers]
        hits = answers[-1]["hits"]["hits"] if self.ids else []
        return Admitted(
            frozenset(compress(self.texts, found)),
            frozenset(logged_id(hit, self.scope.target.id_field) for hit in hits),
            bool(self.category) and found[len(self.texts)],
        )

    def _within(self, query: Json) -> Json:
        return self.scope.around(any_of([query], self.scope.target.conditions))
