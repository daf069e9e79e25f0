"""The indices that a server may search, and the fields that a request may name."""

from collections.abc import Iterable
from dataclasses import replace

from altquery.compose.target import Target
from altquery.errors import BadInput, NotTrained
from altquery.execute.cluster import Cluster
from altquery.execute.mapping import read_mapping
from altquery.settings import ServeSettings

BUILT_IN = ("_id", "_score")


class Targets:
    def __init__(self, cluster: Cluster, trained: Target | None, settings: ServeSettings) -> None:
        if wrong := [entry for entry in settings.vertical if not all(entry.partition("="))]:
            raise BadInput(f"--vertical takes LABEL=INDEX, not '{wrong[0]}'.")
        self.verticals = dict(entry.split("=", 1) for entry in settings.vertical)
        self.main = trained and replace(trained, index=settings.index or trained.index)
        self._cluster = cluster
        self._known = {trained.index: trained} if trained else {}

    async def get(self, index: str = "", exact: Iterable[str] = (), other: Iterable[str] = ()) -> Target:
        """`exact` are the fields whose whole values are needed. A field that is new costs one more look."""
        if not self.main:
            raise NotTrained("This bundle has no index to search. Train it with --index.")
        index = index or self.main.index
        if index != self.main.index and index not in self.verticals.values():
            raise BadInput("The page token names an index that this server does not search.")
        exact = [name for name in exact if name not in BUILT_IN]
        names = [*exact, *other]
        target = self._known.get(index)
        if not target or not all(name in target.mapping.fields for name in names):
            mapping = await read_mapping(self._cluster, index)
            target = self._known[index] = replace(self.main, index=index, mapping=mapping)
        for name in names:
            target.mapping.require(name, "name")
        if analysed := [name for name in exact if target.mapping.exact(name) in target.mapping.text_fields]:
            raise BadInput(
                f"'{analysed[0]}' is a text field with no keyword subfield: it has no whole values."
            )
        return target
