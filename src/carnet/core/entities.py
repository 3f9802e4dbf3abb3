"""Entities."""

from carnet.core.workspace import Operations


class Entities(Operations):
    pass
