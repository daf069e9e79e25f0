"""Asks the live index which words and documents a caller may see."""

from collections.abc import Collection
from dataclasses import dataclass

from altquery.compose.scope import Scope, any_of
from altquery.execute.cluster import Json
from altquery.execute.results import logged_id


@dataclass(frozen=True)
class Admitted:
    texts: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()


@dataclass(frozen=True)
class AdmissionCheck:
    """Searches to send along with another, so that they cost no round trip of their own."""

    scope: Scope
    texts: Collection[str] = ()  # each is admitted when one document has all its words
    ids: Collection[str] = ()

    def bodies(self) -> list[Json]:
        target = self.scope.target
        bodies: list[Json] = [
            {"query": self._within(target.all_words(text)), "size": 0, "terminate_after": 1}
            for text in self.texts
        ]
        if self.ids:
            query = self._within(target.having_ids(list(self.ids)))
            body = {"query": query, "size": len(self.ids), "_source": target.id_field or False}
            bodies.append(body)
        return bodies

    def read(self, answers: list[Json]) -> Admitted:
        texts = (
            text
            for text, answer in zip(self.texts, answers, strict=False)
            if answer["hits"]["total"]["value"]
        )
        hits = answers[-1]["hits"]["hits"] if self.ids else []
        return Admitted(
            frozenset(texts), frozenset(logged_id(hit, self.scope.target.id_field) for hit in hits)
        )

    def _within(self, query: Json) -> Json:
        return self.scope.around(any_of([query], self.scope.target.conditions))
