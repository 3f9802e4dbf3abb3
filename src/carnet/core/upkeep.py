"""Upkeep."""

from carnet.core.workspace import Operations


class Upkeep(Operations):
    pass
