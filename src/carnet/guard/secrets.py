"""Finds and masks secrets: known token shapes, known values, and guesses from context."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

from carnet.guard import secret_signs as signs
from carnet.guard.lookalikes import fold, origins
from carnet.guard.secret_context import guesses, is_stray_key, url_passwords
from carnet.guard.token_shapes import SPLIT_STARTS, TOKEN_SHAPES

MASK = "[redacted]"

_compiled = cache(re.compile)
_KINDS = tuple(TOKEN_SHAPES)
# What a token is split with: white space, quotes, `+` between strings, a backslash at a line's end.
_GLUE = " \t\r\n\"'`+\\*"
_NO_GLUE = dict.fromkeys(map(ord, _GLUE))
_LONG_WORD = r"[!#-&*+\--:=@-Z\\_a-z|~]{16,}"
_PRIVATE_KEY = (
    r"-{4,5} ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    r"(?:(?:\s|\\[rn]|[\"'+,>#]){0,40}+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+){0,4}"
    r"(?:\s|\\[rn]|[\"'+,>#]){0,40}+(?P<body>[A-Za-z0-9+/=]{16,}+)"
    r"(?:(?:\s|\\[rn]|[\"',>#]){1,40}+[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:[^-]{0,80}+-{4,5} ?END [A-Z0-9 ]{0,48}-{4,5})?"
)
_PUTTY_KEY = r"Private-Lines: \d{1,3}(?P<body>(?:\s{1,4}+[A-Za-z0-9+/=]{16,}+)++)"
_ENV_LINE = (
    r"""(?m)^[ \t]*+(?:#++[ \t]*+(?=[\w ]++=\S++$))?"""
    r"""(?:(?:export|set)[ \t]++)?([\w.-]++)[ \t]*+[=:][ \t]*+"""
    r"""(?:"((?:[^"\\]|\\(?s:.))*+)"|'([^']*+)'|`([^`]*+)`|(.*))"""
)


@dataclass(frozen=True, slots=True)
class Secret:
    """Where a secret stands. `kind` names it in a phrase and holds nothing of its value.

    `certain` is False for a guess from context or randomness, which a person may overrule.
    """

    kind: str
    certain: bool
    start: int
    end: int


def find_secrets(text: str, known: Collection[str] = ()) -> list[Secret]:
    """The secrets in a text, in order and not overlapping. `known` holds values to look for."""
    folded = fold(text)
    squeezed = folded.translate(_NO_GLUE)
    found = [
        *_tokens(folded),
        *_private_keys(folded),
        *_known_values(folded, squeezed, known),
        *_split_tokens(folded, squeezed),
        *(Secret(kind, False, start, end) for kind, start, end in guesses(folded, squeezed)),
    ]
    if not found:
        return []
    at = origins(text)
    whole = [replace(secret, end=_end_of_value(folded, secret)) for secret in _merged(found)]
    return _merged([replace(s, start=at[s.start], end=at[s.end - 1] + 1) for s in whole])


def mask_secrets(text: str, known: Collection[str] = ()) -> str:
    """The text with each secret replaced by a mask, so that `find_secrets` passes it."""
    # A mask is shorter than most secrets, and may bring another value within a keyword's reach.
    for _ in range(8):
        found = find_secrets(text, known)
        if not found:
            return text
        starts, ends = [s.start for s in found] + [len(text)], [0] + [s.end for s in found]
        text = MASK.join(text[end:start] for end, start in zip(ends, starts, strict=True))
    return MASK


def secret_values(env_text: str) -> set[str]:
    """The secrets in a .env file, but for those so common that ordinary notes would hold them."""
    values: set[str] = set()
    env_text = env_text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    for line in _compiled(_ENV_LINE).finditer(env_text):
        value = line[line.lastindex or 0]
        if line[5]:
            value = _compiled(r"(?:^|\s)#").split(value, maxsplit=1)[0]
        value = value.strip()
        values.update(m[2] for m in url_passwords(value) if m[1] != m[2])
        holds = signs.name_holds(line[1])
        if holds in ("password", "key") or (holds and signs.is_password_like(value)):
            values.update((value, value.replace("\\n", "\n").replace('\\"', '"').strip()))
            values.update(filter(signs.is_base64, value.replace("\\n", "\n").split("\n")))
    return {value for value in values if _is_distinctive(value)}


