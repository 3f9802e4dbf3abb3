"""Times as Carnet reads and writes them."""

import re
from datetime import UTC, date, datetime, time, timedelta

from carnet.domain.errors import BadInput

_SPAN = re.compile(r"\+?(\d{1,5}) ?(h|d|w)", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 24 * 7}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)")
_ORDINAL = re.compile(r"(\d{4})-?(\d{3})(?!\d)")
_ZONE = re.compile(r" ?(?:UTC|GMT|Z)$| (?=[+-]\d\d:?\d\d$)")


def parse_time(text: str) -> datetime:
    """Read any ISO 8601 date or time. One without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(_as_iso(text))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(
            f"{text[:40]!r} is not a date. Write it as 2026-03-01 or 2026-03-01T09:30:00Z."
        ) from None


def parse_as_of(text: str) -> datetime:
    """Read a moment to look back at. A bare date means the end of that day."""
    moment = parse_time(text)
    if re.search(r"\d[T ]\d", text.upper()):
        return moment
    return datetime.combine(moment.date(), time.max, UTC)


def parse_deadline(text: str, now: datetime) -> datetime:
    """Read a date, or a span from now such as `12h`, `30d` or `2w`."""
    if span := _SPAN.fullmatch(text.strip()):
        return now + timedelta(hours=int(span[1]) * _HOURS[span[2].lower()])
    try:
        return parse_time(text)
    except BadInput as error:
        raise BadInput(f"{error} A span such as 12h, 30d or 2w also does.") from None


def format_time(moment: datetime) -> str:
    """Write UTC, with a fraction only where there is one."""
    utc = moment.astimezone(UTC).replace(tzinfo=None)
    whole_milliseconds = utc.microsecond and utc.microsecond % 1000 == 0
    return utc.isoformat(timespec="milliseconds" if whole_milliseconds else "auto") + "Z"


def _as_iso(text: str) -> str:
    text = _ZONE.sub("", text.strip().upper())
    if day := _YEAR_FIRST.match(text):
        return f"{day[1]}-{int(day[2]):02}-{int(day[3]):02}{text[day.end() :]}"
    if day := _ORDINAL.match(text):
        ordinal = date(int(day[1]), 1, 1) + timedelta(days=int(day[2]) - 1)
        return ordinal.isoformat() + text[day.end() :]
    return text
