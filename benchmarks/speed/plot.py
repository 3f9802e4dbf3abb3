"""Small bar charts as one SVG, two to a row. Each has its own scale, which starts at zero."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

_PANEL_WIDTH, _LABEL_WIDTH, _LONGEST_BAR, _LINE = 380, 112, 200, 24
_OURS, _THEIRS = "#2563eb", "#9ca3af"


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: float
    is_ours: bool


def bars(title: str, panels: Mapping[str, Sequence[Bar]]) -> str:
    panel_height = _LINE * (2 + max(map(len, panels.values())))
    width, height = 2 * _PANEL_WIDTH + 20, 50 + panel_height * ((len(panels) + 1) // 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#111827">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="20" y="28" font-size="15">{escape(title)}</text>',
    ]
    for number, (heading, panel) in enumerate(panels.items()):
        row, column = divmod(number, 2)
        corner = f"{20 + column * _PANEL_WIDTH} {64 + row * panel_height}"
        parts += [f'<g transform="translate({corner})">', *_panel(heading, panel), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(heading: str, panel: Sequence[Bar]) -> Iterator[str]:
    yield f'<text font-weight="bold">{escape(heading)}</text>'
    highest = max(bar.value for bar in panel)
    for line, bar in enumerate(panel, 1):
        y, length = line * _LINE, max(round(_LONGEST_BAR * bar.value / highest), 1)
        yield (
            f'<text y="{y}">{escape(bar.label)}</text>'
            f'<rect x="{_LABEL_WIDTH}" y="{y - 13}" width="{length}" height="17"'
            f' fill="{_OURS if bar.is_ours else _THEIRS}"/>'
            f'<text x="{_LABEL_WIDTH + length + 6}" y="{y}">{bar.value:,.0f}</text>'
        )