def _is_distinctive(value: str) -> bool:
    plain_word = value.isalpha() and value[1:] in (value[1:].lower(), value.upper()[1:])
    least = 12 if plain_word else 8 if value.isdigit() else 6
    return len(value) >= least and not signs.is_harmless(value)


@cache
def _shapes() -> re.Pattern[str]:
    # The empty group after each shape tells which one matched.
    shapes = "|".join(f"(?:{shape})()" for shape in TOKEN_SHAPES.values())
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[23][0-9A-D]))(?:{shapes})", re.ASCII)


def _tokens(text: str) -> Iterator[Secret]:
    if not any(_could_be_token(word) for word in text.split() if len(word) >= 16):
        return
    for word in _compiled(_LONG_WORD).finditer(text):
        if not _could_be_token(word[0]):
            continue
        for match in _shapes().finditer(text, *word.span()):
            if _could_be_token(match[0]) and not signs.is_placeholder(match[0]):
                yield Secret(_KINDS[(match.lastindex or 1) - 1], True, *match.span())
        end = word.start() + len(word[0].rstrip(".:"))
        if is_stray_key(text, word.start(), end):
            yield Secret("a random string that looks like a key", False, word.start(), end)


def _could_be_token(word: str) -> bool:
    """False for names made of words, such as `sk-learn-compatible-estimators`."""
    unbroken = _compiled(r"[A-Za-z0-9]{20}").search(word)
    return bool(unbroken) or len(word) > 400 or signs.is_opaque(word)


def _private_keys(text: str) -> Iterator[Secret]:
    for sign, pattern in (("PRIVATE KEY", _PRIVATE_KEY), ("Private-Lines", _PUTTY_KEY)):
        if sign in text:
            for match in _compiled(pattern).finditer(text):
                if len(set(match["body"])) > 3:
                    yield Secret("a private key", True, *match.span())


def _spread(value: str) -> str:
    """A pattern for a value with any glue between its characters."""
    return f"[{re.escape(_GLUE)}]*+".join(map(re.escape, value))


def _known_values(text: str, squeezed: str, known: Collection[str]) -> Iterator[Secret]:
    for value in map(fold, known):
        bare = value.translate(_NO_GLUE)
        if not bare or bare not in squeezed or value in MASK:
            continue
        # A short value turns up by chance across the words of a sentence.
        spread = f"|{_spread(bare)}" if len(bare) >= 8 else ""
        for match in re.finditer(re.escape(value) + spread, text):
            yield Secret("a value from the project's .env file", True, *match.span())


def _split_tokens(text: str, squeezed: str) -> Iterator[Secret]:
    """Tokens that were broken up. Only a guess, since words after a prefix can fit a shape."""
    for prefix in filter(squeezed.__contains__, SPLIT_STARTS):
        for match in _split_token(prefix).finditer(text):
            joined, rest = match[0].translate(_NO_GLUE), match[1].translate(_NO_GLUE)
            broken = any(char in _GLUE for char in text[match.start() : match.end(2)])
            random = signs.is_random(rest) or (signs.is_opaque(rest) and not _has_words(match[1]))
            shape = _shapes().match(joined)
            if shape and broken and random and not signs.is_placeholder(joined):
                yield Secret(_KINDS[(shape.lastindex or 1) - 1], False, *match.span())


@cache
def _split_token(prefix: str) -> re.Pattern[str]:
    """The prefix, then the least body (group 2) and any further pieces that are not words."""
    glue = f"[{re.escape(_GLUE)}]"
    least = rf"(?:{glue}{{0,12}}+[\w.-]){{{SPLIT_STARTS[prefix]}}}"
    more = rf"[\w.-]*+(?:{glue}{{1,12}}+(?=[A-Z]?+[a-z]*+[A-Z\d])[\w.-]++)*+"
    return re.compile(rf"(?<![A-Za-z0-9]){_spread(prefix)}(({least}){more})")


def _has_words(text: str) -> bool:
    return sum(word.isalpha() and len(word) > 1 for word in text.split()) > 2


def _end_of_value(text: str, secret: Secret) -> int:
    """A guess looks only at a long value's start, and a mask must cover the rest."""
    rest = (
        _compiled(r"[\w+/=-]+").match(text, secret.end) if secret.end - secret.start > 250 else None
    )
    return rest.end() if rest else secret.end


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, not s.certain)):
        if merged and secret.start < merged[-1].end:
            last = merged.pop()
            best = secret if secret.certain and not last.certain else last
            secret = replace(best, start=last.start, end=max(last.end, secret.end))
        merged.append(secret)
    return merged
