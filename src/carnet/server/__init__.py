"""The shared server: MCP over HTTP, an API for clients, and the review page."""
