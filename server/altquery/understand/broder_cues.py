"""What a query's words and a clicked URL say about Broder's types, before anything is learned.

The cues follow the definitions of Broder (2002), Rose and Levinson (2004) and Jansen et al. (2008).
Each gives votes: log-odds for (navigational, informational, transactional), which add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import regex
from rapidfuzz import fuzz

from altquery.arrays import Floats
from altquery.parse.words import normalise, without_accents, words


class Broder(Enum):
    NAVIGATIONAL = 0
    INFORMATIONAL = 1
    TRANSACTIONAL = 2


NAVIGATIONAL: Floats = np.array([1.0, 0.0, 0.0])
INFORMATIONAL: Floats = np.array([0.0, 1.0, 0.0])
TRANSACTIONAL: Floats = np.array([0.0, 0.0, 1.0])

# Most queries are informational. One strong cue overturns that, and so do two mild ones.
PRIOR = 1.7 * INFORMATIONAL
STRONG = 3.5
MILD = 1.3


def _terms(text: str) -> frozenset[str]:
    return frozenset(term.replace("_", " ") for term in text.split())


ADDRESS_WORDS = _terms("www http https com org gov edu")
_ENTRANCES = _terms(
    "login logon signin log_in log_on sign_in homepage home_page website web_site official_site "
    "portal webmail my_account"
)
_ORGANISATIONS = _terms(
    "inc llc ltd corp corporation company university college academy institute school_district bank "
    "banking credit_union airlines airways department dept agency bureau ministry council association "
    "society foundation hospital library museum magazine newspaper official site account mail email "
    "customer_service contact careers"
)
_ACTIONS = _terms(
    "download downloads downloader install installer torrent mp3 apk ringtones wallpaper wallpapers "
    "clipart clip_art printable template templates buy purchase shop shopping for_sale for_rent coupon "
    "coupons tickets booking reservations subscribe sign_up signup calculator converter convert "
    "translate translator generator games chat"
)
_RESOURCES = _terms(
    "free online order rent rental rentals pay apply register renew cheap discount deals sale store "
    "software app apps driver drivers pdf form forms font fonts play game watch listen stream streaming "
    "video videos movies music songs lyrics audio image images picture pictures pics photo photos "
    "recipe recipes maps quiz test tool maker editor checker finder lookup tracking flights"
)
_QUESTIONS = _terms("what what's whats how why when where who which does is are can should")
_TOPICS = _terms(
    "define definition meaning means explained facts history biography information info about list "
    "examples types ways ideas tips guide tutorial review reviews vs versus difference symptoms causes "
    "effects treatment benefits statistics"
)
_QUERY_CUES = (
    (ADDRESS_WORDS | _ENTRANCES, STRONG * NAVIGATIONAL),
    (_ORGANISATIONS, MILD * NAVIGATIONAL),
    (_ACTIONS, STRONG * TRANSACTIONAL),
    (_RESOURCES, MILD * TRANSACTIONAL),
    (_QUESTIONS, STRONG * INFORMATIONAL),
    (_TOPICS, 2 * MILD * INFORMATIONAL),
)
CUE_TERMS = {term: votes for terms, votes in _QUERY_CUES for term in terms}

_SERVICE_PATHS = _terms("product products cart checkout tools")
_ARTICLE_PATHS = _terms("wiki wikipedia article articles news blog dictionary questions answers faq help")
_HOME_PATHS = _terms("index default home main en us html htm php asp aspx jsp")
_LINKING_WORDS = _terms("the of and for in at")

_DOMAIN_ENDING = regex.compile(r"\w\.(?:net|io|co\.\w\w)\b")
_URL = regex.compile(r"(?:\w+://)?(?:[^/@]*@)?(?:www\d*\.)?([^/:?#]*)(?::\d+)?([^?#]*)")
_MAX_URL_CHARACTERS = 512


@dataclass(frozen=True)
class Address:
    host: str  # without "www."
    path: tuple[str, ...]  # its words, without those that only mean "the front page"

    @property
    def names(self) -> list[str]:
        """The site's own name, then its subdomains: `mail.acme.co.uk` is acme, then mail."""
        labels = self.host.replace("-", "").split(".")
        ending = 2 if len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3 else 1
        return labels[:-ending][::-1]


def parse_url(url: str) -> Address:
    host, path = _URL.findall(normalise(url[:_MAX_URL_CHARACTERS]))[0]
    return Address(host, tuple(word for word in words(unquote(path)) if word not in _HOME_PATHS))


def query_votes(text: str, terms: Sequence[str]) -> Floats:
    """From a normalised query and its words. Includes the prior."""
    votes = PRIOR + _length_votes(len(terms))
    for term in _with_pairs(terms):
        if term in CUE_TERMS:
            votes += CUE_TERMS[term]
    if "." in text and _DOMAIN_ENDING.search(text):
        votes += STRONG * NAVIGATIONAL
    return votes


def host_votes(terms: Sequence[str], address: Address) -> Floats:
    """A query that names the site it led to was a way of getting there."""
    if not address.names:
        return np.zeros(len(Broder))
    likeness = _name_likeness(terms, address.names)
    votes: Floats = np.interp(likeness, (0.4, 0.85), (-MILD, STRONG)) * NAVIGATIONAL
    return votes


def path_votes(address: Address) -> Floats:
    """A front page or a sign-in page is a destination, a shop or a tool is a service, an article informs."""
    if not address.path:
        return MILD * NAVIGATIONAL
    path = _with_pairs([*address.names[1:], *address.path])
    votes = np.zeros(len(Broder))
    if path & _ENTRANCES:
        votes += 2 * MILD * NAVIGATIONAL
    if path & _ACTIONS or path & _SERVICE_PATHS:
        votes += MILD * TRANSACTIONAL
    if path & _ARTICLE_PATHS:
        votes += MILD * INFORMATIONAL
    return votes


def _length_votes(length: int) -> Floats:
    """Names of sites are short."""
    return 0.5 * max(3 - max(length, 1), -3) * NAVIGATIONAL


def _with_pairs(terms: Sequence[str]) -> set[str]:
    return {*terms, *map(" ".join, pairwise(terms))}


def _name_likeness(terms: Sequence[str], names: Sequence[str]) -> float:
    """From 0 to 1: how much the query is the site's name, spelled out or as initials."""
    plain = [without_accents(term) for term in terms if term not in ADDRESS_WORDS]
    initials = "".join(term[0] for term in plain if term and term not in _LINKING_WORDS)
    if len(initials) >= 3 and initials in names:
        return 1.0
    forms = (names[0], "".join(names), "".join(reversed(names)))
    return max(fuzz.ratio("".join(plain), form) for form in forms) / 100
