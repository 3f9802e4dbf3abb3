"""Usage."""

from carnet.core.workspace import Operations


class Usage(Operations):
    pass
