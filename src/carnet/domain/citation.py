"""What a memory says about the code it describes."""

from dataclasses import dataclass
from typing import Literal

CitationState = Literal["fresh", "moved", "changed", "gone"]


@dataclass(frozen=True, slots=True)
class Citation:
    """A file, folder, symbol or line range, and what it looked like when it was cited."""

    path: str  # From the work tree's root, with forward slashes. A folder ends in one.
    symbol: str | None = None
    lines: str | None = None  # "12-30"
    fingerprint: str | None = None
    commit: str | None = None

    def __str__(self) -> str:
        part = self.symbol or self.lines
        return f"{self.path}:{part}" if part else self.path


@dataclass(frozen=True, slots=True)
class CheckedCitation:
    """A citation held against a work tree."""

    citation: Citation
    state: CitationState
    now_at: str | None = None  # Where moved code is, in the form of `str(Citation)`.
