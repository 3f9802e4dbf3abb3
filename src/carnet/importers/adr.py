"""Architecture decision records, in Nygard's and MADR's layouts: a note a record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from carnet.domain.memory import Memory
from carnet.domain.record import NoteRecord, Skipped
from carnet.importers.adr_status import predecessor, standing_of, stated_facts
from carnet.importers.blocks import Block, parse_blocks
from carnet.importers.comments import visible_lines
from carnet.importers.fields import Fields
from carnet.importers.jsonl import ended
from carnet.importers.page import Page
from carnet.importers.source import Records, Source, entries

_NUMBERED = re.compile(r"(?:adr[-_ ]?)?(\d{1,8})[-_ .]", re.IGNORECASE)
_HOME = re.compile(r"(?<![a-z])(?:adrs?|decisions?)(?![a-z])", re.IGNORECASE)
_DECISION = re.compile(r"(?:the )?decisions?(?: outcome)?", re.IGNORECASE)
_HAS_DECISION = re.compile(r"^[#*\d. ]{0,12}decision(?: outcome)?[*: ]{0,5}$", re.I | re.M)
_HAS_CONTEXT = re.compile(
    r"^[#*\d. ]{0,12}(?:context|consequences|considered options)", re.I | re.M
)
_HAS_STATUS = re.compile(r"^[#*|>_\d. -]{0,12}status[*_ ]{0,20}(?:[:|]|$)", re.I | re.M)
_TEMPLATE = re.compile(r"(?:(?:m?adr|0+|x+|n+|decision|record)?[-_ ]?){0,3}template\b.*", re.I)
_INDEXES = ("readme", "index", "_index", "toc", "summary")
_INSTRUCTIONS = ("agents", "claude", "gemini")
_LINK_TARGET = re.compile(r"\]\(<?([^()\n#]{1,300}\.md)")


@dataclass(frozen=True, slots=True)
class _Section:
    heading: Block | None
    blocks: list[Block]

    @property
    def name(self) -> str:
        return self.heading.text.strip("0123456789.*_: ").lower() if self.heading else ""

    @property
    def prose(self) -> str:
        return "\n\n".join(block.text for block in self.blocks if block.shape != "code")

    def __str__(self) -> str:
        heading = [f"{'#' * self.heading.level} {self.heading.text}"] if self.heading else []
        return "\n\n".join([*heading, *(block.text for block in self.blocks)])


def is_decision_record(page: Page) -> bool:
    stem = page.path.stem.lower()
    at_home = bool(_HOME.search(f"{page.path.parent.name} {stem}"))
    if stem in _INSTRUCTIONS or stem in _INDEXES:
        return stem in _INDEXES and _is_index(page)
    has_status = "status" in page.header or bool(_HAS_STATUS.search(page.body))
    named = at_home or bool(_NUMBERED.match(stem))
    if _HAS_DECISION.search(page.body):
        return named or has_status or bool(_HAS_CONTEXT.search(page.body))
    return has_status and (named or bool(_HOME.search(page.body.lstrip()[:20])))


def read(page: Page, source: Source) -> Records:
    if _TEMPLATE.fullmatch(page.path.stem) or _is_index(page):
        yield Skipped(source.where(page.path), "A template or an index, not a decision.")
        return
    visible = visible_lines(page.body)
    yield from (Skipped(source.where(page.path, line), what) for line, what in visible.removed)
    records = list(_records(_sections(parse_blocks(visible.lines))))
    for sections in records:
        first = sections[0].heading or sections[0].blocks[0]
        line = visible.numbers[first.start] if len(records) > 1 else 1
        where = source.where(page.path, line)
        if not any(section.blocks for section in sections):
            yield Skipped(where, "A heading with no text under it.")
            continue
        memory = Memory(
            id=page.path.stem if len(records) == 1 else "",
            text=_text_of(sections),
            kind="decision",
            source_ref=source.ref(page.path, line),
            tags=page.header.names("tags"),
        )
        yield from _with_standing(memory, sections, page, where)
    yield from page.header.problems


def _with_standing(memory: Memory, sections: list[_Section], page: Page, where: str) -> Records:
    header = page.header
    facts = Fields(_facts(sections), where)
    status = header.text("status") or facts.text("status", "state") or ""
    if header.text("superseded_by") or re.search(r"\d|\]\(", facts.text("superseded by") or ""):
        status += "\nsuperseded"
    older = header.text("supersedes") or predecessor("\n".join(s.prose for s in sections))
    people = ("decision-makers", "deciders", "authors", "author")
    title = header.text("title")
    memory = replace(
        memory,
        text=f"# {title}\n\n{memory.text}" if title and title not in memory.text else memory.text,
        author=header.text(*people) or facts.text(*people),
        created_at=header.time("date") or facts.time("date"),
        supersedes=_record_named(older, page.path) if older and memory.id else None,
        extra=header.rest(),
    )
    standing = standing_of(status)
    if standing not in ("current", "waiting"):
        memory = replace(
            ended(memory, standing),
            supersedes=None if standing == "rejected" else memory.supersedes,
        )
    yield NoteRecord(where, memory, waiting=standing == "waiting")
    yield from facts.problems


def _sections(blocks: list[Block]) -> list[_Section]:
    sections = [_Section(None, [])]
    for block in blocks:
        if block.level:
            sections.append(_Section(block, []))
        else:
            sections[-1].blocks.append(block)
    return sections if sections[0].blocks else sections[1:]


def _records(sections: list[_Section]) -> Iterator[list[_Section]]:
    """The file's one record or, in a log of decisions, one for each title with its own status."""
    titles = [
        title.heading.level
        for title, following in pairwise([*sections, _Section(None, [])])
        if title.heading
        and not title.name.startswith("status")
        and (following.name.startswith("status") or "status" in stated_facts(title.prose))
    ]
    level = titles[0] if len(titles) > 1 and len(set(titles)) == 1 else 0
    starts = [
        n for n, s in enumerate(sections) if not n or (s.heading and s.heading.level <= level)
    ]
    yield from (sections[start:end] for start, end in pairwise([*starts, len(sections)]))


