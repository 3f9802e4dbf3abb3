"""Reads what a note claims."""

import re
from dataclasses import dataclass

UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff"


@dataclass(frozen=True)
class Claim:
    terms: frozenset[str]
    values: frozenset[str]
    negated: bool


def read_claims(new: str, old: str) -> list[Claim]:
    return [
        Claim(
            frozenset(w[:5] for w in re.findall(r"[^\W\d]{4,}", t.lower())),
            frozenset(re.findall(r"\d+", t)),
            bool(re.search(r"(?i)\b(not|never|no)\b|n't", t)),
        )
        for t in (new, old)
    ]
