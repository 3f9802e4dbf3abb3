"""Handoffs."""

from carnet.core.workspace import Operations


class Handoffs(Operations):
    pass
