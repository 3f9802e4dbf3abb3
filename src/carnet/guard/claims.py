"""Reads from a note's words what it claims, and whether two notes can both be true.

Copies and corrections are equally close as vectors. Numbers, names and negations tell them apart.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

# Thai, Lao, Burmese, Khmer, kana and Chinese characters.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ied|ies|ed|es|(?<!s)s|e|y|ly)$", "", word)[:7].rstrip("e")


_FILLER = _words(
    "a an the and or but of to in on at by for from with as into via is are was were be been being "
    "it its this that these those we our you your they their i my he she his her there here do "
    "does did has have had will would should must can may so if when then than because which who "
    "use uses used using all any each every always also only just please now per about "
    "de het een en of van op aan met voor door is zijn wordt worden we wij je dat die dit te altijd"
)
_NEGATIONS = _words(
    "not no never none nobody nothing cannot avoid avoids without forbidden banned prohibited "
    "disallowed stop stopped dislikes niet nooit geen zonder vermijd 不"
)
_CHANGE = (
    r"\b(?:no longer|any ?more|now|from now|switched|moved|migrated|replaced|changed|renamed|raised"
    r"|lowered|increased|reduced|dropped|removed|retired|niet meer|voortaan|nu|vervangen)\b"
)
_NUMBERS = {
    word: str(number)
    for language in (
        "zero one two three four five six seven eight nine ten eleven twelve",
        "nul één twee drie vier vijf zes zeven acht negen tien",
    )
    for number, word in enumerate(language.split())
} | {"fifteen": "15", "twenty": "20", "thirty": "30", "sixty": "60", "ninety": "90", "twice": "2"}
# Words of one row exclude each other; a slash joins words that mean the same.
_ALTERNATIVES = (
    "before after",
    "enabled/enable disabled/disable/off",
    "true false",
    "required/mandatory optional",
    "allowed/permitted forbidden/banned/prohibited",
    "include exclude",
    "ascending descending",
    "sync/synchronous async/asynchronous",
    "manual/manually/hand automatic/automatically",
    "public private",
    "tabs spaces",
    "single double",
    "minimum/min/least maximum/max/most",
    "uppercase lowercase",
    "short/brief/concise/terse long/detailed/verbose",
    "safe unsafe",
    "squash rebase",
    "ms/milliseconds seconds/sec minutes/mins hours/hourly days/daily/nightly weeks/weekly "
    "months/monthly years/yearly",
    "kb mb gb tb",
    "monday tuesday wednesday thursday friday saturday sunday",
    "january february march april june july august september october november december",
)
# Notes about different words of one row are about different things.
_SUBJECTS = (
    "staging production/prod development/dev/local/locally",
    "frontend backend",
    "unit integration e2e",
    "linux macos/mac windows android ios",
)


def _table(rows: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    return {
        word: (row, column)
        for row, line in enumerate(rows)
        for column, group in enumerate(line.split())
        for word in group.split("/")
    }


_ALTERNATIVE, _SUBJECT = _table(_ALTERNATIVES), _table(_SUBJECTS)


@dataclass(frozen=True, slots=True)
class Claim:
    """A note's words, sorted by the part they play."""

    order: tuple[str, ...]  # stems and numbers, without filler
    terms: frozenset[str]
    numbers: frozenset[str]
    names: frozenset[str]
    denied: frozenset[str]  # terms that follow a negation
    alternatives: frozenset[tuple[int, int]]
    subjects: frozenset[tuple[int, int]]
    tells_of_change: bool


@lru_cache(maxsize=256)
def read_claim(text: str) -> Claim:
    text = re.sub(r"(?i)n['’]t\b", " not", text)
    text = re.sub(r"(?i)\b(?:instead of|rather than|in plaats van)\b", "not", text)
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    order, numbers, names, denied, words = [], set(), set(), set(), set()
    for clause in re.split(r"[.;:,!?](?:\s|$)|[\n()]| (?:but|so|because|and|maar|want) ", text):
        reach = 0
        pattern = rf"[{UNSPACED}]|(?<![^\W\d])\d+(?:[.:]\d+)*|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]*"
        for match in re.finditer(pattern, clause):
            word = match[0].lower()
            words.add(word)
            if word in _NEGATIONS:
                reach = 3
            elif word not in _FILLER:
                word = _NUMBERS.get(word, word)
                term = word if word[0].isdigit() else _stem(word)
                order.append(term)
                if word[0].isdigit():
                    numbers.add(term)
                elif _is_name(match):
                    names.add(term)
                if reach:
                    denied.add(term)
                    reach -= 1
    return Claim(
        order=tuple(order),
        terms=frozenset(order),
        numbers=frozenset(numbers),
        names=frozenset(names),
        denied=frozenset(denied),
        alternatives=frozenset(_ALTERNATIVE[word] for word in words if word in _ALTERNATIVE),
        subjects=frozenset(_SUBJECT[word] for word in words if word in _SUBJECT),
        tells_of_change=re.search(_CHANGE, text.lower()) is not None,
    )


def _is_name(word: re.Match[str]) -> bool:
    before = word.string[word.start() - 1 : word.start()]
    return (bool(before) and (before in "`/_." or word[0][0].isupper())) or not word[0].isalpha()


def differ_in_subject(a: Claim, b: Claim) -> bool:
    return _opposed(a.subjects, b.subjects)


def contradict(new: Claim, old: Claim) -> bool:
    """Whether two notes on the same subject say different things about it."""
    return (
        bool(new.numbers - old.numbers and old.numbers - new.numbers)
        or bool(new.names - old.terms and old.names - new.terms)
        or _opposed(new.alternatives, old.alternatives)
        or _denies(new, old)
        or _denies(old, new)
        or (new.tells_of_change and not old.tells_of_change)
    )


def _denies(a: Claim, b: Claim) -> bool:
    return bool(a.denied & b.terms) and not a.denied & b.denied


def _opposed(a: frozenset[tuple[int, int]], b: frozenset[tuple[int, int]]) -> bool:
    return not {row for row, _ in a - b}.isdisjoint(row for row, _ in b - a)
