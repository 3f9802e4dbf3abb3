"""The values of a JSON or JSON Lines file, one at a time, going on after a damaged one."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from carnet.domain.errors import BadInput
from carnet.domain.text import decode
from carnet.importers.source import decode_file, is_binary

_MAX_FAULTS = 100  # In one document: each costs a pass over what comes before it.
_TOO_DEEP = "The JSON is nested too deeply. Flatten it."
_OPENING = re.compile(r"^[ \t]*(?:\{|\[\s*[\[{\"\]])", re.MULTILINE)
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_STRING_OR_COMMA = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)|,(?=\s*+[}\]])')
_LINE = re.compile(r"[^\n]+")


class Number(str):
    """A JSON number as it was written, so that the tag 3.10 does not become 3.1."""


@dataclass(frozen=True, slots=True)
class Fault:
    """Stands for a value that cannot be read."""

    reason: str


_DECODER = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=Number, strict=False
)


def load_json(text: str) -> Any:
    """One whole value."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise BadInput(_invalid(error)) from None
    except RecursionError:
        raise BadInput(_TOO_DEEP) from None


def scan_json(name: str, data: bytes) -> Iterator[tuple[int, Any]]:
    """Each line's value, array's element or lone object, with the number of its first line."""
    text = _without_trailing_commas(_decode(name, data))
    opening = _OPENING.search(text)
    start = opening.start() if opening else len(text)
    lines = (found[0].rstrip() for found in _LINE.finditer(text, start))
    first = list(islice(filter(None, lines), 20))
    one_per_line = any(line.startswith("{") and line.endswith(("}", "},")) for line in first)
    if not opening or (one_per_line and first[0].strip() != "{" and len(first) > 1):
        yield from _scan_lines(text)
    else:
        yield from _scan_lines(text[:start])
        yield from _scan_document(name, text, start)


def _without_trailing_commas(text: str) -> str:
    """Forgive the comma that is left when a person deletes the last member."""
    if not re.search(r",\s*+[}\]]", text):
        return text
    return _STRING_OR_COMMA.sub(lambda found: found[1] or " ", text)


def _decode(name: str, data: bytes) -> str:
    try:
        return decode_file(name, data)
    except BadInput:
        if is_binary(data[:4000].decode("latin-1")):
            raise
    # Lines from several editors, or one damaged line, must not cost the other lines.
    return "\n".join(map(_decode_line, data.splitlines()))


def _decode_line(line: bytes) -> str:
    try:
        return decode(line)
    except BadInput:
        return "{\0}"


def _scan_lines(text: str) -> Iterator[tuple[int, Any]]:
    number, counted = 1, 0
    for found in _LINE.finditer(text):
        number, counted = number + text.count("\n", counted, found.start()), found.end()
        line = found[0].strip().lstrip("\ufeff").removesuffix(",")
        if line in ("", "[", "]"):
            continue
        if line == "{\0}":
            yield number, Fault("The line is not valid UTF-8. Save the file as UTF-8.")
            continue
        if line.startswith("[{") != line.endswith("}]"):  # An array's first or last line.
            line = line.removeprefix("[").removesuffix("]")
        try:
            value = load_json(line)
        except BadInput as error:
            value = Fault(str(error))
        is_text = isinstance(value, str)
        yield number, Fault('Not an object. Write it as {"text": "..."}.') if is_text else value


def _scan_document(name: str, text: str, position: int) -> Iterator[tuple[int, Any]]:
    line, counted, faults, values = 1, 0, 0, 0
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        start = gap.end()
        line, counted = line + text.count("\n", counted, start), start
        try:
            if gap[0].count("[") > _MAX_FAULTS:
                raise RecursionError
            value, position = _DECODER.raw_decode(text, start)
        except RecursionError:
            if not values:
                raise BadInput(f"{name}:{line}: {_TOO_DEEP}") from None
            value = Fault(_TOO_DEEP)
        except json.JSONDecodeError as error:
            value = Fault(_invalid(error))
        if not isinstance(value, Fault):
            values += 1
            yield line, value
            continue
        faults += 1
        indent = text[text.rfind("\n", 0, start) + 1 : start]
        position = text.find(f"\n{indent}{{", start) if faults < _MAX_FAULTS else -1
        if position < 0:
            yield line, Fault(f"{value.reason} Nothing after it is read.")
            return
        yield line, value
    if gap and gap[0].count("[") > _MAX_FAULTS:
        raise BadInput(f"{name}:{line}: {_TOO_DEEP}")


def _invalid(error: json.JSONDecodeError) -> str:
    line = f"line {error.lineno}, " if error.lineno > 1 else ""
    return f"Not valid JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}."
