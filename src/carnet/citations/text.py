"""Files without a grammar: tokens by a pattern, and a word or heading for a symbol."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

from carnet.citations.stream import CLOSE, END, OPEN, Span, Stream

_MAX_PLACES = 20

# An opener without its closer runs to the end, so that no pattern scans the same text twice.
_HASH = r"(?<!\S)#(?!!).*"
_BLOCK = r"/\*(?s:.*?)(?:\*/|\Z)"
_SLASHES = rf"(?<!:)//.*|{_BLOCK}"
_MARKUP = r"<!--(?s:.*?)(?:-->|\Z)"
_STRING = r""""(?:\\.|[^"\\\n])*+"?|(?<!\w)'(?:\\.|[^'\\\n])*+'?"""
# What Markdown formatters rewrite: bullets, rules, emphasis, escapes, and the style of examples.
_DECORATION = (
    r"""^[ \t]*+[-+](?=\s)|-{2,}+|^=++$|(?<=[|:])-(?=[|:])|(?<=\| )-(?= \|)|(?<= )#++$"""
    r"""|(?<!\w)_++|[*\\;'"]"""
)
_STYLE_SHEETS = (".css", ".scss", ".less")
_TITLE = re.compile(r"(#{1,6})[ \t]+(.+)")
_SECTION = re.compile(r"\[\[?([^\[\]]+)\]\]?\s*(?:[#;].*)?")
_CLOSER = re.compile(r"[})\]]|(?:end|fi|done|esac)\b|</")
_DEFINER = re.compile(
    r"\b(?:def|class|module|function|func?|sub|struct|enum|interface|define|table|view)\s+$", re.I
)


@dataclass(frozen=True, slots=True)
class _Style:
    comment: str = ""
    strings: bool = True
    indented: bool = False  # Whether lines and their indentation carry meaning.


_MARKDOWN = _Style(f"{_MARKUP}|{_DECORATION}", strings=False)
_PROSE = _Style(strings=False)
_STYLES = {
    suffix: style
    for suffixes, style in {
        ".md .mdx .mdc .markdown": _MARKDOWN,
        ".yaml .yml makefile .mk justfile .nim .coffee": _Style(_HASH, indented=True),
        ".sh .bash .zsh .rb .pl .r .ex .exs .ps1 .toml .env .conf .properties .cmake .graphql "
        ".nix .bzl dockerfile gemfile .gitignore .dockerignore": _Style(_HASH),
        ".ini .cfg": _Style(rf"{_HASH}|^[ \t]*+;.*"),
        ".c .h .cc .cpp .cxx .hpp .m .cs .kt .kts .swift .scala .dart .php .proto .gradle .groovy "
        ".zig .scss .less .json .jsonc .json5 .prisma .sol": _Style(_SLASHES),
        ".tf .hcl": _Style(f"{_HASH}|{_SLASHES}"),
        ".css": _Style(_BLOCK),
        ".sql .lua": _Style(f"--.*|{_BLOCK}"),
        ".html .htm .xml .svg .vue .svelte": _Style(_MARKUP),
    }.items()
    for suffix in suffixes.split()
}


