"""What a decision record says about its own standing, in the spellings that teams use."""

import re
from typing import Literal

Standing = Literal["current", "waiting", "superseded", "deprecated", "rejected"]

_KEYS = r"status|state|date|deciders|decision[ -]makers|authors?|supers?c?eded[ -]by|super[sc]edes"
_KEY_LINE = re.compile(rf"(?:[-+>#]+ ?)?({_KEYS}) ?: ?(.*)", re.IGNORECASE)
_KEY_CELL = re.compile(rf"({_KEYS}):?", re.IGNORECASE)
_BADGE = re.compile(r"badge/status-([^-\s)]{1,80})", re.IGNORECASE)
_LINK = re.compile(r"\[[^\[\]\n]{0,300}\]\([^()\n]{0,300}\)|~~[^~\n]{0,300}~~|- ?\[ \][^\n]*")
_PARTLY = re.compile(r"\b(?:part(?:ly|ially)|in part)\b")
_STANDINGS: tuple[tuple[Standing, re.Pattern[str]], ...] = (
    ("superseded", re.compile(r"super[sc]ee?ded|replaced by|^\W*replaced\b")),
    ("deprecated", re.compile(r"^\W*(?:deprecated|obsolete|retired|archived|outdated|reverted)")),
    ("rejected", re.compile(r"^\W*(?:rejected|declined|withdrawn|abandoned|cancell?ed|not acc)")),
    (
        "current",
        re.compile(
            r"^\W*(?:accepted|approved|adopted|active|implemented|decided|agreed|amended|final|done)"
        ),
    ),
)
_DATE_OR_LABEL = re.compile(r"^[\W\d]+")
_SUPERSEDES = re.compile(
    r"^\W{0,6}super[sc]edes\b[\W_]{0,6}?(\[?\w.*)", re.IGNORECASE | re.MULTILINE
)


def stated_facts(text: str) -> dict[str, str]:
    """Status, date and deciders from `Key: value` lines, tables either way round, or a badge."""
    facts: dict[str, str] = {}
    lines = [line.replace("*", "").replace("__", "").strip() for line in text.split("\n")]
    for number, line in enumerate(lines):
        if found := _KEY_LINE.match(line):
            facts.setdefault(found[1].lower(), found[2])
        elif found := _BADGE.search(line):
            facts.setdefault("status", found[1].replace("_", " "))
        elif "|" in line:
            cells = _cells(line)
            under = _cells(lines[number + 2]) if lines[number + 2 :] else []
            is_head = bool(under) and not lines[number + 1].strip("|-: ")
            across = is_head and (len(cells) != 2 or all(map(_KEY_CELL.fullmatch, cells)))
            for key, value in zip(cells, under if across else cells[1:2], strict=False):
                if found := _KEY_CELL.fullmatch(key):
                    facts.setdefault(found[1].lower(), value)
    return facts


def standing_of(status: str) -> Standing:
    """An ending outweighs an acceptance. What is open, partial or unknown waits for a person."""
    words = _LINK.sub(" ", status).lower().replace("_", " ")
    if not re.search(r"\w", words):  # The status may be a link's own text.
        words = status.lower()
    clauses = [_DATE_OR_LABEL.sub("", part) for part in re.split(r"[\n,;(→]|->|\. ", words)]
    clauses = [c for c in clauses if c and not re.match(r"super[sc]edes|amends|date\b", c)]
    for standing, pattern in _STANDINGS:
        if hits := [clause for clause in clauses if pattern.search(clause)]:
            return "waiting" if all(map(_PARTLY.search, hits)) else standing
    return "waiting" if clauses else "current"


def predecessor(text: str) -> str | None:
    """What follows "Supersedes" at the start of a line: a link or a number."""
    found = _SUPERSEDES.search(text)
    return found[1] if found else None


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip("|").split("|")]
