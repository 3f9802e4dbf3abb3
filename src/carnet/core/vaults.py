"""Vaults."""

from carnet.core.workspace import Operations


class Vaults(Operations):
    pass
