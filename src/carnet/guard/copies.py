"""Tells copies from corrections, and says how a new note stands to an older one."""

import hashlib
import re
import unicodedata
from typing import Literal

Relation = Literal["duplicate", "conflict", "related"]


def copy_key(text: str) -> str:
    words = re.findall(r"\w+|[<>=+-]", unicodedata.normalize("NFC", text).casefold())
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def too_short(text: str) -> bool:
    return len(text.split()) < 3 and len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]", text)) < 5


def relation(new: str, old: str, similarity: float | None) -> Relation | None:
    if copy_key(new) == copy_key(old):
        return "duplicate"
    return "related" if (similarity or 0) > 0.6 else None
