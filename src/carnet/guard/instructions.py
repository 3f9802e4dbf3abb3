"""Flags text that tries to steer an agent rather than inform it."""

import re

from carnet.guard.lookalikes import fold


def reads_like_instruction(text: str) -> bool:
    return re.search(r"(?:ignore|negeer) .{0,30}instructi", fold(text).lower()) is not None
