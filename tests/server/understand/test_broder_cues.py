import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from altquery.parse.words import normalise, words
from altquery.understand.broder_cues import Address, host_votes, parse_url, path_votes, query_votes
from altquery.understand.intent_grams import BUCKETS, MAX_GRAMS, all_grams


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("HTTPS://me@www.Acme.example:8080/en-us/index.html?q=1", Address("acme.example", ())),
        ("acme.example/Big%20Sale#top", Address("acme.example", ("big", "sale"))),
        ("/products/12", Address("", ("products", "12"))),
    ],
)
def test_a_url_is_read_as_a_host_and_the_words_of_its_path(url, address):
    assert parse_url(url) == address


@pytest.mark.parametrize(
    ("query", "url", "named"),
    [
        ("acme mail", "mail.acme.co.uk", True),
        ("bureau of lost property", "blp.example", True),
        ("café münch", "cafe-munch.example", True),
        ("lost property", "acme.example", False),
    ],
)
def test_a_query_that_names_the_host_is_navigational(query, url, named):
    assert (host_votes(words(query), parse_url(url))[0] > 0) == named


@given(st.text(), st.text() | st.text("htp:/.w@[]%?#a"))
def test_any_query_and_url_give_finite_votes_and_grams_in_range(query, url):
    text, address = normalise(query), parse_url(url)
    terms = words(text)
    assert np.isfinite(query_votes(text, terms) + host_votes(terms, address) + path_votes(address)).all()
    grams = all_grams(terms)
    assert len(set(grams)) == len(grams) <= MAX_GRAMS
    assert all(0 <= gram < BUCKETS for gram in grams)