class TextReader:
    def __init__(self, text: str, suffix: str) -> None:
        self._text = text
        self._suffix = suffix
        self._style = _STYLES.get(suffix, _PROSE)

    def stream(self) -> Stream:
        return self._stream

    def whole(self) -> list[str]:
        return self._stream.tokens

    def resolve(self, symbol: str) -> list[str]:
        return [symbol] if self._spans(symbol) else []

    def names(self) -> list[str]:
        titles = [title for _, _, title in self._headings]
        return list(dict.fromkeys(titles + re.findall(r"\w{3,}", self._text)))

    def parts(self, symbol: str) -> list[tuple[Span, list[str]]]:
        stream = self._stream
        return [(span, stream.tokens[stream.within(span)]) for span in self._spans(symbol)]

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    @cached_property
    def _stream(self) -> Stream:
        stream, style = Stream(), self._style
        line, seen, last_line = 1, 0, 0
        indents = [0]
        for match in _pattern(style).finditer(self._text):
            if match.lastgroup == "comment":
                continue
            line += self._text.count("\n", seen, match.start())
            seen, token = match.start(), match[0]
            if style.indented and line != last_line:
                _mark_indent(stream, indents, _indent(self._lines[line - 1]))
            last_line = line
            if match.lastgroup == "string":
                token = '"' + token[1:].removesuffix(token[0]).replace("\\'", "'").replace(
                    '\\"', '"'
                )
            elif token in "]})" and stream.tokens[-1:] in ([","], [";"]):
                del stream.tokens[-1], stream.firsts[-1], stream.lasts[-1]
            elif style is _MARKDOWN:
                token = token.rstrip("_")
            elif self._suffix in _STYLE_SHEETS and stream.tokens[-1:] == ["#"]:
                token = token.lower()
            stream.add(token, line, line)
        return stream

    @cached_property
    def _headings(self) -> list[tuple[int, int, str]]:
        """The line, level and title of each heading or `[section]`."""
        found, fenced = [], False
        for number, line in enumerate(self._lines, 1):
            if self._style is _MARKDOWN:
                fenced ^= line.lstrip().startswith(("```", "~~~"))
                if not fenced and (match := _TITLE.match(line)):
                    found.append((number, len(match[1]), match[2].strip("# \t")))
            elif self._suffix in (".toml", ".ini", ".cfg") and (match := _SECTION.fullmatch(line)):
                found.append((number, 1, match[1].strip()))
        return found

    def _spans(self, symbol: str) -> list[Span]:
        spans = self._sections(symbol) or self._blocks(symbol, Span(1, len(self._lines)))
        if spans:
            return spans
        # `jobs.test` or `Class::method`: each name is looked for inside the one before it.
        outer, *inner = re.split(r"\.|::|#", symbol)
        spans = self._sections(outer) or self._blocks(outer, Span(1, len(self._lines)))
        for name in inner:
            spans = self._blocks(name, spans[0]) if spans else []
        return spans

    def _sections(self, title: str) -> list[Span]:
        wanted, headings = _slug(title), self._headings
        places = (at for at, heading in enumerate(headings) if _slug(heading[2]) == wanted)
        spans = []
        for at in islice(places, _MAX_PLACES if wanted else 0):
            first, level, _ = headings[at]
            ends = (line - 1 for line, other, _ in headings[at + 1 :] if other <= level)
            spans.append(Span(first, next(ends, len(self._lines))))
        return spans

    def _blocks(self, word: str, within: Span) -> list[Span]:
        """The block of each line that holds the word, those that look like definitions first."""
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        coded = set(self._stream.firsts)
        ranked = []
        for number in range(within.first, within.last + 1) if word else ():
            line = self._lines[number - 1]
            if number in coded and (match := pattern.search(line)):
                before = line[: match.start()]
                defines = not before.strip(" \t\"'") or _DEFINER.search(before[-40:])
                ranked.append((line.endswith(";"), not defines, _indent(line), number))
        return [self._block(rank[-1], coded) for rank in sorted(ranked)[:_MAX_PLACES]]

    def _block(self, first: int, coded: set[int]) -> Span:
        """A line with what is indented under it and its closing bracket, or its paragraph."""
        lines, last = self._lines, first
        if self._style is _MARKDOWN:
            while first > 1 and lines[first - 2].strip():
                first -= 1
            while last < len(lines) and lines[last].strip():
                last += 1
            return Span(first, last)
        depth = _indent(lines[first - 1])
        for number in range(first + 1, len(lines) + 1):
            line = lines[number - 1].strip()
            if number not in coded:
                continue
            indent = _indent(lines[number - 1])
            goes_on = line.startswith(("{", ")", "public:", "private:", "protected:")) or (
                line.startswith("- ") and not lines[first - 1].lstrip().startswith("- ")
            )
            if indent < depth or (indent == depth and not goes_on):
                return Span(first, number if indent == depth and _CLOSER.match(line) else last)
            last = number
        return Span(first, last)


@cache
def _pattern(style: _Style) -> re.Pattern[str]:
    comment = f"(?P<comment>{style.comment})|" if style.comment else ""
    string = f"(?P<string>{_STRING})|" if style.strings else ""
    return re.compile(rf"{comment}{string}\w+|\S", re.MULTILINE)


def _mark_indent(stream: Stream, indents: list[int], indent: int) -> None:
    while indent < indents[-1]:
        indents.pop()
        stream.mark(CLOSE)
    if indent > indents[-1]:
        indents.append(indent)
        stream.mark(OPEN)
    else:
        stream.mark(END)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _slug(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", title.casefold())
