"""A shared server as its client sees it: a mirror to read, and a link to write through."""
