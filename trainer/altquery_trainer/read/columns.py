"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence

from altquery.errors import BadInput
from altquery_trainer.read.settings import ReadSettings

# For each role, the names that it goes by, best first, as `_plain` spells them.
Roles = Mapping[str, str]

QUERY = (
    "userquery query searchquery searchterm searchterms querytext searchtext querystring searchphrase "
    "searchkeyword keyword keywords searchstring queries topqueries term q search"
)
LOG_ROLES: Roles = {
    "query": QUERY,
    "user": "user userid clientid visitorid anonid anonymousid userpseudoid customerid uid visitor username",
    "session": "session sessionid visitid gasessionid sid",
    "time": "timestamp time datetime querytime searchtime eventtime eventtimestamp createdat ts clicktime",
    "date": "date eventdate searchdate day",
    "doc_id": "clickeddocid clickedid clickeddoc clickedids clickedsku clickedproductid docid documentid "
    "productid itemid objectid resultid sku asin productuid doc",
    "url": "clickurl clickedurl resulturl documenturl docurl url",
    "clicked": "clicked isclicked isclick wasclicked click",
    "position": "clickposition clickedposition clickrank position rank itemrank resultposition pos ordinal",
    "results": "resultids hitids shownids results shown hits impressions",
    "count": "count totaluniquesearches uniquesearches searches totalsearches searchcount querycount "
    "numsearches numberofsearches frequency freq eventcount occurrences cnt",
    "agent": "useragent httpuseragent useragentoriginal",
}
TASK_ROLES: Roles = {**LOG_ROLES, "task": "task taskid mission missionid"}
INTENT_ROLES: Roles = {"query": f"{QUERY} text utterance", "intent": "intent label category class"}
QUERY_ROLES: Roles = {"query": f"{QUERY} text", "id": "id queryid qid topic topicid"}
_EVERY_ROLE = {**TASK_ROLES, **INTENT_ROLES, **QUERY_ROLES}


def chosen_names(settings: ReadSettings) -> dict[str, str]:
    """The columns that options name, by role. An empty name means that the role is ignored."""
    chosen = {}
    for entry in settings.column:
        role, equals, name = (part.strip() for part in entry.partition("="))
        if not equals or role not in _EVERY_ROLE:
            raise BadInput(f"--column {entry} is not ROLE=NAME with a role among {', '.join(_EVERY_ROLE)}.")
        chosen[role] = name
    if chosen.get("time") == "":
        chosen.setdefault("date", "")
    if settings.tenant_column:
        chosen["tenant"] = settings.tenant_column
    return chosen


def match_columns(names: Sequence[str], roles: Roles, chosen: Mapping[str, str]) -> dict[str, str]:
    """The column of each role that has one. A file without a chosen name may have a usual one."""
    columns = {}
    for role, name in chosen.items():
        if name and (role in roles or role == "tenant") and (found := find_column(names, [name])):
            columns[role] = found
    for role, usual in roles.items():
        if role not in columns and chosen.get(role) != "":
            taken = {name for other, name in columns.items() if other != "tenant"}
            if found := find_column([name for name in names if name not in taken], usual.split()):
                columns[role] = found
    return columns


def find_column(names: Sequence[str], wanted: Sequence[str]) -> str | None:
    """The first of `wanted` that is there. A nested name such as `event.query` also goes by its ending."""
    for want in wanted:
        if want in names:
            return want
        for name in names:
            if _plain(name) == _plain(want) != "":
                return name
    for want in wanted:
        for name in names:
            if any(_plain(name[dot.end() :]) == _plain(want) for dot in re.finditer(r"\.(?=\w)", name)):
                return name
    return None


def missing_column(source: object, role: str, names: Sequence[str]) -> BadInput:
    option = "--tenant-column NAME" if role == "tenant" else f"--column {role}=NAME"
    shown = ", ".join(name[:40] for name in names[:30])
    return BadInput(f"{source} has no {role} column. Name one of its columns with {option}: {shown}.")


def _plain(name: str) -> str:
    """`Time (UTC)` and `search_term` as `time` and `searchterm`."""
    return re.sub(r"\([^()]*\)\s*$|[\W_]", "", name.lower())
