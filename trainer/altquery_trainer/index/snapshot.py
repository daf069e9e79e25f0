"""The index's documents and their words, read once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from marisa_trie import Trie

from altquery.compose.target import Target
from altquery.errors import BadInput
from altquery.execute.cluster import Cluster, Json, index_path
from altquery.execute.mapping import read_mapping
from altquery.execute.results import logged_id
from altquery.parse.fields import values_at
from altquery.parse.words import join, normalise, words
from altquery_trainer.index.target import find_target, url_field
from altquery_trainer.progress import say
from altquery_trainer.settings import IndexSettings

WORDS_A_CALL = 400  # with n-grams, more could pass the analyzer's limit of 10,000 tokens
STAND_IN_TITLE = 10  # words of a document that has no title
SUMMARY = 64


@dataclass(frozen=True, slots=True)
class Document:
    title: str  # normalised; empty when it has none
    fields: Sequence[Sequence[str]]  # the words of each searched value, the title's first
    categories: Sequence[str]
    tenants: Sequence[str]

    def first_words(self, count: int) -> list[str]:
        return [word for field in self.fields for word in field[:count]][:count]

    @property
    def heading(self) -> str:
        return self.title or join(self.first_words(STAND_IN_TITLE))

    @property
    def summary(self) -> str:
        return " ".join(self.first_words(SUMMARY))


@dataclass(frozen=True)
class Snapshot:
    target: Target
    ids: Trie
    documents: list[Document]  # in the order of `ids`' numbers
    urls: dict[str, int]
    word_counts: Counter[str]
    terms: dict[str, str]  # what the analyzer makes of each word; a stop word is not here

    @property
    def ordered_ids(self) -> list[str]:
        return [self.ids.restore_key(row) for row in range(len(self.ids))]


async def read_index(cluster: Cluster, settings: IndexSettings, tenant_column: str) -> Snapshot:
    mapping = await read_mapping(cluster, settings.index)
    return await read_snapshot(
        cluster, find_target(mapping, settings, tenant_column), url_field(mapping, settings)
    )


async def read_snapshot(cluster: Cluster, target: Target, url: str) -> Snapshot:
    """`url` names the field of addresses, if there is one."""
    mapping = target.mapping
    names = [field.partition("^")[0] for field in target.fields]
    paths = list(dict.fromkeys([target.title_field, *(mapping.fields[name].path for name in names)]))
    roles = [target.id_field, target.category_field, target.tenant_field, url]
    # Documents that the base query never returns lend no words.
    body = {
        "_source": [path for path in (*paths, *roles) if path],
        "query": {"bool": {"filter": target.conditions}},
    }
    found: dict[str, Document] = {}
    urls: dict[str, str] = {}
    spelled: dict[str, str] = {}  # one copy of each word
    sizes: Counter[str] = Counter()

    def compact(texts: list[str]) -> tuple[str, ...]:
        return tuple(map(spelled.setdefault, texts, texts))

    async for hit in cluster.scroll(target.index, body):
        source = hit.get("_source", {})
        if (key := logged_id(hit, target.id_field)) and key not in found:
            texts = [(path, normalise(text)) for path in paths for text in _texts(source, path)]
            sizes.update({path: len(text) for path, text in texts})
            found[key] = Document(
                next((text for path, text in texts if path == target.title_field), ""),
                tuple(compact(words(text)) for _, text in texts),
                compact(_texts(source, target.category_field)),
                compact(_texts(source, target.tenant_field)),
            )
            urls |= dict.fromkeys(_texts(source, url), key)
    counts = Counter(word for document in found.values() for field in document.fields for word in field)
    if not counts:
        raise BadInput(f"The index '{target.index}' has no text in {', '.join(names)}.")
    say(f"Read {len(found):,} documents of {target.index}, searching {', '.join(target.fields)}.")
    largest = max(names, key=lambda name: sizes[mapping.fields[name].path])
    terms = await _analyse(cluster, mapping.concrete_index, largest, list(counts))
    ids = Trie(found)
    documents = [found[ids.restore_key(row)] for row in range(len(ids))]
    return Snapshot(
        target, ids, documents, {address: ids[key] for address, key in urls.items()}, counts, terms
    )


def _texts(source: Json, path: str) -> list[str]:
    return [str(value) for value in values_at(source, path)] if path else []


async def _analyse(cluster: Cluster, index: str, field: str, vocabulary: list[str]) -> dict[str, str]:
    terms: dict[str, str] = {}
    for start in range(0, len(vocabulary), WORDS_A_CALL):
        chunk = vocabulary[start : start + WORDS_A_CALL]
        body = {"field": field, "text": " ".join(chunk)}
        answer = await cluster.call("POST", f"{index_path(index)}/_analyze", body, patient=True)
        terms |= _terms_by_word(chunk, answer["tokens"])
    return terms


def _terms_by_word(chunk: list[str], tokens: Iterable[Any]) -> dict[str, str]:
    """The longest token that starts each word and stays inside it. Offsets count UTF-16 units."""
    ends = list(accumulate(len(word.encode("utf-16-le")) // 2 + 1 for word in chunk))
    starting = dict(zip([0, *ends], zip(chunk, ends, strict=True), strict=False))
    terms: dict[str, str] = {}
    for token in tokens:
        word, end = starting.get(token["start_offset"], ("", 0))
        if token["end_offset"] < end:
            terms[word] = max(terms.get(word, ""), token["token"], key=len)
    return terms
