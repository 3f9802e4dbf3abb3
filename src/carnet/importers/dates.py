"""Dates as people and other tools spell them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from carnet.domain.errors import BadInput
from carnet.domain.times import parse_time

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # Also the end of a note whose source gives no date.

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_STAMP = re.compile(r"(\d{9,13})(\.\d+)?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_NAMED = (
    re.compile(rf"{_DAY}[ /-](?:of )?{_MONTH},?[ /-]{_YEAR}"),
    re.compile(rf"{_MONTH}[ -]{_DAY},?[ -]{_YEAR}"),
    re.compile(rf"{_YEAR}[ -]{_MONTH}[ -]{_DAY}"),
)
_YEAR_LAST = re.compile(rf"(\d\d?)([./-]) ?(\d\d?)\2 ?{_YEAR}")
_CLOCK = re.compile(r",? (?:at )?(\d\d?)(:\d\d(?::\d\d)?)(?: ?([ap])m)?")
_ZONE_NAME = re.compile(r" \([a-z ]+\)$|gmt(?=[+-])")


def read_date(text: str) -> datetime:
    """Read ISO 8601, a Unix time, a month's name, or day and month in an order that is clear.

    Raises:
        ValueError: With the cause, and without the text.
    """
    with suppress(BadInput):
        if text[4:5] == "-":
            return parse_time(text)
    text = " ".join(text[:100].lower().split())
    try:
        if stamp := _STAMP.fullmatch(text):
            return EPOCH + timedelta(seconds=float(text) / (1000 if len(stamp[1]) > 10 else 1))
        return parse_time(_as_iso(_ZONE_NAME.sub("", _WEEKDAY.sub("", text))))
    except BadInput:
        raise ValueError("is not a date") from None


def _as_iso(text: str) -> str:
    if found := _YEAR_LAST.match(text):
        day, month = int(found[1]), int(found[3])
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month and found[2] != ".":  # Only day-first places use dots.
            raise ValueError("could be day-first or month-first")
    elif found := next(filter(None, (pattern.match(text) for pattern in _NAMED)), None):
        day, month = int(found["day"]), _MONTHS.find(found["month"]) // 4 + 1
    else:
        return text
    rest = text[found.end() :]
    if clock := _CLOCK.match(rest):
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
        rest = f"T{hour:02}{clock[2]}{rest[clock.end() :]}"
    return f"{found['year']}-{month:02}-{day:02}{rest}"
