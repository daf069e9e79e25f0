"""One person's query is never shown to another, nor one tenant's to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from altquery.bundle.keys import KeySet

LONGEST_RUN = 4
EVERYONE = ""  # the tenant under which a shared index's text is kept


def runs(words: Sequence[str]) -> Iterator[str]:
    """Every two to LONGEST_RUN words in a row."""
    for start in range(len(words) - 1):
        for end in range(start + 2, min(start + LONGEST_RUN, len(words)) + 1):
            yield " ".join(words[start:end])


@dataclass(frozen=True)
class Privacy:
    """Texts are words joined by spaces."""

    by_tenant: bool
    all_open: bool  # no query is private, and there is no tenant and no index to keep to
    queries: KeySet  # everything that was typed
    query_runs: KeySet  # and its runs of words
    open_words: KeySet  # by tenant: of its public queries and its documents
    open_texts: KeySet  # by tenant: its public queries, and whatever of the log is text of its documents
    open_runs: KeySet  # by tenant: the runs of its public queries
    open_labels: KeySet  # by tenant: the categories of its documents, and those that the team gave

    def shows_label(self, label: str, tenant: str) -> bool:
        return not self.by_tenant or _is_in(self.open_labels, label, tenant)

    def shows_words(self, words: list[str], tenant: str) -> bool:
        return all(_is_in(self.open_words, word, tenant) for word in words)

    def conceals(self, words: Sequence[str], own: Sequence[str], tenant: str, *, learned: bool) -> bool:
        """Whether these words must stay hidden from a caller who typed `own`.

        Text that a model `learned` from the log could give away part of a query, so its runs count too.
        """
        if self.all_open:
            return False
        typed = f" {' '.join(own)} "
        new_words = [word for word in words if word not in own]
        if not self.shows_words(new_words, tenant):
            return True
        whole = " ".join(words)
        if (
            f" {whole} " not in typed
            and self.queries.has(whole)
            and not _is_in(self.open_texts, whole, tenant)
        ):
            return True
        return learned and any(
            f" {run} " not in typed
            and self.query_runs.has(run)
            and not (self.open_runs.has(run, tenant) or _is_in(self.open_texts, run, tenant))
            for run in runs(words)
        )


def _is_in(texts: KeySet, text: str, tenant: str) -> bool:
    return texts.has(text, tenant) or (tenant != EVERYONE and texts.has(text, EVERYONE))
