"""A client's side of a shared server."""
