"""Documents whose ids were typed, as when someone pastes a stock number."""

import re

import numpy as np

from altquery.propose.context import Findings
from altquery.propose.source import Evidence

# A shorter number, or one that the documents use as a word, is more likely a size or a year.
_CODE = re.compile(r"(?=[\w-]*\d)\w[\w-]{4,}")


def evidence(findings: Findings) -> Evidence | None:
    documents = findings.documents
    codes = [
        code
        for code in _CODE.findall(findings.context.query.typed)
        if code.lower() not in documents.vocabulary.words
    ]
    rows = [
        documents.ids[key]
        for code in codes
        for key in (code, code.upper(), code.lower())
        if key in documents.ids
    ]
    if not rows:
        return None
    return Evidence(lambda candidates: {"named": np.isin(candidates, rows).astype(float)}, np.array(rows))
