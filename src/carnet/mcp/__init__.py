"""The MCP server: one tool table, and a small stdio loop that starts at once."""
