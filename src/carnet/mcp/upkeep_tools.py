"""Tools."""

from carnet.mcp.tool import Tool

TOOLS: tuple[Tool, ...] = ()
