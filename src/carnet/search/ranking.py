"""Search: the best notes for a query, across several indexes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from carnet.search.index import Index
from carnet.search.words import content_terms, term_id

if TYPE_CHECKING:
    from carnet.search.encoder import Encoder


@dataclass(frozen=True, slots=True)
class Source:
    """An index, and which of its keys may be returned."""

    index: Index
    allow: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class Hit:
    """A search result. `source` is a place in the list of sources; `why` is plain JSON."""

    source: int
    key: str
    score: float
    why: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A note like a given text. `similarity` is a cosine, or None if only words matched."""

    source: int
    key: str
    similarity: float | None


def _by_words(text: str, source: Source, limit: int) -> list[tuple[str, float]]:
    import numpy as np

    from carnet.search.table import best_first

    found = source.index.postings([term_id(term) for term in content_terms(text)[:200]])
    if not len(found.rows):
        return []
    holders = np.bincount(found.terms)
    idf = np.log(1 + (found.documents - holders + 0.5) / (holders + 0.5))
    norm = 1.2 * (0.25 + 0.75 * found.lengths * found.documents / found.length)
    scores = np.bincount(found.rows, idf[found.terms] * found.counts / (found.counts + norm))
    rows = np.flatnonzero(scores)
    ranked = best_first(found.keys, rows, scores[rows].astype(np.float32))
    return list(islice((pair for pair in ranked if source.allow(pair[0])), limit))


def search(
    query: str,
    sources: Sequence[Source],
    encoder: Encoder | None,
    *,
    limit: int,
    synonyms: Sequence[Sequence[str]] = (),
) -> list[Hit]:
    """The best notes for a query."""
    import numpy as np

    from carnet.search.vectors import unpack_pooled, unpack_tokens

    asked = set(content_terms(query))
    if not asked:
        return []
    for group in synonyms:
        if any(set(content_terms(phrase)) <= asked for phrase in group):
            query += " " + " ".join(group)
    encoded = encoder.encode(query[:2000]) if encoder else None
    hits = []
    for number, source in enumerate(sources):
        words = dict(_by_words(query, source, max(limit, 32)))
        keys = list(words)
        if encoder and encoded:
            near = source.index.nearest(encoder, encoded.pooled)
            keys += islice((key for key, _ in near if source.allow(key)), max(limit, 32))
        for entry in source.index.entries(list(dict.fromkeys(keys)), encoder):
            key = entry.document.key
            share = words[key] / max(words.values()) if key in words else 0.0
            late = pooled = share / 2
            if encoder and encoded and entry.embedding:
                tokens = unpack_tokens(entry.embedding.tokens, encoder.width)
                late = float(np.mean((encoded.tokens @ tokens.T).max(axis=1, initial=0)))
                pooled = float(
                    unpack_pooled(entry.embedding.pooled, encoder.width)[0] @ encoded.pooled
                )
            why = {"words": share, "tokens": late, "meaning": pooled}
            hits.append(Hit(number, key, late + 0.4 * pooled + 0.08 * share, why))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def neighbours(
    text: str, sources: Sequence[Source], encoder: Encoder | None, *, limit: int
) -> list[Neighbour]:
    """The notes most like a text, for the copy and conflict check."""
    found: list[Neighbour] = []
    vector = encoder.encode(text).pooled if encoder else None
    for number, source in enumerate(sources):
        near: dict[str, float] = {}
        if encoder and vector is not None:
            ranked = source.index.nearest(encoder, vector)
            near = dict(islice((pair for pair in ranked if source.allow(pair[0])), limit))
        found += [Neighbour(number, key, cosine) for key, cosine in near.items()]
        keys = [key for key, _ in _by_words(text, source, limit) if key not in near]
        entries = source.index.entries(keys, encoder)
        found += [Neighbour(number, e.document.key, None) for e in entries if not e.embedding]
    return sorted(found, key=lambda one: -(one.similarity or 1))[:limit]


def similar_pairs(
    source: Source, encoder: Encoder | None, *, floor: float
) -> list[tuple[str, str, float | None]]:
    """Pairs of notes whose cosine is at least `floor`, or that share most words."""
    pairs: dict[tuple[str, str], float | None] = {}
    for entry in source.index.entries(list(filter(source.allow, source.index.stamps())), None):
        key = entry.document.key
        for other in neighbours(entry.document.text, [source], encoder, limit=4):
            if other.key > key and (other.similarity is None or other.similarity >= floor):
                pairs[key, other.key] = other.similarity
    return [(*pair, similarity) for pair, similarity in pairs.items()]
