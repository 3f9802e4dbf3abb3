"""Tells copies from corrections, and says how a new note stands to an older one."""

import hashlib
import re
import unicodedata
from functools import cache
from typing import Literal

from carnet.guard.claims import UNSPACED, contradict, differ_in_subject, read_claim

Relation = Literal["duplicate", "conflict", "related"]

_compiled = cache(re.compile)

# Marks that only dress a text up: bullets, headings, emphasis and the apostrophe in a word.
_DRESSING = (
    r"(?m)^[ \t]*+(?:[-*+>]|#{1,6})[ \t]++(?=\D)"
    r"|(?<![\w*/.])(\*{1,3})(?=[\w`])([^*\n]{1,200}+)(?<![\s/._-])\1(?![\w*])"
)
# Punctuation that changes the meaning where it stands. All other punctuation is dropped.
_MEANINGFUL = (
    r"(?<![\w-])--?[a-z]\b(?!-)|(?<![\w)-])--?(?=\.?\w)"  # -d, --force, -1
    r"|(?<=\d)[.,:-](?=\d)|(?<=\d )-(?= \d)"  # 1.5, 10:30, 3 - 1
    r"|(?<![\w.)`'\"])\.{1,2}(?=[\w/\\])|(?<= )\.{1,2}(?=[`'\"]| [a-z-])"  # .env, ../, `git add .`
    r"|!(?==)|(?<![\w!])!+(?=[\w(])|\?[.?:](?=[\w ]\w)|::|\[\]|\{\}|(?<=\w)--|->"
    r"|(?<=[`'\"])[,;:.?!-](?=[`'\"](?:\W|$))(?<!\w..)"  # a mark that is quoted by itself
)
_SYMBOLS = "#$%&*+/<=>@\\^_|~"
_PLAIN_QUOTES = str.maketrans("‘’ʼ“”„‐‑‒–−", "'''\"\"\"-----")


def copy_key(text: str) -> str:
    """A hash that two texts share only if they are the same but for case, punctuation or spacing.

    Signs that carry meaning count (`-1`, `1.5`, `!=`, `C++`), as does the case of a short flag.
    """
    return hashlib.sha256(" ".join(_tokens(text)).encode("utf-8", "replace")).hexdigest()[:16]


def too_short(text: str) -> bool:
    """Whether a text has under three words. Without spaces, two characters count as a word."""
    if not text.isascii():
        text = _compiled(f"[{UNSPACED}]{{1,2}}").sub(" w ", text[:4000])
    words = (word for word in text.split(maxsplit=200) if any(map(str.isalnum, word)))
    return not all(next(words, None) for _ in range(3))


def relation(new: str, old: str, similarity: float | None) -> Relation | None:
    """How a new note stands to an old one, given their cosine if there is a model."""
    if copy_key(new) == copy_key(old):
        return "duplicate"
    a, b = read_claim(new), read_claim(old)
    shared = len(a.terms & b.terms)
    overlap = shared / max(min(len(a.terms), len(b.terms)), 1)
    dice = 2 * shared / max(len(a.terms) + len(b.terms), 1)
    closeness = dice if similarity is None else max(dice, similarity - 0.2)
    if closeness < 0.25 and overlap < 0.5:
        return None
    if differ_in_subject(a, b):
        return "related"
    if closeness >= 0.5 and contradict(a, b):
        return "conflict"
    return "duplicate" if closeness >= 0.6 else "related"


def _tokens(text: str) -> list[str]:
    if not text.isascii():
        text = _compiled(r"[\uff01-\uff5e]").sub(lambda m: chr(ord(m[0]) - 0xFEE0), text)
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_QUOTES).replace("\ufe0f", "")
        text = _compiled(r"[^\w\x00-\x7f]").sub(_space_if_punctuation, text)
    text = _compiled(_DRESSING).sub(r"\2", text)
    # In a text that is all capitals, a flag's case says nothing.
    if not text.isupper():
        text = _compiled(r"(?<![\w-])-[A-Za-z]{1,4}\b").sub(_mark_capitals, text)
    text = _compiled(r"(?<=[a-z])'(?=[a-z])").sub("", text.casefold())
    letter = rf"[^\x00-\x60\x7b-\x7f\s{UNSPACED}]"
    pattern = rf"{letter}+|[0-9]+|{_MEANINGFUL}|[{re.escape(_SYMBOLS)}{UNSPACED}]"
    tokens: list[str] = _compiled(pattern).findall(text)
    return tokens or text.split()


def _space_if_punctuation(match: re.Match[str]) -> str:
    category = unicodedata.category(match[0])
    return {"P": " ", "Z": " ", "S": f" {match[0]} "}.get(category[0], match[0])


def _mark_capitals(flag: re.Match[str]) -> str:
    return "".join(f"^{char}" if char.isupper() else char for char in flag[0]).replace("-^", "-0^")