def _facts(sections: list[_Section]) -> dict[str, str]:
    """What stands above the record's argument, and in sections of its own."""
    own = {s.name: s.prose for s in sections if s.name in ("status", "date", "deciders")}
    lines = []
    for number, section in enumerate(sections):
        if section.heading and section.name.startswith("status"):
            lines.append(section.heading.text)
        is_top = not number or (section.heading is not None and section.heading.level == 1)
        if is_top or section.name in ("status", "metadata", "links", "meta"):
            lines.append(section.prose)
    facts = stated_facts("\n".join(lines)) | {key: text for key, text in own.items() if text}
    if "status" not in facts:
        everywhere = stated_facts("\n".join(section.prose for section in sections[:3]))
        facts["status"] = everywhere.get("status", "")
    # A date may be followed by a remark: `2026-03-02 (amended in May)`.
    facts["date"] = re.split(r"[(\n]", facts.get("date", ""))[0]
    return facts


def _text_of(sections: list[_Section]) -> str:
    """The decision comes straight after the title, since a preview shows only a note's start."""
    title, *others = sections
    start = next((n for n, s in enumerate(others) if _DECISION.fullmatch(s.name)), None)
    if start is None or not (heading := others[start].heading) or not title.heading:
        return "\n\n".join(map(str, sections))
    later = enumerate(others[start + 1 :], start + 1)
    end = next((n for n, s in later if s.heading and s.heading.level <= heading.level), len(others))
    ordered = [title, *others[start:end], *others[:start], *others[end:]]
    return "\n\n".join(map(str, ordered))


def _record_named(mention: str, path: Path) -> str | None:
    """The id of the record that a link or a number means."""
    if link := _LINK_TARGET.search(mention):
        return PurePosixPath(unquote(link[1])).stem
    number = re.match(r"\W?(?:adr)?\W{0,2}(\d{1,8})\b", mention, re.IGNORECASE)
    return (
        _numbered(path.parent, path.parent.stat().st_mtime_ns).get(int(number[1]))
        if number
        else None
    )


@lru_cache(maxsize=4)
def _numbered(folder: Path, changed: int) -> dict[int, str]:
    """Ids by number. `changed` only keeps the cache fresh."""
    paths = (path for path in entries(folder) if path.suffix.lower() == ".md")
    return {int(found[1]): path.stem for path in paths if (found := _NUMBERED.match(path.name))}


def _is_index(page: Page) -> bool:
    if page.path.stem.lower() not in _INDEXES or not _HOME.search(page.path.parent.name):
        return False
    return any(_NUMBERED.match(PurePosixPath(t).name) for t in _LINK_TARGET.findall(page.body))
