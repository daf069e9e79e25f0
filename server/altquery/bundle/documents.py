"""What training saw of the index: its words, and each document's terms and vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from marisa_trie import Trie

from altquery.arrays import Floats, Ints
from altquery.bundle.keys import KeySet
from altquery.bundle.ragged import Ragged
from altquery.bundle.strings import Strings
from altquery.bundle.vectors import VectorIndex

STOP = -1  # in place of a term: a word that the analyzer drops, or the gap between two fields


@dataclass(frozen=True)
class Vocabulary:
    """A word is text as people write it. A term is what the index's analyzer makes of it."""

    words: Trie
    terms: Ints  # of each word
    usual_words: Ints  # of each term: sent in its place, so that nothing is stemmed twice
    idf: Floats  # of each term
    topics: Floats  # [terms, width]; terms of the same documents lie close together
    stems: Trie
    endings: list[tuple[str, str]]  # what the analyzer most often cuts from a word, and puts in its place

    def term(self, word: str) -> int | None:
        """None when the word matched no document."""
        if (known := self.words.get(word)) is not None:
            return int(self.terms.item(known))
        stems = (word.removesuffix(cut) + put for cut, put in self.endings if word.endswith(cut))
        return next(
            (term for stem in stems if len(stem) > 2 and (term := self.stems.get(stem)) is not None), None
        )

    def content(self, words: Iterable[str]) -> Ints:
        """The terms of the words that have one, in order."""
        return np.array([term for term in map(self.term, words) if term not in (None, STOP)], np.int64)

    def word(self, term: int) -> str:
        word: str = self.words.restore_key(int(self.usual_words[term]))
        return word


@dataclass(frozen=True)
class Documents:
    """A document's row is its id's number in the trie."""

    ids: Trie
    titles: Strings
    vocabulary: Vocabulary
    terms: Ragged  # each document's first terms, in order
    topics: VectorIndex
    thoughts: Floats  # [documents, width]
    real_words: KeySet = field(default_factory=lambda: KeySet.of([]))  # in no document, but no mistakes

    def matches(self, rows: Ints, terms: Ints) -> tuple[Ints, Ints, Ints]:
        """Every use of these distinct terms in these documents: which row, which term, and where."""
        slots = np.zeros(len(self.vocabulary.idf) + 1, np.int16)  # the last is STOP's
        slots[terms] = np.arange(1, len(terms) + 1)
        which, at = self.terms.positions(rows)
        slot = slots[self.terms.items[at]]
        used = slot.nonzero()[0]
        return which[used], slot[used] - 1, at[used]
