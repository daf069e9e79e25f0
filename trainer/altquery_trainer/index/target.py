"""Finds in an index's mapping the fields that play each role."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from altquery.compose.target import Target, parse_template
from altquery.errors import BadInput
from altquery.execute.mapping import Mapping
from altquery.parse.files import read_text
from altquery_trainer.settings import IndexSettings

TITLE_NAMES = ("title", "name", "product_title", "product_name", "headline", "subject", "label")
CATEGORY_NAMES = ("category", "categories", "department")
URL_NAMES = ("url", "link", "permalink")


def find_target(mapping: Mapping, settings: IndexSettings, tenant_column: str) -> Target:
    tenant = _tenant_field(mapping, settings, tenant_column)
    unsearched = (tenant, url_field(mapping, settings))
    usual = [name for name in mapping.text_fields if mapping.fields[name].path not in unsearched]
    fields = [found for field in settings.field for found in _searched(mapping, field)] or usual
    if not fields:
        raise BadInput(
            f"The index '{settings.index}' has no text field. Name the fields to search with --field."
        )
    names = [field.partition("^")[0] for field in fields]
    exact = [name for name in mapping.fields if mapping.exact(name) not in mapping.text_fields]
    category = _role(mapping, settings.category_field, "--category-field", CATEGORY_NAMES, exact)
    id_field = _role(mapping, "" if settings.id_field == "_id" else settings.id_field, "--id-field", (), ())
    for name in (tenant, category, id_field):
        if name and name not in exact:
            raise BadInput(
                f"'{name}' is a text field with no keyword subfield, so it cannot be matched whole."
            )
    return Target(
        settings.index,
        mapping,
        fields,
        parse_template(read_text(settings.base_query)) if settings.base_query else None,
        _role(mapping, settings.title_field, "--title-field", TITLE_NAMES, names),
        id_field,
        category,
        tenant,
    )


def url_field(mapping: Mapping, settings: IndexSettings) -> str:
    return _role(mapping, settings.url_field, "--url-field", URL_NAMES, mapping.fields)


def _searched(mapping: Mapping, field: str) -> list[str]:
    name, caret, boost = field.partition("^")
    if caret and not boost.replace(".", "", 1).isdecimal():
        raise BadInput(f"In --field {field}, the boost must be a number.")
    names = [found for found in mapping.text_fields if fnmatchcase(found, name)]
    if not names:
        mapping.require(name, "--field")
    return [found + caret + boost for found in names or [name]]


def _role(mapping: Mapping, chosen: str, flag: str, usual: Iterable[str], among: Iterable[str]) -> str:
    if chosen:
        return mapping.require(chosen, flag).path
    paths = sorted({mapping.fields[name].path for name in among}, key=lambda path: (len(path), path))
    return next((path for name in usual for path in paths if path.lower().rpartition(".")[2] == name), "")


def _tenant_field(mapping: Mapping, settings: IndexSettings, tenant_column: str) -> str:
    if settings.tenant_field == "none":
        return ""
    if tenant_column and not settings.tenant_field and tenant_column not in mapping.fields:
        raise BadInput(
            f"The index has no field '{tenant_column}'. Name the field of a document's tenant with "
            "--tenant-field, or give --tenant-field none if every tenant may see every document."
        )
    return _role(mapping, settings.tenant_field or tenant_column, "--tenant-field", (), ())
