"""Briefing."""

from carnet.core.workspace import Operations


class Briefing(Operations):
    pass
