"""Vectors in the compact form that every index stores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carnet.search.index import Embedding

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Encoded:
    """A text as the model sees it: one unit vector for the whole, and one for each token."""

    pooled: Floats
    tokens: Floats
    pieces: list[str]


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    result: Floats = vectors / np.maximum(lengths, 1e-9)
    return result


def pack(encoded: Encoded) -> Embedding:
    pooled = np.rint(encoded.pooled * (127 / max(np.abs(encoded.pooled).max(), 1e-9)))
    return Embedding(pooled.astype(np.int8).tobytes(), np.packbits(encoded.tokens > 0).tobytes())


def unpack_pooled(data: bytes, width: int) -> Floats:
    """Unit rows from any number of packed pooled vectors."""
    return unit(np.frombuffer(data, np.int8).reshape(-1, width).astype(np.float32))


def unpack_tokens(data: bytes, width: int) -> Floats:
    signs = np.unpackbits(np.frombuffer(data, np.uint8)).reshape(-1, width)
    result: Floats = (signs.astype(np.float32) * 2 - 1) / np.float32(width**0.5)
    return result


def token_size(width: int) -> int:
    return width // 8
