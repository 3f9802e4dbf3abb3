"""Recall: which notes clearly matter to a prompt. Often none do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from carnet.search.ranking import Source, search

if TYPE_CHECKING:
    from carnet.search.encoder import Encoder

Strictness = Literal["strict", "normal", "loose"]
_BARS = {"strict": 0.48, "normal": 0.4, "loose": 0.33}


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether a note is shown for a prompt, and a sentence that says why."""

    source: int
    key: str
    shown: bool
    score: float
    why: str


def judge(
    prompt: str,
    sources: Sequence[Source],
    encoder: Encoder | None,
    *,
    strictness: Strictness = "normal",
    synonyms: Sequence[Sequence[str]] = (),
    limit: int = 3,
) -> list[Verdict]:
    """At most `limit` notes to show, then the nearest misses."""
    verdicts = []
    bar = _BARS[strictness]
    hits = search(prompt[:2000], sources, encoder, limit=limit + 3, synonyms=synonyms)
    for rank, hit in enumerate(hits):
        score = float(str(hit.why["meaning"]))
        why = f"It scores {score:.2f}; the bar is {bar:.2f}."
        verdicts.append(Verdict(hit.source, hit.key, rank < limit and score >= bar, score, why))
    return verdicts
