"""The indices that a server may search, and the fields that a request may name."""

from collections.abc import Iterable
from dataclasses import replace

from altquery.compose.target import Basis, Target
from altquery.errors import BadInput, NotTrained
from altquery.execute.cluster import Cluster
from altquery.execute.mapping import read_mapping
from altquery.parse.fields import is_within
from altquery.settings import ServeSettings

BUILT_IN = ("_id", "_score")


class Targets:
    def __init__(self, cluster: Cluster, trained: Target | None, settings: ServeSettings) -> None:
        if wrong := [entry for entry in settings.vertical if not all(entry.partition("="))]:
            raise BadInput(f"--vertical takes LABEL=INDEX, not '{wrong[0]}'.")
        self.verticals = dict(entry.split("=", 1) for entry in settings.vertical)
        self.main = trained and replace(trained, index=settings.index or trained.index)
        self._cluster, self._open_fields = cluster, settings.allow_field
        self._known = {trained.index: trained} if trained else {}

    def searches(self, index: str) -> bool:
        return index in self.verticals.values() or bool(self.main and index == self.main.index)

    def rebased(self, target: Target, basis: Basis) -> Target | None:
        """The target as an earlier page had it. None if that reaches further than a caller may."""
        if basis == target.basis:
            return target
        if (basis.index, basis.template) != (target.index, target.basis.template) or not basis.fields:
            return None
        for name in _names(basis) - _names(target.basis):
            if name not in target.mapping.fields or not is_within(name, self._open_fields or [name]):
                return None
        return replace(
            target, fields=list(basis.fields), id_field=basis.id_field, category_field=basis.category_field
        )

    async def get(self, index: str = "", exact: Iterable[str] = (), other: Iterable[str] = ()) -> Target:
        """`exact` are the fields whose whole values are needed. A field that is new costs one more look."""
        if not self.main:
            raise NotTrained("This bundle has no index to search. Train it with --index.")
        index = index or self.main.index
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


def _names(basis: Basis) -> set[str]:
    return {field.partition("^")[0] for field in (*basis.fields, basis.id_field, basis.category_field)} - {""}
